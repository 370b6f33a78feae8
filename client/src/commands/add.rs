//! `add`: saves a note, with the repository, branch and commit that it was written in.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use agent_memory_api::Visibility;
use agent_memory_api::argument::NoteText;
use agent_memory_api::tools::{AddMemory, Added};
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use super::local_time;
use super::triggers::TriggerOptions;
use super::visibility;
use super::{ids, peek};
use crate::import::{self, personal};
use crate::transport::session::Session;
use crate::worktree::checkout::Position;
use crate::worktree::workspace::Workspace;

/// A note has 64 KiB at most. The rest is room for the line endings that reading removes.
const MAX_INPUT_BYTES: u64 = 256 * 1024;

#[derive(Args, Serialize)]
pub struct Add {
    /// The note's text [default, or -: standard input]
    #[serde(skip)]
    text: Vec<String>,
    /// Read the text from a UTF-8 file
    #[arg(long, conflicts_with = "text")]
    #[serde(skip)]
    file: Option<PathBuf>,
    /// [default: that of the git repository you are in]
    #[arg(long, short)]
    project: Option<String>,
    /// A label; repeat it or separate several with commas
    #[arg(long = "tag", short, value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Hide the note from colleagues
    #[arg(long)]
    #[serde(skip)]
    private: bool,
    /// Who may read it [default: team, or that of the note that it supersedes]
    #[arg(long, value_parser = visibility(), ignore_case = true, conflicts_with = "private")]
    #[serde(skip)]
    visibility: Option<Visibility>,
    /// A note that this one replaces. It passes on its visibility, project, tags, pin and triggers
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    #[serde(skip)]
    supersedes: Vec<String>,
    /// A file or folder of the repository that the note is about; repeat it for several
    #[arg(long, value_name = "PATH")]
    #[serde(skip)]
    about: Vec<String>,
    /// Make it a standing rule, which every session is told
    #[arg(long)]
    #[serde(skip)]
    pin: bool,
    /// Leave it out of searches after this date, or after a span such as 30d
    #[arg(long = "expires", value_name = "WHEN", value_parser = local_time::end)]
    expires_at: Option<String>,
    /// When it happened, as an RFC 3339 time or a date
    #[arg(long, value_name = "TIME", value_parser = local_time::start)]
    occurred_at: Option<String>,
    /// Groups the notes of one piece of work
    #[arg(long = "session", value_name = "NAME")]
    session_id: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    triggers: TriggerOptions,
}

impl Add {
    pub async fn ask(self, session: &Session) -> Result<agent_memory_api::tools::Reply<Added>> {
        let supersedes = ids::complete_all(session, &self.supersedes).await?;
        // A private note passes nothing on to a team note.
        let inherits = match supersedes.first() {
            Some(id) if self.visibility == Some(Visibility::Team) => {
                peek(session, id.clone()).await?.visibility == Visibility::Team
            }
            other => other.is_some(),
        };
        session.call_with(AddMemory { supersedes, ..self.request(inherits)? }, &self).await
    }

    /// The arguments that are not passed on as they were typed.
    fn request(&self, inherits_its_project: bool) -> Result<AddMemory> {
        let workspace = Workspace::at(".".as_ref());
        let Position { branch, commit } = workspace.position();
        let files = self.about.iter().map(|typed| workspace.typed_path(typed)).collect();
        // A successor that names no place stays in its predecessor's project.
        let Workspace { path, repo, remotes, .. } =
            if inherits_its_project { Workspace::default() } else { workspace };
        let content = self.content()?;
        let is_typed = !self.text.is_empty() && self.text != ["-"];
        let is_private = self.private || !is_typed && import::is_marked_private(&content);
        let visibility = match (&self.file, self.visibility) {
            _ if is_private => Some(Visibility::Private),
            (Some(file), None) if personal::is_personal(file)? => Some(Visibility::Private),
            (_, given) => given,
        };
        let pinned = self.pin.then_some(true);
        Ok(AddMemory {
            content: NoteText(content),
            visibility,
            path,
            repo,
            remotes,
            files,
            branch,
            commit,
            pinned,
            triggers: self.triggers.given(),
            ..Default::default()
        })
    }

    fn content(&self) -> Result<String> {
        if let Some(path) = &self.file {
            let text = File::open(path).map_err(Into::into).and_then(read_text);
            return text.with_context(|| format!("cannot read {}", path.display()));
        }
        typed_or_piped(&self.text)
    }
}

/// The words of a command line, or without any standard input.
pub(super) fn typed_or_piped(words: &[String]) -> Result<String> {
    if !words.is_empty() && words != ["-"] {
        return Ok(words.join(" "));
    }
    ensure!(
        !words.is_empty() || !io::stdin().is_terminal(),
        "give the text as an argument, or on standard input"
    );
    read_text(io::stdin()).context("cannot read standard input")
}

/// The same note, whichever editor saved it.
pub(super) fn read_text(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    crate::user_files::decoded(input).take(MAX_INPUT_BYTES).read_to_end(&mut bytes)?;
    ensure!((bytes.len() as u64) < MAX_INPUT_BYTES, "a note can have 64 KiB at most; split it");
    let text = String::from_utf8(bytes).context("it is not UTF-8; save it in that encoding")?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    Ok(text.trim_start_matches('\n').trim_end().to_owned())
}
