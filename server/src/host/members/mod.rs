//! `member`: lets people in and out, and lists them.

pub mod add;
mod connections;
mod processes;
mod remove;
pub mod sessions;

use std::fmt;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;

use agent_memory_client::output::terminal::Output;
use agent_memory_client::table;
use anyhow::{Context, Result};
use clap::Subcommand;
use mcp_platform::names::SystemName;
use serde::Serialize;

use super::installer::Installer;
use super::roster::{Member, key_lines};
use super::team::Team;
use crate::domain::caller::{Permission, Tenant};
use crate::doors::keys::KeyRing;
use crate::service::site::Layout;

#[derive(Subcommand)]
pub enum MemberCommand {
    /// Give a user a role. Without an account of that name, it creates one that can only reach MCP
    Add {
        name: SystemName,
        /// [default: the only one]
        #[arg(long)]
        role: Option<Tenant>,
        /// Their SSH public key: a file, the key itself, or - for standard input
        #[arg(long, value_name = "KEY")]
        key: Option<String>,
        /// They can only read, through every door, until --read-only=false
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        read_only: Option<bool>,
    },
    /// Take away a user's roles, MCP keys and HTTP keys, and end their sessions. Their notes stay
    Remove {
        #[arg(required_unless_present = "key")]
        name: Option<SystemName>,
        /// Only this SSH key, as `key list` names it. They stay a member
        #[arg(long, value_name = "FINGERPRINT", conflicts_with = "role")]
        key: Option<String>,
        /// Only this role [default: all]
        #[arg(long)]
        role: Option<Tenant>,
    },
    /// List the members with their roles
    List,
}

#[derive(Serialize)]
struct MemberList {
    members: Vec<ListedMember>,
}

#[derive(Serialize)]
struct ListedMember {
    user: String,
    role: Tenant,
    account: Account,
    access: Permission,
    keys: usize,
    /// The roles that they would get if they lost the first.
    shadowed: Vec<Tenant>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Account {
    McpOnly,
    Shell,
}

impl MemberCommand {
    pub async fn run(self, team: &Team, output: Output) -> Result<()> {
        let _lock = if matches!(self, Self::List) { None } else { Some(lock_members()?) };
        let mut installer = Installer::new(false, Some(output));
        let outcome = match self {
            Self::Add { name, role, key, read_only } => {
                let (role, permission) =
                    (team.role(role.as_ref())?, read_only.map(Permission::new));
                add::run(&mut installer, team, name.as_str(), role, key.as_deref(), permission)?;
                format!(
                    "`agent-memory client-config --member {name}` prints what their laptop needs."
                )
            }
            Self::Remove { name, key: Some(fingerprint), .. } => remove::one_key(
                &mut installer,
                team,
                name.as_ref().map(SystemName::as_str),
                &fingerprint,
            )?,
            Self::Remove { name, role, key: None } => {
                let name = name.context("name a member")?;
                let role = role.map(|role| team.role(Some(&role))).transpose()?;
                remove::run(&mut installer, team, name.as_str(), role, output).await?
            }
            Self::List => {
                let ring = KeyRing::load(&Layout::team().key_ring())?;
                let members =
                    Member::all(team)?.iter().map(|it| ListedMember::of(it, &ring)).collect();
                return Ok(output.present(&MemberList { members })?);
            }
        };
        installer.conclude(output, &outcome)
    }
}

impl ListedMember {
    fn of(member: &Member, ring: &KeyRing) -> Self {
        Self {
            user: member.user.name.clone(),
            role: member.roles[0].name.clone(),
            account: if member.is_mcp_only() { Account::McpOnly } else { Account::Shell },
            access: ring.permission_of(&member.user.name),
            keys: key_lines::count(member),
            shadowed: member.roles[1..].iter().map(|role| role.name.clone()).collect(),
        }
    }
}

impl fmt::Display for MemberList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table!(self.members, user, role, account, keys, access, shadowed))
    }
}

/// gpasswd reads a group before it locks that, so of two changes at once one would be lost. Only root
/// can open this file, so no member can hold up their own removal.
pub fn lock_members() -> Result<File> {
    let path = "/run/agent-memory-members.lock";
    let file = File::options().create(true).append(true).mode(0o600).open(path);
    file.and_then(|file| file.lock().map(|()| file)).with_context(|| format!("cannot lock {path}"))
}
