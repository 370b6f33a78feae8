//! `export`, which streams a page at a time and writes each record as the server gave it.

use std::process::ExitCode;

use agent_memory_api::tools::{ExportDatabase, Exported};
use agent_memory_api::{Notice, Visibility};
use anyhow::{Result, bail};
use clap::Args;
use serde_json::Value;

use super::visibility;
use crate::output::terminal::{self, Progress};
use crate::transport::session::Session;

#[derive(Args)]
pub struct Export {
    /// Only this project
    #[arg(long, short)]
    project: Option<String>,
    /// Only team notes, or only your private ones
    #[arg(long, value_parser = visibility(), ignore_case = true)]
    visibility: Option<Visibility>,
}

fn was_private(record: &Value) -> bool {
    let history = record["history"].as_array().into_iter().flatten();
    history.chain([record]).any(|version| version["visibility"] == "private")
}

impl Export {
    pub async fn run(self, session: &Session) -> Result<ExitCode> {
        let Self { project, visibility } = self;
        let mut request = ExportDatabase { project, visibility, cursor: None };
        let (mut count, mut private, mut progress) = (0, 0, Progress::default());
        loop {
            let page = session.call_as::<_, Exported<Value>>(request.clone()).await?;
            if let Some(unknown) = page.warnings.iter().find(|it| it.code == Notice::UnknownProject)
            {
                bail!("{}", unknown.message);
            }
            for record in &page.records {
                if !progress.aside(|| terminal::print_record(record))? {
                    return Ok(ExitCode::SUCCESS);
                }
                private += u64::from(was_private(record));
                count += u64::from(record["continues"].is_null());
            }
            request.cursor = page.next_cursor.clone();
            if request.cursor.is_none() {
                break;
            }
            progress.show(&format!("{count} exported"));
        }
        drop(progress);
        if private > 0 && visibility.is_none() {
            let advice = "--visibility team leaves that out";
            terminal::complain(
                "warning:",
                &format!("{private} of these notes are or were private; {advice}"),
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}
