//! Does the memory notice that a note reverses an earlier one?
//!
//! `pairs.jsonl` is model-written and model-labelled. Its projects are taken in the order of their
//! names. The thresholds were set on the first, the third and so on, and the others are held out.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use agent_memory_models::catalog::{DEFAULT, MODELS};
use agent_memory_tests::{Mcp, Run, each};
use serde_json::{Value, json};

use crate::quality::mean;
use crate::store::Store;
use crate::timing::{compare, contest};

const PAIRS: &str = include_str!("pairs.jsonl");

/// For each measure, its outcomes in the tuning half and in the held-out half.
type Outcomes = BTreeMap<String, [Vec<bool>; 2]>;

pub fn run(earlier_build: Option<&Path>) {
    println!("| measure | tuning half | held out |\n|---|---|---|");
    for with_when in [false, true] {
        for (measure, halves) in outcomes(with_when) {
            let [tuned, held] = halves.map(|it| format!("{:.2} of {}", mean(it.clone()), it.len()));
            println!(
                "| {measure}{} | {tuned} | {held} |",
                if with_when { ", with `when`" } else { "" }
            );
        }
    }
    earlier_build.inspect(|program| compare_writes(&pairs(), program));
}

/// The share of the reversals in other words, with their `when`, for which `similar` has the earlier note.
pub fn named_in_other_words() -> f64 {
    let measure = "Reversals in wholly other words: `similar` names the earlier note";
    mean(outcomes(true)[measure].concat())
}

fn pairs() -> Vec<Value> {
    PAIRS.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn outcomes(with_when: bool) -> Outcomes {
    let (pairs, mut projects) = (pairs(), BTreeMap::<_, Vec<_>>::new());
    pairs
        .iter()
        .for_each(|pair| projects.entry(pair["project"].to_string()).or_default().push(pair));
    let (store, mut outcomes) = (Store::empty("pairs", DEFAULT.name), Outcomes::new());
    for (place, pairs) in projects.values().enumerate() {
        for (measure, outcome) in try_project(&store, pairs, with_when) {
            outcomes.entry(measure).or_default()[place % 2].push(outcome);
        }
    }
    outcomes
}

/// Stores every earlier note, then in another session every later one, and then asks the questions.
fn try_project(store: &Store, pairs: &[&Value], with_when: bool) -> Vec<(String, bool)> {
    let [earlier, later] = ["earlier", "later"].map(|which| {
        let mut client = store.mcp();
        let add = |pair: &&Value| {
            let when = if with_when { &pair[format!("{which}_when")] } else { &Value::Null };
            client.call(
                "add_memory",
                json!({ "content": pair[which], "when": when, "project": pair["project"] }),
            )
        };
        Vec::from_iter(pairs.iter().map(add))
    });
    let mut client = store.mcp();
    let mut outcomes = Vec::new();
    for ((pair, earlier), added) in pairs.iter().zip(&earlier).zip(&later) {
        let [earlier, later] =
            [earlier, added].map(|it| it["memory"]["id"].as_str().unwrap().to_owned());
        let mut ask = |which: &str| {
            client
                .call("query_memories", json!({ "query": pair[which], "project": pair["project"] }))
                ["results"]
                .take()
        };
        let similar = each(&added["similar"], "id");
        match pair["kind"].as_str().unwrap() {
            "unrelated" => outcomes
                .push(("Unrelated notes that get any `similar`".into(), !similar.is_empty())),
            "twins" => {
                let is_marked = ask("question")
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|hit| hit["id"] == earlier && hit["newer"].is_array());
                outcomes.push(("Twins that are both true, and have `newer`".into(), is_marked));
                for (question, id) in [("question", earlier), ("later_question", later)] {
                    outcomes.push((
                        "Twins that win their own question".into(),
                        ask(question)[0]["id"] == id,
                    ));
                }
            }
            kind => {
                let hits = ask("question");
                let place = |id: &String| each(&hits, "id").iter().position(|it| it == id);
                let is_first =
                    place(&later).unwrap_or(usize::MAX) < place(&earlier).unwrap_or(usize::MAX);
                let is_marked = place(&earlier)
                    .is_some_and(|at| hits[at]["newer"].to_string().contains(&later));
                let kind =
                    if kind == "reversal" { "that share words" } else { "in wholly other words" };
                for group in [&format!("Reversals {kind}"), "Reversals of both kinds"] {
                    outcomes.push((
                        format!("{group}: `similar` names the earlier note"),
                        similar.contains(&earlier),
                    ));
                    outcomes.push((format!("{group}: the later is first"), is_first));
                    outcomes.push((
                        format!("{group}: the later is first, or the earlier has `newer`"),
                        is_first || is_marked,
                    ));
                }
            }
        }
    }
    outcomes
}

/// Stores the same notes with this build and with another, each in a new store with the other's model.
fn compare_writes(pairs: &[Value], program: &Path) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(folder.path(), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let other = |arguments: &[&str]| {
        let mut command = Command::new(program);
        command
            .arg(format!("--local={}/store", folder.path().display()))
            .args(arguments)
            .current_dir("/");
        command
    };
    let status = other(&["status", "--wait", "--json"]).run().json();
    let model = MODELS.iter().find(|it| status["providers"][0]["model"] == it.info().identity);
    let store = Store::empty("pairs-writes", model.unwrap().name);
    let note =
        |pair: &Value, which: &str| json!({ "content": pair[which], "project": pair["project"] });
    let notes = ["earlier", "later"].map(|which| pairs.iter().map(move |pair| note(pair, which)));
    let (mut ours, mut theirs) = (store.mcp(), Mcp::open(other(&[])));
    let [now, before] = contest(
        &Vec::from_iter(notes.into_iter().flatten()),
        [&mut |note: &Value| drop(ours.add_with(note.clone())), &mut |note| {
            drop(theirs.add_with(note.clone()))
        }],
    );
    compare("Storing a note", now, "the other build", before);
    drop(theirs);
    other(&["stop"]).run().ok();
}
