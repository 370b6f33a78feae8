//! Notes from a git history, from saved conversations, and from Markdown that changes.

use agent_memory_tests::{Private, each};
use serde_json::{Value, json};

use crate::service::staleness::{git, make_shop};

const WHY: &str = "The bank answers slowly at night, so that a shorter limit failed real payments.";

fn commit(store: &Private, author: &str, message: &str) -> String {
    store.write("~/message", message);
    store.run("date +%N >> ~/shop/src/pool.py").ok();
    git(
        store,
        &format!(
            "-c user.name='{author}' -c user.email=a@host commit -qaF ~/message --date 2024-03-05T10:00:00Z"
        ),
    );
    git(store, "rev-parse HEAD")
}

fn counts(store: &Private, arguments: &str) -> Value {
    let totals =
        store.run(&format!("cd ~/shop; agent-memory --local import --json {arguments}")).json();
    json!([totals["imported"], totals["duplicates"]])
}

#[test]
fn commits_that_explain_something_become_notes_once_and_are_marked_when_reverted() {
    let store = Private::start();
    make_shop(&store);
    let id =
        commit(&store, "dev2", &format!("Wait longer\n\n{WHY}\n\nSigned-off-by: dev2 <a@host>"));
    commit(&store, "dev2", "Tidy up");
    commit(&store, "dev2", &format!("Bump version to 1.2.0\n\n{WHY}"));
    commit(&store, "dependabot[bot]", &format!("Use the new client\n\n{WHY}"));
    assert_eq!(counts(&store, "--git"), json!([1, 0]));
    let mut client = store.mcp();
    let note = client.call("query_memories", json!({ "file": "src/pool.py" }))["results"][0].take();
    assert_eq!(
        json!([
            note["content"],
            note["provenance"]["author"],
            note["occurred_at"],
            note["commit"],
            note["files"],
            note["project"]
        ]),
        json!([
            format!("Wait longer\n\n{WHY}"),
            "dev2",
            "2024-03-05T10:00:00Z",
            id,
            ["src/pool.py"],
            "acme/shop"
        ])
    );
    assert_eq!(counts(&store, "--git ~/shop"), json!([0, 1]));

    commit(&store, "dev1", &format!("Revert \"Wait longer\"\n\nThis reverts commit {id}."));
    assert_eq!(counts(&store, "--git"), json!([1, 0]));
    let notes = client.call("query_memories", json!({}))["results"].take();
    assert_eq!((each(&notes, "id").len(), &notes[0]["tags"]), (1, &json!(["commit", "reverted"])));
    assert!(each(&notes, "content")[0].starts_with("Reverted later, by commit"));
    store.cli("import --git /").fails("cannot read the history of /");
}

#[test]
fn the_oldest_commit_of_a_shallow_clone_names_no_files() {
    let store = Private::start();
    make_shop(&store);
    commit(&store, "dev2", &format!("Wait longer\n\n{WHY}"));
    store.run("git clone -q --depth 1 file://$HOME/shop ~/shallow").ok();
    assert_eq!(counts(&store, "--git ~/shallow"), json!([1, 0]));
    assert_eq!(store.mcp().call("query_memories", json!({}))["results"][0]["files"], Value::Null);
}

#[test]
fn a_second_section_of_the_same_name_leaves_the_first_standing() {
    let store = Private::start();
    make_shop(&store);
    let first = "# Setup\n\nThe shop needs a queue.\n\n# Deploys\n\nThey leave on Tuesdays.\n";
    store.write("~/shop/guide.md", first);
    assert_eq!(counts(&store, "guide.md"), json!([2, 0]));
    store.write("~/shop/guide.md", format!("{first}\n# Setup\n\nThe blog needs a cache.\n"));
    assert_eq!(counts(&store, "guide.md"), json!([1, 2]));
    assert_eq!(store.mcp().count(), 3);
}

