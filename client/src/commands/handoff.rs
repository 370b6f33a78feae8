//! `handoff`: saves the state of unfinished work, for whoever next starts on this branch.

use agent_memory_api::Visibility;
use agent_memory_api::argument::NoteText;
use agent_memory_api::tools::{AddMemory, Added};
use anyhow::{Result, ensure};
use clap::Args;

use super::add::typed_or_piped;
use crate::import;
use crate::transport::session::Session;
use crate::worktree::checkout::Position;
use crate::worktree::workspace::Workspace;

#[derive(Args)]
pub struct Handoff {
    /// The goal, what is done, and what is next [default, or -: standard input]
    text: Vec<String>,
    /// Keep it for your own next session, and hide it from colleagues
    #[arg(long)]
    private: bool,
}

impl Handoff {
    pub async fn ask(self, session: &Session) -> Result<agent_memory_api::tools::Reply<Added>> {
        let workspace = Workspace::at(".".as_ref());
        let Position { branch, commit } = workspace.position();
        ensure!(
            branch.is_some(),
            "a handoff is for a branch; run this in a git work tree that is on one"
        );
        let Workspace { path, repo, remotes, .. } = workspace;
        let content = typed_or_piped(&self.text)?;
        let is_private = self.private || import::is_marked_private(&content);
        let request = AddMemory {
            content: NoteText(content),
            visibility: is_private.then_some(Visibility::Private),
            handoff: true,
            path,
            repo,
            remotes,
            branch,
            commit,
            ..AddMemory::default()
        };
        session.call(request).await
    }
}
