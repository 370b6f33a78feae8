//! Sessions, their summaries, and the workers that write them.

use agent_memory_tests::{LocalTeam, Mcp, Private, Provider, Tenants, each, eventually};
use serde_json::{Value, json};

const CAUSE: &str = "The nightly export crashed because the disk was full";
const FIX: &str = "Fixed it by moving the scratch files to the large volume";

/// Ends a session, and gives its summary, or null if it gets none.
pub fn summarise(client: &mut Mcp, session_id: Option<&str>) -> Value {
    let session =
        client.call("end_session", json!({ "session_id": session_id }))["session_id"].take();
    await_stage(client, session.as_str().unwrap(), "SESSION_FINALIZED");
    let all = summaries(client, json!({}));
    all.as_array()
        .unwrap()
        .iter()
        .find(|it| it["session_id"] == session)
        .cloned()
        .unwrap_or_default()
}

fn summaries(client: &mut Mcp, arguments: Value) -> Value {
    client.call("query_summaries", arguments)["results"].take()
}

/// `summarization_status`, or the failure's code.
fn stage(client: &mut Mcp, session_id: &str) -> String {
    match client.attempt("resume_session", json!({ "session_id": session_id })) {
        Ok(session) => session["summarization_status"].as_str().unwrap().into(),
        Err(failure) => failure.split(':').next().unwrap().into(),
    }
}

#[track_caller]
fn await_stage(client: &mut Mcp, session_id: &str, wanted: &str) {
    eventually(wanted, || stage(client, session_id) == wanted);
}

fn add(client: &mut Mcp, session_id: &str, content: &str) -> String {
    client.add_with(json!({ "content": content, "session_id": session_id, "project": "etl" }))
}

#[test]
fn a_colleague_finds_the_summary_after_a_disconnect_without_its_private_notes() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let ids = [CAUSE, FIX].map(|note| dev1.add_with(json!({ "content": note, "project": "etl" })));
    for content in ["zebra: I broke it myself", "zebra: and I know how"] {
        dev1.add_with(json!({ "content": content, "visibility": "private" }));
    }
    add(&mut dev2, "other", "We decided on wide margins");
    add(&mut dev2, "other", "We agreed that headings are set in a serif font");
    summarise(&mut dev2, Some("other"));
    drop(dev1);

    let mut dev1 = team.ssh("dev1");
    eventually("both halves are summarised", || {
        each(&summaries(&mut dev1, json!({})), "id").len() == 3
    });
    let found = summaries(&mut dev2, json!({ "query": "job ran out of storage space" }));
    let fields = ["memory_ids", "authors", "projects", "category", "generated"];
    assert_eq!(
        json!(fields.map(|field| &found[0][field])),
        json!([ids, ["dev1"], ["etl"], "bugfix", false])
    );
    assert_eq!(found[0]["text"], format!("- {CAUSE}\n- {FIX}"));
    assert!(!summaries(&mut dev2, json!({ "query": "zebra" })).to_string().contains("zebra"));
    assert_eq!(summaries(&mut dev1, json!({ "query": "zebra" }))[0]["visibility"], "private");
    assert_eq!(summaries(&mut team.ssh("admin1"), json!({})), json!([]));
    let hidden = "SET memory.member = 'dev2'; \
         SELECT (SELECT count(*) FROM summaries), count(*) FROM sessions";
    assert_eq!(team.raw_sql("local", "local", hidden).ok(), "2|2");

    let private = json!({ "id": summaries(&mut dev1, json!({ "query": "zebra" }))[0]["id"] });
    assert_eq!(dev1.call("get_memory", private.clone())["summary"]["visibility"], "private");
    assert!(dev2.attempt("get_memory", private).unwrap_err().starts_with("NOT_FOUND"));
    let shared = json!({ "id": found[0]["id"] });
    assert_eq!(dev2.call("get_memory", shared.clone())["summary"]["text"], found[0]["text"]);
    assert!(team.ssh("admin1").attempt("get_memory", shared).unwrap_err().starts_with("NOT_FOUND"));

    assert_eq!(
        each(&summaries(&mut dev2, json!({ "category": "Decision" })), "session_id"),
        ["other"]
    );
    for query in [json!("export"), Value::Null] {
        let first = dev2.call("query_summaries", json!({ "query": query, "limit": 1 }));
        let rest =
            dev2.call("query_summaries", json!({ "query": query, "cursor": first["next_cursor"] }));
        assert!(
            each(&rest["results"], "id").len() == 1
                && rest["results"][0]["id"] != first["results"][0]["id"]
        );
    }
    team.run("agent-memory --ssh dev2@localhost summaries full disk").says("[extractive]");
}

