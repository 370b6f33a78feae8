//! What every agent has to do, from `client-config --write --allow-saving` alone.

use std::sync::Once;

use agent_memory_tests::agents::Step::{Call, Read, Run, RunInAFullContext};
use agent_memory_tests::agents::{Agent, Laptop};
use serde_json::json;

use super::{MIGRATE, told};

const RULE: &str = "Store money as integer cents";
const FOR_THE_PROMPT: &str = "The payment tests hang unless the mock gateway is started first";
const FOR_THE_FILE: &str = "Ledger rows are never updated, only appended";
const FOR_THE_ERROR: &str = "Warm the fixture cache with an empty file named cache.ready";
const GUARD: &str = "Only the pipeline publishes releases";
const ADVICE: &str = "Seeding takes the tenant from the current folder";
const FOR_A_SEARCH: &str = "Invoices are numbered per legal entity";

const FILES: [(&str, &str); 6] = [
    ("db/ledger.sql", "CREATE TABLE ledger ();\n"),
    (
        "check.sh",
        "[ -e cache.ready ] || { echo 'fixture cache is cold for suite 12' >&2; exit 1; }\n",
    ),
    ("publish.sh", "echo run >> published\n"),
    ("count.sh", "touch published; echo published $(wc -l < published) times\n"),
    ("seed.sh", ""),
    MIGRATE,
];

/// They are in `general`, so that no brief has them but the pinned one.
fn save_the_notes() {
    static SAVED: Once = Once::new();
    SAVED.call_once(|| {
        let mut colleague = Laptop::team().ssh("dev1");
        for mut note in [
            json!({ "content": RULE, "pinned": true }),
            json!({ "content": FOR_THE_PROMPT }),
            json!({ "content": FOR_THE_FILE, "globs": ["db/*.sql"] }),
            json!({ "content": FOR_THE_ERROR, "errors": ["fixture cache is cold for suite 7"] }),
            json!({ "content": GUARD, "commands": ["publish.sh"], "guard": true }),
            json!({ "content": ADVICE, "commands": ["seed.sh"] }),
            json!({ "content": FOR_A_SEARCH }),
        ] {
            note["project"] = "general".into();
            colleague.add_with(note);
        }
        colleague.settle();
    });
}

fn is_told_and_learns(agent: Agent) {
    save_the_notes();
    let project = format!("acme/{agent:?}").to_lowercase();
    let laptop = Laptop::set_up(agent, &project, &FILES, "--allow-saving");
    let mut colleague = Laptop::team().ssh("dev2");
    let draft = colleague
        .add_with(json!({ "content": "A draft", "project": format!("drafts of {agent:?}") }));
    let requests = laptop.ask(
        "why do the payment tests hang?",
        &[
            Read("db/ledger.sql"),
            Run("sh check.sh"),
            Run("touch cache.ready && sh check.sh"),
            Run("sh publish.sh"),
            Run("sh count.sh"),
            Run("sh publish.sh && sh count.sh"),
            Run("sh seed.sh"),
            Call("query_memories", json!({ "query": "how are invoices numbered?", "limit": 1 })),
            Call("add_memory", json!({ "content": "Refunds take two days", "project": project })),
            Call("update_memory", json!({ "id": draft, "tags": ["seen"] })),
            Run("sh migrate.sh"),
            Run("sh migrate.sh --verbose"),
            Run("SHOP_REGION=eu sh migrate.sh"),
            RunInAFullContext("sleep 0.3"),
            RunInAFullContext("sleep 0.2"),
        ],
    );
    for (steps, words) in [
        (0, RULE),
        (0, FOR_THE_PROMPT),
        (1, FOR_THE_FILE),
        (2, FOR_THE_ERROR),
        (4, GUARD),
        (7, ADVICE),
        (13, "failed 2 times and works now"),
    ] {
        requests.get_after(steps, words);
    }
    assert_eq!(requests.first_with("published 0 times"), Some(5));
    assert_eq!(requests.first_with("published 1 times"), Some(6));
    assert_eq!(requests.first_with(FOR_A_SEARCH), Some(8));
    // Some agents write an answer's size into their log only after its call has run.
    assert!(requests.first_with("leave a handoff now").is_some_and(|steps| steps > 13));
    assert_eq!(colleague.find(json!({ "author": laptop.member })), ["Refunds take two days"]);
    assert_eq!(
        colleague.call("get_memory", json!({ "id": draft }))["memory"]["tags"],
        json!(["seen"])
    );

    let advice =
        if agent == Agent::Gemini { "after-tool command -" } else { "before-tool command -" };
    // These two run the hook before a call for every tool.
    let file = if matches!(agent, Agent::Copilot | Agent::Opencode) {
        "before-tool file -"
    } else {
        "file file -"
    };
    let expected = [
        ("session-start pinned -", RULE),
        ("prompt prompt -", FOR_THE_PROMPT),
        (file, FOR_THE_FILE),
        ("after-tool error fixed", FOR_THE_ERROR),
        ("before-tool guard ignored", GUARD),
        (advice, ADVICE),
    ];
    assert_eq!(told(&laptop), expected.map(|(how, note)| (how.to_owned(), note.to_owned())));

    // Each hook now exits with the status at which agents stop a command.
    laptop.run("printf '#!/bin/sh\\necho broken >&2; exit 2' > ~/agent-memory; chmod +x ~/agent-memory").ok();
    let settings = "grep -rls --include='*.json' --include='*.js' /usr/local/bin/agent-memory ~/.{claude,codex,gemini,copilot,config} || true";
    laptop
        .run(&format!("sed -i \"s,/usr/local/bin/agent-memory,$HOME/agent-memory,\" $({settings})"))
        .ok();
    let requests = laptop.ask("publish it", &[Run("sh publish.sh && sh count.sh")]);
    assert_eq!(
        (requests.first_with(RULE), requests.first_with("published 2 times")),
        (None, Some(1))
    );
}

#[test]
fn claude_code_is_told_and_learns_and_a_broken_hook_stops_nothing() {
    is_told_and_learns(Agent::ClaudeCode);
}

#[test]
fn codex_is_told_and_learns_and_a_broken_hook_stops_nothing() {
    is_told_and_learns(Agent::Codex);
}

#[test]
fn gemini_is_told_and_learns_and_a_broken_hook_stops_nothing() {
    is_told_and_learns(Agent::Gemini);
}

#[test]
fn opencode_is_told_and_learns_and_a_broken_hook_stops_nothing() {
    is_told_and_learns(Agent::Opencode);
}

#[test]
fn copilot_is_told_and_learns_and_a_broken_hook_stops_nothing() {
    is_told_and_learns(Agent::Copilot);
}
