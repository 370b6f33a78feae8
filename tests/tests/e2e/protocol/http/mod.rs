//! The HTTP door, and its client.

mod client;
mod door;
mod nginx;
mod oidc;

use agent_memory_tests::{Database, Team};

/// With the door turned on, and these lines under `[http]`.
fn team_with(settings: &str) -> Team {
    let team = Team::start(Database::Plain);
    team.configure(&format!("[http]\nenabled = true\n{settings}")).ok();
    team
}

pub fn key(team: &Team, role: &str, user: &str) -> String {
    team.run(&format!("agent-memory key new --role {role} --user {user}")).ok()
}
