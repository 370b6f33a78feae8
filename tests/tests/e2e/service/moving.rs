//! `export`, and `import` of what it wrote.

use agent_memory_tests::{LocalTeam, Mcp, Private, Run, each};
use serde_json::{Value, json};

const PROVENANCE: [&str; 5] = ["author", "source", "provenance", "ratings", "rating_reasons"];

/// Notes that have been through every kind of change. Gives the id of the edited one.
fn fill(client: &mut Mcp) -> String {
    let note = json!({
        "content": "staging is on 5432\n\t\"quoted\" \\N 数据 \u{1b}[0m",
        "project": "api", "tags": ["Db", "a,b"], "occurred_at": "2024-02-29T23:59:59.123456+05:30",
    });
    let old = client.add_with(note);
    let id = client
        .add_with(json!({ "content": "staging is on 5433", "project": "api", "supersedes": old }));
    client.call(
        "update_memory",
        json!({ "id": id, "content": "staging listens on 5433", "tags": ["db"] }),
    );
    let wrong = client.add_with(json!({ "content": "simply wrong", "project": "web" }));
    client.call("forget_memory", json!({ "id": wrong, "reason": "it was" }));
    let draft = client
        .add_with(json!({ "content": "zebra draft", "visibility": "private", "project": "api" }));
    client
        .call("update_memory", json!({ "id": draft, "content": "polished", "visibility": "team" }));
    client.add_with(json!({ "content": "zebra diary", "visibility": "private", "project": "me" }));
    id
}

/// Without the fields that say who stored it here, or that an import makes provenance of.
pub fn essence(export: &str) -> Vec<Value> {
    let read = |line| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        let fields = record.as_object_mut().unwrap();
        fields.retain(|name, _| !PROVENANCE.contains(&name.as_str()));
        record
    };
    export.lines().map(read).collect()
}

#[test]
fn one_command_moves_a_private_store_into_a_team_with_all_its_history() {
    let team = LocalTeam::start();
    team.add_store("~/laptop");
    let mut laptop = Mcp::open(team.command("exec agent-memory --local=~/laptop"));
    let id = fill(&mut laptop);
    let (export, remote) =
        ("agent-memory --local=~/laptop export", "agent-memory-client --ssh dev1@localhost");
    let import = |options: &str| {
        let result = team.run(&format!("{export} | {remote} import - --json {options}")).json();
        json!(["imported", "private", "updated", "duplicates"].map(|count| &result[count]))
    };
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    team.run(export).says("2 of these notes are or were private");
    assert_eq!((import("--dry-run"), dev1.count()), (json!([5, 1, 0, 0]), 0));
    assert_eq!([import(""), import("")], [json!([5, 1, 0, 0]), json!([0, 0, 0, 5])]);
    assert_eq!(
        essence(&team.run(&format!("{remote} export")).ok()),
        essence(&team.run(export).ok())
    );

    let memory = dev2.call("get_memory", json!({ "id": id }))["memory"].take();
    assert_eq!([&memory["author"], &memory["provenance"]["author"]], ["dev1", team.user()]);
    dev2.settle();
    assert_eq!(dev2.search("port of the test environment")[0], "staging listens on 5433");
    assert!(!team.run("agent-memory --ssh dev2@localhost export").ok().contains("zebra"));

    laptop.call("update_memory", json!({ "id": id, "content": "staging listens on 6000" }));
    assert_eq!(import(""), json!([0, 0, 1, 4]));
    assert_eq!(dev2.search("6000")[0], "staging listens on 6000");
    team.run(&format!("{export} | {remote} import - --visibility private"))
        .says("the team already has some of these notes");
    dev2.call("update_memory", json!({ "id": id, "content": "changed here" }));
    laptop.call("update_memory", json!({ "id": id, "content": "changed there" }));
    team.run(&format!("{export} | {remote} import -")).fails("has changed here too");
}

#[test]
fn nothing_personal_is_published_by_accident() {
    let team = LocalTeam::start();
    fill(&mut team.ssh("dev1"));
    let export =
        |options: &str| team.run(&format!("agent-memory --ssh dev1@localhost export {options}"));
    assert_eq!(each(&essence(&export("--project api").ok()).into(), "project"), ["api"; 3]);
    export("--project apj").fails("api");
    assert!(!export("--visibility team").ok().contains("zebra"));

    // Another tenant, and then a colleague, who cannot see that one of these ids is taken.
    for (member, options, private) in
        [("admin1", "--visibility private", 5), ("dev2", "--visibility team", 1)]
    {
        let line = format!("agent-memory --ssh {member}@localhost import - --json {options}");
        let import = || team.command(&line).run_with(export("").ok()).json();
        assert_eq!(json!([import()["private"], import()["imported"]]), json!([private, 0]));
    }
    assert_eq!(
        team.sql("SELECT count(*) FROM notes WHERE content LIKE 'zebra%' AND audience = ''"),
        "0"
    );
}

#[test]
fn many_pages_go_out_and_come_in() {
    let store = Private::without_a_model();
    let line = |n| {
        json!({ "content": format!("note {n}"), "created_at": "2026-03-01" }).to_string() + "\n"
    };
    store.write("~/many.jsonl", (0..1234).map(line).collect::<String>());
    store.cli("import ~/many.jsonl").says("Imported 1234");
    store.add_store_without_a_model("~/other");
    let moved = "export | agent-memory --local=~/other import -";
    store.cli(moved).says("Imported 1234");
    assert_eq!(
        essence(&store.run("agent-memory --local=~/other export").ok()),
        essence(&store.cli("export").ok())
    );
    store.cli("export | head -n 1").says("\"format\":1");
}

#[test]
fn notes_that_edits_have_made_equal_each_keep_their_history() {
    let store = Private::start();
    let mut client = store.mcp();
    for id in ["one", "two"].map(|content| client.add(content)) {
        client.call("update_memory", json!({ "id": id, "content": "the same" }));
    }
    store.add_store("~/copy");
    store.cli("export | agent-memory --local=~/copy import -").says("Imported 2 note(s)");
}

#[test]
fn an_edit_in_an_exported_file_becomes_a_version_or_is_named() {
    let store = Private::start();
    let mut client = store.mcp();
    let id = client.add("staging is on 5432");
    store.cli("export > ~/notes.jsonl").ok();
    let import = |port: &str| {
        store.run(&format!(
            "sed 's/on 5432/on {port}/' ~/notes.jsonl | agent-memory --local import --json -"
        ))
    };
    let counts = ["5433", "5433", "5432"].map(|port| import(port).json()["updated"].take());
    assert_eq!(counts, [1, 0, 0]);
    let history = client.call("get_memory", json!({ "id": id }))["history"].take();
    assert_eq!(each(&history, "content"), ["staging is on 5432", "staging is on 5433"]);
    import("6000").fails(&format!("{id} was edited in this file, and has changed here too"));
}
