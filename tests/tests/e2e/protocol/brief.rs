//! How much a brief holds, for a small team and for a large one.

use agent_memory_tests::{Private, each};
use serde_json::{Value, json};

use super::code_hooks::{hook, on_reading, records, shop};

const FILLER: &str =
    "and so it goes on for a good many words that matter less than the first ones do, ";

fn import(store: &Private, notes: impl Iterator<Item = Value>) {
    store.mcp().call("import_database", json!({ "records": Value::from_iter(notes) }));
}

fn note(content: String) -> Value {
    json!({ "content": content, "project": "acme/shop" })
}

#[test]
fn a_small_teams_brief_has_every_note_and_the_long_ones_by_their_openings() {
    let store = shop();
    import(
        &store,
        (0..36).map(|n| note(format!("Short rule {n} is told whole, with nothing cut off"))),
    );
    import(
        &store,
        (0..10).map(|n| note(format!("Long story {n} begins here, {}", FILLER.repeat(12)))),
    );
    let brief = hook(&store, "session-start", json!({ "session_id": "a" }));
    let texts = each(&records(&brief), "content");
    assert_eq!(texts.iter().filter(|it| it.ends_with("nothing cut off")).count(), 36);
    assert_eq!(
        texts.iter().filter(|it| it.starts_with("Long story") && it.ends_with('…')).count(),
        10
    );
    assert!((5500..6500).contains(&brief.len()) && !brief.contains("leaves out"), "{brief}");
    assert_eq!(Vec::from_iter(records(&brief)[0].as_object().unwrap().keys()), ["id", "content"]);
    assert!(brief.contains(&format!("is by {:?}", store.user())), "{brief}");
}

#[test]
fn a_large_teams_brief_is_short_and_leaves_the_notes_that_have_triggers_to_those() {
    let store = Private::without_a_model();
    crate::service::staleness::make_shop(&store);
    let with = |content: &str, name: &str, entry: &str| json!({ "content": content, "project": "acme/shop", name: [entry] });
    import(
        &store,
        [
            with("Annotate every test", "when", "write a new test"),
            note("Ask before you deploy".into()),
        ]
        .into_iter(),
    );
    import(
        &store,
        (0..130).map(|n| {
            with(&format!("Module {n} has a trap, {FILLER}"), "globs", &format!("m{n}.py"))
        }),
    );
    let brief = hook(&store, "session-start", json!({}));
    assert_eq!(each(&records(&brief), "content"), ["Annotate every test", "Ask before you deploy"]);
    assert!(brief.contains("It leaves out 130 more note(s)"), "{brief}");

    import(&store, (0..100).map(|n| note(format!("Fact {n} has no trigger, {FILLER}"))));
    let brief = hook(&store, "session-start", json!({}));
    assert!(
        brief.len() < 3000 && brief.contains("Annotate every test") && brief.contains("Fact 99 "),
        "{brief}"
    );
}

#[test]
fn a_rule_that_the_agent_loads_by_itself_is_not_told_to_it() {
    let store = shop();
    store.write(
        "~/shop/AGENTS.md",
        "\u{feff}# Rules\r\n\r\n- Never cache parse_config twice\r\n- Store money as cents\r\n",
    );
    store.cli("import ~/shop/AGENTS.md").ok();
    let told = |agent: &str| {
        records(&hook(&store, &format!("session-start --client {agent}"), json!({})))
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!([told("claude-code"), told("codex")], [2, 0]);
    assert_ne!(on_reading(&store, "a", "src/config.py"), json!([]));
    store.write("~/shop/CLAUDE.md", "See @AGENTS.md");
    assert_eq!([told("claude-code"), told("gemini")], [0, 2]);
    assert_eq!(on_reading(&store, "b", "src/config.py"), json!([]));
    assert_eq!(hook(&store, "prompt", json!({ "prompt": "do we store money as cents?" })), "");
    store.write("~/shop/AGENTS.md", "- Store money as cents\n");
    assert_eq!(told("codex"), 1);
}