#[test]
fn a_session_can_be_resumed_until_it_is_summarised_and_a_write_reopens_it() {
    let team = LocalTeam::start();
    let mut client = team.ssh("dev1");
    assert_eq!(stage(&mut client, "s"), "SESSION_NOT_FOUND");
    client.fails("end_session", json!({ "session_id": "s" }), "SESSION_NOT_FOUND");
    add(&mut client, "s", CAUSE);
    let session = client.call("resume_session", json!({ "session_id": "s" }));
    assert_eq!(json!([session["status"], session["memory_count"]]), json!(["resumable", 1]));
    assert_eq!(stage(&mut team.ssh("dev2"), "s"), "SESSION_NOT_FOUND");

    // The summary of one note would only repeat it.
    assert_eq!(summarise(&mut client, Some("s")), Value::Null);
    add(&mut client, "s", "It had run for a year");
    let first = summarise(&mut client, Some("s"));
    add(&mut client, "s", FIX);
    assert_eq!(stage(&mut client, "s"), "none");
    // Nobody ends it this time, as when its process is killed.
    team.sql("UPDATE sessions SET written_at = now() - interval '31 minutes'; NOTIFY jobs_local");
    await_stage(&mut client, "s", "SESSION_FINALIZED");
    let all = summaries(&mut client, json!({}));
    assert_eq!(each(&all, "id"), [first["id"].as_str().unwrap()]);
    assert!(each(&all, "text")[0].contains(FIX));

    team.configure("summaries = false\n");
    let mut client = team.ssh("dev1");
    add(&mut client, "t", "unsummarised");
    let ended = client.call("end_session", json!({ "session_id": "t" }));
    assert_eq!(ended["summarization_status"], "disabled");
    // The worker has been round when it has made this note's vectors.
    client.call("import_database", json!({ "records": [{ "content": "later" }] }));
    client.settle();
    assert_eq!(summaries(&mut client, json!({})), all);
}

#[test]
fn forgetting_hiding_or_purging_a_note_reaches_its_summary_at_once() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let ids =
        ["aardvark", "badger", "cheetah", "dingo", "emu"].map(|word| add(&mut dev1, "s", word));
    summarise(&mut dev1, Some("s"));
    let mut is_gone = |word: &str, change: &mut dyn FnMut()| {
        team.signal("STOP", LocalTeam::WORKER);
        change();
        assert!(!summaries(&mut dev2, json!({})).to_string().contains(word));
        team.signal("CONT", LocalTeam::WORKER);
        eventually("it is made again", || summaries(&mut dev2, json!({})) != json!([]));
        let text = summaries(&mut dev2, json!({})).to_string();
        assert!(text.contains("dingo") && !text.contains(word), "{text}");
    };
    is_gone("aardvark", &mut || {
        drop(team.ssh("dev2").call("forget_memory", json!({ "id": ids[0] })))
    });
    is_gone("badger", &mut || {
        drop(dev1.call("update_memory", json!({ "id": ids[1], "visibility": "private" })))
    });
    is_gone("cheetah", &mut || drop(team.cli(&format!("purge --yes {}", ids[2])).ok()));
    team.cli("purge --yes --user dev1").ok();
    assert_eq!(team.sql("SELECT (SELECT count(*) FROM summaries), count(*) FROM sessions"), "0|0");
}

#[test]
fn a_note_shows_its_summary_and_the_notes_that_name_the_same_file() {
    let store = Private::start();
    let mut client = store.mcp();
    let id = add(&mut client, "s", "src/db/pool.rs leaks a connection on ERR_CONN_RESET");
    add(&mut client, "s", FIX);
    let namesake = add(&mut client, "t", "The size is set in pool.rs");
    add(&mut client, "t", "The pool of the database leaks");
    let summary = summarise(&mut client, Some("s"));
    let mut related = client.call("get_memory", json!({ "id": id }))["related"].take();
    related.as_array_mut().unwrap().retain(|it| it["relation"] != "newer");
    assert_eq!(each(&related, "relation"), ["summary", "same_identifier"]);
    assert_eq!(json!(each(&related, "id")), json!([summary["id"], namesake]));
    assert_eq!(related[1]["identifiers"], json!(["pool.rs"]));
}

