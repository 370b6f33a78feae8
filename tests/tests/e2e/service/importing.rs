//! `import` of what people and other tools wrote.

use agent_memory_tests::{Private, each};
use serde_json::{Value, json};

/// Gives the notes that the file added, in its order.
#[track_caller]
fn import(store: &Private, name: &str, text: &str) -> Value {
    store.write(&format!("~/{name}"), text);
    let import = || store.cli(&format!("import --json --project {name} ~/{name}")).json();
    assert!(import()["imported"] != 0 && import()["imported"] == 0);
    let mut notes =
        store.mcp().call("query_memories", json!({ "project": name }))["results"].take();
    notes.as_array_mut().unwrap().reverse();
    notes
}

#[test]
fn the_exports_of_other_tools_are_read() {
    let store = Private::start();
    let graph = r#"{"type":"entity","name":"Billing","entityType":"service","observations":["Runs on 8080","Is in Go"]}
        {"type":"relation","from":"Billing","to":"Ledger","relationType":"depends_on"}"#;
    assert_eq!(
        each(&import(&store, "graph", graph), "content"),
        ["Billing: Runs on 8080", "Billing: Is in Go", "Billing depends on Ledger"]
    );

    let service = json!({ "export_metadata": {}, "memories": [
        { "content": "a", "tags": ["db"], "created_at": 1772323200.5, "memory_type": "note", "metadata": {} },
    ] });
    let mem0 = json!({ "results": [
        { "id": "1", "memory": "b", "metadata": null, "user_id": "admin1",
          "created_at": "2026-02-28T16:00:00.5-08:00" },
    ] });
    let neo = json!({ "id": "1", "embedding": [0.1], "metadata": {
        "prompt": "c", "thought": "d", "response": "e", "sessionId": "s", "timestamp": 1772323200500u64,
    } });
    for (name, text, content, field, value) in [
        ("service", format!("{service:#}"), "a", "tags", json!(["db", "note"])),
        ("mem0", mem0.to_string(), "b", "author", json!(store.user())),
        ("neo", neo.to_string(), "Prompt: c\nThought: d\nResponse: e", "session_id", json!("s")),
    ] {
        let note = import(&store, name, &text)[0].take();
        assert_eq!(
            json!([note["content"], note["occurred_at"], note[field]]),
            json!([content, "2026-03-01T00:00:00.5Z", value])
        );
    }
}

#[test]
fn a_bad_record_is_named_by_its_line_and_the_rest_go_in() {
    let store = Private::start();
    let lines = [
        "\u{feff}{\"content\":\"first\"}".into(),
        String::new(),
        "{\"content\":".into(),
        json!({ "content": "x", "tgas": [] }).to_string(),
        json!({ "content": "x", "occurred_at": "01/02/2026" }).to_string(),
        json!({ "content": "x".repeat(70_000) }).to_string(),
        json!({ "content": "x", "supersedes": "m0" }).to_string(),
        json!({ "content": "x", "format": 2 }).to_string(),
        json!({ "content": "a\u{0}b postgres://u:hunter2@db/x", "tags": "a, b" }).to_string(),
    ];
    store.write("~/notes.jsonl", lines.join("\r\n"));
    let ran = store.cli("import --json ~/notes.jsonl");
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(each(&result["rejected"], "line"), ["3", "4", "5", "6", "7", "8"]);
    ran.fails("notes.jsonl, line 4: INVALID_ARGUMENT: \"tgas\"");
    assert_eq!(
        store.mcp().find(json!({})),
        ["a\u{fffd}b postgres://u:[masked:password]@db/x", "first"]
    );
    store.cli("import ~/absent").fails("cannot read");

    for (name, text) in [
        ("broken", "---\nvisibility: 'private\n---\nRefused"),
        ("hugo", "---\ntitle: T\n---\n+++\nvisibility = 'private'\n+++\nMine"),
        ("template", "---\nvisibility: public\ndate: {{date}}\n---\nOurs"),
    ] {
        store.write(&format!("~/pages/{name}.md"), text);
    }
    let ran = store.cli("import --json ~/pages");
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    ran.fails("broken.md, line 2: the front matter cannot be read");
    assert_eq!(json!([result["imported"], result["private"]]), json!([2, 1]));
    assert_eq!(each(&result["warnings"], "code"), ["FILE_WARNING"]);
    assert!(each(&result["warnings"], "message")[0].contains("template.md, line 3: date"));

    store.run("echo Café | iconv -f utf-8 -t utf-16 > ~/wide.txt").ok();
    store.cli("add --project wide --file ~/wide.txt").ok();
    assert_eq!(store.mcp().find(json!({ "project": "wide" })), ["Café"]);
}

#[test]
fn a_note_that_was_edited_or_forgotten_since_does_not_come_back() {
    let store = Private::start();
    let notes =
        import(&store, "notes.md", "# Deploys\nOn Tuesdays.\n## Rollback\nRun `make back`.\n");
    assert_eq!(
        each(&notes, "content"),
        ["Deploys\n\nOn Tuesdays.", "Deploys > Rollback\n\nRun `make back`."]
    );
    let mut client = store.mcp();
    client.call("update_memory", json!({ "id": notes[0]["id"], "content": "On Wednesdays" }));
    client.call("forget_memory", json!({ "id": notes[1]["id"] }));
    store.cli("import --project notes.md ~/notes.md").says("2 already there");
}

#[test]
fn claude_codes_memory_gets_its_project_and_keeps_personal_topics_private() {
    let store = Private::start();
    let folder =
        format!("~/.claude/projects/{}-my-shop/memory", store.home().replace(['/', '.'], "-"));
    store
        .run("git init -q ~/my.shop; git -C ~/my.shop remote add origin git@git.test:acme/shop")
        .ok();
    for (name, text) in [
        ("MEMORY.md", "# Index\n- [Role](role.md) — zebra\n- Tests need Docker\n"),
        ("flat.md", "---\nname: Flags\ndescription: Why: speed\ntype: feedback\n---\nUse -j2.\n"),
        ("plain.md", "No front matter.\n"),
        ("role.md", "\u{feff}---\r\nname: Role\r\nmetadata:\r\n  type: user\r\n---\r\nzebra\r\n"),
    ] {
        store.write(&format!("{folder}/{name}"), text);
    }
    store.cli("import --visibility team ~/.claude/projects").says("4 note(s), 1 of them private");
    let notes =
        store.mcp().call("query_memories", json!({ "project": "acme/shop" }))["results"].take();
    assert_eq!(
        each(&notes, "content"),
        [
            "Role\n\nzebra",
            "No front matter.",
            "Flags: Why: speed\n\nUse -j2.",
            "Index\n\n- Tests need Docker"
        ]
    );
    assert_eq!(each(&notes, "visibility"), ["private", "team", "team", "team"]);
}

#[test]
fn add_keeps_a_file_private_that_says_so() {
    let store = Private::start();
    store.write("~/a.md", "+++\nvisibility = \"private\"\n+++\nMy own reminder");
    assert_eq!(store.cli("add --json --file ~/a.md").json()["memory"]["visibility"], "private");
}

#[test]
fn mem0s_expiration_date_is_the_notes_expiry() {
    let store = Private::start();
    let text = json!([{ "memory": "a", "expiration_date": "2099-03-05" }]).to_string();
    assert!(
        import(&store, "mem0", &text)[0]["expires_at"].as_str().unwrap().starts_with("2099-03-05")
    );
}
