//! The record of what sessions were told, and the counts that the team sees.

use agent_memory_tests::{LocalTeam, Mcp, Tenants, each};
use serde_json::{Value, json};

use super::laptop::{Session, team_with_a_shop};

const ERROR: &str = "the mock gateway is not listening";

fn save(client: &mut Mcp, mut note: Value) -> String {
    note["project"] = "acme/shop".into();
    client.add_with(note)
}

fn guard(command: &str) -> Value {
    json!({ "content": format!("Leave `{command}` to the pipeline"), "commands": [command], "guard": true })
}

fn effects(client: &mut Mcp, id: &str) -> Value {
    client.call("get_memory", json!({ "id": id }))["memory"]["effects"].take()
}

/// Sends the rows of one session in which a note was told for this reason, with this outcome.
fn record(client: &mut Mcp, session: &str, id: &str, reason: &str, outcome: Option<&str>) {
    let row = |outcome| json!({ "id": id, "version": 1, "hook": "h", "reason": reason, "outcome": outcome, "at": "2999-01-01" });
    client.call(
        "record_told",
        json!({ "session_id": session, "tellings": [row(None), row(outcome)] }),
    );
}

#[test]
fn told_shows_what_followed_and_the_team_sees_only_counts() {
    let team = team_with_a_shop();
    let mut author = team.ssh("dev1");
    let [heeded, repeated] =
        ["terraform apply", "make deploy"].map(|it| save(&mut author, guard(it)));
    let fix = save(&mut author, json!({ "content": "Run make mock", "errors": [ERROR] }));
    let session = Session::of(&team, "dev2", "s1");
    session.cli("told").fails("no agent's hooks have run in this folder");
    session.prompt("go on");
    for command in ["terraform apply -var frobnicate=1", "make deploy", "git status", "make deploy"]
    {
        session.is_about_to_run(command);
    }
    session.fails("npm test", ERROR);
    session.fails("npm test", ERROR);
    let rows = |of_the_fix: &str| {
        json!([
            [heeded, "before-tool", "heeded"],
            [repeated, "before-tool", "ignored"],
            [fix, "after-tool", of_the_fix]
        ])
    };
    assert_eq!(session.told(), rows("ignored"));
    session.succeeds("make mock && npm test", "");
    session.hook("session-end", json!({}));
    assert_eq!(
        effects(&mut author, &fix),
        json!({ "told": 1, "heeded": 0, "fixed": 1, "ignored": 0 })
    );
    assert_eq!(session.told(), rows("fixed"));
    session.cli("told").says("before-tool  guard  heeded");
    let used = team.sql("SELECT note FROM uses WHERE member = 'dev2' ORDER BY note = (SELECT min(note) FROM effects WHERE fixed > 0)");
    assert_eq!(used, format!("{heeded}\n{fix}"));

    // A brief is in the session's rows, and in no count.
    let briefed = Session::of(&team, "dev2", "s2");
    briefed.start();
    assert_eq!(briefed.told().as_array().unwrap().len(), 3);
    session.cli(&format!("show {repeated}")).says("told 1, heeded 0, fixed 0, ignored 1");

    assert_eq!(Session::of(&team, "dev1", "s1").told(), json!([]));
    let raw =
        |sql: &str| team.raw_sql("local", "local", &format!("SET memory.member = dev1; {sql}"));
    assert_eq!(raw("SELECT count(*) FROM memory.tellings").ok(), "0");
    raw("SELECT count(*) FROM memory.told_events").fails("permission denied");
    let stored =
        team.sql("SELECT t::text FROM told_events t UNION ALL SELECT e::text FROM effects e");
    assert!(
        stored.contains("s1") && !stored.contains("frobnicate") && !stored.contains("gateway"),
        "{stored}"
    );

    let digest = team.cli("digest --json --tenant local").json()["tenants"][0].take();
    let counts =
        json!([{ "project": "acme/shop", "told": 3, "heeded": 1, "fixed": 1, "ignored": 1 }]);
    assert_eq!(
        (&digest["effects_by_project"], digest["effects_by_note"].as_array().unwrap().len()),
        (&counts, 3)
    );
    assert!(!digest.to_string().contains("dev2"), "{digest}");
    team.cli("metrics")
        .says(r#"project_effects{effect="told",project="acme/shop",tenant="local"} 3"#);

    team.sql(
        "UPDATE told_events SET at = at - interval '181 days'; UPDATE effects SET day = day - 182",
    );
    assert_eq!(team.cli("prune --json").json()["told_events"], 11);
    assert_eq!((session.told(), effects(&mut author, &fix)), (json!([]), Value::Null));
}

#[test]
fn the_record_of_a_private_note_reaches_no_colleague_and_goes_with_a_purge() {
    let team = LocalTeam::start();
    let [mut author, mut colleague] = ["dev1", "dev2"].map(|member| team.ssh(member));
    let private = author
        .add_with(json!({ "content": "My own", "visibility": "private", "project": "secret" }));
    let shared = save(&mut author, json!({ "content": "For all" }));
    for id in [&private, &shared] {
        record(&mut author, "s", id, "error", Some("fixed"));
        record(&mut colleague, "s", id, "guard", Some("heeded"));
    }
    let listed = |client: &mut Mcp| {
        each(&client.call("list_told", json!({ "session_id": "s" }))["results"], "content")
    };
    assert_eq!(listed(&mut author), ["My own", "For all"]);
    assert_eq!(listed(&mut colleague), ["For all"]);
    assert_eq!(effects(&mut author, &private)["told"], 1);
    for report in ["digest --json", "metrics"] {
        let text = team.cli(report).ok();
        assert!(
            text.contains("acme/shop") && !text.contains("secret") && !text.contains(&private),
            "{text}"
        );
    }

    author.call(
        "update_memory",
        json!({ "id": private, "visibility": "team", "project": "acme/shop" }),
    );
    assert_eq!(effects(&mut colleague, &private), Value::Null);
    author.call("update_memory", json!({ "id": shared, "visibility": "private" }));
    assert!(listed(&mut colleague).is_empty());
    assert_eq!(team.sql("SELECT count(*) FROM effects WHERE audience = ''"), "0");

    team.cli(&format!("purge {shared} --tenant local --yes")).ok();
    let rows_of = |table: &str| team.sql(&format!("SELECT DISTINCT note FROM {table}"));
    assert_eq!([rows_of("told_events"), rows_of("effects")], [private.as_str(); 2]);
}

#[test]
fn what_helps_ranks_higher_and_what_is_told_to_no_effect_goes_to_review_until_someone_looks() {
    let team = LocalTeam::behind_http("");
    let mut client = team.ssh("dev1");
    let [ignored, noisy, helping] =
        ["make a", "make b", "make c"].map(|it| save(&mut client, guard(it)));
    let key = team.cli("key new --user reader --read-only").ok();
    let mut reader = Mcp::over_http(team.http("/mc/mcp").as_holder_of(&key));
    let waiting = |client: &mut Mcp| client.find(json!({ "needs_review": true })).len();
    for session in 0..30 {
        let name = session.to_string();
        assert_eq!(waiting(&mut client), usize::from(session >= 5), "after {session} sessions");
        record(&mut client, &name, &ignored, "guard", Some("ignored"));
        record(&mut client, &name, &noisy, "command", None);
        record(
            &mut client,
            &name,
            &helping,
            "guard",
            Some(if session % 3 == 0 { "heeded" } else { "ignored" }),
        );
    }
    record(&mut client, "0", &ignored, "guard", Some("ignored"));
    record(&mut reader, "r", &ignored, "guard", Some("heeded"));
    assert_eq!(
        reader.call("list_told", json!({ "session_id": "r" }))["results"][0]["outcome"],
        "heeded"
    );
    assert_eq!(
        effects(&mut client, &ignored),
        json!({ "told": 30, "heeded": 0, "fixed": 0, "ignored": 30 })
    );

    let fixing = save(&mut client, guard("make d"));
    record(&mut client, "0", &fixing, "error", Some("fixed"));
    let hits =
        client.call("query_memories", json!({ "query": "pipeline", "explain": true }))["results"]
            .take();
    let trust = |id: &str| {
        hits.as_array().unwrap().iter().find(|it| it["id"] == id).unwrap()["explanation"]["parts"]["trust"].clone()
    };
    assert_eq!(
        [trust(&fixing), trust(&noisy), trust(&ignored)],
        [json!(0.02), Value::Null, json!(-0.06)]
    );

    let review = |arguments: &str| {
        team.run(&format!("agent-memory --ssh dev2@localhost review {arguments}"))
    };
    let listed = review("--kind ignored").ok();
    assert!(
        listed.contains(&ignored) && listed.contains(&noisy) && !listed.contains(&helping),
        "{listed}"
    );
    review(&format!("accept {noisy}")).says("confirmed");
    client.call("update_memory", json!({ "id": ignored, "commands": ["make a --force"] }));
    assert_eq!(waiting(&mut client), 0);
}