/// The chat model has been asked for the summary of the session `s`, and has not answered yet.
fn in_mid_job() -> (LocalTeam, Provider, Mcp) {
    let team = LocalTeam::start();
    let provider = Provider::start(0);
    team.configure(&provider.table("chat", "openai"));
    let mut client = team.ssh("dev1");
    provider.state().keeps_alive = true;
    provider.state().is_stalled = true;
    add(&mut client, "s", CAUSE);
    client.call("end_session", json!({ "session_id": "s" }));
    eventually("the chat model is asked", || provider.heard(CAUSE).len() == 1);
    assert_eq!(stage(&mut client, "s"), "SESSION_BUSY");
    (team, provider, client)
}

fn summaries_ever_written(team: &LocalTeam) -> String {
    team.sql("SELECT count(*) FROM audit_events WHERE tool = 'summarize'")
}

#[test]
fn a_session_ends_after_its_only_team_note_was_made_private() {
    let team = LocalTeam::start();
    let mut client = team.ssh("dev1");
    let id = add(&mut client, "s", CAUSE);
    client.call("update_memory", json!({ "id": id, "visibility": "private" }));
    client.add_with(json!({ "content": FIX, "session_id": "s", "visibility": "private" }));
    assert_eq!(summarise(&mut client, Some("s"))["visibility"], "private");
    assert_eq!(summaries(&mut team.ssh("dev2"), json!({})), json!([]));
}

/// Gives its process id. Without the lock's file, a private store lets a second worker run.
fn start_another_worker(team: &LocalTeam) -> String {
    let lock = format!("{}/state/worker.lock", Private::FOLDER);
    team.run(&format!("rm {lock}; agent-memory --local worker >> ~/log 2>&1 & echo $!")).ok()
}

#[test]
fn a_worker_killed_in_mid_job_yields_exactly_one_summary() {
    let (team, provider, mut client) = in_mid_job();
    team.signal("KILL", LocalTeam::WORKER);
    start_another_worker(&team);
    provider.state().is_stalled = false;
    await_stage(&mut client, "s", "SESSION_FINALIZED");
    assert_eq!(each(&summaries(&mut client, json!({})), "title"), ["A title"]);
    assert_eq!((provider.heard(CAUSE).len(), &*summaries_ever_written(&team)), (2, "1"));
}

#[test]
fn a_worker_that_has_lost_its_lease_writes_nothing() {
    let (team, provider, mut client) = in_mid_job();
    let first = team.processes(LocalTeam::WORKER).remove(0);
    team.run(&format!("kill -STOP {first}")).ok();
    let second = start_another_worker(&team);
    provider.state().is_stalled = false;
    await_stage(&mut client, "s", "SESSION_FINALIZED");

    // It has gone on from its old job when it has done a new one.
    team.run(&format!("kill -KILL {second}; kill -CONT {first}")).ok();
    add(&mut client, "t", FIX);
    summarise(&mut client, Some("t"));
    assert_eq!(summaries_ever_written(&team), "2");
}

#[test]
fn a_note_that_is_forgotten_in_mid_job_stays_out_of_the_summary() {
    let (_team, provider, mut client) = in_mid_job();
    let id = each(&client.call("query_memories", json!({}))["results"], "id").remove(0);
    client.call("forget_memory", json!({ "id": id }));
    provider.state().is_stalled = false;
    await_stage(&mut client, "s", "SESSION_FINALIZED");
    assert_eq!(summaries(&mut client, json!({})), json!([]));
}

