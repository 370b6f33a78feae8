//! Tool results as text for people. A note's content is set off by a bar, so no line of it can
//! pass for the heading of another note.

use std::fmt::Display;

use agent_memory_api::code::{Anchor, Drift, Stale, is_trunk};
use agent_memory_api::id::Successor;
use agent_memory_api::tools::{
    Added, Changed, Explanation, HistoryEntry, MemoryHit, Page, Project, Related, RelatedItem,
    Shown, ShownNote, SummaryHit,
};
use agent_memory_api::{
    Memory, Passage, Provenance, Ratings, Section, Status, Summary, Visibility,
};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::terminal::{quoted, word};

const WEAK: &str = "weak match";

pub fn added(
    Added { memory, duplicate, changed, similar, replaced_handoffs, .. }: &Added,
) -> String {
    let verb = if *duplicate { "Already saved as" } else { "Saved" };
    let mut saved = format!("{verb} {} in {}", text(&memory.id), word(&memory.project));
    if memory.visibility == Visibility::Private {
        saved += "  [private]";
    }
    if let Some(branch) = memory.branch.as_ref().filter(|_| memory.handoff) {
        saved += &format!("  [handoff for {}]", word(branch));
    }
    if memory.expired {
        saved += "  [expired]";
    }
    saved += &changed_fields(changed);
    if !replaced_handoffs.is_empty() {
        saved += &format!("\n  replaces: {}", list(replaced_handoffs));
    }
    let advice = format!(
        "\n\nIf it replaces one of these, run `agent-memory edit {} --supersedes ID`.",
        text(&memory.id)
    );
    let advice = if similar.is_empty() { "" } else { &advice };
    saved + &titled("Similar", similar.iter().map(plain_note)) + advice
}

pub fn edited(Changed { memory, changed }: &Changed) -> String {
    plain_note(memory) + &changed_fields(changed)
}

fn changed_fields(names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!("\n  changed: {}", list(names)) }
}

pub fn plain_note(memory: &Memory) -> String {
    note(memory, Context::default())
}

pub fn notes(found: &Page<MemoryHit>) -> String {
    page(found, "No notes found.", |MemoryHit { memory, score, weak, explanation }| {
        let explanation = score.zip(explanation.as_ref());
        note(memory, Context { relation: None, is_weak: *weak, explanation })
    })
}

pub fn summaries(found: &Page<SummaryHit>) -> String {
    page(found, "No summaries found.", |hit| summary(&hit.summary, hit.weak))
}

pub fn shown(shown: &Shown) -> String {
    let ShownNote { memory, history, related: entries, .. } = match shown {
        Shown::Note(note) => &**note,
        Shown::Summary { summary: found } => return summary(found, false),
    };
    let version = |entry: &HistoryEntry| {
        let HistoryEntry { version, change, changed, changed_by, changed_at, reason, .. } = entry;
        let reason = reason.as_deref().unwrap_or_default();
        let facts = [text(change), word(changed_by), text(changed_at), word(reason)];
        let fields =
            if changed.is_empty() { String::new() } else { format!("  ({})", list(changed)) };
        format!("  version {version}  {}{fields}", facts.join("  ").trim_end())
    };
    let anchor = |Anchor { name, path, .. }: &Anchor| match path.ends_with(name) {
        true => format!("\n  about: {}", word(path)),
        false => format!("\n  about: {} in {}", word(name), word(path)),
    };
    let confirmation = memory.confirmed_by.as_ref().zip(memory.confirmed_at);
    let confirmation =
        confirmation.map(|(by, at)| format!("\n  confirmed by {} on {}", word(by), day(at)));
    let effects = (!memory.effects.is_empty()).then(|| format!("\n  {}", memory.effects));
    let claims = memory.provenance.iter().flat_map(claims_of_an_import);
    let triggers = memory.triggers.lists().into_iter().flat_map(|(name, list)| {
        list.iter().map(move |entry| format!("\n  {}: {}", name.trim_end_matches('s'), word(entry)))
    });
    format!(
        "{}{}\n\nHistory:\n{}{}",
        plain_note(memory),
        triggers
            .chain(memory.anchors.iter().map(anchor))
            .chain(confirmation)
            .chain(effects)
            .chain(claims)
            .collect::<String>(),
        history.iter().map(version).collect::<Vec<_>>().join("\n"),
        titled("Related", entries.iter().map(related))
    )
}

