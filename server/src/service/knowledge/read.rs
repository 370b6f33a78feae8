//! Finds a document by its path, and sections by their heading or by the note that they bear on.

use agent_memory_api::Relation;
use unicode_normalization::UnicodeNormalization;

use crate::domain::document::{DocumentKind, Section};
use crate::domain::failure::{Code, Outcome};
use crate::domain::link::{DocumentPath, Link};
use crate::domain::note::{Note, Status};
use crate::domain::text::bullet::{self, Spelling};
use crate::domain::text::passages::shorten;
use crate::store::MemberTx;

const HEADINGS_BYTES: usize = 2000;

/// The document's source and its path within that, as they are stored. A citation's
/// `source/path` is understood too.
pub async fn locate(tx: &MemberTx, source: Option<&str>, path: &str) -> Outcome<(String, String)> {
    let path = path.trim_start_matches("./");
    let cited = path.split_once('/').map(|(first, rest)| (Some(first), rest));
    let cited = cited.filter(|(first, _)| source.zip(*first).is_none_or(|(a, b)| is_same(a, b)));
    for (source, path) in [(source, path)].into_iter().chain(cited) {
        match &documents_at(tx, source, path).await?[..] {
            [] => {}
            [only] => return Ok(only.clone()),
            several => {
                let sources: Vec<_> = several.iter().map(|(source, _)| source.as_str()).collect();
                let message = format!("{path:?} is in {}; give `source`", sources.join(" and "));
                return Err(Code::InvalidArgument.because(message));
            }
        }
    }
    let place = source.map(|source| format!(" in {source:?}")).unwrap_or_default();
    let message = format!("there is no document {path:?}{place}; query_documents gives the paths");
    Err(Code::NotFound.because(message))
}

/// At most one in each source. Where two names differ only in their normal form, the one that is
/// spelt as asked wins.
async fn documents_at(
    tx: &MemberTx,
    source: Option<&str>,
    path: &str,
) -> Outcome<Vec<(String, String)>> {
    let exact = tx.sources_with(path).await?.into_iter().map(|name| (name, path.to_owned()));
    let mut found: Vec<_> = exact.collect();
    if !path.is_ascii() {
        found.extend(tx.non_ascii_paths().await?.into_iter().filter(|it| is_same(&it.1, path)));
    }
    found.sort_by(|(one, _), (other, _)| one.cmp(other));
    found.dedup_by(|(one, _), (other, _)| one == other);
    if let Some(source) = source {
        let has_exact = found.iter().any(|(name, _)| name == source);
        found.retain(|(name, _)| if has_exact { name == source } else { is_same(name, source) });
    }
    Ok(found)
}

/// Whether two names are equal in Unicode's eyes. `é` is one character or two, and macOS has long
/// saved file names with two.
fn is_same(one: &str, other: &str) -> bool {
    one.nfd().eq(other.nfd())
}

/// A heading without its letter case and in one normal form.
fn folded(heading: &str) -> String {
    heading.to_lowercase().nfc().collect()
}

/// The sections under every heading of this title, which may follow others, as in `Deploy > Undo`.
pub fn under(sections: Vec<Section>, heading: &str) -> Outcome<Vec<Section>> {
    // The marks of a heading may come with it, and a title such as `#1 rule` has a `#` of its own.
    let is_a_title = sections.iter().any(|it| {
        it.part.trail.iter().any(|title| heading.starts_with(title) && title.starts_with('#'))
    });
    let title = if is_a_title { heading } else { heading.trim_start_matches(['#', ' ']) };
    let wanted = format!(" > {} > ", folded(title));
    let (found, others): (Vec<_>, Vec<_>) =
        sections.into_iter().partition(|Section { part, .. }| {
            // An item is also known without its keyword: `fn parse` as `parse`.
            let bare = |title: &String| folded(title.rsplit(' ').next().unwrap_or_default());
            format!(" > {} > ", folded(&part.trail.join(" > "))).contains(&wanted)
                || part.kind == DocumentKind::Code
                    && part.trail.iter().any(|title| format!(" > {} > ", bare(title)) == wanted)
        });
    if !found.is_empty() {
        return Ok(found);
    }
    let mut titles: Vec<_> = others.iter().map(|section| section.part.heading()).collect();
    titles.dedup();
    titles.retain(|title| !title.is_empty());
    let known = shorten(&format!("{titles:?}"), HEADINGS_BYTES);
    Err(Code::NotFound.because(format!("the document has no heading {heading:?}; it has {known}")))
}

/// The sections that the reconciler has tied to a note, as they stand now, each with its relation.
pub async fn linked_to(tx: &MemberTx, note: &Note) -> Outcome<Vec<(Relation, Section)>> {
    let mut linked = Vec::new();
    for link in tx.links_of(note).await? {
        let (relation, found) = match &link {
            Link::DocumentedIn(id) => {
                (Relation::DocumentedIn, tx.sections(&[id.as_str()]).await?.pop())
            }
            Link::SupersededBy(id) if note.status == Status::Superseded => {
                (Relation::SupersededBy, tx.sections(&[id.as_str()]).await?.pop())
            }
            // It shows once it has been merged and indexed.
            Link::PromotedTo(DocumentPath { source, path }) => {
                let lines = [Spelling::KeepsCode, Spelling::Plain]
                    .map(|it| bullet::line(note.content.as_str(), note.id.as_str(), it));
                let has_it = |it: &Section| lines.iter().any(|line| it.part.content.contains(line));
                let mut sections = tx.document(source, path).await?.into_iter();
                (Relation::PromotedTo, sections.find(has_it))
            }
            _ => continue,
        };
        linked.extend(found.map(|section| (relation, section)));
    }
    Ok(linked)
}
