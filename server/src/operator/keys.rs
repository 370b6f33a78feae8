//! `key`: rotating and revoking. A running server reads both files again at each call.

use std::fs::File;

use agent_memory_client::ServerName;
use agent_memory_client::terminal::Output;
use anyhow::Result;
use clap::Subcommand;
use nix::unistd::Uid;
use secrecy::ExposeSecret;
use serde_json::json;

use super::Installation;
use crate::caller::Tenant;
use crate::keys::{Entry, KeyHash, KeyRing};
use crate::{random, site, unix};

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Give a role a new key, without failing any call
    Rotate {
        /// [default: the only one]
        #[arg(long, alias = "tenant")]
        role: Option<Tenant>,
    },
    /// Shut a role out from its next call on, until `key rotate`
    Revoke {
        /// [default: the only one]
        #[arg(long, alias = "tenant")]
        role: Option<Tenant>,
    },
}

impl KeyCommand {
    pub(super) fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let (Self::Rotate { role } | Self::Revoke { role }) = &self;
        let (role, layout) = (installation.tenant(role.as_ref())?, &installation.site.layout);
        let turn = File::open(layout.key_dir())?;
        turn.lock()?;
        let mut ring = KeyRing::load(&layout.key_ring())?;
        let save = |ring: &KeyRing| {
            unix::replace_file(&layout.key_ring(), ring.to_json().as_bytes(), 0o644, None)
        };

        let rotates = matches!(self, Self::Rotate { .. });
        for server in ServerName::ALL {
            let (service, key) = (site::service(server), rotates.then(random::secret));
            if let Some(key) = &key {
                // Both keys are listed while the file changes, so there is no moment without a valid
                // one.
                ring.keys.push(Entry::for_stdio(key, &service, &role));
                save(&ring)?;
                let (mode, owner) = match installation.team() {
                    Some(team) => (
                        0o640,
                        Some((
                            Uid::from(0),
                            unix::group(team.role(Some(&role))?.group.as_str())?.gid,
                        )),
                    ),
                    None => (0o600, None),
                };
                unix::replace_file(
                    &layout.key_file(server, &role),
                    key.expose_secret().as_bytes(),
                    mode,
                    owner,
                )?;
            }
            let is_new = |entry: &Entry| {
                key.as_ref().is_some_and(|key| entry.hash.matches(&KeyHash::of(key)))
            };
            ring.keys.retain(|entry| !entry.opens_stdio(&service, &role) || is_new(entry));
            save(&ring)?;
        }

        Ok(output.show(
            &json!({ "role": role, "key": if rotates { "rotated" } else { "revoked" } }),
            || match rotates {
                true => format!("{role} has a new key, and the old one is void."),
                false => format!(
                    "{role} is shut out. `agent-memory key rotate --role {role}` lets it in again."
                ),
            },
        )?)
    }
}
