//! Notes that disagree, ratings and expiry.

use agent_memory_tests::{LocalTeam, Mcp, Private, each};
use serde_json::{Value, json};

const OLD: &str = "We use npm to install the packages of the web app";
const NEW: &str = "We have moved the web app's packages from npm to pnpm";
const OTHER: &str = "Invoices are numbered per year";

fn hits(client: &mut Mcp, query: &str) -> Value {
    client.call("query_memories", json!({ "query": query }))["results"].take()
}

#[test]
fn a_reversal_names_the_earlier_note_and_comes_first_until_both_are_said_to_be_true() {
    let store = Private::start();
    let mut client = store.mcp();
    client.settle();
    let old = client.add(OLD);
    assert_eq!(client.call("add_memory", json!({ "content": OTHER }))["similar"], json!([]));
    let added = store.mcp().call("add_memory", json!({ "content": NEW }));
    assert_eq!(each(&added["similar"], "id"), [&*old]);
    assert!(added["advice"].as_str().unwrap().contains("supersedes"));

    let found = hits(&mut client, "which package manager does the web app use?");
    assert_eq!(
        json!([found[0]["content"], found[1]["newer"]]),
        json!([NEW, [added["memory"]["id"]]])
    );
    client.call("update_memory", json!({ "id": added["memory"]["id"], "distinct_from": old }));
    assert!(!hits(&mut client, "npm").to_string().contains("newer"));
}

#[test]
fn newer_needs_evidence_and_is_never_between_notes_of_one_session_or_import() {
    let store = Private::start();
    let mut client = store.mcp();
    client.settle();
    let [earlier, later, other] = [
        "staging database listens on 5433",
        "staging database listens on 5439",
        "analytics database listens on 5439",
    ];
    let note =
        |text: &str, project: &str| json!({ "content": format!("The {text}"), "project": project });
    for text in [earlier, later] {
        client.add_with(note(text, "one session"));
        store.mcp().add_with(note(text, "another value"));
    }
    let records = [earlier, later]
        .map(|text| json!({ "content": text, "project": "one import", "session_id": text }));
    store.mcp().call("import_database", json!({ "records": records }));
    store.mcp().add_with(note(earlier, "only alike"));
    assert_ne!(store.mcp().call("add_memory", note(other, "only alike"))["similar"], json!([]));
    // An imported note is placed by its date.
    client.add_with(note(later, "dated"));
    let mut old = note(earlier, "dated");
    old["occurred_at"] = "2020-01-01".into();
    store.mcp().call("import_database", json!({ "records": [old] }));
    client.settle();

    let all = client.call("query_memories", json!({ "limit": 20 }))["results"].take();
    let marked = Value::from_iter(
        all.as_array().unwrap().iter().filter(|it| it["newer"].is_array()).cloned(),
    );
    assert_eq!(each(&marked, "project"), ["another value", "dated"]);
    assert_eq!(each(&marked, "content"), [format!("The {earlier}"), format!("The {earlier}")]);
}

#[test]
fn when_finds_a_reversal_in_other_words_and_one_call_answers_for_all_that_are_similar() {
    let store = Private::start();
    let mut client = store.mcp();
    client.settle();
    let when = ["deploy the shop to production", "schedule a release", "ship a hotfix on Friday"];
    let olds = ["Nothing goes out after Thursday noon", "Fridays are frozen"]
        .map(|content| client.add_with(json!({ "content": content, "when": when })));
    client.add_with(json!({ "content": OTHER, "when": ["add a field to the invoice"] }));
    let when = ["deploy to production", "plan a release", "ship a hotfix before the weekend"];
    let added = client.call(
        "add_memory",
        json!({ "content": "Any weekday is fine, since we have canaries", "when": when }),
    );
    let mut similar = each(&added["similar"], "id");
    similar.sort_by_key(|id| *id != olds[0]);
    assert_eq!(similar, olds);
    client.call("update_memory", json!({ "id": added["memory"]["id"], "supersedes": similar }));
    assert_eq!(client.find(json!({ "status": "superseded" })).len(), 2);
}

