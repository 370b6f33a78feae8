//! `doctor`: checks every link, changes nothing, and names the fix for each fault.

mod backups;
mod host;
mod store;

use std::process::ExitCode;

use agent_memory_client::commands::doctor;
use agent_memory_client::output::report::Report;
use agent_memory_client::output::terminal::Output;
use agent_memory_client::transport::connection::Transport;
use anyhow::Result;

use crate::host::installation::Installation;

pub async fn run(installation: &Installation, output: Output) -> Result<ExitCode> {
    let mut report = Report::default();
    if let Some(team) = installation.team() {
        host::check(team, &mut report).await;
    }
    store::check(installation, &mut report).await;
    if installation.team().is_none() {
        let store = Transport::Local(installation.site.layout.root.clone());
        doctor::check_the_keeper(&store.into(), &mut report).await;
        doctor::agents::check(&mut report).await;
    }
    report.show(output)
}
