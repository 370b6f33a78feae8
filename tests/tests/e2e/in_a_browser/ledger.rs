//! A project whose every count is known, with triggers and a record of what was told.

use agent_memory_tests::Mcp;
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

/// It has 8 active notes, of which 7 are from the last 28 days and 5 are sound. Gives their ids by name.
pub fn fill(dev1: &mut Mcp, dev2: &mut Mcp) -> Value {
    let mut add = |content: &str, mut note: Value| {
        (note["content"], note["project"]) = (json!(content), json!("ledger"));
        dev2.add_with(note)
    };
    let ago = |days: i64| json!({ "occurred_at": Timestamp::now() - (24 * days).hours() });
    let first = add("The books close on the 3rd.", json!({}));
    let second = add("The books close on the 5th.", json!({ "conflicts_with": first }));
    let guard = add(
        "A forced push loses the auditors' tags.",
        json!({ "commands": ["git push --force"], "guard": true }),
    );
    let fix = add("Start the vault agent first.", json!({ "errors": ["vault is sealed"] }));
    let noise = add(
        "Be careful with entries.",
        json!({ "commands": ["make post"], "globs": ["books/*.csv"] }),
    );
    add("Amounts are never floats.", json!({ "pinned": true }));
    add("Exports are in UTF-8.", ago(27));
    add("Imports are in Latin-1.", ago(28));
    let expired = add("The freeze lasts until the audit.", json!({ "expires_at": "2020-01-01" }));
    let handoff = json!({ "content": "Half of the totals are migrated.", "project": "mobile", "handoff": true, "branch": "totals" });
    dev2.add_with(handoff);
    // One has two concerns, and one that has expired has any.
    for id in [&second, &noise, &expired] {
        dev2.call("rate_memory", json!({ "id": id, "rating": "wrong" }));
    }
    let told = [
        ("one", &guard, "guard", "heeded"),
        ("two", &guard, "guard", "heeded"),
        ("one", &fix, "error", "fixed"),
        ("one", &noise, "error", "ignored"),
    ];
    for (session, id, reason, outcome) in told {
        let row = |outcome| json!({ "id": id, "version": 1, "hook": "h", "reason": reason, "outcome": outcome, "at": Timestamp::now() });
        dev1.call(
            "record_told",
            json!({ "session_id": session, "tellings": [row(None), row(Some(outcome))] }),
        );
    }
    json!({ "guard": guard, "fix": fix, "noise": noise, "expired": expired })
}
