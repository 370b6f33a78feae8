//! The user commands, most of them a tool call or two.
//!
//! The options that a command serialises go to its tool as they were typed, under their fields' names.

mod add;
mod batch;
mod check;
pub mod client_config;
pub mod doctor;
mod edit;
mod export;
mod forget;
mod handoff;
pub mod ids;
mod import;
pub mod local_time;
pub mod login;
pub mod review;
mod rules;
mod search;
mod status;
mod told;
mod triggers;
mod undo;

use std::process::ExitCode;

use agent_memory_api::id::{NoteId, ReadableId};
use agent_memory_api::tools::{
    AskKnowledgeBase, GetMemory, ListProjects, Projects, RateMemory, Shown,
};
use agent_memory_api::{ErrorCode, Memory, Rating, ServerName, Visibility};
use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use serde::Serialize;

use self::add::Add;
use self::batch::Action;
use self::check::Check;
use self::edit::Edit;
use self::export::Export;
use self::forget::Forget;
use self::handoff::Handoff;
use self::import::Import;
use self::rules::Rules;
use self::search::{Search, Summaries};
use self::told::Told;
use crate::output::render;
use crate::output::terminal::Output;
use crate::transport::connection::Connection;
use crate::transport::session::Session;
use crate::worktree::workspace::Workspace;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum UserCommand {
    /// Save a note
    Add(Add),
    /// Leave this branch's unfinished work for a colleague, or for tomorrow
    Handoff(Handoff),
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
    /// Change a note's text, project, tags or pin
    Edit(Edit),
    /// Say that notes still hold, which clears their marks
    Confirm {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[command(flatten)]
        seen: Seen,
    },
    /// Say whether a note has helped. One that is rated wrong goes to review
    Rate {
        id: String,
        #[arg(value_parser = rating(), ignore_case = true)]
        rating: Rating,
        /// Why, for whoever reviews the note
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        seen: Seen,
    },
    /// List the notes that this work tree has outdated, and exit with 1 if there are any
    Check(Check),
    /// Take notes out of searches, by their ids or by the filters of `search`
    Forget(Forget),
    /// Print the project's rules as Markdown, or keep them in a file such as AGENTS.md
    Rules(Rules),
    /// Show what a session was told by the hooks, why, and what followed
    Told(Told),
    /// List the projects that have notes
    Projects,
    /// Find the summaries of past sessions, or list the newest
    Summaries(Summaries),
    /// Bring in notes from a file, a folder, git or saved conversations; running it again adds no duplicates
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

#[derive(Args)]
pub struct Seen {
    /// Fail if the note is no longer at this version, which `show` gives
    #[arg(long, value_name = "N")]
    expected_version: Option<i32>,
}

#[derive(Args, Serialize)]
pub struct Show {
    #[serde(skip)]
    id: String,
    /// An earlier version
    #[arg(long, value_name = "N")]
    version: Option<String>,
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
        let open = async {
            let connection = connection?;
            anyhow::Ok((Session::open(&connection, self.server()).await?, connection))
        };
        let (session, connection) = match open.await {
            Ok(opened) => opened,
            Err(error) => {
                if matches!(self, Self::Status { .. }) {
                    status::show_unreachable(&error, output)?;
                }
                return Err(error);
            }
        };
        let outcome = self.ask(&connection, &session, output).await;
        session.close().await;
        outcome
    }

    async fn ask(
        self,
        connection: &Connection,
        session: &Session,
        output: Output,
    ) -> Result<ExitCode> {
        match self {
            Self::Import(import) => import.run(session, output).await,
            Self::Export(export) => export.run(session).await,
            Self::Status { wait } => status::run(session, wait, output).await,
            Self::Check(check) => check.run(session, output).await,
            Self::Add(add) => print(add.ask(session).await?, render::added, output),
            Self::Handoff(handoff) => print(handoff.ask(session).await?, render::added, output),
            Self::Told(told) => {
                told.run(connection, session, output).await.map(|()| ExitCode::SUCCESS)
            }
            Self::Search(search) => print(search.ask(session).await?, render::notes, output),
            Self::Summaries(search) => print(search.ask(session).await?, render::summaries, output),
            Self::Edit(edit) => print(edit.ask(session).await?, render::edited, output),
            Self::Rate { id, rating, reason, seen: Seen { expected_version } } => {
                let id = ids::complete(session, &id).await?.into();
                let rated =
                    session.call(RateMemory { id, rating, reason, expected_version }).await?;
                print(rated, |it| format!("Rated {}", it.memory.id), output)
            }
            Self::Ask { question, project } => {
                let request = AskKnowledgeBase { query: question.join(" "), project };
                print(session.call(request).await?, |it| it.answer.clone(), output)
            }
            Self::Show(show) => {
                let request =
                    GetMemory { id: ids::complete(session, &show.id).await?.into(), version: None };
                print(session.call_with(request, &show).await?, render::shown, output)
            }
            Self::Confirm { ids, seen } => {
                let commit = Workspace::at(".".as_ref()).position().commit;
                Action::Confirm { commit }.run(&ids, seen.expected_version, session, output).await
            }
            Self::Forget(forget) => forget.run(session, output).await,
            Self::Rules(rules) => rules.run(session, output).await.map(|()| ExitCode::SUCCESS),
            Self::Projects => {
                let all = all_projects(session).await?;
                output.show(&all, || render::projects(&all.projects))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

fn print<T: Serialize>(
    reply: agent_memory_api::tools::Reply<T>,
    as_text: fn(&T) -> String,
    output: Output,
) -> Result<ExitCode> {
    output.show(&reply, || as_text(&reply.result))?;
    output.warn(&reply.warnings);
    Ok(ExitCode::SUCCESS)
}

/// The parser of a `--visibility` option.
fn visibility() -> impl TypedValueParser<Value = Visibility> {
    PossibleValuesParser::new(["team", "private"]).try_map(|word| word.to_lowercase().parse())
}

fn rating() -> impl TypedValueParser<Value = Rating> {
    PossibleValuesParser::new(["helpful", "irrelevant", "wrong"])
        .try_map(|word| word.to_lowercase().parse())
}

/// Reads a note in order to change it.
pub(crate) async fn peek(session: &Session, id: NoteId) -> Result<Memory> {
    let request = GetMemory { id: ReadableId::Note(id.clone()), version: None };
    match session.peek(request).await?.result {
        Shown::Note(shown) => Ok(shown.memory),
        Shown::Summary { .. } => {
            bail!("{}: {id} is a summary, and not a note", ErrorCode::NotFound)
        }
    }
}

/// Every page of `list_projects`, as one.
async fn all_projects(session: &Session) -> Result<Projects> {
    let (mut projects, mut cursor) = (Vec::new(), None);
    loop {
        let request = ListProjects { cursor, ..Default::default() };
        let page = session.call(request).await?.result;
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
    use agent_memory_api::tools::{AddMemory, QueryMemories, QuerySummaries, UpdateMemory};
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
        check::<Edit>(Rules::of::<UpdateMemory>());
        check::<Show>(Rules::of::<GetMemory>());
    }
}
