//! Who is a member of a team server, in which role, and by which SSH key.

pub mod key_lines;
pub mod logins;
pub mod public_key;
pub mod sshd;

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::Result;
use mcp_platform::services::Role;
use nix::unistd::User;

use super::paths::MEMBER_HOMES;
use super::team::Team;
use crate::unix;

pub struct Member {
    pub user: User,
    /// The roles whose groups they are in. They get the first.
    pub roles: Vec<Role>,
}

impl Member {
    pub fn of(user: User, team: &Team) -> Self {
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
        self.user.dir.starts_with(MEMBER_HOMES)
    }

    /// A warning for a member of several roles, who gets only the first.
    pub fn shadowing(&self) -> Option<String> {
        let ([first], others) = self.roles.split_first_chunk()?;
        let (user, other) = (&self.user.name, others.first()?);
        Some(format!(
            "{user} gets the role {0}, which shadows {1}; `agent-memory member remove {user} \
             --role {0}` takes it away",
            first.name, other.name
        ))
    }
}
