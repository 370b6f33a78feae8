//! Mutated keys and settings, at the operator's commands.

use agent_memory_tests::{Database, Run, Team, dice, effort, mutate};

use crate::seeded::fuzz::ends_in_order;

#[test]
fn every_mutated_key_or_setting_is_read_or_refused_in_order() {
    let (team, mut dice) = (Team::start(Database::Plain), dice());
    let key = team.run("cat /keys/dev1.pub").ok();
    let database =
        "database = \"host='/run/postgresql' port=5432 sslmode=verify-full sslrootcert='/a b'\"";
    for (sample, count, line) in [
        (&*key, 30, "cat > /key.pub; agent-memory member add dev2 --role developer --key /key.pub"),
        (database, 100, "cat > /etc/mcp/agent-memory.toml; agent-memory key list"),
    ] {
        for _ in 0..effort(count) {
            ends_in_order(team.command("root", line).run_with(mutate(&mut dice, sample)));
        }
    }
    team.run(
        "! grep -v '^restrict,command=\"[^\"]*\" ssh-ed25519 ' /home/dev2/.ssh/authorized_keys",
    )
    .ok();
}
