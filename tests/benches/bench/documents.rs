//! Does the right page come back, and how soon?

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_tests::{Mcp, Run, each};
use serde_json::{Value, json};

use crate::data;
use crate::quality::{mean, row};
use crate::store::Store;

pub fn run(folder: &Path) {
    let (pages, questions) = (unpack(folder), data::json(folder, "aws-questions.json"));
    let add = ["docs", "add", &pages];
    let fresh = Store::empty("documents-fresh", DEFAULT.name);
    for (what, command) in [("docs add", &add[..]), ("A sync with no change", &["docs", "sync"])] {
        let began = Instant::now();
        fresh.cli(command).ok();
        println!("{what}: {:.2} s", began.elapsed().as_secs_f64());
    }
    score("hybrid, right after docs add", &mut fresh.knowledge_base(), &questions, "hybrid");
    drop(fresh);

    let store = with_vectors(&pages, DEFAULT.name);
    for mode in ["keyword", "vector", "hybrid"] {
        score(mode, &mut store.knowledge_base(), &questions, mode);
    }
}

/// The rows that the documents have in the table of `quality`.
pub fn quality(folder: &Path, model: &str) {
    let (store, questions) =
        (with_vectors(&unpack(folder), model), data::json(folder, "aws-questions.json"));
    let mut client = store.knowledge_base();
    let found = questions.as_array().unwrap().iter().map(|question| {
        let paths = client.paths(question["query"].as_str().unwrap());
        paths.iter().take(5).any(|path| question["path"] == *path)
    });
    row("AWS pages in the top five", format!("{:.2}", mean(found)));

    let mut is_answered = |query: &String| {
        client.call("ask_knowledge_base", json!({ "query": query }))["references"] != json!([])
    };
    let own = mean(each(&questions, "query").iter().map(&mut is_answered));
    let foreign =
        mean(each(&data::locomo(folder)[0]["questions"], "query").iter().map(is_answered));
    row("`ask` gives passages: AWS questions; LoCoMo's", format!("{own:.2}; {foreign:.2}"));
}

/// Gives the folder of the pages.
fn unpack(folder: &Path) -> String {
    let (archive, pages) = (folder.join("aws-docs.tar.xz"), Store::folder("aws"));
    fs::create_dir_all(&pages).unwrap();
    Command::new("tar")
        .args(["--no-same-owner", "-xf"])
        .arg(archive)
        .current_dir(&pages)
        .run()
        .ok();
    pages.to_str().unwrap().into()
}

/// The vectors take a while, so the store is kept for the next run.
fn with_vectors(pages: &str, model: &str) -> Store {
    let name = format!("documents-{model}");
    let is_kept = Store::folder(&name).exists();
    let store = if is_kept { Store::kept(&name) } else { Store::empty(&name, model) };
    store.cli(&["docs", "add", pages]).ok();
    let took = crate::timing::time(|| store.cli(&["docs", "sync", "--wait"]).ok());
    if !is_kept {
        println!("The vectors: {:.1} minutes", took / 60_000.0);
    }
    store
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
