//! `setup` over an earlier release, and under a later one.

use agent_memory_tests::{Background, Database, Team, eventually};
use serde_json::json;

#[test]
fn a_kill_in_mid_migration_leaves_the_old_schema_whole() {
    let team = Team::start(Database::Plain);
    let mut client = team.ssh("dev1");
    client.add("from before");
    team.sql(&crate::old_schemas::back_to(5));
    // A trigger holds the upgrade at its last statement.
    team.sql(
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3); RETURN NEW; END';
         CREATE TRIGGER slow AFTER INSERT ON migrations FOR EACH ROW EXECUTE FUNCTION slow()",
    );
    let _setup = Background::start(&mut team.command("root", "exec agent-memory setup"));
    eventually("it is migrating", || crate::slow_writes::sleepers(&team) == "1");
    team.signal("KILL", "^agent-memory setup");
    team.sql("DROP FUNCTION slow CASCADE");
    assert_eq!(team.sql("SELECT max(version), to_regclass('gates') FROM migrations"), "5|");
    client.fails("query_memories", json!({}), "SCHEMA_MISMATCH");
    team.run("agent-memory setup").says("from version 5");
    assert_eq!(client.search("before"), ["from before"]);

    team.sql(
        "INSERT INTO migrations SELECT max(version) + 1, 'from a later release' FROM migrations",
    );
    team.run("agent-memory setup").fails("upgrade agent-memory");
}

#[test]
fn a_server_from_before_the_knowledge_base_gets_it_but_a_revoked_role_stays_out() {
    let team = Team::start(Database::Plain);
    team.run("agent-memory key revoke --role administrator").ok();
    team.run("rm /etc/mcp/secrets/knowledge-base-* /usr/local/bin/mcp-knowledge-base").ok();
    team.run("sed -i '/services.knowledge-base/,$d' /etc/mcp/services.toml; agent-memory setup")
        .ok();
    assert_eq!(team.ssh_to("dev1", "knowledge-base").paths("anything"), [""; 0]);
    team.run("ssh -T admin1@localhost 'mcp knowledge-base'").is_refused("unknown or revoked");
}
