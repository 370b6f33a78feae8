//! `--local`, where a test needs root, a second user, a mount or a machine without PostgreSQL.

use std::process::Command;

use agent_memory_tests::{Host, Mcp, Run, Workstation, eventually};
use serde_json::json;

use crate::service::outages::goes_in;

#[test]
fn it_works_for_root_and_under_any_folder_name() {
    let store = Workstation::boot();
    store.cache_model("root");
    let long = format!("\"$HOME/{}/it's, é\"", "deep".repeat(40));
    for (user, flag) in [
        ("root", "--local"),
        ("root", "--local=/root/two"),
        ("dev", &format!("--local={long}")),
        ("dev", "--local='~/a b'"),
    ] {
        let cli = |arguments| store.run_as(user, &format!("agent-memory {flag} {arguments}"));
        cli("add the deploy key is in the vault").says("Saved");
        cli("search where are credentials kept").says("vault");
        cli("stop").says("Stopped");
    }
    store.run_as("dev", "agent-memory --local=/root/two status").fails("Permission denied");
}

#[test]
fn no_process_of_nobody_reaches_the_files_of_roots_store() {
    let store = Workstation::boot();
    store.cache_model("root");
    let data = "/root/.local/share/agent-memory/postgres";
    let check = || {
        store.run("agent-memory --local search vault").says("deploy key");
        let file = store
            .run(&format!("echo /proc/$(head -n 1 {data}/postmaster.pid)/cwd/PG_VERSION"))
            .ok();
        store.run(&format!("cat {file}")).ok();
        store.run(&format!("runuser -u nobody cat {file}")).fails("Permission denied");
        assert_eq!(
            store.run(&format!("find {data} -user nobody; pgrep -u nobody || true")).ok(),
            ""
        );
    };
    store.run("agent-memory --local add the deploy key is in the vault").ok();
    check();
    // As an earlier release has left it.
    store.run(&format!("agent-memory --local stop; chown -R nobody: {data}")).ok();
    check();
}

#[test]
fn it_opens_no_port_and_no_other_user_reaches_its_sockets() {
    let store = Workstation::boot();
    store.cli("add a note").ok();
    assert_eq!(
        store.run("cat /proc/net/tcp /proc/net/tcp6 | grep -c ' 0A '").ok(),
        "2",
        "only sshd listens"
    );
    store.add_user("other");
    store.run("chmod 755 /home/dev").ok();
    store.run_as("other", &format!("ls {}/run", Workstation::FOLDER)).fails("Permission denied");
}

#[test]
fn without_a_fitting_postgresql_it_prints_the_install_line() {
    let store = Workstation::boot();
    store.cli("status --wait").says("healthy");
    store.cli("stop").ok();
    store.run(&format!("echo 16 > {}/postgres/PG_VERSION", Workstation::FOLDER)).ok();
    store.cli("search x").fails("PostgreSQL 16, which made its data");
    store.run("rm /usr/share/postgresql/17/extension/vector.control").ok();
    store
        .run_as("dev", "agent-memory --local=/home/dev/new search x")
        .fails("-c conda-forge postgresql=18 pgvector");
}

#[test]
fn a_first_start_fetches_postgresql_and_the_model_and_says_how_far_it_is() {
    let host = Host::boot();
    host.start_mirror();
    let micromamba =
        Command::new("sh").args(["-c", "realpath \"$(command -v micromamba)\""]).run().ok();
    host.share(micromamba.as_ref(), "bin/micromamba.real");
    // It holds the installation back until the test has seen the store wait for it.
    let gated = "#!/bin/sh\nuntil [ -e /tmp/go ]; do sleep 0.1; done\nexec micromamba.real \"$@\" \
                 --channel-alias http://localhost\n";
    host.command(
        "root",
        "install /dev/stdin /usr/bin/micromamba; rm -r /usr/lib/postgresql; useradd -m dev",
    )
    .run_with(gated)
    .ok();

    let mut client =
        Mcp::open(host.command("dev", "HF_ENDPOINT=http://localhost/hub agent-memory --local"));
    client.fails(
        "add_memory",
        json!({ "content": "too early" }),
        "STARTING: the private store is installing PostgreSQL 18",
    );
    host.run("touch /tmp/go").ok();
    host.run_as("dev", "agent-memory --local status --wait").says("healthy");
    client.add("the deploy key is in the vault");
    assert_eq!(client.search("where are credentials kept").len(), 1);
    host.run_as("dev", "agent-memory --local backup").says("Saved");
}

#[test]
fn a_full_disk_refuses_writes_by_name_and_loses_none() {
    let store = Workstation::boot();
    store
        .run(&format!(
            "mkdir -p {0}; mount -t tmpfs -o size=120M,mode=700,uid=$(id -u dev) none {0}",
            Workstation::FOLDER
        ))
        .ok();
    store.cli("status --wait").ok();
    let (mut client, mut acknowledged) = (store.mcp(), 0);
    let erased = client.add("erased without room");
    store.run(&format!("cat /dev/zero > {}/ballast", Workstation::FOLDER)).fails("No space left");
    store.cli("status").fails("No space left");
    let report = store.cli(&format!("purge --yes --json {erased}")).json();
    assert_eq!(
        json!([report["purged"][0]["erased"], report["vacuumed"]]),
        json!([[erased], false])
    );
    assert!(report["advice"].to_string().contains("No space left"), "{report}");
    let failure = loop {
        match client.attempt("add_memory", json!({ "content": format!("note {acknowledged}") })) {
            Ok(_) => acknowledged += 1,
            Err(text) => break text,
        }
    };
    assert!(
        failure.starts_with("DATABASE_UNAVAILABLE") && failure.contains("No space left"),
        "{failure}"
    );
    // PostgreSQL also stops when it cannot write its log.
    store.signal("KILL", "()bin/postgres");
    eventually("a start fails for the same cause", || {
        client
            .attempt("query_memories", json!({}))
            .is_err_and(|text| text.contains("No space left"))
    });

    store.run(&format!("rm {}/ballast", Workstation::FOLDER)).ok();
    goes_in(&mut client, "afterwards");
    assert_eq!(client.count(), acknowledged + 1);
    store.cli("doctor").fails("purge --vacuum");
    store.cli("purge --vacuum; agent-memory --local doctor").says("ok       erased notes");
}
