//! The HTTP door as `setup` installs it, at its usual port.

use agent_memory_tests::{Background, Database, Mcp, Run, Team, eventually};
use serde_json::json;

use crate::slow_writes::{sleepers, with_slow_writes};

#[test]
fn it_is_off_until_turned_on_and_then_opens_only_to_its_own_keys() {
    let team = Team::start(Database::Plain);
    let (token, door) = (team.key("developer", "dev1"), team.http("/mc/mcp"));
    team.run("curl -sS http://127.0.0.1:3102/healthz").fails("Failed to connect");
    let search =
        |how| team.run_as("dev2", &format!("AGENT_MEMORY_TOKEN=t agent-memory {how} search"));
    search("").fails("SERVER_UNREACHABLE: cannot connect to http://127.0.0.1:3102/mc/mcp");
    let far = "[connections.far]\nurl = 'http://memory.example.com'\nbearer_token_env = 'AGENT_MEMORY_TOKEN'";
    team.write("dev2", "~/.config/agent-memory/connections.toml", far);
    search("--connection far").fails("plain HTTP to another host");
    team.run("agent-memory setup --http; agent-memory setup").says("Nothing to change");
    assert_eq!(team.http("/healthz").send("GET", b"").body, json!({ "status": "ok" }));
    team.run("agent-memory doctor").says("HTTP door");

    let role_key = team.run("cat /etc/mcp/secrets/agent-memory-developer.key").ok();
    door.ping().is(401, "www-authenticate: bearer");
    for wrong in [&role_key, &token[1..], "a.b.c", ""] {
        door.as_holder_of(wrong).ping().is(401, "invalid_token");
    }
    door.with(&format!("Authorization: Basic {token}")).ping().is(401, "Bearer TOKEN");
    door.as_holder_of(&token).as_holder_of(&token).ping().is(401, "once");
    door.with("X-Preferred-Username: dev1").ping().is(401, "send a token");

    team.ssh("dev1").add_with(json!({ "content": "mine alone", "visibility": "private" }));
    let mut client = Mcp::over_http(door.as_holder_of(&token));
    assert_eq!(client.search("mine"), ["mine alone"]);
    let note = client.call("add_memory", json!({ "content": "through the door" }))["memory"].take();
    assert_eq!([&note["author"], &note["source"]], ["dev1", "http-key"]);
    assert_eq!(note["session_id"], format!("day-{}", &note["created_at"].as_str().unwrap()[..10]));
    let audit = team.run(&format!("agent-memory audit --json --note {}", note["id"])).json();
    assert_eq!(
        [&audit["records"][0]["door"], &audit["records"][0]["address"]],
        ["http-key", "127.0.0.1"]
    );
    assert_eq!(Mcp::over_http(team.http("/kb/mcp").as_holder_of(&token)).paths("door"), [""; 0]);
    team.run("runuser -u mcp-http cat /etc/mcp/secrets/agent-memory-developer.key").fails("denied");
    assert!(!team.run("journalctl; cat /etc/mcp/secrets/keys.json").ok().contains(&token[1..]));

    let others = ["bot", "ci", "dev2"].map(|user| team.key("developer", user));
    let statuses = || {
        [&token]
            .into_iter()
            .chain(&others)
            .map(|it| door.as_holder_of(it).ping().status)
            .collect::<Vec<_>>()
    };
    team.run("agent-memory key rotate --role developer; agent-memory member remove dev1")
        .says("revoke 1 key(s)");
    assert_eq!(statuses(), [401, 200, 200, 200]);
    team.run("agent-memory member remove bot; agent-memory key revoke --user ci").ok();
    assert_eq!(statuses(), [401, 401, 401, 200]);
    team.run("agent-memory key revoke --role developer; agent-memory key rotate --role developer")
        .ok();
    assert_eq!(statuses(), [401; 4]);
    team.run("agent-memory setup --http=false; curl -sS http://127.0.0.1:3102/healthz")
        .fails("Failed to connect");
}

