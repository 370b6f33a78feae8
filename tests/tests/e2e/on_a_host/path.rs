//! The whole path: ssh, dispatcher, wrapper, sudo, the server, PostgreSQL and the model.

use agent_memory_tests::{Database, Mcp, Team, each, eventually};
use serde_json::json;

use super::{backup, doctor, knowledge, members, models, ssh};

const NOTE: &str = "The payment tests hang unless the mock gateway is started first";
const SECRET_NOTE: &str = "The root certificate is renewed from the vault every March";

#[test]
fn a_team_shares_notes_on_a_host_install() {
    let team = Team::bare(Database::Timescale);
    team.install_package();
    team.set_up();
    notes_are_shared_within_a_role_only(&team);
    a_shell_member_reaches_no_secret(&team);
    a_stdio_process_opens_only_its_own_secrets(
        &team,
        "sudo -u mcp -g developers",
        "/etc/mcp/secrets",
    );
    a_read_only_members_process_cannot_read_the_writing_password(&team);
    team.run_as(
        "dev2",
        "sudo -n -u mcp -g developers /usr/bin/mcp-wrapper serve agent-memory developer",
    )
    .is_refused("runs only as mcp-reader");
}

/// One test, because building the images takes a minute.
#[test]
fn a_team_shares_notes_through_the_containers() {
    let team = Team::start(Database::Container);
    notes_are_shared_within_a_role_only(&team);
    assert_eq!(team.sql("SELECT count(*) FROM timescaledb_information.hypertables"), "2");
    assert_eq!(team.run("getent group docker | cut -d: -f4").ok(), "mcp");
    a_shell_member_reaches_no_secret(&team);
    let exec =
        "docker exec --user $(id -u mcp):$(getent group developers | cut -d: -f3) mcp-agent-memory";
    a_stdio_process_opens_only_its_own_secrets(&team, exec, "/run/secrets");
    a_read_only_members_process_cannot_read_the_writing_password(&team);
    team.run("agent-memory member add dev2 --role developer --read-only=false").ok();
    containers_are_confined(&team);
    hooks_keep_a_connection_on_which_each_call_is_checked(&team);

    knowledge::a_source_is_read_as_its_owner_for_its_tenants(&team);
    team.run("agent-memory setup").says("Nothing to change");
    old_images_are_built_again(&team);
    ssh::killed_clients_leave_nothing(&team, "^[^ ]*docker exec -i");
    members::rotation_fails_no_call(&team);
    members::removal_ends_live_sessions(&team);
    doctor::check(
        &team,
        "docker stop agent-memory-worker",
        "containers",
        "agent-memory-worker is exited",
        "agent-memory stack up",
    );
    // Ubuntu's pgvector is too old for a host install.
    let is_ubuntu = team.run("cat /etc/os-release").ok().contains("ID=ubuntu");
    let elsewhere = if is_ubuntu { Database::Container } else { Database::Plain };
    backup::restores_on_an_empty_host(&team, elsewhere);
    crate::service::walls::check_walls(&team, true);

    team.run("agent-memory member add dev2 --role developer --key /keys/dev2.pub").ok();
    crate::on_a_host::seeded::kills::survives(&team, 6);
    the_http_door_is_a_container_while_it_is_on(&team);
    models::only_the_model_service_gets_a_network(&team);
    models::the_stack_serves_a_chat_model_without_a_network(&team);

    // From here on, Compose is a program of its own.
    team.run(
        "plugin=/usr/libexec/docker/cli-plugins/docker-compose; cp $plugin /tmp; \
         rm -f $plugin /usr/bin/docker-compose; install /tmp/docker-compose /usr/bin; \
         ! docker compose version",
    )
    .ok();
    team.run(
        "systemctl start agent-memory-{backup,retention,docs,reconcile,review,digest}; \
         systemctl start agent-memory-verify; \
         systemctl restart agent-memory-stack",
    )
    .ok();
    team.run("agent-memory uninstall; docker ps --all --quiet | wc -l").says("\n0\n");
    team.run(&format!("agent-memory setup {}", Team::TENANTS)).ok();
    assert_eq!(team.ssh("admin1").search("certificate")[0], SECRET_NOTE);
    team.run(
        "agent-memory uninstall --delete-data --yes; ! ls /var/lib/agent-memory | grep postgres",
    )
    .ok();
}

