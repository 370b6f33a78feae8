//! A team server as it is installed, or as `setup` is about to install it.

use std::path::{Path, PathBuf};

use agent_memory_api::ServerName;
use agent_memory_client::settings::read_if_present;
use anyhow::{Context, Result, bail, ensure};
use mcp_platform::services::{self, AllowList, Role, Service};

use super::stack::Stack;
use crate::domain::caller::Tenant;
use crate::doors::http::settings::HttpSettings;
use crate::service::site::{self, Layout, Settings, Site};

pub const DATA: &str = "/var/lib/agent-memory";
pub const PACKAGED_PROGRAMS: &str = "/usr/bin";
pub const COPIED_PROGRAMS: &str = "/usr/local/bin";

pub struct Team {
    /// In order of precedence.
    pub roles: Vec<Role>,
    pub settings: Settings,
    /// None for a host install.
    pub stack: Option<Stack>,
    /// The folder of `agent-memory`, `mcp-dispatcher` and `mcp-wrapper`.
    pub programs: PathBuf,
}

impl Team {
    pub fn installed() -> Result<Self> {
        let service =
            listed_service()?.context("this is no team server yet; run `agent-memory setup`")?;
        let is_packaged = Path::new(PACKAGED_PROGRAMS).join("mcp-wrapper").exists();
        Ok(Self {
            roles: service.roles,
            settings: Layout::team().settings()?,
            stack: service.container.map(|container| Stack { engine: container.engine }),
            programs: if is_packaged { PACKAGED_PROGRAMS } else { COPIED_PROGRAMS }.into(),
        })
    }

    pub fn site(&self) -> Result<Site> {
        Site::team_with(&self.settings)
    }

    pub fn http(&self) -> Result<HttpSettings> {
        HttpSettings::of(&self.settings)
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

/// Our entry in the allow-list. It reads a file with the wrong mode too, since that is to be
/// mended.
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
