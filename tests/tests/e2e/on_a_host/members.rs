//! `member` and `key`.

use std::thread;

use agent_memory_tests::{Background, Database, Mcp, Run, Team, each, eventually};
use serde_json::json;

#[test]
fn an_existing_account_keeps_its_own_keys() {
    let team = Team::start(Database::Plain);
    team.add_user("dev3");
    ["dev3", "own"].iter().for_each(|name| team.make_key(name));
    team.run(
        "install -d -m 700 -o dev3 ~dev3/.ssh; printf %s \"$(cat /keys/own.pub)\" | install -m \
         600 -o dev3 /dev/stdin ~dev3/.ssh/authorized_keys",
    )
    .ok();
    let add = |key| {
        team.run(&format!("agent-memory member add dev3 --role developer --key /keys/{key}.pub"))
    };
    add("own").fails("already opens a shell");
    add("dev3").ok();
    add("dev3").says("Nothing to change");
    team.ssh("dev3").add("from dev3");
    team.run("agent-memory member add dev3 --role administrator")
        .says("administrator, which shadows developer");

    let members = team.run("agent-memory member list --json").json()["members"].take();
    let listed = ["user", "role", "account", "keys"].map(|field| each(&members, field).join(" "));
    assert_eq!(
        listed,
        [
            "admin1 dev1 dev2 dev3",
            "administrator developer developer administrator",
            "shell mcp-only shell shell",
            "1 1 1 1"
        ]
    );
    team.run("agent-memory member remove dev3 --role administrator").ok();
    assert_eq!(team.ssh("dev3").count(), 1);
    team.run("agent-memory member remove dev3; diff /keys/own.pub ~dev3/.ssh/authorized_keys").ok();
    team.run("ssh -i /keys/own dev3@localhost id").says("dev3");

    team.run("seq 8 | xargs -P8 -I{} agent-memory member add many{} --role developer --key /keys/dev1.pub").ok();
    assert_eq!(
        team.run("getent group developers | grep -o many | wc -l").ok(),
        "8",
        "none is lost to another"
    );
}

#[test]
fn a_key_is_read_however_it_was_saved_and_nothing_else_gets_into_the_file() {
    let team = Team::start(Database::Plain);
    let add = |key: String| {
        team.command("root", "agent-memory member add dev1 --role developer --key -").run_with(key)
    };
    let key = team.run("cat /keys/dev1.pub").ok();
    add(format!("\u{feff}\r\n{key}\r\n\r\n")).says("Nothing to change");
    add(team.run("ssh-keygen -ef /keys/dev1.pub").ok()).says("Nothing to change");
    add(team.run("cat /keys/dev1").ok()).fails("private key");
    for wrong in [format!("command=\"sh\" {key}"), format!("{key}\nno-pty {key}"), key[..40].into()]
    {
        add(wrong).fails("not an SSH public key");
    }
    team.run("agent-memory member add nobody-yet --role developer").fails("--key");
    team.run("agent-memory member add dev1").fails("say which role");
    team.run_as("dev1", "echo >> ~dev1/.ssh/authorized_keys || touch ~dev1/.profile")
        .fails("Permission denied");

    // A member decides where links in their home lead.
    team.run_as("dev2", "ln -sf /etc/shadow ~/.ssh/authorized_keys").ok();
    team.run("agent-memory member add dev2 --role developer --key /keys/dev1.pub")
        .fails("Permission denied");
}

#[test]
fn removal_ends_live_sessions_on_a_host_install() {
    removal_ends_live_sessions(&Team::start(Database::Plain));
}

pub fn removal_ends_live_sessions(team: &Team) {
    let (mut leaver, mut colleague) = (team.ssh("dev2"), team.ssh("dev1"));
    let id = leaver.add("written before leaving");
    team.run("agent-memory member remove dev2").says("that served dev2");
    assert_eq!(leaver.receive(), None);
    assert_eq!(colleague.call("get_memory", json!({ "id": id }))["memory"]["author"], "dev2");
    team.run("ssh -T dev2@localhost 'mcp agent-memory'").fails("Permission denied");
    team.run_as("dev2", "mcp-agent-memory").is_refused("none of the groups");
}

