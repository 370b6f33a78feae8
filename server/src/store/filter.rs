//! The strict filters of a query, as a SQL condition with bound values.

use agent_memory_api::{CAPTURED_TAG, project};
use jiff::Timestamp;

use super::bindings::Bindings;
use super::candidates::Candidate;
use super::corpus::{Corpus, Index};
use crate::domain::ids::SummaryId;
use crate::domain::note::{Status, Visibility};
use crate::domain::period::Period;
use crate::domain::summary::Category;
use crate::domain::text::terms::{path_term, tag_term};

/// Before a name, it asks for the imported notes whose file names that author.
pub(super) const CLAIMED_AUTHOR: &str = "imported:";

/// Of a summary `s`: none of its notes has expired.
pub(super) const IS_CURRENT: &str = "(s.expires_at IS NULL OR s.expires_at > now())";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub project: Option<String>,
    /// The keys of several projects, of which a note must be in one. None admits all.
    pub projects: Option<Vec<String>>,
    pub tags: Vec<String>,
    pub author: Option<String>,
    pub session_id: Option<String>,
    /// None admits every status. A note that has expired does not pass for active.
    pub status: Option<Status>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub as_of: Option<Timestamp>,
    pub needs_review: bool,
    pub visibility: Option<Visibility>,
    /// Leaves out the private notes of all others, for a transaction that sees them.
    pub reader: Option<String>,
    /// A file or a folder that the notes are about.
    pub file: Option<String>,
    pub branch: Option<String>,
    pub stale: Option<bool>,
    pub drift: Option<bool>,
    pub pinned: Option<bool>,
    pub archived: Option<bool>,
    pub has_triggers: Option<bool>,
    pub handoff: Option<bool>,
    /// Leaves out the turns that were captured in this session.
    pub except_turns_of: Option<String>,
    /// Only notes that such a summary links to.
    pub summarised: Option<SummaryFilter>,
}

impl Filter {
    /// The notes that stand.
    pub fn active() -> Self {
        Self { status: Some(Status::Active), ..Self::default() }
    }
    /// The notes of a project that stand, without its archive.
    pub fn chosen_in(project: &str) -> Self {
        Self { project: Some(project.into()), archived: Some(false), ..Self::active() }
    }
}

impl Corpus for Filter {
    type Entry = Candidate;

    fn index(&self) -> Index {
        if self.as_of.is_some() { Index::History } else { Index::Notes }
    }

