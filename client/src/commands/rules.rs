//! `rules`, which gives a project's rules as Markdown, for agents that have no hooks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use agent_memory_api::code::is_trunk;
use agent_memory_api::limits::MAX_RESULTS;
use agent_memory_api::markdown_files::{BLOCK_HEADING, scope_in_words};
use agent_memory_api::tools::{ListProjects, QueryMemories};
use agent_memory_api::{Memory, Triggers, Visibility};
use agent_memory_text::is_invisible;
use anyhow::{Context, Result, ensure};
use clap::Args;
use pulldown_cmark::{Event, Parser, Tag};
use serde::Serialize;
use similar::TextDiff;

use super::peek;
use crate::hooks::own_rules;
use crate::import::rules_block;
use crate::output::terminal::{self, Output};
use crate::transport::session::Session;
use crate::user_files::edits::Edits;
use crate::user_files::read_if_present;
use crate::worktree::workspace::Workspace;

const GENERAL: &str = "general";

#[derive(Args)]
pub struct Rules {
    /// [default: that of the git repository you are in]
    #[arg(long, short)]
    project: Option<String>,
    /// Keep those that are pinned or confirmed in a marked block of this file, such as AGENTS.md
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// Write without asking
    #[arg(long, short, requires = "write")]
    yes: bool,
}

#[derive(Serialize)]
struct Listed {
    project: String,
    results: Vec<Memory>,
    /// With `--write`, whether the file has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed: Option<bool>,
}

impl Rules {
    pub async fn run(self, session: &Session, output: Output) -> Result<()> {
        // The file belongs to the repository that it is in, wherever the command is run.
        let folder = self
            .write
            .as_ref()
            .map_or(".".into(), |file| Path::new(".").join(file).with_file_name(""));
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        let project = match self.project {
            Some(project) => project,
            None => project_at(session, &folder).await?,
        };
        let mut listed =
            Listed { results: rules_of(session, &project).await?, project, changed: None };
        let Some(file) = self.write else {
            return Ok(output.show(&listed, || markdown(&listed.results))?);
        };
        let is_vouched_for = |note: &mut Memory| note.pinned || note.confirmed_by.is_some();
        let left_out = listed.results.extract_if(.., |note| !is_vouched_for(note)).count();
        let (mut edits, mut difference) = (Edits::default(), String::new());
        let shown = read_if_present(&file)?;
        let has_changed = edits.plan(&file, |before| {
            let own = own_rules::lines_of(&rules_block::blanked(before));
            listed.results.retain(|note| !own_rules::is_among(note, &own));
            let after = rules_block::with_rules(before, &markdown(&listed.results))?;
            difference = TextDiff::from_lines(before, &after).unified_diff().to_string();
            Ok(after)
        })?;
        let (name, count) = (file.display(), listed.results.len());
        let name = match file.read_link() {
            Ok(target) => format!("{name}, a link to {}", target.display()),
            Err(_) => name.to_string(),
        };
        if has_changed {
            output.say(&difference)?;
            if !self.yes {
                terminal::confirm(&format!(
                    "This changes {name}, which agents take as instructions."
                ))?;
            }
            ensure!(
                read_if_present(&file)? == shown,
                "{name} has changed meanwhile; run this again"
            );
            edits.write_shared()?;
        }
        listed.changed = Some(has_changed);
        let state = if has_changed { "now has" } else { "already has" };
        let rest = match left_out {
            0 => String::new(),
            _ => format!(
                " {left_out} more are neither pinned nor confirmed; `agent-memory rules` shows them."
            ),
        };
        Ok(output
            .show(&listed, || terminal::word(&format!("{name} {state} {count} rule(s).{rest}")))?)
    }
}

async fn project_at(session: &Session, folder: &Path) -> Result<String> {
    let Workspace { path, repo, remotes, .. } = Workspace::at(folder);
    let projects = session.peek(ListProjects { path, repo, remotes, cursor: None }).await?;
    projects.result.current.context("this folder belongs to no project; give --project")
}