/// What a note's file said of its readers elsewhere, which counts for nothing here.
fn claims_of_an_import(claims: &Provenance) -> impl Iterator<Item = String> {
    let Ratings { helpful, irrelevant, wrong } = claims.ratings;
    let counts = [("helpful", helpful), ("irrelevant", irrelevant), ("wrong", wrong)];
    let counts = counts.into_iter().filter_map(|(name, count)| Some(format!("{} {name}", count?)));
    let confirmation =
        claims.confirmed_by.iter().map(|by| format!("a confirmation by {}", word(by)));
    let reasons =
        claims.rating_reasons.iter().map(|it| format!("{}: {}", it.rating, word(&it.reason)));
    confirmation.chain(counts).chain(reasons).map(|it| format!("\n  its import claims: {it}"))
}

pub fn forgotten(Memory { id, status, .. }: &Memory) -> String {
    match *status == Status::Forgotten {
        true => format!("Forgot {}. The same command with --undo brings it back.", text(id)),
        false => format!("{} is {}", text(id), text(status)),
    }
}

pub fn projects(projects: &[Project]) -> String {
    if projects.is_empty() {
        return "No projects yet.".into();
    }
    let line = |project: &Project| {
        let Project { name, count, last_activity_at } = project;
        format!("\n{count:>7}  {}  {}", day(*last_activity_at), word(name))
    };
    format!("  notes  last note   project{}", projects.iter().map(line).collect::<String>())
}

/// The date of an instant, in the user's zone.
pub fn day(instant: Timestamp) -> String {
    TimeZone::system().to_datetime(instant).date().to_string()
}

/// Cuts between words, since the server would not know the first half of a secret for one.
pub fn cut(text: &str, chars: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(chars) else { return text.into() };
    let start = text[..end].trim_end_matches(|c: char| c.is_ascii_graphic());
    format!("{}…", if start.is_empty() { &text[..end] } else { start })
}

fn page<T>(page: &Page<T>, if_empty: &str, render: impl Fn(&T) -> String) -> String {
    let mut blocks: Vec<_> = page.results.iter().map(render).collect();
    if blocks.is_empty() {
        blocks.push(if_empty.into());
    }
    blocks.extend(page.next_cursor.iter().map(|cursor| format!("More: --cursor {}", word(cursor))));
    blocks.join("\n\n")
}

fn related(Related { item, relation, .. }: &Related) -> String {
    let relation = text(relation);
    match item {
        RelatedItem::Note(memory) => {
            note(memory, Context { relation: Some(&relation), ..Context::default() })
        }
        RelatedItem::Summary(found) => summary(found, false),
        RelatedItem::Passage(passage) => {
            let Passage { section: Section { source, path, start_line, end_line, .. }, excerpt } =
                &**passage;
            let place = word(&format!("{source}/{path}:{start_line}-{end_line}"));
            quoted(format!("{place}  [{relation}]"), excerpt)
        }
    }
}

fn summary(summary: &Summary, is_weak: bool) -> String {
    let (Summary { id, projects, ended_at, .. }, authors) = (summary, summary.readable_authors());
    let mut heading = vec![text(id), list(projects), list(authors), day(*ended_at)];
    heading.extend(marks([
        Some(format!("{} summary", text(&summary.category))),
        (!summary.generated).then(|| "extractive".into()),
        (summary.visibility == Visibility::Private).then(|| "private".into()),
        is_weak.then(|| WEAK.into()),
    ]));
    let block = quoted(quoted(heading.join("  "), &summary.title), &summary.text);
    let lists = [
        ("notes", &summary.memory_ids),
        ("stale", &summary.stale),
        ("disputed", &summary.disputed),
    ];
    let lists = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
    lists.fold(block, |block, (label, ids)| format!("{block}\n  {label}: {}", list(ids)))
}

/// What a result says of a note, beside the note itself.
#[derive(Default)]
struct Context<'a> {
    relation: Option<&'a str>,
    is_weak: bool,
    /// The note's score, and how it came about.
    explanation: Option<(f64, &'a Explanation)>,
}

