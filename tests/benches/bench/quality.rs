//! Does the right note come back?

use std::collections::HashMap;
use std::path::Path;

use agent_memory_tests::{Mcp, each};
use serde_json::{Value, json};

use crate::store::Store;
use crate::{data, documents, software};

pub fn run(folder: &Path, model: &str) {
    println!("| measure | {model} |\n|---|---|");
    software::run(folder, model);
    let store = Store::empty("quality", model);
    conversations(&store, folder);
    identifiers(&store, &data::aws_sentences(folder)[..5000]);
    drop(store);
    documents::quality(folder, model);
}

/// Prints one row of the table.
pub fn row(measure: &str, figure: String) {
    println!("| {measure} | {figure} |");
}

fn conversations(store: &Store, folder: &Path) {
    let (mut client, conversations) = (store.mcp(), data::locomo(folder));
    let add = |conversation: &Value, note: &Value, client: &mut Mcp| {
        let mut note = note.clone();
        note["project"] = conversation["name"].clone();
        client.add_with(note)
    };
    let ids: Vec<Vec<_>> = conversations
        .iter()
        .map(|c| list(&c["notes"]).map(|note| add(c, note, &mut client)).collect())
        .collect();
    client.settle();

    for mode in ["keyword", "vector", "hybrid"] {
        let (mut recalls, mut weak) = (Vec::new(), Vec::new());
        for (conversation, ids) in conversations.iter().zip(&ids) {
            for question in list(&conversation["questions"]) {
                let arguments = json!({
                    "query": question["query"],
                    "project": conversation["name"],
                    "mode": mode,
                });
                let results = client.call("query_memories", arguments)["results"].take();
                let found = each(&results, "id");
                recalls.push(mean(
                    list(&question["evidence"])
                        .map(|place| found.contains(&ids[place.as_u64().unwrap() as usize])),
                ));
                weak.push(is_all_weak(&results));
            }
        }
        row(&format!("LoCoMo recall@10, {mode}"), format!("{:.3}", mean(recalls)));
        if mode == "hybrid" {
            row("LoCoMo questions with only weak results", format!("{:.3}", mean(weak)));
        }
    }
    let off_topic = data::aws_questions(folder);
    let caught = conversations.iter().map(|conversation| {
        let ask = |query| {
            is_all_weak(
                &client.call(
                    "query_memories",
                    json!({ "query": query, "project": conversation["name"] }),
                )["results"],
            )
        };
        format!("{:.2}", mean(off_topic.iter().map(ask)))
    });
    row(
        "AWS questions with only weak results in each conversation",
        Vec::from_iter(caught).join(" "),
    );
}

/// Asks for each identifier that one sentence of the guides has, alone and inside a question.
fn identifiers(store: &Store, sentences: &[String]) {
    store.load(sentences.iter().map(|content| json!({ "content": content, "project": "aws" })));
    let mut holders: HashMap<&str, usize> = HashMap::new();
    let quoted = sentences.iter().flat_map(|sentence| sentence.split('`').skip(1).step_by(2));
    let is_identifier = |word: &&str| {
        word.len() > 5
            && !word.contains(' ')
            && word.trim_matches(|c: char| !c.is_alphanumeric()).contains(['_', '/', '.', ':'])
    };
    for word in quoted.map(|word| word.trim_matches(['\'', '"'])).filter(is_identifier) {
        holders.insert(
            word,
            sentences
                .iter()
                .filter(|sentence| sentence.to_lowercase().contains(&word.to_lowercase()))
                .count(),
        );
    }
    holders.retain(|_, count| *count == 1);
    let mut client = store.mcp();
    for template in ["{}", "what do we know about {} here?"] {
        let mut is_first =
            |word: &str| client.search(&template.replace("{}", word))[0].contains(word);
        let missed: Vec<_> = holders.keys().filter(|word| !is_first(word)).collect();
        let (first, all) = (holders.len() - missed.len(), holders.len());
        let figure = format!("{first} of {all}; missed {missed:?}");
        row(&format!("An identifier's note is first for {template:?}"), figure);
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn is_all_weak(results: &Value) -> bool {
    list(results).all(|hit| hit["weak"] == true)
}

pub fn mean<T: Into<f64>>(values: impl IntoIterator<Item = T>) -> f64 {
    let values: Vec<f64> = values.into_iter().map(Into::into).collect();
    values.iter().sum::<f64>() / values.len() as f64
}