#[test]
fn a_later_twin_stays_behind_if_it_lacks_a_word_of_the_query() {
    let store = Private::start();
    let mut client = store.mcp();
    client.settle();
    // These make "old" a common word, so that it adds little to a score.
    for note in [
        "An old branch is merged by squashing",
        "Old laptops go back to the office",
        "The old wiki is read-only",
    ] {
        client.add(note);
    }
    let earlier =
        client.add("The build server keeps log files for 30 days, and then deletes the old ones");
    let later =
        store.mcp().add("The build server keeps log files for 7 days, and then deletes them");
    let found = hits(&mut client, "when are old log files deleted on the build server?");
    assert_eq!(json!([found[0]["id"], found[0]["newer"]]), json!([earlier, [later]]));
    assert_eq!(hits(&mut client, "how long does the build server keep log files?")[0]["id"], later);
}

#[test]
fn notes_in_conflict_are_shown_together_and_wait_in_review_until_they_are_settled() {
    let store = Private::start();
    let mut client = store.mcp();
    let one = client.add_with(json!({ "content": OLD, "project": "web" }));
    client
        .add_with(json!({ "content": "The web app installs slowly on Windows", "project": "web" }));
    let other = client.add_with(
        json!({ "content": "Only yarn is allowed", "project": "web", "conflicts_with": one }),
    );
    client.fails("update_memory", json!({ "id": one, "conflicts_with": one }), "INVALID_ARGUMENT");
    let found = hits(&mut client, "install the packages of the web app with npm");
    assert_eq!(
        json!([found[0]["conflicts"], found[1]["id"], found[1]["conflicts"]]),
        json!([[other], other, [one]])
    );

    let queue = || each(&store.cli("review --json").json()["items"], "kind");
    assert_eq!(queue(), ["conflict", "conflict"]);
    let decisions =
        store.cli("review accept --all --kind conflict --json").json()["decisions"].take();
    assert_eq!((each(&decisions, "reason"), queue().len()), (vec!["both are true".into()], 0));
    store.cli(&format!("undo {}", decisions[0]["run"])).ok();
    assert_eq!(queue().len(), 2);
    client.call("update_memory", json!({ "id": other, "supersedes": one }));
    assert_eq!(queue().len(), 0);
}

#[test]
fn each_member_has_one_vote_on_a_text_and_a_wrong_one_sends_it_to_review() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let id = dev1.add_with(json!({ "content": OLD, "project": "web" }));
    let rate = |client: &mut Mcp, rating: &str| {
        client.call("rate_memory", json!({ "id": id, "rating": rating, "reason": "It is pnpm" }))["memory"]["ratings"].take()
    };
    rate(&mut dev1, "helpful");
    assert_eq!(rate(&mut dev1, "helpful"), json!({ "helpful": 1 }));
    rate(&mut dev2, "irrelevant");
    assert_eq!(rate(&mut dev2, "wrong"), json!({ "helpful": 1, "wrong": 1 }));
    team.ssh("admin1").fails("rate_memory", json!({ "id": id, "rating": "wrong" }), "NOT_FOUND");
    assert_eq!(dev1.find(json!({ "needs_review": true })), [OLD]);
    dev1.call("update_memory", json!({ "id": id, "files": ["a.json"] }));
    dev1.add_with(json!({ "content": OLD, "project": "web", "files": ["b.json"] }));
    team.cli("review").says("it was rated wrong: It is pnpm");

    let corrected = dev1.call("update_memory", json!({ "id": id, "content": NEW }));
    assert_eq!(corrected["memory"]["ratings"], Value::Null);
    team.cli("review").says("Nothing waits");
}

#[test]
fn an_expired_note_leaves_searches_and_briefs_and_can_be_brought_back() {
    let store = Private::start();
    let mut client = store.mcp();
    let id = client.add_with(json!({ "content": OLD, "expires_at": "2020-01-01", "pinned": true }));
    client.add_with(json!({ "content": OTHER, "expires_at": "30d" }));
    client.fails("add_memory", json!({ "content": "x", "expires_at": "soon" }), "INVALID_ARGUMENT");
    assert_eq!(
        (client.find(json!({})), client.search("npm").contains(&OLD.into())),
        (vec![OTHER.into()], false)
    );
    assert!(!client.call("recall_for_brief", json!({})).to_string().contains(OLD));
    let all = client.call("query_memories", json!({ "query": "npm", "status": "all" }));
    assert_eq!(all["results"][0]["expired"], true);
    client.call("update_memory", json!({ "id": id, "expires_at": "never" }));
    assert_eq!(client.search("npm")[0], OLD);
}
