//! Runs a team server's doors on the private store in `$HOME`. A team server's own files are at
//! fixed places under `/etc`, where a test without root cannot write. This is never installed.

use std::{env, fs};

use agent_memory::parts::{Admin, HttpSettings, Local, ServerName, http, stdio};
use anyhow::{Result, bail};

fn main() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(run());
    runtime.shutdown_background();
    outcome
}

async fn run() -> Result<()> {
    let mut site = Local::at(None)?.site;
    let settings = site.layout.settings()?;
    if let Some(database) = &settings.database {
        site.database = database.parse()?;
    }
    let arguments: Vec<_> = env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["stdio", "agent-memory"] => stdio::serve_team(ServerName::Memory, || Ok(site)).await,
        ["stdio", _] => stdio::serve_team(ServerName::KnowledgeBase, || Ok(site)).await,
        ["http"] => {
            let passwords = site.layout.http_passwords();
            http::serve(site, passwords, None, HttpSettings::of(&settings)?).await
        }
        ["add-tenant", name] => {
            let file = site.layout.stdio_passwords().join(format!("{name}.password"));
            let password = fs::read_to_string(file)?.trim().into();
            let mut admin = Admin::connect(&site.owner_login()?).await?;
            admin.provide_tenant(&name.parse()?, &password).await
        }
        _ => bail!("usage: team-part stdio SERVER | http | add-tenant NAME"),
    }
}
