//! `doctor`: checks every link, changes nothing, and names the fix for each fault.

mod backups;
mod host;
mod store;

use std::process::ExitCode;

use agent_memory_client::configure::check;
use agent_memory_client::report::Report;
use agent_memory_client::terminal::Output;
use anyhow::Result;

use crate::host::installation::Installation;

pub async fn run(installation: &Installation, output: Output) -> Result<ExitCode> {
    let mut report = Report::default();
    if let Some(team) = installation.team() {
        host::check(team, &mut report).await;
    }
    store::check(installation, &mut report).await;
    if installation.team().is_none() {
        check::agents(&mut report).await;
    }
    report.show(output)
}
