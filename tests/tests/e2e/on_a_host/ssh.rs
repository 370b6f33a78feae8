//! What a broken ssh connection leaves behind.

use agent_memory_tests::{Database, Mcp, Team, eventually};
use serde_json::json;

use crate::slow_writes::{sleepers, with_slow_writes};

#[test]
fn a_killed_ssh_client_leaves_no_process_or_connection() {
    killed_clients_leave_nothing(&Team::start(Database::Plain), "^ssh -T");
}

pub fn killed_clients_leave_nothing(team: &Team, victims: &str) {
    with_slow_writes(team, || {
        let mut clients: Vec<_> = (0..20).map(|_| team.ssh("dev1")).collect();
        for (number, client) in clients.iter_mut().enumerate() {
            client.send(Mcp::line(
                99,
                "add_memory",
                json!({ "content": format!("abandoned {number}") }),
            ));
        }
        eventually("every write is running", || sleepers(team) == "20");
        team.signal("KILL", victims);
        eventually("no server is left", || team.processes("agent-memory stdio").is_empty());
        eventually("no statement is left", || sleepers(team) == "0");
    });

    assert_eq!(team.sql("SELECT count(*) FROM notes WHERE content LIKE 'abandoned%'"), "0");
    assert!(
        !team
            .run("cat /var/log/postgresql/*; docker logs agent-memory-database 2>&1 || true")
            .stdout
            .contains("statement timeout")
    );
}
