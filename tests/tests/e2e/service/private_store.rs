//! `--local`: starting, recovering and stopping.

use std::process::Command;
use std::thread;

use agent_memory_tests::{Host, Mcp, Private, Run, eventually};
use serde_json::json;

const PARTS: &str = "agent-memory --local=|bin/postgres";

#[test]
fn clients_that_start_at_once_share_one_store_until_it_is_stopped() {
    let store = Private::cold();
    thread::scope(|scope| {
        let store = &store;
        (0..6).for_each(|number| {
            drop(scope.spawn(move || store.cli(&format!("add note {number}")).ok()))
        });
    });
    assert_eq!((store.mcp().count(), store.processes(PARTS).len()), (6, 3));
    assert_eq!(
        store.run("cat /proc/net/tcp /proc/net/tcp6 | grep -c ' 0A '").ok(),
        "2",
        "only sshd listens"
    );
    store.add_user("other");
    store.run("chmod 755 /home/dev").ok();
    store.run_as("other", &format!("ls {}/run", Private::FOLDER)).fails("Permission denied");

    store.cli("stop").says("Stopped");
    assert_eq!(store.processes(PARTS).len(), 0);
    store.cli("stop").says("Nothing was running");
    assert_eq!(store.mcp().count(), 6);
}

#[test]
fn it_works_for_root_and_under_any_folder_name() {
    let store = Private::cold();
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
fn a_call_restarts_whichever_part_was_killed() {
    let store = Private::start();
    let mut client = store.mcp();
    for (number, part) in
        ["--local=.* models", "--local=.* worker", "bin/postgres"].into_iter().enumerate()
    {
        store.signal("KILL", &format!("(){part}"));
        eventually("the write goes in", || {
            client.attempt("add_memory", json!({ "content": part })).is_ok()
        });
        client.settle();
        assert_eq!(client.count(), number as u64 + 1);
        eventually("all three parts run", || store.processes(PARTS).len() == 3);
    }
}

#[test]
fn it_checks_its_key_like_any_server() {
    let store = Private::start();
    let mut client = store.mcp();
    store.cli("key revoke").ok();
    client.fails("healthcheck", json!({}), "UNAUTHORIZED");
    store.server().run().is_refused("unknown or revoked");
    store.cli("key rotate").ok();
    assert_eq!(client.count(), 0);
}

#[test]
fn without_a_fitting_postgresql_it_prints_the_install_line() {
    let store = Private::start();
    store.cli("stop").ok();
    store.run(&format!("echo 16 > {}/postgres/PG_VERSION", Private::FOLDER)).ok();
    store.cli("search x").fails("PostgreSQL 16, which made its data");
    store.run("rm /usr/share/postgresql/17/extension/vector.control").ok();
    store
        .run_as("dev", "agent-memory --local=/home/dev/new search x")
        .fails("-c conda-forge postgresql=18 pgvector");
}

#[test]
fn a_first_start_fetches_postgresql_and_the_model_and_says_how_far_it_is() {
    let host = Host::boot_online();
    let micromamba =
        Command::new("sh").args(["-c", "realpath \"$(command -v micromamba)\""]).run().ok();
    host.share(micromamba.as_ref(), "bin/micromamba.real");
    // It holds the installation back until the test has seen the store wait for it.
    let gated = "#!/bin/sh\nuntil [ -e /tmp/go ]; do sleep 0.1; done\nexec micromamba.real \"$@\" \
                 --ssl-verify /etc/ssl/certs/ca-certificates.crt\n";
    host.command(
        "root",
        "install /dev/stdin /usr/bin/micromamba; rm -r /usr/lib/postgresql; useradd -m dev",
    )
    .run_with(gated)
    .ok();

    let mut client = Mcp::open(host.command("dev", "agent-memory --local"));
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