#[test]
fn rotation_fails_no_call_on_a_host_install() {
    rotation_fails_no_call(&Team::start(Database::Plain));
}

pub fn rotation_fails_no_call(team: &Team) {
    let (mut client, mut other_role) = (team.ssh("dev1"), team.ssh("admin1"));
    let (before, mut written) = (client.count(), 0);
    team.run("cp /etc/mcp/secrets/agent-memory-developer.key /root/old.key").ok();
    thread::scope(|scope| {
        let rotations = scope.spawn(|| {
            team.run("for turn in $(seq 100); do agent-memory key rotate --role developer; done")
                .ok()
        });
        while !rotations.is_finished() {
            written += 1;
            client.add(&format!("write {written} during rotation"));
        }
    });
    assert!(written > 1 && client.count() == before + written);

    team.run("cat /root/old.key > /etc/mcp/secrets/agent-memory-developer.key").ok();
    client.fails("healthcheck", json!({}), "UNAUTHORIZED");
    team.run("agent-memory key rotate --role developer").ok();
    client.count();
    team.run("agent-memory key revoke --role developer; agent-memory setup").ok();
    client.fails("query_memories", json!({}), "UNAUTHORIZED");
    other_role.count();
    team.run("agent-memory key rotate --role developer").ok();
    assert_eq!(client.count(), before + written);
}

#[test]
fn a_new_account_does_not_inherit_the_keys_of_a_deleted_one() {
    let team = Team::start(Database::Plain);
    team.make_key("new");
    eventually("the account is free", || team.run("userdel dev1").code == Some(0));
    team.run("agent-memory member add dev1 --role developer --key /keys/new.pub").ok();
    team.run("ssh -T dev1@localhost 'mcp agent-memory'").fails("Permission denied");
}

/// Opens a master connection, and gives a command that starts a session over it and no other way.
fn warm_connection(team: &Team, user: &str) -> String {
    let ssh = format!("ssh -T -S /root/{user}.socket {user}@localhost");
    team.run(&format!("{ssh} -fNM > /dev/null 2>&1")).ok();
    format!("{ssh} -o PubkeyAuthentication=no 'mcp agent-memory'")
}

#[test]
fn a_lost_laptops_warm_connection_does_not_outlast_its_key() {
    let team = Team::start(Database::Plain);
    team.make_key("new");
    let [used, unused, colleagues] =
        ["dev1", "dev2", "admin1"].map(|it| warm_connection(&team, it));
    team.run(&used).ok();
    for (user, session) in [("dev1", used), ("dev2", unused)] {
        let removed = team.run(&format!("agent-memory member remove {user}"));
        team.run(&format!("agent-memory member add {user} --role developer --key /keys/new.pub"))
            .ok();
        team.run(&session).fails("Permission denied");
        removed.says(&format!("end 1 ssh connection(s) of {user}"));
        team.run(&format!("ssh -T -i /keys/new {user}@localhost 'mcp agent-memory'")).ok();
    }
    team.run(&colleagues).ok();
}

