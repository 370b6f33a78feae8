//! Who gets through the door, and who does not.

use std::thread;

use agent_memory_tests::{Database, Mcp, Private, Team, each, eventually};
use serde_json::json;

use super::{key, team_with};
use crate::protocol::{sleepers, with_slow_writes};

#[test]
fn it_is_off_until_turned_on_and_then_opens_only_to_its_own_keys() {
    let team = Team::start(Database::Plain);
    let (token, door) = (key(&team, "developer", "dev1"), team.http("/mc/mcp"));
    team.run("curl -sS http://127.0.0.1:3102/healthz").fails("Failed to connect");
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

    let others = ["bot", "ci", "dev2"].map(|user| key(&team, "developer", user));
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
fn a_foreign_site_or_a_bad_request_is_turned_away_with_its_cause() {
    let store = Private::behind_http(
        "public_url = 'https://memory.example.com/'\nallowed_origins = ['app://x']",
    );
    let door = store.door();
    for header in [
        "Host: evil.example.com",
        "Host: localhost.example.com",
        "Origin: http://evil.example.com",
        "Origin: null",
        "Origin: http://127.0.0.1:8000",
    ] {
        door.with(header).ping().is(403, "FORBIDDEN");
    }
    for header in [
        "Host: Memory.example.com",
        "Host: [::1]:3102",
        "Origin: https://memory.example.com",
        "Origin: app://x",
    ] {
        door.with(header).ping().is(200, "result");
    }
    door.send("GET", b"").is(405, "allow: post");
    door.send("POST", b"{\"id\":7,").is(400, "-32700");
    door.send("POST", br#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#).is(400, "-32600");
    door.send("POST", br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#).is(202, "");
    // The body never comes, so this is refused by its head.
    door.with("Content-Length: 5000000").send("POST", b"").is(413, "4 MiB");
    for path in ["/", "/sse", "/.well-known/oauth-protected-resource"] {
        store.http(path).send("GET", b"").is(404, "/mc/mcp");
    }
    store.cli("http --listen 127.0.0.1:3102").fails("Address already in use");
}

#[test]
fn saturation_is_429_or_503_with_retry_after_and_spares_other_callers() {
    let team = team_with("requests_per_second = 1");
    let door = |role, user: &str| team.http("/mc/mcp").as_holder_of(&key(&team, role, user));
    let (hasty, outsider) = (door("developer", "hasty"), door("administrator", "admin1"));
    (0..100)
        .map(|_| hasty.ping())
        .find(|reply| reply.status != 200)
        .unwrap()
        .is(429, "retry-after: ");
    let crowd: Vec<_> = (0..64).map(|number| door("developer", &format!("bot{number}"))).collect();
    let late = door("developer", "late");
    thread::scope(|scope| {
        with_slow_writes(&team, || {
            for (number, door) in crowd.iter().enumerate() {
                let line =
                    Mcp::line(1, "add_memory", json!({ "content": format!("note {number}") }));
                scope.spawn(move || door.send("POST", line.as_bytes()));
            }
            eventually("the tenant's connections are all busy", || sleepers(&team) == "8");
            eventually("the tenant has no place left", || late.ping().status == 503);
            outsider.ping().is(200, "result");
            team.sql(
                "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE usename = \
                 'mcp_memory_developer'",
            );
        })
    });
    team.run("chmod 600 /etc/mcp/secrets/keys.json").ok();
    outsider.ping().is(503, "retry-after: 1");
}

#[test]
fn interleaved_requests_of_two_tenants_never_cross() {
    let team = team_with("requests_per_second = 10000");
    thread::scope(|scope| {
        for (tenant, user) in ["developer", "administrator"].into_iter().cycle().zip(0..12) {
            let user = format!("user{user}");
            let mut client =
                Mcp::over_http(team.http("/mc/mcp").as_holder_of(&key(&team, tenant, &user)));
            scope.spawn(move || {
                for number in 0..15 {
                    let visibility = ["team", "private"][number % 2];
                    let content = format!("{tenant} {user} {visibility} {number}");
                    let added = client.call(
                        "add_memory",
                        json!({ "content": content, "visibility": visibility }),
                    );
                    assert_eq!(added["memory"]["author"], user);
                    let query = [json!("private user"), json!(null)][number % 2].clone();
                    for seen in client.find(json!({ "query": query, "limit": 50 })) {
                        let is_own = seen.contains(&format!(" {user} "));
                        assert!(
                            seen.starts_with(tenant) && (is_own || seen.contains(" team ")),
                            "{user}: {seen}"
                        );
                    }
                }
            });
        }
    });
    let placed = "SELECT count(*) FROM notes n JOIN audit_events a ON a.tenant = n.tenant
                  AND a.member = n.author AND a.tool = 'add_memory' AND affected = ARRAY[id]
                  WHERE content LIKE n.tenant || ' ' || author || ' %'";
    assert_eq!(team.sql(placed), "180");
    let records = team.run("agent-memory audit --json --user user1").json()["records"].take();
    assert!(each(&records, "tenant").iter().all(|tenant| tenant == "administrator"));
}
