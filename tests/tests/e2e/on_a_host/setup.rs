//! `setup`, `uninstall`, the package and the units.

use agent_memory_tests::{Database, Team, each};
use serde_json::json;

const FINGERPRINT: &str = "find /etc /usr/local /var/lib/agent-memory -printf '%p %u %g %m \
                           %T@\\n' 2> /dev/null | sort | sha256sum || true";

fn setup(options: &str) -> String {
    format!("agent-memory setup {} --database-url {} {options}", Team::TENANTS, Team::URL)
}

#[test]
fn a_dry_run_a_refusal_and_a_second_run_change_nothing() {
    let team = Team::bare(Database::Plain);
    let before = team.run(FINGERPRINT).ok();
    team.run(&setup("--dry-run")).says("would write /etc/sudoers.d/mcp");
    for (line, cause) in [
        (setup("--tenant x=developers"), "clash"),
        (setup("--tenant x=docker"), "could read every tenant's notes"),
        (setup("--tenant 'x=a,b'"), "not a valid"),
        (setup("--model bert"), "unknown model"),
        (setup("--model-dir /tmp"), "tokenizer.json"),
        (setup("").replace("/memory?", "/absent?"), "does not exist"),
        (format!("agent-memory setup --database-url {}", Team::URL), "name at least one tenant"),
        (format!("agent-memory setup {}", Team::TENANTS), "Docker is not running"),
        (format!("runuser -u nobody -- {}", setup("")), "needs root"),
    ] {
        team.run(&line).fails(cause);
    }
    assert_eq!(
        (
            team.run(FINGERPRINT).ok(),
            team.sql("SELECT count(*) FROM pg_roles WHERE rolname LIKE 'mcp%'")
        ),
        (before, "0".into())
    );

    team.run(&format!("umask 077; {}", setup(""))).ok();
    let installed = team.run(FINGERPRINT).ok();
    for line in [setup("--json"), "agent-memory setup --json".into()] {
        assert_eq!(team.run(&line).json()["changes"], json!([]));
    }
    assert_eq!(team.run(FINGERPRINT).ok(), installed);
    team.run(
        "useradd -G developers dev; sshd -T -C user=dev | grep -x 'clientaliveinterval 30'; sshd \
         -T -C user=root | grep -x 'clientaliveinterval 0'",
    )
    .ok();
    team.run("agent-memory doctor").ok();
}

#[test]
fn it_reaches_postgresql_over_tcp_and_takes_the_model_from_a_folder() {
    let team = Team::bare(Database::Plain);
    team.sql("ALTER ROLE postgres PASSWORD 'p@ss word'");
    let line = "rm -r /root/.cache; PGPASSWORD='p@ss word' agent-memory setup --tenant dev=devs \
                --database-url postgres://postgres@localhost/memory";
    team.run(line).fails("all but the model is in place");
    team.run("agent-memory setup --model-dir /share/models/granite-embedding-30m-english; agent-memory doctor").ok();
    team.run("! grep -r 'p@ss' /etc/mcp").ok();

    // An earlier release stored the address of another host with no word of TLS.
    let file = "/etc/mcp/agent-memory.toml";
    team.run(&format!(
        "echo 127.0.0.1 elsewhere >> /etc/hosts; sed -i s/localhost/elsewhere/ {file}"
    ))
    .ok();
    team.run(&format!("agent-memory setup; cat {file}")).says("sslmode=disable");
    team.run("agent-memory doctor").says("has no TLS");
}

#[test]
fn it_leaves_a_broken_sshd_configuration_alone_and_says_what_to_start_without_systemd() {
    let team = Team::bare(Database::Plain);
    let without_systemd = format!(
        "echo Nonsense >> /etc/ssh/sshd_config; rm -r /run/systemd/system; {}",
        setup("--json")
    );
    let advice = team.run(&without_systemd).json()["advice"].to_string();
    assert!(
        advice.contains("sshd got no keepalive")
            && advice.contains("start `agent-memory models` and `agent-memory worker`"),
        "{advice}"
    );
    team.run("test ! -e /etc/ssh/sshd_config.d/agent-memory.conf; useradd -G developers dev").ok();

    team.run("for part in models worker; do setsid agent-memory $part &> /dev/null & done").ok();
    agent_memory_tests::Mcp::open(team.command("dev", "mcp-agent-memory")).settle();
    assert_eq!(
        team.run("ps -o user:12= -C agent-memory | grep mcp- | sort | xargs").ok(),
        "mcp-models mcp-worker"
    );
}

