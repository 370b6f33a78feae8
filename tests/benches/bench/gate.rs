//! How often does a chat model agree with the labels?

use std::fs;
use std::path::Path;

use agent_memory_models::catalog::DEFAULT;
use serde_json::{Value, json};

use crate::store::Store;

/// `url` is a server that speaks OpenAI's format, such as llama.cpp's.
pub fn run(folder: &Path, url: &str) {
    let store = Store::empty("gate", DEFAULT.name);
    let chat = format!(
        "[chat]\nprovider = 'openai'\nurl = '{url}'\nmodel = 'chat'\ntimeout_seconds = 900"
    );
    fs::write(store.0.join("agent-memory.toml"), chat).unwrap();
    store.cli(&["stop"]).ok();
    println!("{}\n", store.cli(&["reconcile", "gate"]).ok());

    let claims = fs::read_to_string(folder.join("fever-symmetric.jsonl")).unwrap();
    let case = |line| {
        let claim: Value = serde_json::from_str(line).unwrap();
        let verdict = if claim["label"] == "SUPPORTS" { "documented" } else { "contradicted" };
        json!({ "note": claim["claim"], "section": claim["evidence"], "verdict": verdict })
    };
    let file = store.file_of(claims.lines().map(case));
    println!("{}", store.cli(&["reconcile", "gate", "--cases", file.to_str().unwrap()]).ok());
}
