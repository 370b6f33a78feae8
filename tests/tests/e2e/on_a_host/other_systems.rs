//! A team server with sudo-rs, with Podman, on a managed PostgreSQL and behind a pooler.

use agent_memory_tests::{Database, Team, eventually};
use serde_json::json;

use super::{members, path};
use crate::service::walls;

#[test]
fn it_works_with_sudo_rs_and_without_a_database_superuser() {
    let team = Team::bare(Database::Plain);
    team.run("ln -sf sudo-rs /usr/bin/sudo; ln -sf $(command -v visudo-rs) /usr/sbin/visudo").ok();
    team.run("sudo --version 2>&1").says("sudo-rs");
    // As a provider has it: passwords for all but its own login, and the extension on request.
    team.run(
        "sed -i '/^local *all *all/s/peer/scram-sha-256/' /etc/postgresql/17/main/pg_hba.conf",
    )
    .ok();
    team.sql(
        "CREATE ROLE operator LOGIN CREATEDB CREATEROLE PASSWORD 'p'; SELECT pg_reload_conf()",
    );
    let url = "postgres://operator:p@localhost/memory";
    let setup = || team.run(&format!("agent-memory setup {} --database-url {url}", Team::TENANTS));
    setup().fails("has to own the database");
    team.sql("ALTER DATABASE memory OWNER TO operator");
    setup().fails("have its administrator run `CREATE EXTENSION vector`");
    team.sql("CREATE EXTENSION vector SCHEMA public");
    team.set_up_at(url);

    path::notes_are_shared_within_a_role_only(&team);
    path::a_shell_member_reaches_no_secret(&team);
    team.ssh("dev1").add_with(json!({ "content": "mine", "visibility": "private" }));
    walls::check_walls(&team, false);
    let file = team.run("agent-memory backup --json").json()["file"].take();
    team.run(&format!("agent-memory restore --replace {file}; agent-memory tenant add ops=ops"))
        .ok();
    team.run("agent-memory backup --verify").says("as they were saved");
    team.run("agent-memory doctor").says("ok       sudo rules");
    members::removal_ends_live_sessions(&team);
}

#[test]
fn the_rules_follow_a_change_from_sudo_to_sudo_rs() {
    let team = Team::start(Database::Plain);
    let has_classic_rules = || team.run("cat /etc/sudoers.d/mcp").ok().contains("requiretty");
    assert!(has_classic_rules());
    team.run("ln -sf sudo-rs /usr/bin/sudo; ln -sf $(command -v visudo-rs) /usr/sbin/visudo").ok();
    eventually("the rules are written again", || !has_classic_rules());
    let ran = team.run("sudo true");
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    team.ssh("dev1").add("through sudo-rs");
}

#[test]
fn a_pooler_is_refused_with_the_reason() {
    let team = Team::start(Database::Plain);
    team.sql("ALTER ROLE postgres PASSWORD 'p'");
    let users = team.sql(r#"SELECT format('"%s" "%s"', usename, passwd) FROM pg_shadow"#);
    team.write("root", "/etc/pgbouncer/userlist.txt", &users);
    let pooled = "host=127.0.0.1 port=6432 dbname=memory";
    team.run(&format!("sed -i '/^database/c database = \"{pooled}\"' /etc/mcp/agent-memory.toml"))
        .ok();
    for ignored in ["", "options"] {
        let settings = format!(
            "[databases]\n* = host=127.0.0.1\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             pool_mode = transaction\nauth_type = scram-sha-256\n\
             auth_file = /etc/pgbouncer/userlist.txt\nignore_startup_parameters = {ignored}\n"
        );
        team.write("root", "/etc/pgbouncer/pgbouncer.ini", &settings);
        team.run("systemctl restart pgbouncer").ok();
        let setup =
            format!("agent-memory setup --database-url '{pooled} user=postgres password=p'");
        team.run(&setup).fails("connection pooler");
        let refusal =
            team.ssh("dev1").attempt("add_memory", json!({ "content": "x" })).unwrap_err();
        assert!(refusal.contains("connection pooler"), "{refusal}");
    }
}

#[test]
fn a_team_shares_notes_through_podman() {
    let team = Team::start(Database::Podman);
    team.run("podman compose version 2>&1").says("podman-compose");
    path::notes_are_shared_within_a_role_only(&team);
    path::a_shell_member_reaches_no_secret(&team);
    team.run_as("dev2", "podman --url unix:///run/agent-memory-podman/podman.sock ps")
        .fails("permission denied");
    team.run("agent-memory setup").says("Nothing to change");
    path::a_read_only_members_process_cannot_read_the_writing_password(&team);
    team.run("agent-memory member add dev2 --role developer --read-only=false").ok();
    // The door is a profile of Compose.
    team.run("agent-memory setup --http; curl -fsS 127.0.0.1:3102/healthz").ok();
    members::removal_ends_live_sessions(&team);
    team.run("systemctl start agent-memory-backup; systemctl restart agent-memory-stack").ok();
    team.ssh("admin1").settle();
    team.run("agent-memory doctor").says("ok       containers");
    team.run("agent-memory uninstall; podman ps --all --quiet | wc -l").says("\n0\n");
}
