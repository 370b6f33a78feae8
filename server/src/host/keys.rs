//! `key`: the roles' keys, and people's keys to the HTTP door. A running server reads them again at
//! each call.

use std::fmt;

use agent_memory_api::ServerName;
use agent_memory_client::output::terminal::Output;
use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use jiff::Timestamp;
use mcp_platform::names::SystemName;
use nix::unistd::Uid;
use secrecy::ExposeSecret;
use serde::Serialize;

use crate::domain::caller::Tenant;
use crate::domain::random;
use crate::doors::keys::Entry;
use crate::host::installation::Installation;
use crate::host::key_list::KeyList;
use crate::host::key_ring::LockedRing;
use crate::service::site;
use crate::service::tools::params::parse_end;
use crate::unix;

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Make a key to the HTTP door for a person or a bot, and print it, once
    New {
        /// [default: the only one]
        #[arg(long)]
        role: Option<Tenant>,
        /// The author of their notes. Under a member's name, it opens that member's private notes
        #[arg(long, value_name = "NAME")]
        user: SystemName,
        /// When it stops working: a span such as 90d, a date, or an RFC 3339 time
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<Timestamp>,
        /// It can read, and change nothing
        #[arg(long)]
        read_only: bool,
    },
    /// List the keys to the HTTP door and the members' SSH keys, with their last use
    List,
    /// Give a role new keys for ssh, without failing any call
    Rotate {
        /// [default: the only one]
        #[arg(long)]
        role: Option<Tenant>,
    },
    /// Shut a role out of every door until `key rotate`, or void keys to the HTTP door
    Revoke {
        /// [default: the only one]
        #[arg(long)]
        role: Option<Tenant>,
        /// Only this user's keys to the HTTP door
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// Only this key, as `key list` names it
        #[arg(long)]
        id: Option<String>,
    },
}

/// A new key to the HTTP door. Its text is the key alone, so that a script can take it.
#[derive(Serialize)]
struct NewKey<'a> {
    key: &'a str,
    id: String,
    role: Tenant,
    user: SystemName,
    expires_at: Option<Timestamp>,
    read_only: bool,
}

#[derive(Serialize)]
struct RoleKeyChange {
    role: Tenant,
    key: KeyChange,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum KeyChange {
    Rotated,
    Revoked,
}

#[derive(Serialize)]
struct RevokedKeys {
    revoked: usize,
}

impl KeyCommand {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let mut ring = LockedRing::open(&installation.site.layout)?;
        match self {
            Self::New { role, user, expires: expires_at, read_only } => {
                let (role, key) = (installation.tenant(role.as_ref())?, random::secret());
                ensure!(
                    !ring.is_shut_out(&role),
                    "{role} is shut out; first run `agent-memory key rotate --role {role}`"
                );
                let entry =
                    Entry { expires_at, read_only, ..Entry::for_http(&key, &role, user.as_str()) };
                let id = entry.id();
                ring.add(entry);
                ring.save()?;
                output.present(&NewKey {
                    key: key.expose_secret(),
                    id,
                    role,
                    user,
                    expires_at,
                    read_only,
                })?
            }
            Self::List => {
                // A slow database must not hold up a revocation.
                drop(ring);
                output.present(&KeyList::of(installation, output).await?)?
            }
            Self::Rotate { role } => {
                let role = installation.tenant(role.as_ref())?;
                for server in ServerName::ALL {
                    rotate(installation, &mut ring, server, &role)?;
                }
                output.present(&RoleKeyChange { role, key: KeyChange::Rotated })?
            }
            Self::Revoke { role, user: None, id: None } => {
                let role = installation.tenant(role.as_ref())?;
                ring.shut_out(&role);
                ring.save()?;
                output.present(&RoleKeyChange { role, key: KeyChange::Revoked })?
            }
            Self::Revoke { role, user, id } => {
                let revoked = ring.revoke(|entry| {
                    entry
                        .http_user()
                        .is_some_and(|holder| user.as_deref().is_none_or(|it| it == holder))
                        && role.as_ref().is_none_or(|role| *role == entry.role)
                        && id.as_ref().is_none_or(|id| *id == entry.id())
                });
                ensure!(revoked > 0, "there is no such key; `agent-memory key list` shows them");
                ring.save()?;
                output.present(&RevokedKeys { revoked })?
            }
        }
        Ok(())
    }
}

fn expiry(text: &str) -> Result<Timestamp> {
    let end = parse_end(agent_memory_client::commands::local_time::end(text)?.trim())
        .context("write it as 90d, 2026-03-01 or 2026-03-01T09:30:00Z")?;
    ensure!(end > Timestamp::now(), "that time has passed");
    Ok(Timestamp::from_second(end.as_second())?)
}

/// Replaces a role's key to one server. Both keys are listed while the key file changes, so there
/// is no moment without a valid one.
fn rotate(
    installation: &Installation,
    ring: &mut LockedRing,
    server: ServerName,
    role: &Tenant,
) -> Result<()> {
    let key = random::secret();
    ring.add(Entry::for_stdio(&key, &site::service(server), role));
    ring.save()?;
    let (mode, owner) = match installation.team() {
        Some(team) => {
            (0o640, Some((Uid::from(0), unix::group(team.role(Some(role))?.group.as_str())?.gid)))
        }
        None => (0o600, None),
    };
    let file = installation.site.layout.key_file(server, role);
    unix::replace_file(&file, key.expose_secret().as_bytes(), mode, owner)?;
    ring.set_key(&key, server, role);
    ring.save()
}

impl fmt::Display for NewKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key)
    }
}

impl fmt::Display for RoleKeyChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = &self.role;
        match self.key {
            KeyChange::Rotated => write!(f, "{role} has a new key, and the old one is void."),
            KeyChange::Revoked => write!(
                f,
                "{role} is shut out, and its HTTP keys are void for good. `agent-memory key \
                 rotate --role {role}` lets it in again."
            ),
        }
    }
}

impl fmt::Display for RevokedKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Revoked {} key(s).", self.revoked)
    }
}
