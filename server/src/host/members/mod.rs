//! `member`: who is in which role, and by which SSH key.

mod connections;
pub mod key_lines;
mod processes;
pub mod sessions;
pub mod sshd;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use agent_memory_client::terminal::{self, Output};
use anyhow::{Result, ensure};
use clap::Subcommand;
use mcp_platform::names::SystemName;
use mcp_platform::services::{AllowList, Role};
use nix::unistd::User;
use serde_json::json;

use super::installer::{Installer, PUBLIC_FOLDER};
use super::keys::Ring;
use super::setup::{Setup, http};
use super::team::Team;
use crate::domain::caller::Tenant;
use crate::doors::keys::Entry;
use crate::service::site::{Layout, STDIO_ACCOUNT};
use crate::unix;

/// The homes of MCP-only accounts. Root owns them, so their keys cannot be changed from within.
const HOMES: &str = "/var/lib/agent-memory/members";

#[derive(Subcommand)]
pub enum MemberCommand {
    /// Give a user a role. Without an account of that name, it creates one that can only reach MCP
    Add {
        name: SystemName,
        /// [default: the only one]
        #[arg(long, alias = "tenant")]
        role: Option<Tenant>,
        /// Their SSH public key: a file, the key itself, or - for standard input
        #[arg(long, value_name = "KEY")]
        key: Option<String>,
    },
    /// Take away a user's roles, MCP keys and HTTP keys, and end their sessions. Their notes stay
    Remove {
        name: SystemName,
        /// Only this role [default: all]
        #[arg(long, alias = "tenant")]
        role: Option<Tenant>,
    },
    /// List the members with their roles
    List,
}

pub struct Member {
    pub user: User,
    /// The first is the one they get.
    pub roles: Vec<Role>,
}

impl MemberCommand {
    pub async fn run(self, team: &Team, output: Output) -> Result<()> {
        let mut installer = Installer::new(false, Some(output));
        let outcome = match self {
            Self::Add { name, role, key } => {
                add(
                    &mut installer,
                    team,
                    name.as_str(),
                    team.role(role.as_ref())?,
                    key.as_deref(),
                )?;
                format!(
                    "`agent-memory client-config --member {name}` prints what their laptop needs."
                )
            }
            Self::Remove { name, role } => {
                let role = role.map(|role| team.role(Some(&role))).transpose()?;
                let only = role.map(|role| &role.name);
                let had_http =
                    shut_out_of_http(&mut installer, name.as_str(), only, output).await?;
                match User::from_name(name.as_str())? {
                    Some(user) => {
                        remove(&mut installer, team, &user, role)?;
                        format!("The notes and the account of {name} stay.")
                    }
                    None => {
                        remove_deleted(&mut installer, team, name.as_str(), role)?;
                        // A bot never had one. Otherwise, the name may be mistyped.
                        installer
                            .advice
                            .extend((!had_http).then(|| format!("there is no user {name}")));
                        format!("The notes of {name} stay.")
                    }
                }
            }
            Self::List => return list(team, output),
        };
        super::installer::conclude(&installer, output, &outcome)
    }
}

impl Member {
    fn of(user: User, team: &Team) -> Self {
        let roles =
            team.roles.iter().filter(|role| unix::is_in_group(&user.name, role.group.as_str()));
        Self { roles: roles.cloned().collect(), user }
    }

    pub fn all(team: &Team) -> Result<Vec<Self>> {
        let accounts = unix::run(Command::new("getent").arg("passwd"))?;
        let mut names: BTreeSet<_> =
            accounts.lines().filter_map(|line| line.split(':').next()).map(String::from).collect();
        // A directory service may list a group's members without listing all its users.
        names.extend(
            team.roles
                .iter()
                .filter_map(|role| unix::group(role.group.as_str()).ok())
                .flat_map(|group| group.mem),
        );
        let members =
            names.iter().filter_map(|name| unix::user(name).ok()).map(|user| Self::of(user, team));
        Ok(members.filter(|member| !member.roles.is_empty()).collect())
    }

    pub fn is_mcp_only(&self) -> bool {
        self.user.dir.starts_with(HOMES)
    }

    fn shadowing(&self) -> Option<String> {
        let ([first], others) = self.roles.split_first_chunk()?;
        let (user, other) = (&self.user.name, others.first()?);
        Some(format!(
            "{user} gets the role {0}, which shadows {1}; `agent-memory member remove {user} \
             --role {0}` takes it away",
            first.name, other.name
        ))
    }
}