#[test]
fn retries_are_capped_and_leave_the_notes_as_they_were() {
    let (team, provider, mut client) = in_mid_job();
    let notes = team.sql("SELECT * FROM notes");
    provider.state().answer = "I would rather not.".into();
    provider.state().is_stalled = false;
    eventually("it has given up on the chat model", || {
        team.sql("UPDATE jobs SET due_at = now() WHERE state = 'queued'");
        stage(&mut client, "s") == "SESSION_FINALIZED"
    });
    assert_eq!(provider.heard(CAUSE).len(), 3);
    assert_eq!(summaries(&mut client, json!({})), json!([]));

    // As after five workers that died of it.
    team.sql(
        r#"INSERT INTO jobs (tenant, kind, subject, state, lease, attempts)
           VALUES ('local', 'summary', '["dev1", "s", "team"]', 'running', 'lapsed', 5);
           NOTIFY jobs_local"#,
    );
    await_stage(&mut client, "s", "failed");
    assert_eq!(team.sql("SELECT * FROM notes"), notes);
    provider.state().answer = json!({ "title": "At last", "text": "A text." }).to_string();
    assert_eq!(summarise(&mut client, Some("s"))["title"], "At last");
}

#[test]
fn show_prints_a_summary_by_its_id() {
    let store = Private::start();
    let mut client = store.mcp();
    add(&mut client, "work", CAUSE);
    add(&mut client, "work", FIX);
    let summary = summarise(&mut client, Some("work"));
    let id = summary["id"].as_str().unwrap();
    store.cli(&format!("show {}", &id[..12])).says(&format!("│ - {CAUSE}"));
    assert_eq!(store.cli(&format!("show {id} --json")).json(), json!({ "summary": summary }));
    store.cli(&format!("show {id} --version 1")).fails("has no versions");
    store.cli(&format!("forget --undo {id}")).fails("NOT_FOUND");
}

#[test]
fn a_note_that_expires_leaves_its_summary_and_the_count_of_active_notes() {
    let team = LocalTeam::start();
    let mut client = team.ssh("dev1");
    client.add_with(
        json!({ "content": "The zebra freeze is on", "session_id": "s", "expires_at": "1h" }),
    );
    [CAUSE, FIX].iter().for_each(|content| drop(add(&mut client, "s", content)));
    assert!(summarise(&mut client, Some("s")).to_string().contains("zebra"));
    team.end(LocalTeam::WORKER);
    // An hour passes.
    team.sql(
        "DO $$ DECLARE relation text; BEGIN
             FOR relation IN SELECT table_name FROM information_schema.columns
                             WHERE column_name = 'expires_at' AND table_name IN ('notes', 'summaries')
             LOOP EXECUTE format('UPDATE %I SET expires_at = expires_at - make_interval(hours => 1)', relation);
             END LOOP;
         END $$",
    );
    assert_eq!(summaries(&mut client, json!({})), json!([]));
    assert_eq!(summaries(&mut client, json!({ "query": "zebra freeze" })), json!([]));
    assert_eq!(client.count(), 2);
    assert_eq!(client.call("list_projects", json!({}))["projects"][0]["count"], 2);

    team.cli("status").ok();
    eventually("the summary is made again", || summaries(&mut client, json!({})) != json!([]));
    let again = summaries(&mut client, json!({})).to_string();
    assert!(again.contains(FIX) && !again.contains("zebra"), "{again}");
}

#[test]
fn a_summary_names_its_notes_that_are_in_doubt() {
    let store = Private::start();
    let mut client = store.mcp();
    let [cause, _] = [CAUSE, FIX].map(|content| add(&mut client, "s", content));
    assert_eq!(summarise(&mut client, Some("s"))["disputed"], Value::Null);
    client.call("rate_memory", json!({ "id": cause, "rating": "wrong" }));
    assert_eq!(summaries(&mut client, json!({}))[0]["disputed"], json!([cause]));
    store.cli("summaries").says(&format!("disputed: {cause}"));
}

#[test]
fn a_session_that_has_no_summary_does_not_point_at_one() {
    let store = Private::start();
    let mut client = store.mcp();
    add(&mut client, "s", CAUSE);
    assert_eq!(summarise(&mut client, Some("s")), Value::Null);
    let refusal = client.attempt("resume_session", json!({ "session_id": "s" })).unwrap_err();
    assert!(
        refusal.contains("has no summary") && !refusal.contains("query_summaries"),
        "{refusal}"
    );
    assert_eq!(
        client.call("end_session", json!({ "session_id": "s" }))["summarization_status"],
        "none"
    );
}
