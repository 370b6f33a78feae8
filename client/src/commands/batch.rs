//! `forget` and `confirm`, which do one thing to each of several notes.

use std::process::ExitCode;

use agent_memory_api::id::NoteId;
use agent_memory_api::tools::{Changed, Edit, ForgetMemory, Reply, UpdateMemory};
use agent_memory_api::{Memory, Status, Warning};
use anyhow::{Result, ensure};
use serde::Serialize;

use super::{ids, peek};
use crate::output::failure::Failure;
use crate::output::render;
use crate::output::terminal::{Output, Progress};
use crate::transport::session::Session;

pub enum Action {
    Forget { reason: Option<String> },
    BringBack,
    Confirm { commit: Option<String> },
}

/// The result for more than one id.
#[derive(Default, Serialize)]
struct Results {
    results: Vec<Memory>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Warning>,
    /// Present if it failed for any of the notes.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
}

impl Action {
    /// A failure for one note does not stop the others.
    pub async fn run(
        self,
        typed: &[String],
        expected_version: Option<i32>,
        session: &Session,
        output: Output,
    ) -> Result<ExitCode> {
        if let [only] = typed {
            let reply = self.on(session, only, expected_version).await?;
            output.show(&reply, || self.describe(&reply.memory))?;
            output.warn(&reply.warnings);
            return Ok(ExitCode::SUCCESS);
        }
        ensure!(expected_version.is_none(), "--expected-version is for one note");
        let (mut all, mut errors, mut progress) =
            (Results::default(), Vec::new(), Progress::default());
        for (place, id) in typed.iter().enumerate() {
            progress.show(&format!("{place} of {} notes", typed.len()));
            match self.on(session, id, None).await {
                Ok(Reply { result, warnings }) => {
                    all.results.push(result.memory);
                    all.warnings.extend(warnings);
                }
                Err(error) => errors.push(format!("{error:#}")),
            }
        }
        drop(progress);
        all.error = (!errors.is_empty()).then(|| Failure::of(&errors.join("\n")));
        output.show(&all, || all.results.iter().map(|it| self.describe(it) + "\n").collect())?;
        output.warn(&all.warnings);
        ensure!(errors.is_empty(), "{}", errors.join("\n"));
        Ok(ExitCode::SUCCESS)
    }

    async fn on(
        &self,
        session: &Session,
        typed: &str,
        expected_version: Option<i32>,
    ) -> Result<Reply<Changed>> {
        let id: NoteId = ids::complete(session, typed).await?.into();
        let edit = match self {
            Self::Forget { reason } => {
                let request = ForgetMemory { id, reason: reason.clone(), expected_version };
                return session.call(request).await;
            }
            Self::Confirm { commit } => {
                Edit { confirm: true, commit: commit.clone(), expected_version, ..Edit::default() }
            }
            Self::BringBack => {
                let memory = peek(session, id.clone()).await?;
                if memory.status != Status::Forgotten {
                    return Ok(Reply {
                        result: Changed { memory, changed: Vec::new() },
                        warnings: Vec::new(),
                    });
                }
                let version = Some(memory.version);
                Edit { restore_version: version, expected_version: version, ..Edit::default() }
            }
        };
        session.call(UpdateMemory { id, edit }).await
    }

    fn describe(&self, note: &Memory) -> String {
        match self {
            Self::Confirm { .. } => format!("Confirmed {}", note.id),
            Self::Forget { .. } | Self::BringBack => render::forgotten(note),
        }
    }
}
