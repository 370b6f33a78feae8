//! What came in by the bucket is searched, and is not pushed.

use agent_memory_tests::{Private, Run, each};
use serde_json::{Value, json};

use super::staleness::{git, make_shop};

const MESSAGE: &str =
    "Cache the result of parse_config, because the workers read it on every request";

/// The last line of each entry of the archive, and of each note.
fn sorted(store: &Private) -> [Vec<String>; 2] {
    [true, false].map(|archived| {
        let texts = store.mcp().find(json!({ "archived": archived, "limit": 50 }));
        let mut lines =
            Vec::from_iter(texts.iter().map(|text| text.lines().last().unwrap().to_owned()));
        lines.sort();
        lines
    })
}

/// Has one entry of each origin, whose last line is its file's name or its kind.
fn of_every_origin() -> Private {
    let store = Private::start();
    make_shop(&store);
    git(&store, &format!("commit -q --allow-empty -m 'Cache it' -m '{MESSAGE}' -m commit"));
    for name in ["README.md", "docs/guide.md", "AGENTS.md", "docs/adr/0001-cache.md"] {
        store.write(&format!("~/shop/{name}"), format!("# Config\n\nSee parse_config.\n{name}"));
    }
    store.write("~/mem0.json", r#"{"results": [{"memory": "mem0"}]}"#);
    store.run("cd ~/shop; for what in --git . ~/mem0.json; do agent-memory --local import $what; done").says("2 went to the archive");
    store
        .mcp()
        .add_with(json!({ "content": "turn", "tags": ["captured"], "project": "acme/shop" }));
    store
}

const ARCHIVE: [&str; 4] = ["README.md", "commit", "docs/guide.md", "turn"];
const NOTES: [&str; 3] = ["AGENTS.md", "docs/adr/0001-cache.md", "mem0"];

#[test]
fn the_archive_is_searched_and_is_offered_only_on_a_very_clear_match() {
    let store = of_every_origin();
    assert_eq!(sorted(&store), [&ARCHIVE[..], &NOTES]);
    let mut client = store.mcp();
    client.settle();
    assert!(client.search("why is the config cached?")[0].contains(MESSAGE));
    let hook = |event: &str, input: Value| {
        store
            .command(&format!("cd ~/shop; agent-memory --local hook {event}"))
            .run_with(input.to_string())
            .ok()
    };
    for told in [
        hook("session-start", json!({})),
        hook("file", json!({ "tool_input": { "file_path": "src/config.py" } })),
    ] {
        assert!(told.contains("AGENTS.md") && !told.contains("archived"), "{told}");
    }
    assert_eq!(hook("prompt", json!({ "prompt": "add two more workers" })), "");
    let told = hook(
        "prompt",
        json!({ "prompt": "why do we cache the result, when the workers read it on every request?" }),
    );
    assert!(told.contains(MESSAGE) && told.contains(r#""archived":true"#), "{told}");
    let added = client.call("add_memory", json!({ "content": MESSAGE.replace("Cache", "We no longer cache"), "project": "acme/shop" }));
    assert!(!added["similar"].to_string().contains("archived"), "{added}");
}

#[test]
fn a_helpful_rating_a_confirmation_a_pin_or_an_edit_makes_a_note_and_an_export_keeps_that() {
    let store = Private::start();
    let mut client = store.mcp();
    let changes = [
        ("rate_memory", json!({ "rating": "helpful" }), false),
        ("update_memory", json!({ "confirm": true }), false),
        ("update_memory", json!({ "pinned": true }), false),
        ("update_memory", json!({ "content": "edited" }), false),
        ("update_memory", json!({ "commands": ["make it"] }), false),
        ("rate_memory", json!({ "rating": "wrong" }), true),
        ("update_memory", json!({ "project": "other" }), true),
    ];
    for (number, (tool, mut change, stays)) in changes.into_iter().enumerate() {
        change["id"] = client
            .add_with(json!({ "content": format!("turn {number}"), "tags": ["captured"] }))
            .into();
        assert_eq!(
            client.call(tool, change.clone())["memory"]["archived"] == true,
            stays,
            "{change}"
        );
    }
    let before = sorted(&store);
    let id = each(&client.call("query_memories", json!({ "query": "edited" }))["results"], "id")
        .remove(0);
    store.cli("export > ~/notes.jsonl").ok();
    let undone = client.call("update_memory", json!({ "id": id, "restore_version": 1 }));
    assert_eq!(undone["memory"]["archived"], true);

    let other = Private::start();
    other
        .command("agent-memory --local import -")
        .run_with(store.run("cat ~/notes.jsonl").ok())
        .ok();
    assert_eq!(sorted(&other), before);
    other.write("~/wiki.md", "Prose that is wanted");
    other.cli("import ~/wiki.md").says("1 went to the archive");
    other.cli("import --as-notes ~/wiki.md").says("1 updated");
    assert_eq!(sorted(&other)[0], before[0]);
}

#[test]
fn an_upgrade_sorts_what_is_stored_and_drops_the_marks_that_went_by_likeness() {
    let store = of_every_origin();
    store.write("~/shop/notes.md", "# Mine\n\nin doubt");
    store.write("~/shop/docs/faq.md", "# One\n\nrated\n# Two\n\nedited");
    store.write(
        "~/shop/docs/postgres.md",
        "# Postgres\n\n## Context\n\ncontext\n## Decision\n\nyes",
    );
    store.cli("import ~/shop").ok();
    let mut client = store.mcp();
    let mut id_of = |query: &str| {
        client.call("query_memories", json!({ "query": query }))["results"][0]["id"].take()
    };
    let [rated, edited] = ["rated", "edited"].map(&mut id_of);
    client.call("rate_memory", json!({ "id": rated, "rating": "helpful" }));
    client.call("update_memory", json!({ "id": edited, "tags": ["kept"] }));
    let [_, later] =
        ["30", "90"].map(|days| store.mcp().add(&format!("The invoices are kept for {days} days")));
    client.settle();
    drop(client);
    store.sql(&crate::old_schemas::back_to(16));
    store.sql(&format!("INSERT INTO twins VALUES ('local', {rated}, {edited})").replace('"', "'"));

    store.cli("stop; agent-memory --local status --wait").ok();
    let [archive, notes] = sorted(&store);
    assert_eq!(archive, ARCHIVE);
    assert!(
        ["context", "edited", "in doubt", "rated"]
            .iter()
            .chain(&NOTES)
            .all(|it| notes.contains(&it.to_string())),
        "{notes:?}"
    );
    agent_memory_tests::eventually("only the true mark is back", || {
        store.sql("SELECT newer FROM reversals") == later
    });
    assert_eq!(store.sql(super::tallies::WRONG_TALLIES), "");
}
