//! `search` and `summaries`.

use agent_memory_api::tools::{MemoryHit, Page, QueryMemories, QuerySummaries, SummaryHit};
use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::local_time;
use crate::transport::session::Session;
use crate::worktree::workspace::Workspace;

#[derive(Args, Serialize)]
pub struct Search {
    /// A question, a description or an identifier
    #[serde(skip)]
    query: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    filters: Filters,
    /// Show what was known then
    #[arg(long, value_name = "TIME", value_parser = local_time::end)]
    as_of: Option<String>,
    /// How many notes, up to 100 [default: 10]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<String>,
    /// Go on from an earlier page
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    /// Rank by one signal alone: keyword or vector [default: hybrid]
    #[arg(long)]
    mode: Option<String>,
    /// Show why each note ranked where it did
    #[arg(long)]
    explain: bool,
}

// The options that choose notes, which `forget` has too. clap would take a doc comment as the command's help.
#[derive(Args, Serialize)]
pub struct Filters {
    /// Only this project
    #[arg(long, short)]
    project: Option<String>,
    /// Only notes with all of these
    #[arg(long = "tag", short, value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Only this member's notes
    #[arg(long)]
    author: Option<String>,
    /// Only this session's notes
    #[arg(long = "session", value_name = "NAME")]
    session_id: Option<String>,
    /// active (the default), superseded, forgotten or all
    #[arg(long)]
    status: Option<String>,
    /// Occurred at or after this RFC 3339 time or date
    #[arg(long, value_name = "TIME", value_parser = local_time::start)]
    since: Option<String>,
    /// Occurred at or before this time or date
    #[arg(long, value_name = "TIME", value_parser = local_time::end)]
    until: Option<String>,
    /// Only notes about this file or folder of the repository
    #[arg(long, value_name = "PATH")]
    #[serde(skip)]
    file: Option<String>,
    /// Only notes that the server has marked as stale
    #[arg(long)]
    #[serde(skip)]
    stale: bool,
    /// Only standing rules
    #[arg(long)]
    #[serde(skip)]
    pinned: bool,
    /// Only the archive of commit messages, turns and prose; with =false, none of it
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "false")]
    archived: Option<String>,
    /// Only notes that were written on this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only notes that await review
    #[arg(long)]
    needs_review: bool,
}

#[derive(Args, Serialize)]
pub struct Summaries {
    /// A question, a description or an identifier
    #[serde(skip)]
    query: Vec<String>,
    /// Only sessions with notes in this project
    #[arg(long, short)]
    project: Option<String>,
    /// Only this kind of work, such as bugfix or decision
    #[arg(long)]
    category: Option<String>,
    /// How many, up to 100 [default: 10]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<String>,
    /// Go on from an earlier page
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
}

impl Search {
    pub async fn ask(
        self,
        session: &Session,
    ) -> Result<agent_memory_api::tools::Reply<Page<MemoryHit>>> {
        let request = QueryMemories { query: Some(self.query.join(" ")), ..self.filters.request() };
        session.call_with(request, &self).await
    }
}

impl Filters {
    /// The arguments that do not go to the server as they were typed.
    pub fn request(&self) -> QueryMemories {
        let workspace = Workspace::at(".".as_ref());
        let file = self.file.as_ref().map(|typed| workspace.typed_path(typed));
        let Workspace { path, repo, remotes, .. } = workspace;
        let [stale, pinned] = [self.stale, self.pinned].map(|is_given| is_given.then_some(true));
        QueryMemories { path, repo, remotes, file, stale, pinned, ..Default::default() }
    }

    /// True if one of them is given and blank, as it is when a script's variable is not set.
    pub fn has_a_blank(&self) -> bool {
        let Self { project, author, session_id, file, archived, branch, status, .. } = self;
        let texts = [project, author, session_id, file, archived, branch, status];
        texts.into_iter().flatten().chain(&self.tags).any(|text| text.trim().is_empty())
    }
}

impl Summaries {
    pub async fn ask(
        self,
        session: &Session,
    ) -> Result<agent_memory_api::tools::Reply<Page<SummaryHit>>> {
        let request = QuerySummaries { query: Some(self.query.join(" ")), ..Default::default() };
        session.call_with(request, &self).await
    }
}
