//! The commands with which a member keeps the memory tidy.

use agent_memory_tests::{Private, Ran, each};
use serde_json::{Value, json};

fn error_of(ran: Ran, code: i32) -> Value {
    assert!(ran.code == Some(code) && ran.stderr.contains("error:"), "{ran:?}");
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["error"].take()
}

#[test]
fn edit_changes_a_note_by_options_or_in_an_editor_and_never_overwrites_a_colleagues_edit() {
    let store = Private::start();
    let mut client = store.mcp();
    let id =
        client.add_with(json!({ "content": "Deploys leave on Monday", "tags": ["Old", "ops"] }));
    let note = store
        .cli(&format!("edit {} -p shop --untag old --tag ci --pin --json", &id[..5]))
        .json()["memory"]
        .take();
    assert_eq!(
        json!([note["project"], note["tags"], note["pinned"]]),
        json!(["shop", ["ops", "ci"], true])
    );

    let edit_with = |script: &str| {
        store.write("~/editor", script);
        store.run(&format!("EDITOR=\"sh $HOME/editor\" agent-memory --local edit {id}"))
    };
    edit_with("sed -i 's/Monday/Tuesday/; s/$/\\r/' $1").ok();
    edit_with("exit 1").fails("nothing was changed");
    edit_with(": > $1").fails("the text is empty");
    assert_eq!(client.find(json!({})), ["Deploys leave on Tuesday"]);
    let raced =
        edit_with(&format!("echo mine > $1; agent-memory --local edit {id} --content theirs"));
    let kept = raced.stderr.rsplit("Your text is in ").next().unwrap().trim().to_owned();
    raced.fails("VERSION_CONFLICT");
    assert_eq!(
        (client.find(json!({})), store.run(&format!("cat {kept}; rm {kept}")).ok()),
        (vec!["theirs".into()], "mine".into())
    );
}

#[test]
fn a_successor_inherits_the_project_the_tags_and_the_pin_unless_it_is_given_others() {
    let store = Private::start();
    let mut id = store
        .mcp()
        .add_with(json!({ "content": "0", "project": "shop", "tags": ["ops"], "pinned": true }));
    for (arguments, expected) in
        [("1", json!(["shop", ["ops"], true])), ("2 -p blog -t ci", json!(["blog", ["ci"], true]))]
    {
        let note = store.cli(&format!("add --json --supersedes {} {arguments}", &id[..8])).json()["memory"].take();
        assert_eq!(json!([note["project"], note["tags"], note["pinned"]]), expected);
        id = note["id"].as_str().unwrap().into();
    }
}

#[test]
fn several_notes_are_forgotten_at_once_and_a_failure_is_an_object_with_json() {
    let store = Private::start();
    let mut client = store.mcp();
    let [one, two, three] = ["one", "two", "three"].map(|content| client.add(content));
    assert_eq!(error_of(store.cli("forget m --json"), 1)["code"], "INVALID_ARGUMENT");
    assert_eq!(error_of(store.cli("show x --json"), 1)["code"], "NOT_FOUND");
    assert!(error_of(store.cli("rate m great --json"), 2)["message"].to_string().contains("great"));
    assert_eq!(
        error_of(store.cli(&format!("forget {one} mzzzzzzzzzz {two} --json")), 1)["code"],
        "NOT_FOUND"
    );
    assert_eq!(client.find(json!({})), ["three"]);

    let back = store.cli(&format!("forget --undo {one} {two} {three} --json")).json();
    assert_eq!(each(&back["results"], "status"), ["active"; 3]);
}
