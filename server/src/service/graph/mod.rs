//! `explore_graph`: a walk, breadth first, through what the store already knows to be linked.
//! It runs as the member, so a colleague's private note is in no node, edge or count.

mod neighbours;

use std::collections::HashSet;

use agent_memory_api::code::normal_path;
use agent_memory_api::tools::{Edge, ExploreGraph, Graph, Node};
use agent_memory_api::{Mode, NodeKind};

use self::neighbours::{Direction, Explorer};
use crate::domain::attributes::repository_path;
use crate::domain::document::Section;
use crate::domain::failure::Outcome;
use crate::domain::ids;
use crate::domain::note::{Note, Status, Visibility};
use crate::domain::text::passages::opening;
use crate::service::call::Call;
use crate::service::notes::{not_found, scope};
use crate::service::recall::{self, Search};
use crate::store::filter::Filter;

const DEFAULT_NODES: usize = 50;
const LABEL_BYTES: usize = 160;
/// How many hits of a search the walk starts from.
const SEEDS: usize = 3;

#[derive(Clone)]
enum Vertex {
    Note(Box<Note>),
    File(String),
    Symbol(String),
    Tag(String),
    Section(Box<Section>),
    Session { author: String, id: String },
}

pub async fn explore(call: &mut Call, request: ExploreGraph) -> Outcome<Graph> {
    let tx = call.read().await?;
    let project = scope::name_for_filter(call, &tx, request.project.as_deref()).await?;
    let limit = request.limit.unwrap_or(DEFAULT_NODES);
    let explorer = Explorer::new(&tx, Filter { project, ..Filter::active() }, limit).await?;
    let mut frontier = starts(&explorer, &request.start).await?;
    let searched = frontier.is_empty();
    if searched {
        frontier = hits(call, &explorer, &request.start).await?;
    }
    frontier.truncate(limit);

    let mut graph =
        Graph { nodes: frontier.iter().map(Vertex::node).collect(), searched, ..Graph::default() };
    let mut seen: HashSet<_> = graph.nodes.iter().map(|node| node.id.clone()).collect();
    let mut linked = HashSet::new();
    for _ in 0..request.depth.unwrap_or(1) {
        for vertex in std::mem::take(&mut frontier) {
            if graph.truncated {
                break;
            }
            for (relation, direction, neighbour) in explorer.neighbours(&vertex).await? {
                let node = neighbour.node();
                let (from, to) = match direction {
                    Direction::Out => (vertex.node().id, node.id.clone()),
                    Direction::In => (node.id.clone(), vertex.node().id),
                };
                if !seen.contains(&node.id) {
                    if graph.nodes.len() == limit {
                        graph.truncated = true;
                        continue;
                    }
                    seen.insert(node.id.clone());
                    graph.nodes.push(node);
                    frontier.push(neighbour);
                }
                let ends =
                    if from < to { (from.clone(), to.clone()) } else { (to.clone(), from.clone()) };
                if from != to && linked.insert((ends, relation)) {
                    graph.edges.push(Edge { from, to, relation });
                }
            }
        }
    }
    let notes = graph.nodes.iter().filter(|node| node.kind == NodeKind::Note);
    let shown: Vec<_> = notes.map(|node| node.id.clone().into()).collect();
    call.commit(tx, &shown).await.map(|()| graph)
}

/// What the caller's words stand for: a node's id, or else a path, a symbol or a tag that has any
/// links.
async fn starts(explorer: &Explorer<'_>, start: &str) -> Outcome<Vec<Vertex>> {
    let tx = explorer.tx;
    if let Some(id) = ids::well_formed_note(&start.to_lowercase()) {
        match tx.note(&id).await? {
            Some(note) => return Ok(vec![Vertex::Note(note.into())]),
            // A word such as `maintenance` may only look like an id.
            None if start.contains(|c: char| c.is_ascii_digit()) => return Err(not_found(&id)),
            None => {}
        }
    }
    if let Some(section) = tx.sections(&[start]).await?.pop() {
        return Ok(vec![Vertex::Section(section.into())]);
    }
    let file = |path| repository_path("start", path).map(Vertex::File);
    let guesses = match start.split_once(':') {
        Some(("file", path)) => vec![file(path)?],
        Some(("symbol", name)) => vec![Vertex::Symbol(name.into())],
        Some(("tag", tag)) => vec![Vertex::Tag(tag.into())],
        Some(("session", rest)) if let Some((author, id)) = rest.split_once('/') => {
            vec![Vertex::Session { author: author.into(), id: id.into() }]
        }
        _ if start.starts_with("../") => vec![file(start)?],
        _ => {
            let tag = Vertex::Tag(start.trim_start_matches('#').into());
            let path = normal_path(start).filter(|it| !it.is_empty()).map(Vertex::File);
            path.into_iter()
                .chain([Vertex::Symbol(start.trim_end_matches("()").into()), tag])
                .collect()
        }
    };
    let mut found = Vec::new();
    for guess in guesses {
        if !explorer.neighbours(&guess).await?.is_empty() {
            found.push(guess);
        }
    }
    Ok(found)
}

async fn hits(call: &mut Call, explorer: &Explorer<'_>, query: &str) -> Outcome<Vec<Vertex>> {
    let (filter, mode) = (&explorer.filter, Mode::Hybrid);
    let search = Search { query, mode, filter, favoured_project: None, shown: &[], limit: SEEDS };
    let hits = recall::search(call, explorer.tx, search).await?.into_iter();
    Ok(hits.filter(|hit| !hit.rank.is_weak()).map(|hit| Vertex::Note(hit.note.into())).collect())
}

impl Vertex {
    fn node(&self) -> Node {
        let (id, kind, label) = match self {
            Self::Note(note) => {
                let text = opening(note.content.as_str(), LABEL_BYTES);
                let label = match note.status {
                    Status::Active if note.attributes.is_expired() => format!("[expired] {text}"),
                    Status::Active => text,
                    status => format!("[{status}] {text}"),
                };
                (note.id.to_string(), NodeKind::Note, label)
            }
            Self::File(path) => (format!("file:{path}"), NodeKind::File, path.clone()),
            Self::Symbol(name) => (format!("symbol:{name}"), NodeKind::Symbol, name.clone()),
            Self::Tag(tag) => (format!("tag:{}", tag.to_lowercase()), NodeKind::Tag, tag.clone()),
            Self::Section(it) => {
                let label = format!("{} {}", it.citation(), it.part.heading());
                (it.id.to_string(), NodeKind::Section, label.trim_end().into())
            }
            Self::Session { author, id } => (
                format!("session:{author}/{id}"),
                NodeKind::Session,
                format!("{author}'s session {id}"),
            ),
        };
        let stale = matches!(self, Self::Note(note) if note.signals.is_stale());
        let is_private = matches!(self, Self::Note(note) if note.private_to().is_some());
        let visibility = is_private.then_some(Visibility::Private);
        let section =
            if let Self::Section(it) = self { Some(it.place(it.part.lines())) } else { None };
        Node { id, kind, label, visibility, stale, section }
    }
}