fn note(memory: &Memory, context: Context) -> String {
    let (Memory { id, project, occurred_at, status, .. }, author) =
        (memory, memory.readable_author());
    let mut heading = vec![text(id), word(project), word(author), day(*occurred_at)];
    heading.extend(memory.tags.iter().map(|tag| format!("#{}", word(tag))));
    heading.extend(marks([
        context.relation.map(String::from),
        (memory.visibility == Visibility::Private).then(|| "private".into()),
        (*status != Status::Active).then(|| text(status)),
        memory.pinned.then(|| "pinned".into()),
        memory.triggers.guard.then(|| "guard".into()),
        memory.handoff.then(|| "handoff".into()),
        memory.archived.then(|| "archived".into()),
        (!memory.stale.is_empty()).then(|| "stale".into()),
        memory
            .branch
            .as_ref()
            .filter(|it| memory.handoff || !is_trunk(it))
            .map(|it| format!("branch {}", word(it))),
        memory.expires_at.map(|at| match memory.expired {
            true => "expired".into(),
            false => format!("until {}", day(at)),
        }),
        memory.ratings.wrong.map(|_| "rated wrong".into()),
        context.is_weak.then(|| WEAK.into()),
        memory.truncated.then(|| "excerpt".into()),
    ]));
    let heading = heading.join("  ") + &context.explanation.map(explanation).unwrap_or_default();
    let mut block = quoted(heading, &memory.content);
    for Stale { detail, commit, .. } in &memory.stale {
        let since = commit.as_ref().map(|commit| format!(" since {:.10}", word(commit)));
        block += &format!("\n  stale{}: {}", since.unwrap_or_default(), word(detail));
    }
    for Drift { detail, commit, .. } in &memory.drift {
        let since = commit.as_ref().map(|commit| format!(" since {:.10}", word(commit)));
        block += &format!("\n  drift{}: {}", since.unwrap_or_default(), word(detail));
    }
    for (label, ids) in [("newer", &memory.newer), ("conflicts with", &memory.conflicts)] {
        block.extend((!ids.is_empty()).then(|| format!("\n  {label}: {}", list(ids))));
    }
    if let Some(Successor::Section(_)) = memory.superseded_by {
        let reason = memory.review_reason.as_deref().unwrap_or_default();
        block += &format!("\n  review: {}", word(reason));
    }
    block
}

fn explanation((score, Explanation { parts, cosine, terms }): (f64, &Explanation)) -> String {
    let parts = parts.named().filter(|(_, part)| *part != 0.0);
    let parts: String = parts.map(|(name, part)| format!(" {part:+.2} {}", word(name))).collect();
    let cosine = cosine.map_or("none".into(), |cosine| format!("{cosine:.3}"));
    format!("\n  score {score:.2} ={parts}\n  cosine {cosine}, terms [{}]", list(terms))
}

/// Blocks under a title and after an empty line, or nothing if there are none.
fn titled(title: &str, blocks: impl Iterator<Item = String>) -> String {
    let blocks: Vec<_> = blocks.collect();
    if blocks.is_empty() { String::new() } else { format!("\n\n{title}:\n{}", blocks.join("\n\n")) }
}

fn marks(marks: impl IntoIterator<Item = Option<String>>) -> impl Iterator<Item = String> {
    marks.into_iter().flatten().map(|mark| format!("[{mark}]"))
}

fn list(items: &[impl Display]) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(" ")
}

fn text(value: &impl Display) -> String {
    word(&value.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_contradicted_note_is_shown_with_the_section_that_contradicts_it() {
        let time = "2026-03-01T09:30:00Z";
        let result = json!({
            "memory": {
                "id": "m1", "content": "The port is 5433.", "project": "api", "tags": ["db"],
                "scope_source": "explicit", "visibility": "team", "author": "dev1", "source": "ssh",
                "session_id": "s", "occurred_at": time, "created_at": time, "version": 2,
                "status": "superseded", "superseded_by": "d1", "review_reason": "it says otherwise",
            },
            "history": [{
                "version": 2, "change": "superseded", "changed_by": "ops", "changed_at": time,
                "content": "", "project": "api", "tags": [], "visibility": "team", "status": "active",
            }],
            "related": [{
                "source": "docs", "path": "db.md", "kind": "guide", "heading": "Ports", "trail": [],
                "start_line": 3, "end_line": 4, "excerpt": "# Ports\nThe port is 5432.",
                "relation": "superseded_by",
            }],
        });
        let expected = "\
m1  api  dev1  2026-03-01  #db  [superseded]
  │ The port is 5433.
  review: it says otherwise

History:
  version 2  superseded  ops  2026-03-01T09:30:00Z

Related:
docs/db.md:3-4  [superseded_by]
  │ # Ports
  │ The port is 5432.";
        assert_eq!(shown(&serde_json::from_value(result).unwrap()), expected);
    }
}