pub fn notes_are_shared_within_a_role_only(team: &Team) {
    let (mut dev1, mut admin1) = (team.ssh("dev1"), team.ssh("admin1"));
    let id = dev1.add(NOTE);
    let secret_id = admin1.add(SECRET_NOTE);

    let mut dev2 = Mcp::open(team.command("dev2", "exec mcp-agent-memory"));
    let found =
        dev2.call("query_memories", json!({ "query": "why do the billing checks never finish?" }));
    assert_eq!(found["warnings"], json!(null));
    assert_eq!(each(&found["results"], "content"), [NOTE]);
    assert_eq!([&found["results"][0]["author"], &found["results"][0]["source"]], ["dev1", "ssh"]);
    assert_eq!(admin1.search(NOTE), [SECRET_NOTE]);
    assert_eq!(dev2.search(SECRET_NOTE), [NOTE]);
    admin1.fails("get_memory", json!({ "id": id }), "NOT_FOUND");
    dev2.fails("forget_memory", json!({ "id": secret_id }), "NOT_FOUND");

    let journal = team.journal();
    for (tag, facts) in [
        ("mcp-dispatcher", &["ACCEPT user=dev1", "command=\"mcp agent-memory\""][..]),
        ("mcp-agent-memory", &["ACCEPT", "role=developer", "sender=dev1@", "-via-ssh"]),
        ("mcp-agent-memory", &["ACCEPT", "role=developer", "sender=dev2@host-local"]),
        ("mcp-agent-memory", &["ACCEPT", "role=administrator", "user=admin1"]),
    ] {
        assert!(
            journal
                .lines()
                .any(|line| line.contains(tag) && facts.iter().all(|fact| line.contains(fact))),
            "{facts:?} in {journal}"
        );
    }
    let records = team
        .run(&format!("agent-memory audit --json --note {id} --tool add_memory"))
        .json()["records"]
        .take();
    let fields = ["user", "tenant", "door", "status"].map(|field| each(&records, field).join(","));
    assert_eq!(fields, ["dev1", "developer", "ssh", "OK"]);
    assert!(["127.0.0.1", "::1"].contains(&records[0]["address"].as_str().unwrap()));
    assert!(
        records[0]["duration_ms"].as_f64() > Some(0.0)
            && each(&records, "arguments_hash")[0].len() == 64
    );
}

pub fn a_shell_member_reaches_no_secret(team: &Team) {
    eventually("earlier sessions have ended", || {
        team.processes("^[^ ]*/agent-memory stdio").is_empty()
    });
    let _sessions = (team.ssh("admin1"), team.ssh("dev2"));
    let server = &team.processes("^[^ ]*/agent-memory stdio")[0];
    for path in [
        "/etc/mcp/secrets/agent-memory-administrator.key",
        "/etc/mcp/secrets/db/developer.password",
        "/etc/mcp/worker-secrets/developer.password",
        "/etc/mcp/operator-secrets/owner.password",
        "/var/lib/agent-memory/sockets/models/models.sock",
        &format!("/proc/{server}/environ"),
        &format!("/proc/{server}/root/etc/mcp/secrets/keys.json"),
    ] {
        team.run_as("dev2", &format!("cat {path}")).fails("Permission denied");
    }
    team.run_as("dev2", "docker ps").fails("ocker");

    let secrets = team
        .run("awk 1 /etc/mcp/secrets/*.key /etc/mcp/*secrets/*.password /etc/mcp/secrets/db/*")
        .ok();
    let exposed =
        team.run("cat /proc/*/cmdline /proc/*/environ 2> /dev/null || true; journalctl").ok();
    assert!(exposed.contains("MCP_KEY_FILE="));
    assert!(
        secrets.lines().count() >= 7 && secrets.lines().all(|secret| !exposed.contains(secret))
    );
}

/// It leaves `dev2` read-only.
pub fn a_read_only_members_process_cannot_read_the_writing_password(team: &Team) {
    let servers = || team.processes("^[^ ]*/agent-memory stdio");
    // Reads a file with the ids and groups that the member's process has.
    let read_as_their_process = |file: &str| {
        eventually("earlier sessions have ended", || servers().is_empty());
        let mut session = team.ssh("dev2");
        assert_eq!(session.search(NOTE)[0], NOTE);
        let ids = |field| {
            format!(
                "$(sed -n 's/^{field}:\\s*//p' /proc/{}/status | xargs | tr ' ' ,)",
                servers()[0]
            )
        };
        team.run(&format!(
            "uid={}; gid={}; groups={}
             setpriv --reuid ${{uid%%,*}} --regid ${{gid%%,*}} --groups ${{groups:-$gid}} cat /etc/mcp/secrets/{file}",
            ids("Uid"), ids("Gid"), ids("Groups")
        ))
    };
    read_as_their_process("db/developer.password").ok();
    team.run("agent-memory member add dev2 --role developer --read-only").ok();
    read_as_their_process("db-read-only/developer.password").ok();
    for file in ["db/developer.password", "db-read-only/administrator.password"] {
        read_as_their_process(file).fails("Permission denied");
    }
    team.run("agent-memory doctor").says("ok       sudo rules");
}

