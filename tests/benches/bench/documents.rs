//! Does the right page come back, and how soon?

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use agent_memory_tests::{Mcp, Run, each, target_folder};
use serde_json::{Value, json};

use crate::data;
use crate::quality::mean;
use crate::store::Store;

pub fn run(folder: &Path) {
    let pages = target_folder().join("tmp/bench/aws");
    fs::create_dir_all(&pages).unwrap();
    let mut tar = Command::new("tar");
    tar.args(["--no-same-owner", "-xf"])
        .arg(folder.join("aws-docs.tar.xz"))
        .current_dir(&pages)
        .run()
        .ok();
    let (add, questions) =
        (["docs", "add", pages.to_str().unwrap()], data::json(folder, "aws-questions.json"));

    let fresh = Store::empty("documents-fresh", "e5-small-v2");
    for (what, command) in [("docs add", &add[..]), ("A sync with no change", &["docs", "sync"])] {
        let began = Instant::now();
        fresh.cli(command).ok();
        println!("{what}: {:.2} s", began.elapsed().as_secs_f64());
    }
    score("hybrid, right after docs add", &mut fresh.knowledge_base(), &questions, "hybrid");
    drop(fresh);

    // Its vectors take a while, so it is kept for the next run.
    let store = Store::kept("documents");
    store.cli(&add).ok();
    store.cli(&["docs", "sync", "--wait"]).ok();
    for mode in ["keyword", "vector", "hybrid"] {
        score(mode, &mut store.knowledge_base(), &questions, mode);
    }
}

fn score(name: &str, client: &mut Mcp, questions: &Value, mode: &str) {
    let (mut ranks, mut page_ranks, began) = (Vec::new(), Vec::new(), Instant::now());
    for question in questions.as_array().unwrap() {
        let arguments = json!({ "query": question["query"], "mode": mode, "limit": 10 });
        let mut paths = each(&client.call("query_documents", arguments)["results"], "path");
        ranks.push(paths.iter().position(|path| question["path"] == *path));
        let mut seen = std::collections::HashSet::new();
        paths.retain(|path| seen.insert(path.clone()));
        page_ranks.push(paths.iter().position(|path| question["path"] == *path));
    }
    let gain = |rank: &Option<usize>| rank.map_or(0.0, |rank| 1.0 / (rank as f64 + 2.0).log2());
    println!(
        "{name}: right page in the top five {:.2}; \
         nDCG@10 {:.3}, or {:.3} over distinct pages; {:.0} ms a search",
        mean(ranks.iter().map(|rank| rank.is_some_and(|rank| rank < 5))),
        mean(ranks.iter().map(gain)),
        mean(page_ranks.iter().map(gain)),
        1000.0 * began.elapsed().as_secs_f64() / ranks.len() as f64,
    );
}
