//! The user commands, over real ssh.

use agent_memory_tests::{Database, Mcp, Team};

#[test]
fn notes_are_added_found_shown_and_forgotten_over_ssh() {
    let team = Team::start(Database::Plain);
    let cli = |arguments: &str| {
        team.run(&format!("cd /root/api; agent-memory --ssh dev1@localhost {arguments}"))
    };
    team.run(
        "git init -q /root/api; git -C /root/api remote add origin git@example.com:acme/api.git",
    )
    .ok();
    let added =
        cli("add --json --tag db,ops migrations need a lock timeout").json()["memory"].take();
    assert_eq!(
        [&added["project"], &added["author"], &added["tags"][1]],
        ["acme/api", "dev1", "ops"]
    );
    let id = added["id"].as_str().unwrap();

    cli("search schema changes that block").says("│ migrations need a lock timeout");
    cli("projects").says("acme/api");
    cli("status").says("dev1, in developer, through the ssh door");
    cli(&format!("forget {id} --reason wrong")).says("Forgot");
    cli("search lock").says("No notes found");
    cli(&format!("forget {id} --undo")).says("is active");
    cli(&format!("show {id}")).says("wrong");
    let connect = "exec agent-memory-client --ssh dev1@localhost connect";
    assert_eq!(Mcp::open(team.command("root", connect)).count(), 1);
    cli("show m0").fails("NOT_FOUND");
    cli("search --limit many").fails("limit must be a whole number");

    team.run("agent-memory search x").fails("Give --local for a private store, or --ssh");
    team.run("agent-memory --ssh=-oProxyCommand=id status").fails("not an SSH destination");
    team.run("gpasswd -d dev1 developers").ok();
    cli("status").fails("dev1 is in none of the groups");
}