#[test]
fn saved_conversations_become_private_notes_and_a_bad_line_is_named() {
    let store = Private::start();
    make_shop(&store);
    let folder = format!("{}/shop", store.home());
    let claude = |role: &str, content: Value| json!({ "type": role, "sessionId": "c1", "cwd": folder, "timestamp": "2026-01-02T03:04:05Z", "message": { "content": content } });
    let codex = |role: &str, text: &str| json!({ "type": "response_item", "payload": { "type": "message", "role": role, "content": [{ "text": text }] } });
    let lines = |entries: &[Value]| {
        entries.iter().map(|entry| format!("{entry}\r\n\r\n")).collect::<String>()
    };
    let first = lines(&[
        claude(
            "user",
            json!("why is the limit so long?<system-reminder>Be brief.</system-reminder>"),
        ),
        claude(
            "assistant",
            json!([{ "type": "text", "text": "Let me look at the history of it." }]),
        ),
        claude("user", json!([{ "type": "tool_result", "content": "a log" }])),
        claude("assistant", json!([{ "type": "text", "text": WHY }])),
        claude("user", json!("push it")),
        claude("assistant", json!("Done.")),
    ]);
    store.write("~/talks/a/c1.jsonl", format!("\u{feff}{first}"));
    let second = lines(&[
        json!({ "type": "session_meta", "payload": { "id": "x1", "cwd": "/gone", "git": { "repository_url": "git@git.test:acme/blog" } } }),
        codex("user", "<environment_context>bash</environment_context>"),
        codex("user", "Which port does staging use?"),
        json!({ "type": "event_msg", "payload": { "type": "agent_message", "message": "It uses 5433." } }),
        codex("assistant", "It uses 5433."),
    ]);
    store.write("~/talks/rollout.jsonl", second + "{\"cut\": ");

    store
        .cli("import --transcripts ~/talks --visibility team")
        .fails("rollout.jsonl, line 11: invalid JSON");
    let notes =
        store.mcp().call("query_memories", json!({ "tags": ["captured"] }))["results"].take();
    assert_eq!(
        ["content", "visibility", "project", "session_id"].map(|field| each(&notes, field)),
        [
            [
                "User: Which port does staging use?\n\nAgent: It uses 5433.",
                &format!("User: why is the limit so long?\n\nAgent: {WHY}")
            ],
            ["private", "private"],
            ["acme/blog", "acme/shop"],
            ["x1", "c1"],
        ]
    );
    assert_eq!(counts(&store, "--transcripts ~/talks/a"), json!([0, 1]));
    store.cli("import --transcripts ~/shop").fails("holds no conversation");
}

#[test]
fn a_list_of_rules_becomes_separate_notes_and_what_has_changed_supersedes_its_earlier_note() {
    let store = Private::start();
    make_shop(&store);
    let guide = "# Money\n\n- Store prices as integer cents\n- Never log a card number\n\n# Deploys\n\nThey leave on Tuesdays.\n";
    store.write("~/shop/AGENTS.md", guide);
    assert_eq!(counts(&store, "AGENTS.md"), json!([3, 0]));
    store.write(
        "~/shop/AGENTS.md",
        guide.replace("integer", "decimal").replace("They leave on Tuesdays", "Any day will do"),
    );
    assert_eq!(counts(&store, "."), json!([2, 1]));

    let mut client = store.mcp();
    let mut with_status = |status| {
        let mut notes = client.find(json!({ "status": status }));
        notes.sort();
        notes
    };
    assert_eq!(
        with_status("superseded"),
        ["Deploys\n\nThey leave on Tuesdays.", "Money\n\nStore prices as integer cents"]
    );
    assert_eq!(with_status("active").len(), 3);
}

#[test]
fn each_turn_is_kept_whatever_begins_it_and_however_its_file_is_saved() {
    let store = Private::start();
    let said = |role, text: &str| json!({ "type": role, "message": { "content": text } });
    let queued = json!({ "type": "queued_command", "prompt": "keep the audit table" });
    let entries = [
        said("user", "why does the pool leak?"),
        said("assistant", "The timeout fires before the handshake has ended."),
        said("user", "<command-name>/review</command-name>"),
        said("assistant", "Invoices are rounded twice in the exporter."),
        said("user", "<task-notification>done</task-notification>"),
        said("assistant", "The nightly job needs a larger disk quota."),
        said("user", "clean up the schema"),
        said("assistant", "Let me look."),
        json!({ "type": "attachment", "attachment": queued }),
        said("assistant", "Three unused tables are gone, because nothing reads them."),
        said("user", "Ab jetzt immer pnpm benutzen"),
        said("assistant", "Verstanden."),
    ];
    let text = Vec::from_iter(entries.iter().map(ToString::to_string)).join("\r");
    // A Zstandard frame with one block that is stored as it is.
    let header = ((text.len() as u32) << 3 | 1).to_le_bytes();
    store.write(
        "~/talks/a.jsonl.zst",
        [b"\x28\xb5\x2f\xfd\0\x58", &header[..3], text.as_bytes()].concat(),
    );
    store.cli("import --transcripts ~/talks").ok();
    let mut turns = each(&store.cli("search --json").json()["results"], "content");
    turns.reverse();
    assert_eq!(
        turns,
        [
            "User: why does the pool leak?\n\nAgent: The timeout fires before the handshake has ended.",
            "Invoices are rounded twice in the exporter.",
            "The nightly job needs a larger disk quota.",
            "User: clean up the schema\n\nkeep the audit table\n\nAgent: Three unused tables are gone, because nothing reads them.",
            "User: Ab jetzt immer pnpm benutzen\n\nAgent: Verstanden.",
        ]
    );
}
