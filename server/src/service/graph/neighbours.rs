//! The edges of each kind of node.

use agent_memory_api::{AnchorKind, EdgeKind, project};
use agent_memory_code::mentions;

use super::Vertex;
use crate::domain::document::{DocumentKind, Section};
use crate::domain::failure::Outcome;
use crate::domain::link::Link;
use crate::domain::note::{Note, NoteId, Status};
use crate::service::knowledge;
use crate::store::MemberTx;
use crate::store::filter::Filter;

/// Whether an edge leaves the node that it was found from, or arrives there.
#[derive(Clone, Copy)]
pub enum Direction {
    Out,
    In,
}

type Neighbours = Vec<(EdgeKind, Direction, Vertex)>;

pub struct Explorer<'a> {
    pub tx: &'a MemberTx,
    pub filter: Filter,
    /// The sources of the filter's project, or all of them.
    sources: Vec<String>,
    /// One more than fit the graph, so that it is known when some are left out.
    limit: usize,
}

impl<'a> Explorer<'a> {
    pub async fn new(tx: &'a MemberTx, filter: Filter, limit: usize) -> Outcome<Self> {
        let mut sources = tx.source_names().await?;
        let wanted = filter.project.as_deref().map(project::key);
        sources.retain(|(_, own)| wanted.as_ref().is_none_or(|key| *key == project::key(own)));
        let sources = sources.into_iter().map(|(name, _)| name).collect();
        Ok(Self { tx, filter, sources, limit: limit + 1 })
    }

    pub async fn neighbours(&self, vertex: &Vertex) -> Outcome<Neighbours> {
        let filter = self.filter.clone();
        match vertex {
            Vertex::Note(note) => self.of_note(note).await,
            Vertex::File(path) => self.of_file(path).await,
            Vertex::Symbol(name) => self.of_symbol(name).await,
            Vertex::Section(section) => self.of_section(section).await,
            Vertex::Tag(tag) => {
                self.notes(EdgeKind::Tagged, Filter { tags: vec![tag.clone()], ..filter }).await
            }
            Vertex::Session { author, id } => {
                let (author, session_id) = (Some(author.clone()), Some(id.clone()));
                self.notes(EdgeKind::WrittenIn, Filter { author, session_id, ..filter }).await
            }
        }
    }

    async fn of_note(&self, note: &Note) -> Outcome<Neighbours> {
        let mut found = Vec::new();
        let anchors = note.signals.anchors();
        let files = anchors.iter().flatten().map(|anchor| &anchor.path);
        for path in
            files.chain(anchors.is_none().then_some(&note.attributes.files).into_iter().flatten())
        {
            found.push((EdgeKind::Anchors, Direction::Out, Vertex::File(path.clone())));
        }
        for anchor in anchors.iter().flatten().filter(|it| it.kind == AnchorKind::Symbol) {
            found.push((
                EdgeKind::Anchors,
                Direction::Out,
                Vertex::Symbol(last_word(&anchor.name).into()),
            ));
        }
        let successor = note.successor().map(|id| (EdgeKind::Supersedes, Direction::In, id));
        let rivals =
            note.signals.conflicts.iter().map(|id| (EdgeKind::Conflicts, Direction::Out, id));
        for (relation, direction, id) in successor.into_iter().chain(rivals) {
            found.extend(self.note(id).await?.map(|other| (relation, direction, other)));
        }
        for older in self.tx.superseded_by(&note.id).await?.into_iter().filter(|it| self.admits(it))
        {
            found.push((EdgeKind::Supersedes, Direction::Out, Vertex::Note(older.into())));
        }
        for (relation, section) in knowledge::read::linked_to(self.tx, note).await? {
            let is_against = relation == agent_memory_api::Relation::SupersededBy;
            let relation = if is_against { EdgeKind::Supersedes } else { EdgeKind::Documents };
            found.push((relation, Direction::In, Vertex::Section(section.into())));
        }
        found.extend(
            note.tags.iter().map(|it| (EdgeKind::Tagged, Direction::Out, Vertex::Tag(it.clone()))),
        );
        let session = Vertex::Session { author: note.author.clone(), id: note.session_id.clone() };
        found.push((EdgeKind::WrittenIn, Direction::Out, session));
        Ok(found)
    }

