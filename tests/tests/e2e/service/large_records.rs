//! Whatever is stored can be exported and imported.

use agent_memory_tests::{Mcp, Private, Run, dice, effort};
use serde_json::{Value, json};

use crate::service::moving::essence;

/// Moves the store's notes to a second store and checks that nothing differs, twice over.
#[track_caller]
fn check_round_trip(store: &Private, notes: usize) {
    store.add_store_without_a_model("~/copy");
    let import = || {
        let report = store.cli("export | agent-memory --local=~/copy import --json -").json();
        json!(["imported", "updated", "duplicates"].map(|count| &report[count]))
    };
    assert_eq!([import(), import()], [json!([notes, 0, 0]), json!([0, 0, notes])]);
    let copy = store.run("agent-memory --local=~/copy export").ok();
    assert!(essence(&copy) == essence(&store.cli("export").ok()), "the copy differs");
}

fn long_text(number: usize) -> String {
    format!("Edit {number}. {}", "The \"kestrel\" service retries.\n".repeat(1900))
}

#[test]
fn a_history_too_long_for_one_request_travels_in_parts() {
    let store = Private::without_a_model();
    let mut client = store.mcp();
    let id = client.add_with(json!({ "content": "zebra draft", "visibility": "private" }));
    for number in 0..72 {
        let visibility = if number < 50 { "private" } else { "team" };
        let edit = json!({ "id": id, "content": long_text(number), "visibility": visibility });
        client.call("update_memory", edit);
    }
    client.add("a short note");
    let export = store.cli("export").ok();
    assert!(export.lines().count() > 2 && export.lines().all(|line| line.len() < 4_000_000));
    check_round_trip(&store, 2);

    // An earlier release wrote the same history as one line.
    let parts: Vec<Value> =
        export.lines().skip(1).map(|it| serde_json::from_str(it).unwrap()).collect();
    let mut whole = parts.last().unwrap().clone();
    whole.as_object_mut().unwrap().shift_remove("continues");
    whole["history"] =
        parts.iter().flat_map(|it| it["history"].as_array().unwrap().clone()).collect();
    assert!(whole.to_string().len() > 4_400_000);
    store.cli(&format!("purge --yes {id}")).ok();
    let import = |text: String| store.command("agent-memory --local import -").run_with(text);
    import(parts[1].to_string()).fails("import its first part first");
    import(whole.to_string()).says("Imported 1 note(s)");
    assert_eq!(
        store.sql("SELECT count(*), count(nullif(audience, '')) FROM note_versions"),
        "74|51"
    );
}

#[test]
fn a_text_that_masking_has_grown_can_be_edited_and_imported() {
    let store = Private::without_a_model();
    let mut client = store.mcp();
    let content = "password=Zq7x81Lm4\n".repeat(2600) + &"\0".repeat(9000);
    let note = json!({ "content": content, "tags": ["a://u:p@h ".repeat(10)] });
    let stored = client.call("add_memory", note)["memory"].take();
    let content = stored["content"].as_str().unwrap();
    assert!(content.len() > 75_000 && !content.contains("Zq7x"));
    let edit =
        json!({ "id": stored["id"], "content": format!("{content}."), "tags": stored["tags"] });
    assert_eq!(client.call("update_memory", edit)["memory"]["version"], 2);
    check_round_trip(&store, 1);
    let marks = json!({ "content": "[masked:password]".repeat(20_000) });
    client.fails("add_memory", marks, "LIMIT_EXCEEDED: content");
}

