//! `told`: what the hooks told one of your sessions, why, and what followed.

use agent_memory_api::Visibility;
use agent_memory_api::tools::{ListTold, ToldNote};
use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;

use crate::hooks::outbox::Outbox;
use crate::output::render::cut;
use crate::output::table;
use crate::output::table::Cell;
use crate::output::terminal::{Output, word};
use crate::transport::connection::Connection;
use crate::transport::session::Session;

const CHARS: usize = 60;

#[derive(Args)]
pub struct Told {
    /// The agent's id of the session [default: the last one in this work tree]
    #[arg(long = "session", value_name = "ID")]
    session_id: Option<String>,
}

#[derive(Serialize)]
struct Record {
    session_id: String,
    results: Vec<ToldNote>,
}

impl Told {
    pub async fn run(
        self,
        connection: &Connection,
        session: &Session,
        output: Output,
    ) -> Result<()> {
        let outbox = Outbox::of(connection);
        outbox.send(session).await?;
        let session_id =
            self.session_id.or_else(|| outbox.last_session(&std::env::current_dir().ok()?));
        let session_id = session_id
            .context("no agent's hooks have run in this folder; name a session with --session")?;
        let (mut request, mut results) = (ListTold { session_id, cursor: None }, Vec::new());
        loop {
            let page = session.call(request.clone()).await?.result;
            results.extend(page.results);
            request.cursor = page.next_cursor;
            if request.cursor.is_none() {
                break;
            }
        }
        let record = Record { session_id: request.session_id, results };
        Ok(output.show(&record, || record.as_text())?)
    }
}

impl Record {
    fn as_text(&self) -> String {
        let session = word(&self.session_id);
        if self.results.is_empty() {
            return format!("There is no record that your session {session} was told a note.");
        }
        let row = |note: &ToldNote| {
            let mark = if note.visibility == Visibility::Team { "" } else { "  [private]" };
            let opening = cut(note.content.lines().next().unwrap_or_default(), CHARS) + mark;
            let ToldNote { id, hook, reason, outcome, .. } = note;
            vec![
                Cell::of(id),
                Cell::of(hook),
                Cell::of(reason),
                Cell::of(outcome),
                Cell::of(&opening),
            ]
        };
        let table =
            table::align(&["id", "hook", "why", "outcome", "note"], self.results.iter().map(row));
        format!("Session {session}\n{}", table.trim_end())
    }
}