/// The team's pinned and triggered notes that the hooks would tell in a project, the oldest first.
async fn rules_of(session: &Session, project: &str) -> Result<Vec<Memory>> {
    let (mut notes, mut seen) = (Vec::new(), HashSet::new());
    for project in [project, GENERAL] {
        for (pinned, has_triggers) in [(Some(true), None), (None, Some(true))] {
            let (project, visibility) = (Some(project.into()), Some(Visibility::Team));
            let limit = Some(MAX_RESULTS);
            let mut request = QueryMemories {
                project,
                visibility,
                pinned,
                has_triggers,
                limit,
                ..Default::default()
            };
            loop {
                let page = session.peek(request.clone()).await?.result;
                notes.extend(page.results.into_iter().map(|hit| hit.memory));
                request.cursor = page.next_cursor;
                if request.cursor.is_none() {
                    break;
                }
            }
        }
    }
    for note in notes.iter_mut().filter(|note| note.truncated) {
        *note = peek(session, note.id.clone()).await?;
    }
    notes.retain(|note| {
        let is_merged = note.branch.as_deref().is_none_or(is_trunk);
        note.visibility == Visibility::Team
            && !note.handoff
            && (is_merged || note.pinned)
            && seen.insert(note.id.clone())
    });
    notes.sort_by_key(|note| (!note.pinned, note.created_at, note.id.clone()));
    Ok(notes)
}

fn markdown(notes: &[Memory]) -> String {
    if notes.is_empty() {
        return String::new();
    }
    format!("## {}\n\n{}", BLOCK_HEADING, Vec::from_iter(notes.iter().map(item)).join("\n\n"))
}

/// A bullet, with a line below it for each moment at which the rule applies.
fn item(note: &Memory) -> String {
    let Triggers { when, globs, commands, errors, .. } = &note.triggers;
    let globs = if note.content.contains(&scope_in_words(globs)) { &Vec::new() } else { globs };
    let mut remarks = Vec::new();
    for (label, patterns) in
        [("When", when), ("For", globs), ("Before running", commands), ("After the error", errors)]
    {
        let patterns = Vec::from_iter(patterns.iter().map(|it| code_span(it)));
        if !patterns.is_empty() {
            remarks.push(format!("{label} {}.", patterns.join(", ")));
        }
    }
    remarks.extend(note.expires_at.map(|end| format!("Until {}.", end.strftime("%F"))));
    if !note.stale.is_empty() || !note.conflicts.is_empty() || note.ratings.wrong.is_some() {
        remarks.push("This rule is in doubt, and waits for review.".into());
    }
    let text = format!("{}\n\n{}", inert(note.content.trim()), remarks.join(" "));
    let lines = text
        .trim_end()
        .lines()
        .map(|line| if line.is_empty() { line.into() } else { format!("  {line}") });
    format!("-{}", &Vec::from_iter(lines).join("\n")[1..])
}

/// A note's text, in which nothing outside code includes a file or hides what follows from a reader.
fn inert(text: &str) -> String {
    // A tab would be of another width once the text is indented, and could turn code into prose.
    let text = text.replace('\t', "    ").replace(|c| c != '\n' && is_invisible(c), "");
    let events = Parser::new(&text).into_offset_iter();
    let code = events
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let (mut escaped, mut from) = (String::new(), 0);
    for range in code.map(|(_, range)| range).chain(Some(text.len()..text.len())) {
        for c in text[from..range.start].chars() {
            let is_escaped = escaped.chars().rev().take_while(|c| *c == '\\').count() % 2 == 1;
            let is_markup =
                "<[".contains(c) || c == '@' && !escaped.ends_with(char::is_alphanumeric);
            if is_markup && !is_escaped {
                escaped.push('\\');
            }
            escaped.push(c);
        }
        escaped += &text[range.clone()];
        from = range.end;
    }
    escaped.replace("<!-- agent-memory:", "<!- - agent-memory:")
}

fn code_span(text: &str) -> String {
    let text = text.replace(is_invisible, " ").replace("<!-- agent-memory:", "<!- - agent-memory:");
    match text.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}
