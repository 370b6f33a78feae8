//! The user commands, most of them a tool call or two.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::hooks::faults;
use crate::import::{Export, Import};
use crate::render;
use crate::session::Session;
use crate::terminal::{Output, Progress};
use crate::workspace::Workspace;
use agent_memory_api::ServerName;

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
    Show {
        id: String,
        /// An earlier version
        #[arg(long, value_name = "N")]
        version: Option<String>,
    },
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
            // The hooks' faults are kept here, and matter most when the server is out of reach.
            Err(error) if matches!(self, Self::Status { .. }) => {
                let database = json!({ "connected": false, "error": format!("{error:#}") });
                let health = json!({
                    "status": "unhealthy",
                    "database": database,
                    "hook_errors": faults::all(),
                });
                output.show(&health, || render::status(&health))?;
                return Err(error);
            }
            Err(error) => return Err(error),
        };
        let outcome = self.ask(&session, output).await;
        session.close().await;
        outcome
    }

    async fn ask(self, session: &Session, output: Output) -> Result<ExitCode> {
        let (result, as_text): (Value, fn(&Value) -> String) = match self {
            Self::Import(import) => return import.run(session, output).await,
            Self::Export(export) => return export.run(session).await,
            Self::Summaries(summaries) => {
                let mut arguments = json!(summaries);
                arguments["query"] = summaries.query.join(" ").into();
                (session.call("query_summaries", arguments).await?, render::summaries)
            }
            Self::Add(add) => {
                let mut arguments = with_workspace(&add);
                let content = add.content()?;
                let is_typed = !add.text.is_empty() && add.text != ["-"];
                let is_private =
                    add.private || !is_typed && crate::import::is_marked_private(&content);
                arguments["content"] = content.into();
                arguments["visibility"] = json!(is_private.then_some("private"));
                (session.call("add_memory", arguments).await?, render::added)
            }
            Self::Search(search) => {
                let mut arguments = with_workspace(&search);
                arguments["query"] = search.query.join(" ").into();
                (session.call("query_memories", arguments).await?, render::results)
            }
            Self::Ask { question, project } => {
                let arguments = json!({ "query": question.join(" "), "project": project });
                (session.call("ask_knowledge_base", arguments).await?, render::answer)
            }
            Self::Show { id, version } => (
                session.call("get_memory", json!({ "id": id, "version": version })).await?,
                render::shown,
            ),
            Self::Forget { id, undo: true, .. } => {
                (bring_back(session, &id).await?, render::forgotten)
            }
            Self::Forget { id, reason, .. } => {
                let arguments = json!({ "id": id, "reason": reason });
                (session.call("forget_memory", arguments).await?, render::forgotten)
            }
            Self::Projects => (all_projects(session).await?, render::projects),
            Self::Status { wait } => {
                let mut health = health(session, wait).await?;
                health["hook_errors"] = faults::all().into();
                (health, render::status)
            }
        };
        output.show(&result, || as_text(&result))?;
        output.warn(&result);
        Ok(if result["status"] == "unhealthy" { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

impl Add {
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

fn with_workspace(arguments: &impl Serialize) -> Value {
    let (mut arguments, workspace) = (json!(arguments), json!(Workspace::at(".".as_ref())));
    for (name, value) in workspace.as_object().into_iter().flatten() {
        arguments[name] = value.clone();
    }
    arguments
}

async fn bring_back(session: &Session, id: &str) -> Result<Value> {
    let memory = session.call("get_memory", json!({ "id": id })).await?["memory"].take();
    if memory["status"] != "forgotten" {
        return Ok(json!({ "memory": memory }));
    }
    let version = &memory["version"];
    let arguments = json!({ "id": id, "restore_version": version, "expected_version": version });
    session.call("update_memory", arguments).await
}

async fn all_projects(session: &Session) -> Result<Value> {
    let (mut projects, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page = session.call("list_projects", json!({ "cursor": cursor })).await?;
        projects.extend(page["projects"].as_array().into_iter().flatten().cloned());
        cursor = page["next_cursor"].clone();
        if cursor.is_null() {
            return Ok(json!({ "projects": projects }));
        }
    }
}

/// Waiting ends at a fault, since only loading, downloading and backfilling pass by themselves.
async fn health(session: &Session, wait: bool) -> Result<Value> {
    let mut progress = Progress::default();
    loop {
        let health = session.call("healthcheck", Value::Null).await?;
        let (model, pending) = (&health["providers"][0], &health["pending_embeddings"]);
        let step = match model["error"].as_str() {
            Some(step) if model["starting"] == true => step.to_owned(),
            None if pending.as_u64() > Some(0) => format!("{pending} notes await their vectors"),
            _ => return Ok(health),
        };
        if !wait {
            return Ok(health);
        }
        progress.show(&step);
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