    async fn of_file(&self, path: &str) -> Outcome<Neighbours> {
        let filter = Filter { file: Some(path.into()), ..self.filter.clone() };
        let mut found = self.notes(EdgeKind::Anchors, filter).await?;
        for source in
            self.tx.sources_with(path).await?.iter().filter(|it| self.sources.contains(it))
        {
            let (guides, code): (Vec<_>, Vec<_>) =
                (self.tx.document(source, path).await?.into_iter())
                    .partition(|section| section.part.kind == DocumentKind::Guide);
            let links =
                self.tx.links_of_sections(&Vec::from_iter(code.iter().map(|it| &it.id))).await?;
            for (_, link) in links {
                if let Link::Defines(name) = link {
                    found.push((EdgeKind::Defines, Direction::Out, Vertex::Symbol(name)));
                }
            }
            let contained =
                |it: Section| (EdgeKind::Contains, Direction::Out, Vertex::Section(it.into()));
            found.extend(guides.into_iter().map(contained));
        }
        Ok(found)
    }

    async fn of_symbol(&self, name: &str) -> Outcome<Neighbours> {
        let word = last_word(name);
        let mut notes = self.tx.notes_about(&[], &[word.into()], &self.filter, self.limit).await?;
        // A note that has been checked is about the symbol only if that has become an anchor.
        notes.retain(|note| {
            note.signals
                .anchors()
                .is_none_or(|all| all.iter().any(|it| last_word(&it.name) == word))
        });
        let mut found = arriving(EdgeKind::Anchors, notes);

        let links = self.tx.links_to(word, self.limit).await?;
        let mut sections = self.tx.sections(&Vec::from_iter(links.iter().map(|it| &*it.0))).await?;
        sections.retain(|section| self.sources.contains(&section.source));
        for (origin, link) in links {
            let Some(section) = sections.iter().find(|it| it.id.as_str() == origin) else {
                continue;
            };
            match link {
                Link::Defines(_) => {
                    found.push((
                        EdgeKind::Defines,
                        Direction::In,
                        Vertex::File(section.path.clone()),
                    ));
                }
                Link::Inherits { class, .. } => {
                    found.push((EdgeKind::Inherits, Direction::In, Vertex::Symbol(class)));
                }
                _ => {}
            }
        }
        for (_, link) in
            self.tx.links_of_sections(&Vec::from_iter(sections.iter().map(|it| &it.id))).await?
        {
            if let Link::Inherits { base, class } = link
                && class == word
            {
                found.push((EdgeKind::Inherits, Direction::Out, Vertex::Symbol(base)));
            }
        }
        Ok(found)
    }

    async fn of_section(&self, section: &Section) -> Outcome<Neighbours> {
        let mut found =
            vec![(EdgeKind::Contains, Direction::In, Vertex::File(section.path.clone()))];
        for (origin, link) in self.tx.links_to(section.id.as_str(), self.limit).await? {
            let is_for = matches!(link, Link::DocumentedIn(_));
            let relation = if is_for { EdgeKind::Documents } else { EdgeKind::Supersedes };
            let Some(Vertex::Note(note)) = self.note(&origin.into()).await? else { continue };
            // A link is of one version. The note may have been restored or reworded since.
            let linked = knowledge::read::linked_to(self.tx, &note).await?;
            if linked.iter().any(|(_, it)| it.id == section.id) {
                found.push((relation, Direction::Out, Vertex::Note(note)));
            }
        }
        for (_, link) in self.tx.links_of_sections(&[&section.id]).await? {
            match link {
                Link::LinksTo(it) => {
                    found.push((EdgeKind::LinksTo, Direction::Out, Vertex::File(it.path)))
                }
                Link::Defines(it) => {
                    found.push((EdgeKind::Defines, Direction::Out, Vertex::Symbol(it)))
                }
                _ => {}
            }
        }
        Ok(found)
    }

    async fn notes(&self, relation: EdgeKind, filter: Filter) -> Outcome<Neighbours> {
        Ok(arriving(relation, self.tx.newest(&filter, None, self.limit).await?))
    }

    async fn note(&self, id: &NoteId) -> Outcome<Option<Vertex>> {
        Ok(self.tx.note(id).await?.filter(|it| self.admits(it)).map(|it| Vertex::Note(it.into())))
    }

    fn admits(&self, note: &Note) -> bool {
        let is_its_project = |name: &String| project::key(name) == note.project_key();
        note.status != Status::Forgotten && self.filter.project.as_ref().is_none_or(is_its_project)
    }
}

fn arriving(relation: EdgeKind, notes: Vec<Note>) -> Neighbours {
    notes.into_iter().map(|note| (relation, Direction::In, Vertex::Note(note.into()))).collect()
}

/// A symbol's node is named without its class.
fn last_word(name: &str) -> &str {
    mentions::words_of(name).next().unwrap_or(name)
}