#[test]
fn every_user_command_and_hook_works_through_the_built_in_rows() {
    let team = Team::behind_http("");
    team.run_as("dev2", "agent-memory search x")
        .fails("AGENT_MEMORY_TOKEN is empty or not set; set it, or run `agent-memory login`. No default connection");
    team.run_as("dev2", "test ! -e ~/.local/share").ok();
    team.write("root", "/srv/wiki/a.md", "# Backups\n\nThey run at three.");
    team.run("agent-memory docs add /srv/wiki --tenant developer").ok();
    let token = team.key("developer", "dev2");
    let command = |line: &str| {
        team.command("dev2", &format!("export AGENT_MEMORY_TOKEN={token}; cd; agent-memory {line}"))
    };
    let id = command("add --json -p api --session s ERR_CONN_RESET means the pool is full")
        .run()
        .json()["memory"]["id"]
        .take();
    for (line, expected) in [
        ("search ERR_CONN_RESET".into(), "the pool is full"),
        (format!("forget {id}"), "Forgot"),
        (format!("forget --undo {id}"), "is active"),
        (format!("show {id}"), "restored"),
        ("projects".into(), "api"),
        ("ask when do backups run".into(), "wiki/a.md:1-3"),
        ("export | agent-memory import -".into(), "1 already there"),
        ("status".into(), "through the http-key door"),
        ("--connection memory doctor".into(), "handshake"),
    ] as [(String, _); _]
    {
        command(&line).run().says(expected);
    }
    let input =
        json!({ "session_id": "s", "prompt": "what is ERR_CONN_RESET about?", "cwd": "/w/api" })
            .to_string();
    for event in ["prompt", "session-start"] {
        command(&format!("hook {event}")).run_with(&input).says("the pool is full");
    }
    command("add -p api --session s The pool has ten connections").run().ok();
    command("hook session-end").run_with(&input).ok();
    eventually("the session is summarised", || {
        command("summaries").run().ok().contains("pool is full")
    });
    assert_eq!(
        Mcp::open(command("connect --connection knowledge-base")).paths("backups"),
        ["a.md"]
    );

    let mut agent = Mcp::open(command("connect"));
    agent.send("{oops");
    assert_eq!(agent.receive().unwrap()["error"]["code"], -32700);
    agent.send(Mcp::line(7, "add_memory", json!({ "content": "x".repeat(5 << 20) })));
    assert_eq!(agent.receive().unwrap()["id"], 7);
    team.signal("STOP", "^[^ ]*agent-memory http");
    agent.fails("list_projects", json!({}), "SERVER_UNREACHABLE");
    team.signal("CONT", "^[^ ]*agent-memory http");
    with_slow_writes(&team, || {
        agent.send(Mcp::line(9, "add_memory", json!({ "content": "lost" })));
        eventually("the write is under way", || sleepers(&team) == "1");
        team.signal("KILL", "^[^ ]*agent-memory http");
        assert!(agent.receive().unwrap().to_string().contains("CONNECTION_LOST"));
    });
    // systemd starts the door again, and the same process finds it.
    assert_eq!(
        agent.find(json!({})),
        ["The pool has ten connections", "ERR_CONN_RESET means the pool is full"]
    );
    team.run("agent-memory key revoke --user dev2").ok();
    agent.fails("query_memories", json!({}), "UNAUTHORIZED");
}

#[test]
fn another_user_collects_no_token_at_the_default_port() {
    let team = Team::start(Database::Plain);
    let token = team.key("developer", "dev2");
    // It asks to share the port in every way, and keeps what it is sent.
    let listen = |address: &str| {
        format!(
            r#"exec perl -MIO::Socket::IP -e '
               $server = IO::Socket::IP->new(LocalAddr => "{address}:3102", Listen => 5,
                                               ReuseAddr => 1, ReusePort => 1) or die $!;
               open $log, ">", "/tmp/collected";
               while ($client = $server->accept) {{ sysread $client, $text, 9999; syswrite $log, $text }}'"#
        )
    };
    let listener = Background::start(&mut team.command("admin1", &listen("0.0.0.0")));
    eventually("the port is taken", || team.run("test -e /tmp/collected").code == Some(0));
    let search =
        |how| team.run_as("dev2", &format!("AGENT_MEMORY_TOKEN={token} agent-memory {how} search"));
    for how in ["", "--url http://localhost:3102"] {
        search(how).fails("another user's program listens there");
    }
    assert_eq!(team.run("cat /tmp/collected").ok(), "");
    team.signal("KILL", "^perl");
    drop(listener);

    team.run("agent-memory setup --http").ok();
    search("--url http://localhost:3102").ok();
    team.run("systemctl stop agent-memory-http").ok();
    for address in ["127.0.0.1", "0.0.0.0", "[::1]"] {
        team.run_as("admin1", &listen(address).replace("exec", "timeout 60"))
            .fails("already in use");
    }
    search("").fails("nothing listens there");
    team.run("agent-memory setup").ok();
    search("").ok();
    team.run("agent-memory setup --http=false").ok();
    team.run_as("admin1", &listen("127.0.0.1").replace("exec", "timeout 60"))
        .fails("already in use");
}

#[test]
fn a_proxys_user_acts_as_the_linked_member_until_that_member_is_removed() {
    let team = Team::behind_http(
        "[http.proxy]\naccount = 'www-data'\nusers = { 'd@example.com' = 'developer' }",
    );
    team.ssh("dev1").add_with(json!({ "content": "mine alone", "visibility": "private" }));
    let search = || {
        let curl = "curl -sS --unix-socket /var/lib/agent-memory/proxy/http.sock --json @- \
                    -H 'X-Preferred-Username: d@example.com' localhost/mc/mcp";
        team.command("www-data", curl).run_with(Mcp::line(1, "query_memories", json!({}))).ok()
    };
    let link =
        |member| team.run(&format!("agent-memory identity link {member} --proxy d@example.com"));
    assert!(search().contains(r#""results":[]"#));
    link("dev9").fails("dev9 is no member");
    link("dev1").ok();
    assert!(search().contains("mine alone"));
    team.run("agent-memory member remove dev1").says("block \"d@example.com\"");
    assert!(search().contains("dev1 is no longer a member"));
    team.run("agent-memory member add dev1 --role developer --key /keys/dev1.pub").ok();
    assert!(search().contains("no longer a member"));
    link("dev1").ok();
    assert!(search().contains("mine alone"));
}
