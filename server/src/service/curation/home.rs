//! Where a note's bullet goes: a rule to the rules file, and any other under a heading that fits it
//! or on its project's page of notes. A reviewer may choose another place.

use std::sync::LazyLock;

use agent_memory_api::code::{folders, normal_path};
use agent_memory_api::markdown_files::BLOCK_HEADING;
use agent_memory_api::project;
use agent_memory_triggers::globs;
use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::closest;
use crate::domain::decision::Promotion;
use crate::domain::document::{Section, Source};
use crate::domain::failure::Outcome;
use crate::domain::note::Note;
use crate::domain::project_names::GENERAL;
use crate::domain::text::bullet::Place;
use crate::service::call::CuratorCall;
use crate::service::recall::Mode;
use crate::service::sources::{self, Task};
use crate::store::CuratorTx;
use crate::store::sections::Writable;

/// The folder of the pages that take what fits under no heading.
const NOTES_FOLDER: &str = "team-notes";
/// The files that take a rule, the one that the most agents read first.
const RULES_FILES: [&str; 5] =
    ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"];
pub const NO_SOURCE: &str =
    "no Markdown file can take it; add a repository with `docs add PATH --promote`";

/// None if no source takes promotions. It waits for git and for the model, so the caller must hold
/// no lock.
pub async fn find(call: &mut CuratorCall, note: &Note) -> Outcome<Option<Promotion>> {
    let (sources, mut writable) =
        (sources_for(&call.read().await?, note).await?, Writable::default());
    let Some(first) = sources.first().map(|it| it.name.clone()) else { return Ok(None) };
    let is_its_own = project::key(&sources[0].project) == note.project_key();
    for Source { name, folder, .. } in sources {
        // If git fails here, it will say why when the note is promoted.
        let untracked: Vec<String> =
            sources::run_as_owner(&folder, Task::Untracked).await.unwrap_or_default();
        writable.except.extend(untracked.iter().map(|path| format!("{name}/{path}")));
        writable.sources.push(name);
    }
    let tx = call.read().await?;
    if is_a_rule(note) && (is_its_own || note.project_key() == GENERAL) {
        // Agents read only the rules file of the repository that they work in, so none is made elsewhere.
        let new_file = (first.clone(), RULES_FILES[0].into());
        let file = rules_file(&tx, note, &writable).await?.or(is_its_own.then_some(new_file));
        if let Some((source, path)) = file {
            return Ok(Some(Promotion::new(source, path, Place::END)));
        }
    }
    let takes_bullets = |Section { path, part, .. }: &Section| {
        !path.starts_with(NOTES_FOLDER) && !part.trail.iter().any(|it| it == BLOCK_HEADING)
    };
    Ok(Some(match closest(call, &tx, note, Mode::Hybrid, Some(writable)).await? {
        Some(hit) if !hit.rank.is_weak() && takes_bullets(&hit.section) => under(hit.section),
        hit => Promotion::new(hit.map_or(first, |it| it.section.source), page_of(note), Place::END),
    }))
}

/// True for a note that tells an agent what to do, and not how something works.
fn is_a_rule(note: &Note) -> bool {
    static ORDER: LazyLock<Regex> = LazyLock::new(|| {
        let order = r"(?im)(^|[.;:,] )(always|never|do not|don['’]t|prefer|avoid)\b|^(use|run)\b|\b(must|we never|we always)\b";
        Regex::new(order).expect("a valid pattern")
    });
    let (attributes, triggers) = (&note.attributes, &note.attributes.triggers);
    attributes.pinned
        || !triggers.commands.is_empty()
        || !triggers.globs.is_empty()
        || ORDER.is_match(note.content.as_str())
}

