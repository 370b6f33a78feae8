//! The web page in Chromium, on a copy of the store of 100,000 notes in which 3,000 need attention.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use agent_memory_tests::Run;
use serde_json::json;

use crate::store::Store;
use crate::{data, scale};

pub fn run(folder: &Path) {
    let is_new = !Store::folder("page").exists();
    if is_new {
        if !Store::folder("scale").exists() {
            drop(scale::hundred_thousand(folder));
        }
        Command::new("cp").arg("-a").args(["scale", "page"].map(Store::folder)).run().ok();
    }
    let store = Store::kept("page");
    if is_new {
        let (ids, mut client) =
            (store.sql("SELECT id FROM notes ORDER BY id LIMIT 4000"), store.mcp());
        for notes in Vec::from_iter(ids.lines()).chunks(4) {
            client.call("update_memory", json!({ "id": notes[0], "conflicts_with": notes[1] }));
            for id in &notes[2..] {
                client.call("rate_memory", json!({ "id": id, "rating": "wrong" }));
            }
        }
        store.sql("VACUUM ANALYZE");
    }
    let mut ui = store.command();
    let mut ui = ui
        .args(["ui", "--listen", "127.0.0.1:0", "--no-open"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(ui.stdout.take().unwrap()).lines();
    let mut node = Command::new("node");
    node.arg("--test-reporter=dot")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/page/speed.mjs"))
        .env("NOTES", "{}");
    node.env("PAGE", printed.next().unwrap().unwrap());
    let status =
        node.env("QUESTIONS", json!(data::aws_questions(folder)).to_string()).status().unwrap();
    ui.kill().and_then(|()| ui.wait()).unwrap();
    assert!(status.success());
}
