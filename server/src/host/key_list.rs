//! Every key that a person or a bot holds, with its limits and its last use.

use std::collections::HashMap;
use std::fmt;

use agent_memory_client::output::terminal::Output;
use agent_memory_client::table;
use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::installation::Installation;
use super::roster::{Member, key_lines, logins};
use super::team::Team;
use crate::domain::caller::{Permission, Tenant};
use crate::doors::keys::{Entry, KeyRing};

#[derive(Serialize)]
pub struct KeyList {
    keys: Vec<HttpKey>,
    ssh_keys: Vec<SshKey>,
}

#[derive(Serialize)]
struct HttpKey {
    id: String,
    role: Tenant,
    user: String,
    access: Permission,
    expires_at: Option<Timestamp>,
    last_used_at: Option<Timestamp>,
}

#[derive(Serialize)]
struct SshKey {
    fingerprint: String,
    role: Tenant,
    user: String,
    access: Permission,
    last_used_at: Option<Timestamp>,
}

impl KeyList {
    /// The keys are listed even when their last uses cannot be told.
    pub async fn of(installation: &Installation, output: Output) -> Result<Self> {
        let ring = KeyRing::load(&installation.site.layout.key_ring())?;
        let uses = or_none(async { installation.admin().await?.last_uses().await }.await, output);
        let listed = |entry: &Entry| {
            let (id, user) = (entry.id(), entry.http_user()?);
            Some(HttpKey {
                last_used_at: uses.get(&id).copied(),
                id,
                role: entry.role.clone(),
                user: user.into(),
                access: Permission::new(entry.read_only || ring.read_only.contains(user)),
                expires_at: entry.expires_at,
            })
        };
        let ssh_keys = installation.team().map(|team| ssh_keys(team, &ring, output)).transpose()?;
        let keys = ring.keys.iter().filter_map(listed).collect();
        Ok(Self { keys, ssh_keys: ssh_keys.unwrap_or_default() })
    }
}

fn ssh_keys(team: &Team, ring: &KeyRing, output: Output) -> Result<Vec<SshKey>> {
    let mut keys = Vec::new();
    for member in Member::all(team)? {
        let (user, role) = (&member.user.name, &member.roles[0].name);
        keys.extend(key_lines::fingerprints(&member).into_iter().map(|fingerprint| SshKey {
            fingerprint,
            role: role.clone(),
            user: user.clone(),
            access: ring.permission_of(user),
            last_used_at: None,
        }));
    }
    let name = |key: &SshKey| (key.user.clone(), key.fingerprint.clone());
    let logins = or_none(logins::latest(keys.iter().map(name).collect()), output);
    keys.iter_mut().for_each(|key| key.last_used_at = logins.get(&name(key)).copied());
    Ok(keys)
}

fn or_none<K>(uses: Result<HashMap<K, Timestamp>>, output: Output) -> HashMap<K, Timestamp> {
    let advise = |error: &_| output.advise(&[format!("some last uses are unknown: {error:#}")]);
    uses.inspect_err(advise).unwrap_or_default()
}

impl fmt::Display for KeyList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table!(self.keys, id, role, user, access, expires_at, last_used_at))?;
        if self.ssh_keys.is_empty() {
            return Ok(());
        }
        write!(f, "\n{}", table!(self.ssh_keys, fingerprint, role, user, access, last_used_at))
    }
}
