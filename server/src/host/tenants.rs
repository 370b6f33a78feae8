//! `tenant`: tenants, and their maps from paths and remotes to projects.

use std::fmt;

use agent_memory_client::output::terminal::Output;
use agent_memory_client::table;
use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use mcp_platform::services::Role;
use serde::Serialize;

use super::members::sessions::{self, Served};
use super::setup::{Setup, roles};
use super::team;
use crate::domain::caller::Tenant;
use crate::domain::note::MAX_PROJECT_BYTES;
use crate::domain::note::{Route, RouteKind};
use crate::domain::places;
use crate::host::installation::Installation;

#[derive(Subcommand)]
pub enum TenantCommand {
    /// Add a tenant, last in precedence
    Add {
        #[arg(value_name = "ROLE=GROUP", value_parser = team::parse_role)]
        role: Role,
    },
    /// Take away a tenant that has no members. Its notes stay, and `tenant add` brings them back
    Remove { role: Tenant },
    /// List the tenants in order of precedence
    List,
    /// Show the route map, or change one route
    Route(RouteChange),
}

#[derive(Args)]
pub struct RouteChange {
    /// [default: the only one]
    #[arg(long)]
    tenant: Option<Tenant>,
    /// A glob for a folder, which covers all below it, such as '**/billing'
    #[arg(long, group = "pattern", requires = "action", value_name = "GLOB")]
    path: Option<String>,
    /// A git remote, or a glob for several, such as 'acme/billing-*'
    #[arg(long, group = "pattern", requires = "action", value_name = "GLOB")]
    remote: Option<String>,
    /// The project of notes that are written there
    #[arg(long, group = "action", requires = "pattern")]
    project: Option<String>,
    /// Take the route away
    #[arg(long, group = "action", requires = "pattern")]
    remove: bool,
}

#[derive(Serialize)]
struct TenantList {
    tenants: Vec<ListedTenant>,
}

#[derive(Serialize)]
struct ListedTenant {
    tenant: Tenant,
    /// The Unix group of its members. A closed tenant and a private store have none.
    group: Option<String>,
    notes: i64,
}

#[derive(Serialize)]
struct RouteMap {
    tenant: Tenant,
    routes: Vec<Route>,
}

impl TenantCommand {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        match self {
            Self::Add { role } => {
                let mut tenants =
                    installation.team().context("a private store has one tenant")?.roles.clone();
                if !tenants.contains(&role) {
                    tenants.push(role);
                }
                Setup { tenants, ..Setup::default() }.run(output).await
            }
            Self::Remove { role } => {
                installation.team().context("a private store has one tenant")?.role(Some(&role))?;
                let mut installer = Setup { without: Some(role.clone()), ..Setup::default() }
                    .install(output)
                    .await?;
                roles::withdraw(&mut installer, |tenant| *tenant == role)?;
                let ended = sessions::end(Served::Tenant(&role))?;
                if ended > 0 {
                    installer.will(format!("end {ended} process(es) that served {role}"));
                }
                installer.conclude(output, &format!("{role} is closed, and its notes stay."))
            }
            Self::List => list(installation, output).await,
            Self::Route(change) => change.run(installation, output).await,
        }
    }
}

async fn list(installation: &Installation, output: Output) -> Result<()> {
    let roles = installation.team().map_or(&[][..], |team| &team.roles);
    let place =
        |tenant: &Tenant| roles.iter().position(|role| role.name == *tenant).unwrap_or(usize::MAX);
    let mut tenants = installation.admin().await?.tenants().await?;
    tenants.sort_by_key(|(tenant, _)| place(tenant));
    let describe = |(tenant, notes)| {
        let group = roles.get(place(&tenant)).map(|role| role.group.to_string());
        ListedTenant { tenant, group, notes }
    };
    Ok(output.present(&TenantList { tenants: tenants.into_iter().map(describe).collect() })?)
}

impl RouteChange {
    async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let (tenant, admin) =
            (installation.tenant(self.tenant.as_ref())?, installation.admin().await?);
        let remote = self.remote.map(|remote| {
            (RouteKind::Remote, agent_memory_api::project::of_remote(&remote).unwrap_or_default())
        });
        match (self.path.map(|path| (RouteKind::Path, path)).or(remote), self.project) {
            (Some((kind, pattern)), Some(project)) => {
                let route = Route { kind, pattern, project: project.trim().into() };
                ensure!(!route.pattern.is_empty(), "the pattern is empty");
                ensure!(
                    (1..=MAX_PROJECT_BYTES).contains(&route.project.len()),
                    "a project's name has 1 to {MAX_PROJECT_BYTES} bytes"
                );
                places::matcher(&route)?;
                admin.set_route(&tenant, &route).await?;
            }
            (Some((kind, pattern)), None) => {
                ensure!(
                    admin.remove_route(&tenant, kind, &pattern).await?,
                    "{tenant} has no {kind} route {pattern:?}"
                );
            }
            (None, _) => {}
        }
        let routes = admin.routes(&tenant).await?;
        Ok(output.present(&RouteMap { tenant, routes })?)
    }
}

impl fmt::Display for TenantList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table!(self.tenants, tenant, group, notes))
    }
}

impl fmt::Display for RouteMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table!(self.routes, kind, pattern, project))
    }
}