#[test]
fn the_package_takes_over_an_install_from_source_and_removing_it_keeps_the_notes() {
    let team = Team::start(Database::Timescale);
    team.ssh("dev1").add("written before the upgrade");
    team.run("echo '# mine\nkeep_backups = 3' >> /etc/mcp/agent-memory.toml").ok();
    team.install_package();
    assert_eq!(team.ssh("dev1").search("upgrade").len(), 1);
    team.run(
        "agent-memory doctor; grep mine /etc/mcp/agent-memory.toml; readlink /proc/$(pgrep -u \
         mcp-models)/exe | grep -x /usr/bin/agent-memory",
    )
    .ok();
    team.run(
        "zcat /usr/share/man/man1/agent-memory-setup.1.gz | grep -c tenant; . \
         /usr/share/bash-completion/completions/agent-memory; complete -p agent-memory",
    )
    .ok();
    let verified = team.run("systemd-analyze verify /usr/lib/systemd/system/agent-memory-*");
    assert_eq!((verified.code, &*verified.stderr), (Some(0), ""));

    team.run("dpkg --remove agent-memory; test ! -e /etc/sudoers.d/mcp; ! pgrep agent-memory")
        .says("The notes stay");
    team.run(&format!(
        "dpkg --install /share/agent-memory.deb; agent-memory setup {}",
        Team::TENANTS
    ))
    .ok();
    assert_eq!(team.ssh("dev1").search("upgrade").len(), 1);
}

#[test]
fn a_new_tenant_comes_last_and_starts_empty() {
    let team = Team::start(Database::Plain);
    team.ssh("dev1").add("for developers");
    team.make_key("guest1");
    team.run(
        "agent-memory tenant add on-call=guests; agent-memory member add guest1 --role on-call \
         --key /keys/guest1.pub",
    )
    .ok();
    assert_eq!(team.ssh("guest1").search("developers"), [""; 0]);
    let tenants = team.run("agent-memory tenant list --json").json()["tenants"].take();
    assert_eq!(
        (each(&tenants, "tenant").join(" "), each(&tenants, "notes").join(" ")),
        ("administrator developer on-call".into(), "0 1 0".into())
    );
}

#[test]
fn a_slip_takes_neither_access_nor_notes_away() {
    let team = Team::start(Database::Plain);
    team.ssh("dev1").add("a note");
    team.run("agent-memory setup --tenant developer=developrs")
        .fails("dev1 has the role developer");
    team.run("agent-memory tenant remove developer").fails("would lose it");
    team.run(&setup("").replace("/memory?", "/postgres?")).fails("1 note(s) are in");
    team.run(
        "agent-memory tenant add suport=support; agent-memory tenant remove suport; ! grep -r \
         suport /etc/mcp /etc/sudoers.d",
    )
    .ok();
    assert_eq!(team.ssh("dev1").count(), 1);

    // A connection outlives its member's groups, and not its tenant.
    let (mut colleague, mut leaver) = (team.ssh("dev1"), team.ssh("admin1"));
    assert_eq!(leaver.count(), 0);
    team.run("gpasswd -M '' administrators; agent-memory tenant remove administrator")
        .says("process(es) that served administrator");
    assert!(leaver.receive().is_none() && colleague.count() == 1);

    team.run("agent-memory uninstall; hash -r; agent-memory uninstall --delete-data --yes")
        .says("database of your own");
    assert_eq!(team.run("find /etc/mcp -name '*.key' -o -name '*.password'").ok(), "");
}

#[test]
fn the_timers_services_back_up_and_drop_old_events() {
    for database in [Database::Plain, Database::Timescale] {
        let team = Team::start(database);
        team.ssh("dev1").search("anything");
        team.sql(
            "INSERT INTO audit_events
             SELECT tenant, at - interval '2 years', request_id, member, door, address, 'old',
                 arguments_hash, affected, 1, status FROM audit_events;
             INSERT INTO recall_events
             SELECT tenant, at - interval '1 year', request_id, member, recalled, shown
             FROM recall_events",
        );
        team.run(
            "echo 'keep_backups = 2' >> /etc/mcp/agent-memory.toml; systemctl is-active \
             agent-memory-{backup,retention}.timer",
        )
        .ok();
        team.run(
            "systemctl start agent-memory-retention; for night in 1 2 3; do systemctl start \
             agent-memory-backup; done",
        )
        .ok();
        assert_eq!(
            team.sql(
                "SELECT bool_or(tool = 'old'), count(*) > 0, (SELECT count(*)
                 FROM recall_events) FROM audit_events"
            ),
            "f|t|1"
        );
        assert_eq!(team.run("stat -c %a /var/lib/agent-memory/backups/*.dump").ok(), "600\n600");
    }
}