#[test]
fn a_text_that_a_history_does_not_change_is_indexed_once_and_its_copies_have_a_limit() {
    let store = Private::without_a_model();
    let mut client =
        Mcp::open(store.command("exec prlimit --data=64000000 agent-memory --local stdio"));
    store.cli("projects").ok();
    let record = |versions: usize| {
        let version = |number| {
            let at = format!("2026-03-01T00:{:02}:{:02}Z", number / 60 % 60, number % 60);
            json!({ "tags": [format!("t{number}")], "changed_at": at })
        };
        let history: Vec<_> = (0..versions).map(version).collect();
        let last = "2026-04-01";
        json!({ "content": long_text(versions), "tags": ["now"], "changed_at": last, "history": history })
    };
    let report = client.call("import_database", json!({ "records": [record(2000), record(1000)] }));
    assert!(report["rejected"][0]["error"].as_str().unwrap().starts_with("LIMIT_EXCEEDED"));
    let counts = "SELECT count(*), count(DISTINCT content), (SELECT count(*) FROM backlog),
                         (SELECT count(*) FROM postings WHERE term = 'kestrel') FROM note_versions";
    assert_eq!(store.sql(counts), "1001|1|1|1");
    let then = "2026-03-01T00:00:07Z";
    for (tag, as_of, count) in
        [("t7", Some(then), 1), ("now", Some(then), 0), ("t7", None, 0), ("now", None, 1)]
    {
        let search = json!({ "query": "kestrel", "tags": [tag], "as_of": as_of });
        assert_eq!(client.find(search).len(), count, "{tag} {as_of:?}");
    }
    let mut import = store.command("agent-memory --local import -");
    import.run_with(record(2000).to_string()).fails("line 1: LIMIT_EXCEEDED");
}

#[test]
fn any_notes_that_the_tools_accept_come_back_from_an_export() {
    let (store, mut dice) = (Private::without_a_model(), dice());
    let mut client = store.mcp();
    let pieces = [
        "a",
        " ",
        "\0",
        "\n",
        "\"",
        "\u{1}",
        "é",
        "ﷺ",
        "İ",
        "://u:p@h ",
        "token=Zq7x81Lm4 ",
        "[masked:x]",
    ];
    let mut text = |limit: usize| {
        let (first, second) = (dice.choice(pieces).unwrap(), dice.choice(pieces).unwrap());
        let bytes = if dice.u8(..4) == 0 { limit } else { dice.usize(..limit.min(60)) };
        let text = format!("{}{}", dice.u16(..), [first, second].concat().repeat(bytes));
        text[..text.floor_char_boundary(bytes.max(1))].to_owned()
    };
    let (mut ids, mut dice) = (Vec::<String>::new(), agent_memory_tests::dice());
    for _ in 0..effort(60) {
        let visibility = dice.choice(["team", "team", "private"]);
        let (content, project, tags) = (text(65_536), text(200), [text(100), text(100)]);
        let (tool, arguments) = match (dice.choice(ids.clone()), dice.u8(..6)) {
            (Some(id), 0) => ("forget_memory", json!({ "id": id, "reason": text(1024) })),
            (Some(id), 1) => {
                ("update_memory", json!({ "id": id, "tags": tags, "project": project }))
            }
            (Some(id), 2) => {
                ("update_memory", json!({ "id": id, "content": content, "visibility": visibility }))
            }
            (Some(id), 3) => ("update_memory", json!({ "id": id, "restore_version": 1 })),
            _ => {
                let time = dice.choice(["0000-01-01T00:00:00+05:00", "9999-12-30", "2026-03-01"]);
                let place = dice.choice(["project", "repo", "path"]).unwrap();
                let note = json!({
                    "content": content, "tags": tags, "visibility": visibility, "occurred_at": time,
                    "session_id": text(200), place: if place == "path" { format!("/{project}") } else { project },
                });
                ("add_memory", note)
            }
        };
        match client.attempt(tool, arguments) {
            Ok(reply) if reply["duplicate"] == false => {
                ids.push(reply["memory"]["id"].as_str().unwrap().into())
            }
            Ok(_) => {}
            Err(failure) => assert!(!failure.starts_with("INTERNAL"), "{failure}"),
        }
    }
    assert!(ids.len() > 10);
    check_round_trip(&store, ids.len());
}