    fn condition(&self, bindings: &mut Bindings) -> String {
        let postings = self.index().tables().postings;
        let mut parts = vec![match self.as_of.map(|instant| bindings.add(instant)) {
            Some(then) => format!(
                "n.changed_at <= {then} AND NOT EXISTS (
                     SELECT FROM note_versions next WHERE next.changed_at <= {then}
                       AND (next.tenant, next.id, next.version) = (this_tenant(), n.id, n.version + 1))"
            ),
            None => "true".to_owned(),
        }];
        for (column, value) in [
            ("project", self.project.as_deref().map(project::key)),
            ("session_id", self.session_id.clone()),
            match self.author.as_ref().and_then(|it| it.strip_prefix(CLAIMED_AUTHOR)) {
                Some(name) => ("provenance ->> 'author'", Some(name.into())),
                None => ("author", self.author.clone()),
            },
        ] {
            parts.extend(value.map(|it| format!("n.{column} = {}", bindings.add(it))));
        }
        let is_among = |keys| format!("n.project = ANY ({})", bindings.add(keys));
        parts.extend(self.projects.clone().map(is_among));
        for (comparison, instant) in [(">=", self.since), ("<=", self.until)] {
            parts.extend(
                instant.map(|at| format!("n.occurred_at {comparison} {}", bindings.add(at))),
            );
        }
        parts.extend(self.tags.iter().map(|tag| has_tag(tag, postings, bindings)));
        if let Some(session_id) = &self.except_turns_of {
            let (id, is_turn) =
                (bindings.add(session_id.clone()), has_tag(CAPTURED_TAG, postings, bindings));
            parts.push(format!("(n.session_id <> {id} OR NOT {is_turn})"));
        }
        parts.extend(self.status.map(|status| format!("n.status = '{status}'")));
        if self.status == Some(Status::Active) {
            let now = self.as_of.map_or("now()".into(), |instant| bindings.add(instant));
            parts.push(format!("(n.expires_at IS NULL OR n.expires_at > {now})"));
        }
        if self.needs_review {
            parts.push("n.id IN (SELECT note FROM concerns)".into());
        }
        let not = |is_wanted: bool| if is_wanted { "" } else { "NOT" };
        parts.extend(
            self.stale.map(|it| {
                format!("{} EXISTS (SELECT FROM stale_checks WHERE note = n.id)", not(it))
            }),
        );
        let drifted =
            "SELECT FROM checks WHERE (tenant, note) = (this_tenant(), n.id) AND drift IS NOT NULL";
        parts.extend(self.drift.map(|it| format!("{} EXISTS ({drifted})", not(it))));
        parts.extend(self.pinned.map(|it| format!("{} n.pinned", not(it))));
        parts.extend(self.branch.clone().map(|it| format!("n.branch = {}", bindings.add(it))));
        parts.extend(self.file.as_deref().map(|path| is_about(path, postings, bindings)));
        parts.extend(self.archived.map(|it| format!("{} n.archived", not(it))));
        parts.extend(self.handoff.map(|it| format!("{} n.handoff", not(it))));
        parts.extend(self.has_triggers.map(|it| format!("n.triggers IS {} NULL", not(!it))));
        let is_readable = |it| format!("n.audience IN ('', {})", bindings.add(it));
        parts.extend(self.reader.clone().map(is_readable));
        parts.extend(self.visibility.map(|visibility| match visibility {
            Visibility::Team => "n.audience = ''".to_owned(),
            Visibility::Private => "n.audience <> ''".to_owned(),
        }));
        if let Some(summaries) = &self.summarised {
            parts.push(format!(
                "EXISTS (SELECT FROM summaries s WHERE s.author = n.author
                         AND s.session_id = n.session_id AND n.id = ANY (s.notes)
                         AND {IS_CURRENT} AND {})",
                summaries.condition(bindings)
            ));
        }
        parts.join(" AND ")
    }

    fn condition_on_id(&self, id: &str, bindings: &mut Bindings) -> String {
        let Some(tag) = self.tags.first().filter(|_| self.as_of.is_none()) else {
            return "true".into();
        };
        let term = bindings.add(tag_term(tag));
        format!(
            "(SELECT true FROM postings WHERE (tenant, term, note) = (this_tenant(), {term}, {id}) LIMIT 1)"
        )
    }

    fn during(&self, period: Period) -> Option<Self> {
        let (first, last) = period.bounds()?;
        let (since, until) = (self.since.max(Some(first)), self.until.unwrap_or(last).min(last));
        Some(Self { since, until: Some(until), ..self.clone() })
    }

    fn for_tallies(&self) -> Option<Self> {
        let Self { project, projects, status, visibility, reader, archived, .. } = self.clone();
        let tallied =
            Self { project, projects, status, visibility, reader, archived, ..Self::default() };
        (tallied == *self).then_some(tallied)
    }
}

/// A note is about a path if a check has anchored it there or below, or if it mentions such a path.
fn is_about(path: &str, postings: &str, bindings: &mut Bindings) -> String {
    // In the order of bytes, `0` follows `/`. The top of the repository is the empty path.
    let mut is_within = |column: &str, text: String| {
        let (below, past) = match path.is_empty() {
            true => (text.clone(), format!("{text}{}", char::MAX)),
            false => (format!("{text}/"), format!("{text}0")),
        };
        let [text, below, past] = [text, below, past].map(|it| bindings.add(it));
        format!(
            "{column} >= {text} AND {column} < {past} AND ({column} = {text} OR {column} >= {below})"
        )
    };
    format!(
        "(n.id IN (SELECT note FROM anchors a WHERE a.tenant = this_tenant() AND {})
          OR (n.id, n.revision) IN (SELECT note, revision FROM {postings} p
                                    WHERE p.tenant = this_tenant() AND {}))",
        is_within("a.path", path.into()),
        is_within("p.term", path_term(path)),
    )
}

fn has_tag(tag: &str, postings: &str, bindings: &mut Bindings) -> String {
    // An imported version that shares the revision of a later one has its tags under its own number.
    let is_its_own = match postings {
        "postings" => "true",
        _ => "t.revision = least(n.revision, n.version)",
    };
    format!(
        "EXISTS (SELECT FROM {postings} t WHERE t.tenant = this_tenant() AND t.term = {}
                 AND t.note = n.id AND {is_its_own})",
        bindings.add(tag_term(tag))
    )
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SummaryFilter {
    pub project: Option<String>,
    pub category: Option<Category>,
    pub except: Vec<SummaryId>,
}

impl SummaryFilter {
    /// A condition on `summaries s`.
    pub(super) fn condition(&self, bindings: &mut Bindings) -> String {
        let except: Vec<_> = self.except.iter().map(SummaryId::to_string).collect();
        let mut parts =
            vec![format!("s.tenant = this_tenant() AND s.id <> ALL ({})", bindings.add(except))];
        let has = |project| format!("{} = ANY (s.project_keys)", bindings.add(project));
        parts.extend(self.project.as_deref().map(project::key).map(has));
        parts.extend(self.category.map(|category| format!("s.category = '{category}'")));
        parts.join(" AND ")
    }
}
