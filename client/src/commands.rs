//! The user commands, most of them a tool call or two.
//!
//! The options that a command serialises go to its tool as they were typed, under their fields' names.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use agent_memory_api::argument::NoteText;
use agent_memory_api::id::{NoteId, ReadableId};
use agent_memory_api::tools::{
    AddMemory, AskKnowledgeBase, Changed, Edit, ForgetMemory, GetMemory, ListProjects, Project,
    Projects, QueryMemories, QuerySummaries, UpdateMemory,
};
use agent_memory_api::{ErrorCode, Memory, ServerName, Status, Verbatim, Visibility};
use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;

use crate::connection::Connection;
use crate::export::Export;
use crate::import::Import;
use crate::session::{Received, Session};
use crate::terminal::Output;
use crate::workspace::Workspace;
use crate::{render, status};

/// A note has 64 KiB at most. The rest is room for the line endings that reading removes.
const MAX_INPUT_BYTES: u64 = 256 * 1024;

#[derive(Subcommand)]
pub enum UserCommand {
    /// Save a note
    Add(Add),
    /// Find notes by meaning or by exact words, or list the newest
    Search(Search),
    /// Answer a question from the documentation, with paths and lines
    Ask {
        #[arg(required = true)]
        question: Vec<String>,
        /// Only this project's or source's files
        #[arg(long, short)]
        project: Option<String>,
    },
    /// Print a note whole, with its history
    Show(Show),
    /// Take a note out of searches
    Forget {
        id: String,
        /// Why, for the note's history
        #[arg(long)]
        reason: Option<String>,
        /// Bring a forgotten note back
        #[arg(long, conflicts_with = "reason")]
        undo: bool,
    },
    /// List the projects that have notes
    Projects,
    /// Find the summaries of past sessions, or list the newest
    Summaries(Summaries),
    /// Bring in notes from a file or folder; running it again adds no duplicates
    Import(Import),
    /// Write your notes and the team's to standard output, as JSON Lines
    Export(Export),
    /// Say who you are to the server, and whether it works
    Status {
        /// Wait until the model is loaded and every note has its vectors
        #[arg(long)]
        wait: bool,
    },
}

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
    #[arg(long = "tag", alias = "tags", short, value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Hide the note from colleagues
    #[arg(long)]
    #[serde(skip)]
    private: bool,
    /// The note that this one replaces
    #[arg(long, value_name = "ID")]
    supersedes: Option<String>,
    /// When it happened, as an RFC 3339 time or a date
    #[arg(long, value_name = "TIME")]
    occurred_at: Option<String>,
    /// Groups the notes of one piece of work
    #[arg(long = "session", value_name = "NAME")]
    session_id: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Search {
    /// A question, a description or an identifier
    #[serde(skip)]
    query: Vec<String>,
    /// Only this project
    #[arg(long, short)]
    project: Option<String>,
    /// Only notes with all of these
    #[arg(long = "tag", alias = "tags", short, value_name = "TAG", value_delimiter = ',')]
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
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Occurred at or before this time or date
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Show what was known then
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
    /// Only notes that await review
    #[arg(long)]
    needs_review: bool,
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

#[derive(Args, Serialize)]
pub struct Show {
    id: String,
    /// An earlier version
    #[arg(long, value_name = "N")]
    version: Option<String>,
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

impl UserCommand {
    pub fn server(&self) -> ServerName {
        if matches!(self, Self::Ask { .. }) {
            ServerName::KnowledgeBase
        } else {
            ServerName::Memory
        }
    }

    pub async fn run(self, connection: Result<Connection>, output: Output) -> Result<ExitCode> {
        let session = match async { Session::open(&connection?, self.server()).await }.await {
            Ok(session) => session,
            Err(error) => {
                if matches!(self, Self::Status { .. }) {
                    status::show_unreachable(&error, output)?;
                }
                return Err(error);
            }
        };
        let outcome = self.ask(&session, output).await;
        session.close().await;
        outcome
    }

    async fn ask(self, session: &Session, output: Output) -> Result<ExitCode> {
        match self {
            Self::Import(import) => import.run(session, output).await,
            Self::Export(export) => export.run(session).await,
            Self::Status { wait } => status::run(session, wait, output).await,
            Self::Add(add) => {
                print(session.call_with(add.request()?, &add).await?, render::added, output)
            }
            Self::Search(search) => {
                let Workspace { path, repo, remotes } = Workspace::at(".".as_ref());
                let query = Some(search.query.join(" "));
                let request = QueryMemories { query, path, repo, remotes, ..Default::default() };
                print(session.call_with(request, &search).await?, render::notes, output)
            }
            Self::Summaries(search) => {
                let query = Some(search.query.join(" "));
                let request = QuerySummaries { query, ..Default::default() };
                print(session.call_with(request, &search).await?, render::summaries, output)
            }
            Self::Ask { question, project } => {
                let request = AskKnowledgeBase { query: question.join(" "), project };
                print(session.call(request).await?, |it| it.answer.clone(), output)
            }
            Self::Show(show) => {
                let request = GetMemory { id: show.id.clone().into(), version: None };
                print(session.call_with(request, &show).await?, render::shown, output)
            }
            Self::Forget { id, undo: true, .. } => bring_back(session, id.into(), output).await,
            Self::Forget { id, reason, .. } => {
                let forgotten = session.call(ForgetMemory { id: id.into(), reason }).await?;
                print(forgotten, |it| render::forgotten(&it.memory), output)
            }
            Self::Projects => {
                let all = all_projects(session).await?;
                output.show(&all, || render::projects(&all.projects))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

fn print<T>(reply: Received<T>, as_text: fn(&T) -> String, output: Output) -> Result<ExitCode> {
    output.show(&reply, || as_text(&reply.result))?;
    output.warn(&reply.warnings);
    Ok(ExitCode::SUCCESS)
}

impl Add {
    /// The arguments that are not options: the text, who may see it, and the work tree.
    fn request(&self) -> Result<AddMemory> {
        let Workspace { path, repo, remotes } = Workspace::at(".".as_ref());
        let content = self.content()?;
        let is_typed = !self.text.is_empty() && self.text != ["-"];
        let is_private = self.private || !is_typed && crate::import::is_marked_private(&content);
        let (content, visibility) = (NoteText(content), is_private.then_some(Visibility::Private));
        Ok(AddMemory { content, visibility, path, repo, remotes, ..Default::default() })
    }

    fn content(&self) -> Result<String> {
        if let Some(path) = &self.file {
            let text = File::open(path).map_err(Into::into).and_then(read_text);
            return text.with_context(|| format!("cannot read {}", path.display()));
        }
        if !self.text.is_empty() && self.text != ["-"] {
            return Ok(self.text.join(" "));
        }
        ensure!(
            !self.text.is_empty() || !io::stdin().is_terminal(),
            "give the note's text as an argument, with --file, or on standard input"
        );
        read_text(io::stdin()).context("cannot read standard input")
    }
}

/// The same note, whichever editor saved it.
fn read_text(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    crate::import::decoded(input).take(MAX_INPUT_BYTES).read_to_end(&mut bytes)?;
    ensure!((bytes.len() as u64) < MAX_INPUT_BYTES, "a note can have 64 KiB at most; split it");
    let text = String::from_utf8(bytes).context("it is not UTF-8; save it in that encoding")?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    Ok(text.trim_start_matches('\n').trim_end().to_owned())
}

async fn bring_back(session: &Session, id: NoteId, output: Output) -> Result<ExitCode> {
    let request = GetMemory { id: ReadableId::Note(id.clone()), version: None };
    let found = session.call_as::<_, Changed<Option<Verbatim<Memory>>>>(request).await?;
    let no_note = || format!("{}: {id} is a summary, and not a note", ErrorCode::NotFound);
    let memory = found.memory.as_ref().with_context(no_note)?;
    if memory.status != Status::Forgotten {
        output.show(&Changed { memory }, || render::forgotten(memory))?;
        return Ok(ExitCode::SUCCESS);
    }
    let version = Some(memory.version);
    let edit = Edit { restore_version: version, expected_version: version, ..Edit::default() };
    print(
        session.call(UpdateMemory { id, edit }).await?,
        |it| render::forgotten(&it.memory),
        output,
    )
}

/// Every page of `list_projects`, as one.
async fn all_projects(session: &Session) -> Result<Projects<Verbatim<Project>>> {
    let (mut projects, mut cursor) = (Vec::new(), None);
    loop {
        let request = ListProjects { cursor, ..Default::default() };
        let page = session.call_as::<_, Projects<_>>(request).await?.into_inner().result;
        projects.extend(page.projects);
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(Projects { projects, next_cursor: None, current: None, contradicted: None });
        }
    }
}

#[cfg(test)]
mod tests {
    use agent_memory_api::schema::Rules;
    use clap::{Command, FromArgMatches};

    use super::*;

    #[track_caller]
    fn check<Options: Args + FromArgMatches + Serialize>(rules: Rules) {
        let matches =
            Options::augment_args(Command::new("command")).get_matches_from(["command", "a"]);
        let options = serde_json::to_value(Options::from_arg_matches(&matches).unwrap()).unwrap();
        let names = Vec::from_iter(options.as_object().unwrap().keys());
        assert!(!names.is_empty());
        for name in names {
            assert!(rules.fields.iter().any(|field| field.name == *name), "{name}");
        }
    }

    #[test]
    fn every_option_that_is_passed_on_is_an_argument_of_the_tool() {
        check::<Add>(Rules::of::<AddMemory>());
        check::<Search>(Rules::of::<QueryMemories>());
        check::<Summaries>(Rules::of::<QuerySummaries>());
        check::<Show>(Rules::of::<GetMemory>());
    }
}
