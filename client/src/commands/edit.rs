//! `edit`: changes a note by options, or in the user's editor.

use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use agent_memory_api::Memory;
use agent_memory_api::argument::NoteText;
use agent_memory_api::tools::{self, Changed, UpdateMemory};
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use super::add::read_text;
use super::local_time;
use super::triggers::TriggerOptions;
use super::visibility;
use super::{ids, peek};
use crate::transport::session::Session;
use crate::worktree::checkout::Position;
use crate::worktree::workspace::Workspace;

#[derive(Args, Serialize)]
pub struct Edit {
    #[serde(skip)]
    id: String,
    /// The whole new text, or - for standard input. With no option at all, your $EDITOR opens
    #[arg(long, allow_hyphen_values = true)]
    #[serde(skip)]
    content: Option<String>,
    /// Move it to this project
    #[arg(long, short)]
    project: Option<String>,
    /// Add a label; repeat it or separate several with commas
    #[arg(long, short, value_delimiter = ',')]
    #[serde(skip)]
    tag: Vec<String>,
    /// Take a label off
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    #[serde(skip)]
    untag: Vec<String>,
    /// Make it a standing rule
    #[arg(long)]
    #[serde(skip)]
    pin: bool,
    /// Make it an ordinary note again
    #[arg(long, conflicts_with = "pin")]
    #[serde(skip)]
    unpin: bool,
    /// The files or folders that it is about from now on
    #[arg(long, value_name = "PATH")]
    #[serde(skip)]
    about: Vec<String>,
    /// A date, a span such as 30d, or never
    #[arg(long = "expires", value_name = "WHEN", value_parser = local_time::end)]
    expires_at: Option<String>,
    /// Who may read it
    #[arg(long, value_parser = visibility(), ignore_case = true)]
    visibility: Option<agent_memory_api::Visibility>,
    /// A note that this one replaces
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    #[serde(skip)]
    supersedes: Vec<String>,
    /// A note that cannot also be true
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    #[serde(skip)]
    conflicts_with: Vec<String>,
    /// A similar note that is true too
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    #[serde(skip)]
    distinct_from: Vec<String>,
    #[command(flatten)]
    #[serde(skip)]
    triggers: TriggerOptions,
}

impl Edit {
    pub async fn ask(self, session: &Session) -> Result<agent_memory_api::tools::Reply<Changed>> {
        let note = peek(session, ids::complete(session, &self.id).await?.into()).await?;
        let workspace = Workspace::at(".".as_ref());
        let files: Vec<_> = self.about.iter().map(|typed| workspace.typed_path(typed)).collect();
        let mut edit = tools::Edit {
            content: match self.content.as_deref() {
                Some("-") => Some(NoteText(read_text(std::io::stdin())?)),
                text => text.map(|text| NoteText(text.into())),
            },
            tags: self.tags_of(&note),
            files: Some(files).filter(|files| !files.is_empty()),
            pinned: (self.pin || self.unpin).then_some(self.pin),
            supersedes: ids::complete_all(session, &self.supersedes).await?,
            conflicts_with: ids::complete_all(session, &self.conflicts_with).await?,
            distinct_from: ids::complete_all(session, &self.distinct_from).await?,
            triggers: self.triggers.given(),
            expected_version: Some(note.version),
            ..Default::default()
        };
        let has_options =
            self.project.is_some() || self.expires_at.is_some() || self.visibility.is_some();
        let draft = tempfile::Builder::new().prefix(note.id.as_str()).suffix(".md").tempfile()?;
        let is_drafted = edit.is_empty() && !has_options;
        if is_drafted {
            edit.content = Some(NoteText(in_an_editor(draft.path(), &note.content)?));
        }
        if edit.content.is_some() || edit.files.is_some() {
            Position { branch: edit.branch, commit: edit.commit } = workspace.position();
        }
        match session.call_with(UpdateMemory { id: note.id, edit }, &self).await {
            Err(error) if is_drafted => {
                let (_, file) = draft.keep()?;
                Err(anyhow::anyhow!("{error:#}. Your text is in {}", file.display()))
            }
            outcome => outcome,
        }
    }

    /// None if they are to stay as they are.
    fn tags_of(&self, note: &Memory) -> Option<Vec<String>> {
        let is_kept = |tag: &&String| {
            self.untag.iter().all(|it| it.trim().to_lowercase() != tag.to_lowercase())
        };
        let tags = note.tags.iter().filter(is_kept).chain(&self.tag).cloned().collect();
        (!self.tag.is_empty() || !self.untag.is_empty()).then_some(tags)
    }
}

/// Gives the text as the user has left it. What reading alone would trim counts as no change.
fn in_an_editor(file: &Path, text: &str) -> Result<String> {
    let named = ["VISUAL", "EDITOR"].iter().filter_map(|name| env::var(name).ok());
    let line = named.into_iter().find(|line| !line.trim().is_empty()).unwrap_or("vi".into());
    let words = shlex::split(&line).unwrap_or_default();
    let (program, options) =
        words.split_first().with_context(|| format!("cannot read the editor {line:?}"))?;
    fs::write(file, format!("{text}\n"))?;
    let status = Command::new(program).args(options).arg(file).status();
    let status =
        status.with_context(|| format!("cannot start {program}; set EDITOR, or give --content"))?;
    ensure!(status.success(), "{program} failed ({status}), so nothing was changed");
    let edited = read_text(File::open(file)?)?;
    ensure!(
        !edited.is_empty(),
        "the text is empty, so nothing was changed; `forget` takes a note out"
    );
    Ok(if edited == read_text(text.as_bytes())? { text.into() } else { edited })
}
