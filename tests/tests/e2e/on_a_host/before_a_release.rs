//! Checks that each need a build of their own, which `scripts/test-release` makes.

use agent_memory_tests::{Database, Host, Team, each, eventually, target_folder};
use serde_json::json;

use super::install;

#[test]
#[ignore = "scripts/test-release builds the static client"]
fn the_static_client_joins_a_team() {
    let team = Team::bare(Database::Plain);
    install::a_team_installs(&team, "--client");
    team.run("ldd ~laptop-of-dev1/.local/bin/agent-memory").says("statically linked");
}

#[test]
#[ignore = "scripts/test-release builds that release's package"]
fn the_package_of_schema_6_upgrades_in_place() {
    let team = running("11f7342", Database::Timescale);
    team.run("agent-memory setup --http").ok();
    upgrade(&team);
    team.run("agent-memory doctor").says("CREATEDB");
    team.run(&format!("agent-memory setup --database-url {}", Team::URL)).ok();
    team.run("agent-memory backup --verify").says("too old to have checksums");
}

#[test]
#[ignore = "scripts/test-release builds that release's package"]
fn the_package_of_schema_15_upgrades_in_place_in_each_form() {
    for database in [Database::Timescale, Database::Container, Database::Podman] {
        let team = running("4d22826", database);
        team.run(
            "agent-memory member add admin1 --role administrator --read-only
             sed -i '1i metrics_listen = \"127.0.0.1:3103\"' /etc/mcp/agent-memory.toml; agent-memory setup",
        )
        .ok();
        let opened = team.run("agent-memory setup --http");
        match database {
            // That release cannot start the door with podman-compose, so the upgrade has to.
            Database::Podman => opened.fails("the HTTP door does not answer"),
            _ => drop(opened.ok()),
        }
        upgrade(&team);
        let mut reader = team.ssh("admin1");
        assert_eq!(reader.count(), 0);
        reader.fails("add_memory", json!({ "content": "x" }), "FORBIDDEN");
        team.run("pgrep -u mcp-reader -f stdio; pgrep -u mcp-metrics").ok();
        eventually("the listener counts", || {
            team.run("curl -fsS 127.0.0.1:3103/metrics").stdout.contains("database_up 1")
        });
        team.run("agent-memory backup --verify").says("as they were saved");
        team.run("agent-memory restore --replace /var/lib/agent-memory/backups/*.dump")
            .says("Restored 2");
        team.run("agent-memory doctor").ok();
    }
}

/// A server that an earlier release's package has set up.
fn running(release: &str, database: Database) -> Team {
    let team = Team::bare(database);
    team.share_model("e5-small-v2");
    team.share(&target_folder().join(format!("tmp/{release}.deb")), "released.deb");
    team.run("rm -r /share/bin; dpkg --install /share/released.deb").ok();
    team.set_up();
    team
}

/// Fills the server, makes a backup, installs today's package, and checks that all is still there.
fn upgrade(team: &Team) {
    let (key, mut dev1) = (team.key("developer", "bot"), team.ssh("dev1"));
    let id = dev1.add("Releases leave on Mondays");
    dev1.call("update_memory", json!({ "id": id, "content": "Releases leave on Tuesdays" }));
    dev1.add_with(json!({ "content": "I like tabs", "visibility": "private" }));
    let members = || {
        let all = team.run("agent-memory member list --json").json()["members"].take();
        ["user", "role", "account", "keys"].map(|field| each(&all, field))
    };
    let before = members();
    team.run("agent-memory backup").ok();

    team.run("mkdir /share/bin").ok();
    team.install_package();
    assert_eq!(members(), before);
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    dev2.settle();
    assert_eq!(dev2.search("when do we ship?"), ["Releases leave on Tuesdays"]);
    assert_eq!(dev1.search("tabs")[0], "I like tabs");
    assert_eq!(
        dev1.call("get_memory", json!({ "id": id }))["history"][0]["content"],
        "Releases leave on Mondays"
    );
    team.run(&format!("AGENT_MEMORY_TOKEN={key} agent-memory search releases")).says("Tuesdays");
}

#[test]
#[ignore = "scripts/test-release installs from the git URL"]
fn an_install_from_a_git_url_saves_and_recalls() {
    let host = Host::boot();
    host.add_user("dev");
    host.run("rm -r /share/bin").ok();
    host.share(&target_folder().join("tmp/from-git/bin/agent-memory"), "bin/agent-memory");
    let cli = |arguments: &str| host.run_as("dev", &format!("agent-memory --local {arguments}"));
    cli("add the deploy key is in the vault; agent-memory --local status --wait").ok();
    cli("search where are credentials kept").says("vault");
}