#[test]
fn one_key_is_taken_away_and_a_member_is_made_read_only() {
    let team = Team::start(Database::Plain);
    team.make_key("spare");
    let add =
        |options| team.run(&format!("agent-memory member add dev1 --role developer {options}"));
    add("--key /keys/spare.pub").ok();
    let (session, mut lost, mut colleague) =
        (warm_connection(&team, "dev1"), team.ssh("dev1"), team.ssh("dev2"));
    let [used, spare] = ["dev1", "spare"]
        .map(|it| team.run(&format!("ssh-keygen -lf /keys/{it} | cut -d' ' -f2")).ok());
    let forged =
        format!("logger -t sshd Accepted publickey for dev1 from ::1 port 1 ssh2: ED25519 {spare}");
    team.run_as("dev2", &forged).ok();
    let keys =
        team.run("journalctl --sync; agent-memory key list --json").json()["ssh_keys"].take();
    let last_use = |fingerprint: &str| {
        keys.as_array().unwrap().iter().find(|key| key["fingerprint"] == fingerprint).unwrap()["last_used_at"].clone()
    };
    assert!(last_use(&used).is_string() && last_use(&spare).is_null(), "{keys}");

    team.run(&format!("agent-memory member remove dev2 --key {used}")).fails("dev2 has no key");
    team.run(&format!("agent-memory member remove --key {used}")).says("That key is void");
    assert_eq!(lost.receive(), None);
    team.run(&session).fails("Permission denied");
    team.run("ssh -T dev1@localhost 'mcp agent-memory'").fails("Permission denied");
    team.run("cp /keys/spare /keys/dev1; cp /keys/spare.pub /keys/dev1.pub").ok();
    let mut writer = team.ssh("dev1");
    writer.add("with the spare key");

    add("--read-only").says("make dev1 read-only");
    assert_eq!(writer.receive(), None);
    add("").says("Nothing to change");
    team.run("agent-memory member list").says("read-only");
    let mut reader = team.ssh("dev1");
    colleague.add("from a colleague");
    assert_eq!(reader.count(), 2);
    assert!(!reader.tool_names().contains(&"add_memory".into()));
    reader.fails("add_memory", json!({ "content": "x" }), "FORBIDDEN");
    team.run("agent-memory setup --http").ok();
    let mut over_http =
        Mcp::over_http(team.http("/mc/mcp").as_holder_of(&team.key("developer", "dev1")));
    over_http.fails("add_memory", json!({ "content": "x" }), "FORBIDDEN");
    add("--read-only=false").says("let dev1 write");
    over_http.add("over HTTP");
    team.ssh("dev1").add("over ssh");
}

#[test]
fn removal_spares_terminals_and_the_connection_that_it_runs_over() {
    let team = Team::start(Database::Plain);
    team.make_key("own");
    team.run("cat /keys/own.pub >> ~dev2/.ssh/authorized_keys").ok();
    team.write("root", "/etc/sudoers.d/dev2", "dev2 ALL=(root) NOPASSWD: ALL\n");
    let ssh = "ssh -F none -o NoHostAuthenticationForLocalhost=yes -i /keys/own dev2@localhost";
    let _terminal = Background::start(&mut team.command("root", &format!("{ssh} -tt sleep 9999")));
    eventually("the terminal is open", || team.processes("^sleep 9999").len() == 1);
    team.run(&format!("{ssh} sudo agent-memory member remove dev2")).says("stays open");
    assert_eq!(team.processes("^sshd.*: dev2@pts").len(), 1);
}

#[test]
fn removing_a_deleted_account_is_no_error_and_ends_what_it_left_open() {
    let team = Team::start(Database::Plain);
    let (session, mut live) = (warm_connection(&team, "dev1"), team.ssh("dev1"));
    team.run("userdel --force dev1").ok();
    team.run("agent-memory member remove dev1").says("ssh connection(s) of dev1");
    assert_eq!(live.receive(), None);
    team.run(&session).fails("Permission denied");
    team.run("agent-memory member remove dev1").says("there is no user dev1");
}

/// Makes keys and rotates one for as long as `setup` adds tenants and `tenant remove` closes them.
const RACE: &str = r#"
    repeat() { until [ -e /tmp/done ]; do agent-memory "$@" || echo failed >> /tmp/failures; done; }
    touch /tmp/failures
    for user in ann bob; do repeat key new --json --role developer --user $user > /tmp/$user & done
    repeat key rotate --role administrator > /dev/null &
    trap 'touch /tmp/done; wait' EXIT
    agent-memory setup $(for n in 1 2 3 4 5 6; do echo --tenant t$n=g$n; done)
    agent-memory tenant remove t6"#;

#[test]
fn no_key_is_lost_when_key_commands_run_beside_setup() {
    let team = Team::start(Database::Plain);
    team.run(RACE).ok();
    assert_eq!(team.run("cat /tmp/failures").ok(), "");

    let made = team.run("cat /tmp/ann /tmp/bob").ok();
    let made = made.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let mut made = each(&made.collect(), "id");
    let mut listed = each(&team.run("agent-memory key list --json").json()["keys"], "id");
    assert!(made.len() > 2, "{made:?}");
    made.sort();
    listed.sort();
    assert_eq!(listed, made);
    team.run("agent-memory doctor").says("ok       keys");
    team.run("grep -c t6 /etc/mcp/secrets/keys.json || true").says("0");
}
