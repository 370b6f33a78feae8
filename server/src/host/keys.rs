//! `key`: the roles' keys, and people's keys to the HTTP door. A running server reads them again at
//! each call.

use std::fs::File;

use agent_memory_api::ServerName;
use agent_memory_client::terminal::{self, Output};
use anyhow::{Result, ensure};
use clap::Subcommand;
use mcp_platform::names::SystemName;
use nix::unistd::Uid;
use secrecy::ExposeSecret;
use serde_json::json;

use crate::domain::caller::Tenant;
use crate::domain::random;
use crate::doors::keys::{Entry, KeyRing};
use crate::host::installation::Installation;
use crate::service::site::{self, Layout};
use crate::unix;

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Make a key to the HTTP door for a person or a bot, and print it, once
    New {
        /// [default: the only one]
        #[arg(long, alias = "tenant")]
        role: Option<Tenant>,
        /// The author of their notes. Under a member's name, it opens that member's private notes
        #[arg(long, value_name = "NAME")]
        user: SystemName,
    },
    /// List the keys to the HTTP door
    List,
    /// Give a role new keys for ssh, without failing any call
    Rotate {
        /// [default: the only one]
        #[arg(long, alias = "tenant")]
        role: Option<Tenant>,
    },
    /// Shut a role out of every door until `key rotate`, or void keys to the HTTP door
    Revoke {
        /// [default: the only one]
        #[arg(long, alias = "tenant")]
        role: Option<Tenant>,
        /// Only this user's keys to the HTTP door
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// Only this key, as `key list` names it
        #[arg(long)]
        id: Option<String>,
    },
}

/// `keys.json`, which no other command changes meanwhile.
pub(super) struct Ring<'a> {
    layout: &'a Layout,
    ring: KeyRing,
    _turn: File,
}

impl<'a> Ring<'a> {
    pub fn open(layout: &'a Layout) -> Result<Self> {
        let turn = File::open(layout.key_dir())?;
        turn.lock()?;
        Ok(Self { layout, ring: KeyRing::load(&layout.key_ring())?, _turn: turn })
    }

    /// Gives their number.
    pub fn revoke(&mut self, is_void: impl Fn(&Entry) -> bool) -> Result<usize> {
        let count = self.ring.keys.extract_if(.., |entry| is_void(entry)).count();
        self.save().map(|()| count)
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        self.ring.keys.push(entry);
        self.save()
    }

    fn save(&self) -> Result<()> {
        unix::replace_file(&self.layout.key_ring(), self.ring.to_json().as_bytes(), 0o644, None)
    }
}

impl KeyCommand {
    pub fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let mut ring = Ring::open(&installation.site.layout)?;
        let (result, text) = match self {
            Self::New { role, user } => {
                let (role, key) = (installation.tenant(role.as_ref())?, random::secret());
                ensure!(
                    ring.ring.opens_stdio(&site::service(ServerName::Memory), &role),
                    "{role} is shut out; first run `agent-memory key rotate --role {role}`"
                );
                let entry = Entry::for_http(&key, &role, user.as_str());
                let result = json!({
                    "key": key.expose_secret(),
                    "id": entry.id(),
                    "role": role,
                    "user": user,
                });
                ring.add(entry)?;
                // The key alone, so that a script can take it.
                (result, key.expose_secret().to_owned())
            }
            Self::List => {
                let row = |it: &Entry| {
                    Some(json!({ "id": it.id(), "role": it.role, "user": it.http_user()? }))
                };
                let rows: Vec<_> = ring.ring.keys.iter().filter_map(row).collect();
                (json!({ "keys": rows }), terminal::table(&rows, &["id", "role", "user"]))
            }
            Self::Rotate { role } => {
                let role = installation.tenant(role.as_ref())?;
                ServerName::ALL
                    .into_iter()
                    .try_for_each(|server| rotate(installation, &mut ring, server, &role))?;
                (
                    json!({ "role": role, "key": "rotated" }),
                    format!("{role} has a new key, and the old one is void."),
                )
            }
            Self::Revoke { role, user: None, id: None } => {
                let (role, ours) =
                    (installation.tenant(role.as_ref())?, ServerName::ALL.map(site::service));
                ring.revoke(|entry| entry.role == role && ours.contains(&entry.service))?;
                let text = format!(
                    "{role} is shut out, and its HTTP keys are void for good. `agent-memory key \
                     rotate --role {role}` lets it in again."
                );
                (json!({ "role": role, "key": "revoked" }), text)
            }
            Self::Revoke { role, user, id } => {
                let count = ring.revoke(|entry| {
                    entry
                        .http_user()
                        .is_some_and(|holder| user.as_deref().is_none_or(|it| it == holder))
                        && role.as_ref().is_none_or(|role| *role == entry.role)
                        && id.as_ref().is_none_or(|id| *id == entry.id())
                })?;
                ensure!(count > 0, "there is no such key; `agent-memory key list` shows them");
                (json!({ "revoked": count }), format!("Revoked {count} key(s)."))
            }
        };
        Ok(output.show(&result, || text)?)
    }
}

/// Both keys are listed while the file changes, so there is no moment without a valid one.
fn rotate(
    installation: &Installation,
    ring: &mut Ring,
    server: ServerName,
    role: &Tenant,
) -> Result<()> {
    let (key, service) = (random::secret(), site::service(server));
    ring.add(Entry::for_stdio(&key, &service, role))?;
    let (mode, owner) = match installation.team() {
        Some(team) => {
            (0o640, Some((Uid::from(0), unix::group(team.role(Some(role))?.group.as_str())?.gid)))
        }
        None => (0o600, None),
    };
    unix::replace_file(
        &ring.layout.key_file(server, role),
        key.expose_secret().as_bytes(),
        mode,
        owner,
    )?;
    ring.ring.set_stdio_key(&key, &service, role);
    ring.save()
}
