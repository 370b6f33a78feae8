//! Who gets through the door, and who does not.

use std::thread;

use agent_memory_tests::{LocalTeam, Mcp, Private, each, eventually};
use serde_json::json;

use crate::slow_writes::{sleepers, with_slow_writes};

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
    store.cli(&format!("http --listen {}", store.port())).fails("Address already in use");
}

#[test]
fn saturation_is_429_or_503_with_retry_after_and_spares_other_callers() {
    let team = LocalTeam::behind_http("requests_per_second = 1");
    let door = |role, user: &str| team.http("/mc/mcp").as_holder_of(&team.key(role, user));
    let (hasty, outsider) = (door("local", "hasty"), door("administrator", "admin1"));
    (0..100)
        .map(|_| hasty.ping())
        .find(|reply| reply.status != 200)
        .unwrap()
        .is(429, "retry-after: ");
    let crowd: Vec<_> = (0..64).map(|number| door("local", &format!("bot{number}"))).collect();
    let late = door("local", "late");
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
                "CREATE OR REPLACE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN RETURN NEW; END';
                 SELECT pg_cancel_backend(pid) FROM pg_stat_activity
                 WHERE usename = 'mcp_postgres_local'",
            );
        })
    });
    team.run(&format!("chmod 0 {}/secrets/keys.json", Private::FOLDER)).ok();
    outsider.ping().is(503, "retry-after: 1");
}

#[test]
fn interleaved_requests_of_two_tenants_never_cross() {
    let team = LocalTeam::behind_http("requests_per_second = 10000");
    thread::scope(|scope| {
        for (tenant, user) in ["local", "administrator"].into_iter().cycle().zip(0..12) {
            let user = format!("user{user}");
            let mut client =
                Mcp::over_http(team.http("/mc/mcp").as_holder_of(&team.key(tenant, &user)));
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
    let records = team.cli("audit --json --user user1").json()["records"].take();
    assert!(each(&records, "tenant").iter().all(|tenant| tenant == "administrator"));
}
