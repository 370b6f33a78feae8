//! A team server as it is installed, or as `setup` is about to install it.

use std::path::{Path, PathBuf};

use agent_memory_api::ServerName;
use agent_memory_client::user_files::read_if_present;
use anyhow::{Context, Result, bail, ensure};
use mcp_platform::services::{self, AllowList, Role, Service};

use super::paths;
use super::stack::{CHAT_CONTAINER, CONTAINERS, HTTP_CONTAINER, Stack};
use crate::domain::caller::Tenant;
use crate::doors::http::settings::HttpSettings;
use crate::service::site::{self, Layout, Settings, Site};

pub struct Team {
    /// The roles, in order of precedence.
    pub roles: Vec<Role>,
    pub settings: Settings,
    /// The container stack. A host install has none.
    pub stack: Option<Stack>,
    /// The folder of `agent-memory`, `mcp-dispatcher` and `mcp-wrapper`.
    pub programs: PathBuf,
}

impl Team {
    pub fn installed() -> Result<Self> {
        let service =
            listed_service()?.context("this is no team server yet; run `agent-memory setup`")?;
        Ok(Self {
            roles: service.roles,
            settings: Layout::team().settings()?,
            stack: service.container.map(|container| Stack { engine: container.engine }),
            programs: paths::programs(),
        })
    }

    pub fn site(&self) -> Result<Site> {
        Site::team_with(&self.settings)
    }

    pub fn http(&self) -> Result<HttpSettings> {
        HttpSettings::of(&self.settings)
    }

    /// The names of the containers that have to run, if this server has a stack.
    pub fn containers(&self) -> Result<Vec<&'static str>> {
        let http = self.http()?.enabled.then_some(HTTP_CONTAINER);
        let chat = self.settings.chat_model.as_ref().map(|_| CHAT_CONTAINER);
        Ok(CONTAINERS.into_iter().chain(http).chain(chat).collect())
    }

    /// The role of this name, or the only one there is.
    pub fn role(&self, name: Option<&Tenant>) -> Result<&Role> {
        let names = self.roles.iter().map(|role| role.name.as_str()).collect::<Vec<_>>().join(", ");
        match (name, &self.roles[..]) {
            (None, [only]) => Ok(only),
            (None, _) => bail!("say which role, with --role: {names}"),
            (Some(name), roles) => {
                let role = roles.iter().find(|role| role.name == *name);
                role.with_context(|| format!("there is no role {name}; this server has {names}"))
            }
        }
    }
}

/// Whether `setup` has been run on this host.
pub fn is_team_server() -> bool {
    listed_service().is_ok_and(|service| service.is_some())
}

/// The memory server's entry in the dispatcher's allow-list. A file with the wrong mode is read
/// too, so that `setup` can mend it.
pub fn listed_service() -> Result<Option<Service>> {
    let text = read_if_present(Path::new(services::FILE))?;
    Ok(AllowList::parse(&text)?.services.remove(&site::service(ServerName::Memory)))
}

/// Reads `ROLE=GROUP`.
pub fn parse_role(text: &str) -> Result<Role> {
    let (name, group) =
        text.split_once('=').context("write it as ROLE=GROUP, such as developer=developers")?;
    ensure!(
        !["root", "docker", "mcp"].contains(&group) && !group.starts_with("mcp-"),
        "members of {group} could read every tenant's notes; choose another group"
    );
    Ok(Role { name: name.parse()?, group: group.parse()? })
}