fn add(
    installer: &mut Installer,
    team: &Team,
    name: &str,
    role: &Role,
    key: Option<&str>,
) -> Result<()> {
    ensure!(
        name != STDIO_ACCOUNT && !name.starts_with("mcp-"),
        "{name} is a name of the server's own accounts"
    );
    let keys = key.map(key_lines::read_public_keys).transpose()?.unwrap_or_default();
    if User::from_name(name)?.is_none() {
        ensure!(
            !keys.is_empty(),
            "there is no user {name}; give their public key with --key to create an MCP-only \
             account"
        );
        let home = Path::new(HOMES).join(name);
        installer.folder(HOMES, PUBLIC_FOLDER)?;
        // An earlier account of this name may have left its keys.
        installer.remove(&home)?;
        installer.folder(&home, PUBLIC_FOLDER)?;
        // bash would read start-up files. A password of `*` matches nothing, and `!` would lock
        // keys out too.
        let mut useradd = Command::new("useradd");
        useradd.args(["--shell", "/bin/sh", "--password", "*", "--no-create-home", "--home-dir"]);
        installer
            .run(format!("create the MCP-only account {name}"), useradd.arg(home).arg(name))?;
    }
    let member = Member::of(unix::user(name)?, team);
    key_lines::add(installer, &member, &keys, &team.programs.join("mcp-dispatcher"))?;
    installer.membership(name, role.group.as_str(), true)?;

    installer.advice.extend(match key_lines::count(&member) {
        0 => Some(format!(
            "{name} has no MCP key, and can only run mcp-agent-memory on this host; give --key"
        )),
        count if count > keys.len().max(1) => Some(format!(
            "{name} has {count} keys; if one is lost, run `member remove` and add the rest again"
        )),
        _ => None,
    });
    installer.advice.extend(sshd::obstacle(&member.user));
    installer.advice.extend(Member::of(member.user, team).shadowing());
    if unix::is_in_group(name, "docker") {
        installer
            .advice
            .push(format!("{name} is in the docker group, and so can read every tenant's notes"));
    }
    Ok(())
}

fn remove(installer: &mut Installer, team: &Team, user: &User, only: Option<&Role>) -> Result<()> {
    let mut member = Member::of(user.clone(), team);
    member.roles.retain(|role| only.is_none_or(|only| only == role));
    for Role { group, .. } in &member.roles {
        let is_primary = unix::group(group.as_str())?.gid == user.gid;
        ensure!(
            !is_primary,
            "{group} is the primary group of {0}; first run `usermod -g GROUP {0}`",
            user.name
        );
    }
    for Role { group, .. } in &member.roles {
        installer.membership(&user.name, group.as_str(), false)?;
    }
    end_sessions(installer, &user.name)?;
    // The same keys open the dispatcher's other services.
    let allowed = AllowList::load()?;
    if !allowed
        .services
        .values()
        .flat_map(|service| &service.roles)
        .any(|role| unix::is_in_group(&user.name, role.group.as_str()))
    {
        let had_keys = key_lines::count(&member) > 0;
        key_lines::remove(installer, &member)?;
        if had_keys || member.is_mcp_only() {
            end_connections(installer, &user.name)?;
        }
    }
    Ok(())
}

/// Clears what a deleted account has left, so that a new account of that name inherits no way in.
fn remove_deleted(
    installer: &mut Installer,
    team: &Team,
    name: &str,
    only: Option<&Role>,
) -> Result<()> {
    for Role { group, .. } in team.roles.iter().filter(|role| only.is_none_or(|it| it == *role)) {
        if unix::group(group.as_str()).is_ok_and(|it| it.mem.iter().any(|member| member == name)) {
            let mut gpasswd = Command::new("gpasswd");
            gpasswd.args(["--delete", name, group.as_str()]);
            installer.run(format!("remove {name} from the group {group}"), &mut gpasswd)?;
        }
    }
    installer.remove(Path::new(HOMES).join(name))?;
    end_sessions(installer, name)?;
    end_connections(installer, name)
}

fn end_sessions(installer: &mut Installer, name: &str) -> Result<()> {
    let ended = sessions::end(Some(name))?;
    if ended > 0 {
        installer.will(format!("end {ended} process(es) that served {name}"));
    }
    Ok(())
}

fn end_connections(installer: &mut Installer, name: &str) -> Result<()> {
    let ended = connections::end(name)?;
    if ended.count > 0 {
        installer
            .will(format!("end {} ssh connection(s) of {name} without a terminal", ended.count));
    }
    installer.advice.extend(ended.has_spared_own.then(|| {
        format!("the ssh connection of {name} that this command runs over stays open; close it")
    }));
    Ok(())
}

/// Says whether they had a way in.
async fn shut_out_of_http(
    installer: &mut Installer,
    name: &str,
    only: Option<&Tenant>,
    output: Output,
) -> Result<bool> {
    let is_theirs =
        |key: &Entry| key.http_user() == Some(name) && only.is_none_or(|it| *it == key.role);
    let keys = Ring::open(&Layout::team())?.revoke(is_theirs)?;
    if keys > 0 {
        installer.will(format!("revoke {keys} key(s) of {name} to the HTTP door"));
    }
    let was_mapped = http::unmap(installer, name, only)?;
    if was_mapped {
        // It restarts the door, which reads its settings once.
        let restarted = Setup::default().install(output).await;
        installer.advice.extend(restarted.map_or_else(
            |error| vec![format!("the proxy still admits {name} until `setup` works: {error:#}")],
            |it| it.advice,
        ));
    }
    Ok(keys > 0 || was_mapped)
}

fn list(team: &Team, output: Output) -> Result<()> {
    let describe = |member: &Member| {
        json!({
            "user": member.user.name,
            "role": member.roles[0].name,
            "account": if member.is_mcp_only() { "mcp-only" } else { "shell" },
            "keys": key_lines::count(member),
            "shadowed": member.roles[1..].iter().map(|role| &role.name).collect::<Vec<_>>(),
        })
    };
    let members: Vec<_> = Member::all(team)?.iter().map(describe).collect();
    let as_text = || terminal::table(&members, &["user", "role", "account", "keys", "shadowed"]);
    Ok(output.show(&json!({ "members": members }), as_text)?)
}