fn old_images_are_built_again(team: &Team) {
    let image = || team.run("docker inspect --format '{{.Image}}' agent-memory-database").ok();
    let before = image();
    team.run("touch --date '31 days ago' /var/lib/agent-memory/images-built").ok();
    team.run("agent-memory doctor").says("warning  container images");
    team.run("agent-memory tenant add developer=developers").says("Nothing to change");
    team.run("agent-memory setup").says("build the image agent-memory-database");
    assert_ne!(image(), before);
    assert_eq!(team.run("docker images --quiet agent-memory-database | wc -l").ok(), "1");
    team.run("agent-memory doctor").says("ok       container images");
    team.ssh("dev1").settle();
}

fn a_stdio_process_opens_only_its_own_secrets(team: &Team, as_developer: &str, folder: &str) {
    let read = |file: &str| team.run(&format!("{as_developer} cat {folder}/{file}"));
    for (own, other) in [
        ("db/developer.password", "db/administrator.password"),
        ("agent-memory-developer.key", "agent-memory-administrator.key"),
    ] {
        assert_eq!(read(own).ok().len(), 44);
        read(other).fails("Permission denied");
    }
    // Both roles' processes have the same uid.
    let _session = team.ssh("admin1");
    let pry = "for p in /proc/[0-9]*; do grep -qs stdio $p/cmdline && cat $p/environ; done; true";
    let pried = team.run(&format!("{as_developer} sh -c '{pry}'"));
    assert!(
        pried.stderr.contains("Permission denied")
            && !pried.stdout.contains("MCP_ROLE=administrator"),
        "{pried:?}"
    );
}

/// A hook leaves its connection open, and that gives the member no more than a new one would.
fn hooks_keep_a_connection_on_which_each_call_is_checked(team: &Team) {
    let hook = || {
        let line = format!("agent-memory --ssh dev1@localhost hook prompt --explain {NOTE:?} 2>&1");
        team.run(&line).ok()
    };
    eventually("a hook finds the note", || hook().contains("Speaks"));
    let servers = || team.processes("exec -i .*MCP_SENDER_NAME=dev1@");
    eventually("only the hooks are connected", || servers().len() == 1);
    let kept = servers();
    assert!(hook().contains("Speaks") && servers() == kept);

    let key = "/etc/mcp/secrets/agent-memory-developer.key";
    team.run(&format!("cp {key} /root/kept.key; echo wrong > {key}")).ok();
    assert!(hook().contains("UNAUTHORIZED"));
    team.run(&format!("cat /root/kept.key > {key}")).ok();
    eventually("the refused connection has ended", || servers().is_empty());
}

fn the_http_door_is_a_container_while_it_is_on(team: &Team) {
    let address = team.listen().local_addr().unwrap();
    team.configure(&format!("[http]\nenabled = true\nlisten = '{address}'")).ok();
    let token = team.key("developer", "bot");
    let search =
        format!("AGENT_MEMORY_TOKEN={token} agent-memory --url http://{address} search payment");
    team.run(&search).says(NOTE);
    team.run("docker exec agent-memory-http cat /run/secrets/agent-memory-developer.key")
        .fails("denied");
    team.run("agent-memory setup --http=false; docker ps --all --quiet | wc -l").says("\n5\n");
    team.run(&search).fails("SERVER_UNREACHABLE");
}

fn containers_are_confined(team: &Team) {
    let containers = team.run("docker inspect $(docker ps --quiet)").json();
    let mut secrets = Vec::new();
    for container in containers.as_array().unwrap() {
        let limits = ["NetworkMode", "ReadonlyRootfs", "CapDrop", "PortBindings"]
            .map(|key| &container["HostConfig"][key]);
        assert_eq!(json!(limits), json!(["none", true, ["ALL"], {}]));
        assert!(!container["Config"]["User"].as_str().unwrap().starts_with("0:"));
        for mount in container["Mounts"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|mount| mount["Source"].to_string().contains("secrets"))
        {
            secrets.push(format!("{} {} {}", container["Name"], mount["Source"], mount["RW"]));
        }
    }
    secrets.sort();
    assert_eq!(containers.as_array().unwrap().len(), 5);
    assert_eq!(
        secrets,
        [
            r#""/agent-memory-models" "/etc/mcp/provider-secrets" false"#,
            r#""/agent-memory-reader" "/etc/mcp/secrets" false"#,
            r#""/agent-memory-worker" "/etc/mcp/worker-secrets" false"#,
            r#""/mcp-agent-memory" "/etc/mcp/secrets" false"#
        ]
    );
}
