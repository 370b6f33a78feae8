//! What an installation has beside its database: settings, tenants, members, keys and secrets.
//!
//! Database passwords and the roles' keys are not in it. They never leave the host, so a new one
//! makes its own.

use std::collections::BTreeSet;

use agent_memory_api::ServerName;
use agent_memory_client::user_files::read_if_present;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use mcp_platform::services::Role;
use serde::{Deserialize, Serialize};
use toml_edit::DocumentMut;

use super::secrets::Secrets;
use crate::domain::caller::Tenant;
use crate::doors::keys::{Entry, KeyRing, Link};
use crate::host::installation::Installation;
use crate::host::roster::{Member, key_lines};
use crate::host::ssh_endpoint;
use crate::service::site;

const FORMAT: u32 = 1;
/// These say where things are on one host.
const SETTINGS_OF_ONE_HOST: [&str; 2] = ["database", "model_dir"];
/// These name other tenants and their people, or are the old operator's own.
const SETTINGS_OF_A_WHOLE_SERVER: [&str; 3] = ["http", "metrics_listen", "backup_recipients"];

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub taken_at: Timestamp,
    /// The one tenant of a `backup --tenant`.
    pub tenant: Option<Tenant>,
    /// In order of precedence. A private store has none.
    pub roles: Vec<Role>,
    /// The roles whose keys were revoked.
    pub shut_out: Vec<Tenant>,
    /// The text of `agent-memory.toml`.
    pub settings: String,
    pub members: Vec<SavedMember>,
    /// Only their hashes, from which no key can be made.
    pub http_keys: Vec<Entry>,
    pub read_only: BTreeSet<String>,
    pub links: Vec<Link>,
    /// Where laptops reach a team server.
    pub endpoint: Option<Endpoint>,
    /// Only an encrypted backup of a whole installation has them.
    pub secrets: Option<Secrets>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedMember {
    pub name: String,
    /// They get the first.
    pub roles: Vec<Tenant>,
    /// None if their `authorized_keys` could not be read.
    pub public_keys: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    pub host_key: String,
}

impl Manifest {
    /// All but the secrets.
    pub fn of(installation: &Installation) -> Result<Self> {
        let (layout, team) = (&installation.site.layout, installation.team());
        let ring = KeyRing::load(&layout.key_ring())?;
        let mut shut_out = installation.tenants();
        shut_out.retain(|role| !ring.opens_stdio(&site::service(ServerName::Memory), role));
        let members = team.map(Member::all).transpose()?.unwrap_or_default();
        let save = |member: &Member| SavedMember {
            name: member.user.name.clone(),
            roles: member.roles.iter().map(|role| role.name.clone()).collect(),
            public_keys: key_lines::public_keys(member).ok(),
        };
        let KeyRing { keys: mut http_keys, read_only, links, .. } = ring;
        http_keys.retain(|key| key.http_user().is_some() && !key.has_expired());
        Ok(Self {
            format: FORMAT,
            taken_at: Timestamp::now(),
            tenant: None,
            roles: team.map(|team| team.roles.clone()).unwrap_or_default(),
            shut_out,
            settings: without(&read_if_present(&layout.settings_file())?, &SETTINGS_OF_ONE_HOST)?
                .to_string(),
            members: members.iter().map(save).collect(),
            http_keys,
            read_only,
            links,
            endpoint: team.and_then(|_| Endpoint::of_this_host()),
            secrets: None,
        })
    }

    /// Leaves out all that is not this tenant's.
    pub fn narrow_to(mut self, tenant: &Tenant) -> Result<Self> {
        self.roles.retain(|role| role.name == *tenant);
        self.shut_out.retain(|role| role == tenant);
        self.http_keys.retain(|key| key.role == *tenant);
        self.members.retain_mut(|member| {
            member.roles.retain(|role| role == tenant);
            !member.roles.is_empty()
        });
        let members = self.members.iter().map(|member| member.name.as_str());
        let people: BTreeSet<_> =
            members.chain(self.http_keys.iter().filter_map(Entry::http_user)).collect();
        self.read_only.retain(|user| people.contains(user.as_str()));
        self.links.retain(|link| people.contains(link.user.as_str()));

        let mut settings: toml::Table =
            without(&self.settings, &SETTINGS_OF_A_WHOLE_SERVER)?.to_string().parse()?;
        if let Some(reviewers) =
            settings.get_mut("documentation_reviewers").and_then(|it| it.as_array_mut())
        {
            reviewers.retain(|name| name.as_str().is_some_and(|name| people.contains(name)));
        }
        if !self.http_keys.is_empty() {
            settings.insert("http".into(), toml::toml! { enabled = true }.into());
        }
        Ok(Self {
            tenant: Some(tenant.clone()),
            settings: settings.to_string(),
            secrets: None,
            ..self
        })
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let value: serde_json::Value =
            serde_json::from_slice(json).context("its manifest is damaged")?;
        ensure!(
            value["format"].as_u64() <= Some(FORMAT.into()),
            "it is from a newer agent-memory; upgrade this one"
        );
        serde_json::from_value(value).context("its manifest is damaged")
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a manifest is plain data")
    }

    /// Whether anyone has a key to get in with, or an identity that is linked or blocked.
    pub fn grants_access(&self) -> bool {
        let has_a_key =
            |member: &SavedMember| member.public_keys.as_ref().is_none_or(|it| !it.is_empty());
        self.members.iter().any(has_a_key) || !self.http_keys.is_empty() || !self.links.is_empty()
    }
}

impl Endpoint {
    /// None without an sshd.
    pub fn of_this_host() -> Option<Self> {
        let server = ssh_endpoint::this_server().ok()?;
        Some(Self { host: server.host, port: server.port, host_key: server.host_key })
    }
}

fn without(settings: &str, keys: &[&str]) -> Result<DocumentMut> {
    let mut document: DocumentMut = settings.parse()?;
    document.retain(|key, _| !keys.contains(&key));
    Ok(document)
}