/// The source and the path of the rules file that is nearest to the files for which a note is.
async fn rules_file(
    tx: &CuratorTx,
    note: &Note,
    writable: &Writable,
) -> Outcome<Option<(String, String)>> {
    let own = globs::common_folder(&note.attributes.triggers.globs).into_iter();
    let nested = own.flat_map(|folder| [folder].into_iter().chain(folders(folder)));
    let prefixes = Vec::from_iter(nested.map(|folder| format!("{folder}/")).chain([String::new()]));
    for prefix in prefixes {
        for path in RULES_FILES.map(|name| format!("{prefix}{name}")) {
            let is_writable = |source: &String| {
                writable.sources.contains(source)
                    && !writable.except.contains(&format!("{source}/{path}"))
            };
            if let Some(source) = tx.sources_with(&path).await?.into_iter().find(is_writable) {
                return Ok(Some((source, path)));
            }
        }
    }
    Ok(None)
}

/// Reads a reviewer's `[SOURCE/]PATH[#HEADING]`.
pub async fn named(tx: &CuratorTx, note: &Note, destination: &str) -> Result<Promotion> {
    let (file, heading) = destination.split_once('#').unwrap_or((destination, ""));
    let file = normal_path(file.trim())
        .with_context(|| format!("{file:?} leaves the source; give a path within it"))?;
    let extension = file.rsplit('.').next().unwrap_or_default().to_lowercase();
    ensure!(["md", "markdown", "mdx"].contains(&&*extension), "{file:?} is no Markdown file");

    let (source, path) = locate(tx, note, &file).await?;
    let heading = heading.trim_matches(['#', ' ']).to_lowercase();
    if heading.is_empty() {
        return Ok(Promotion::new(source, path, Place::END));
    }
    let has_it = |it: &Section| {
        [it.part.heading().into(), it.part.trail.join(" > ")]
            .iter()
            .any(|it| it.to_lowercase() == heading)
    };
    let section = tx.document(&source, &path).await?.into_iter().find(has_it);
    section
        .map(under)
        .with_context(|| format!("{source}/{path} has no indexed heading {heading:?}"))
}

/// Whether a promotion's source takes it, and its file is still indexed or is to be made.
pub async fn is_open(
    tx: &CuratorTx,
    Promotion { source, path, place, .. }: &Promotion,
) -> Result<bool> {
    let takes_it = tx.sources().await?.iter().any(|it| it.name == *source && it.promote.is_some());
    Ok(takes_it && (place.is_at_end || tx.sources_with(path).await?.contains(source)))
}

/// The source of a file that a reviewer has named, and its path within that.
async fn locate(tx: &CuratorTx, note: &Note, file: &str) -> Result<(String, String)> {
    let own: Vec<_> = sources_for(tx, note).await?.into_iter().map(|it| it.name).collect();
    let holders = tx.sources_with(file).await?;
    let holders: Vec<_> = own.iter().filter(|name| holders.contains(name)).collect();
    let cited = file.split_once('/');
    let all = tx.sources().await?;
    let cited = cited.filter(|(name, _)| all.iter().any(|it| it.name == *name));
    match (&holders[..], cited, &own[..]) {
        ([only], ..) => Ok(((*only).clone(), file.into())),
        (_, Some((name, path)), _) => Ok((name.into(), path.into())),
        (.., [only]) => Ok((only.clone(), file.into())),
        (.., []) => bail!(NO_SOURCE),
        (.., several) => bail!("begin the path with its source: {}", several.join(" or ")),
    }
}

/// The sources of the note's project that take promotions, or if it has none, all that do.
async fn sources_for(tx: &CuratorTx, note: &Note) -> Outcome<Vec<Source>> {
    let open = tx.sources().await?.into_iter().filter(|it| it.promote.is_some());
    let (own, others): (Vec<_>, _) =
        open.partition(|source| project::key(&source.project) == note.project_key());
    Ok(if own.is_empty() { others } else { own })
}

fn under(Section { source, path, part, .. }: Section) -> Promotion {
    let place = Place { trail: part.trail, start_line: part.start_line, is_at_end: false };
    Promotion::new(source, path, place)
}

fn page_of(note: &Note) -> String {
    let name =
        project::short_name(&note.project_key()).replace(|c: char| !c.is_alphanumeric(), "-");
    format!("{NOTES_FOLDER}/{name}.md")
}
