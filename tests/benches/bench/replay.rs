//! Replays 40 commits of urllib3 as sessions of an agent, and counts what the hooks tell it.
//!
//! The notes, the sessions and the labels are model-written and model-labelled. `docs/benchmarks.md`
//! says who saw what.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_tests::Run;
use serde_json::{Value, json};

use crate::quality::{mean, row};
use crate::stale::git;
use crate::store::Store;
use crate::triggers::{self, list};

const NOTES: &str = include_str!("replay-notes.jsonl");
const TASKS: &str = include_str!("replay-tasks.jsonl");
/// Release 2.1.0, at which the notes were written.
const OLD: &str = "69be2992f8a25a1f27e49f339e4d5b98dec07462";
/// The first notes are those that a rules file would have.
const CORE: usize = 50;

/// What one session was told.
#[derive(Default)]
struct Told {
    bytes: usize,
    /// The key of each record after the brief. Any but a note's is empty.
    offers: Vec<String>,
    notes: BTreeSet<String>,
}

/// `other_build` is an earlier one, which has no triggers. It gets only the replay.
pub fn run(data: &Path, repository: &Path, other_build: Option<&Path>) {
    let [notes, tasks] = [NOTES, TASKS].map(|lines| {
        Vec::from_iter(lines.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()))
    });
    let store =
        Store::empty_for(other_build.unwrap_or(&Store::this_build()), "replay", DEFAULT.name);
    let [tree, source] = ["urllib3", "source/urllib3"].map(|name| store.0.join(name));
    for clone in [&tree, &source] {
        git(repository, &["clone", "-q", "--no-checkout", ".", clone.to_str().unwrap()]);
        git(clone, &["remote", "set-url", "origin", "https://github.com/urllib3/urllib3"]);
        git(clone, &["checkout", "-q", "-B", "main", OLD]);
    }
    store.command().args(["import", "--git"]).current_dir(&tree).run().ok();
    store.cli(&["docs", "add", source.to_str().unwrap()]).ok();
    store.cli(&["docs", "sync", "--wait"]).ok();

    println!("| measure | figure |\n|---|---|");
    let (mut keys, mut asked) = (BTreeMap::new(), Vec::new());
    for count in [CORE, notes.len()] {
        for note in &notes[keys.len()..count] {
            let mut arguments = note.as_object().unwrap().clone();
            let key = arguments.remove("key").unwrap();
            arguments
                .retain(|name, _| other_build.is_none() || name == "content" || name == "pinned");
            arguments.extend(
                [("repo", "urllib3/urllib3"), ("branch", "main"), ("commit", OLD)]
                    .map(|(name, value)| (name.into(), value.into())),
            );
            let added = store.mcp().call("add_memory", arguments.into());
            asked.push(!list(&added["similar"]).is_empty());
            keys.insert(
                added["memory"]["id"].as_str().unwrap().to_owned(),
                key.as_str().unwrap().to_owned(),
            );
        }
        store.cli(&["docs", "sync", "--wait"]).ok();
        let told = Vec::from_iter(tasks.iter().map(|task| replay(&store, &tree, task, &keys)));
        report(&notes[..count], &tasks, &told);
        // To read a note by its id would count as use, and put it into the brief.
        let mut client = store.mcp();
        let has_newer = |note: &&Value| {
            let found =
                client.call("query_memories", json!({ "query": note["content"], "limit": 3 }));
            list(&found["results"])
                .iter()
                .any(|it| it["content"] == note["content"] && it["newer"].is_array())
        };
        let marked = notes[..count].iter().filter(has_newer);
        row(
            &format!(
                "Replay, {count} notes: saves that replace nothing, and get a `similar`; a false `newer`"
            ),
            format!("{:.2}; {:.2}", mean(asked.clone()), marked.count() as f64 / count as f64),
        );
    }
    if other_build.is_none() {
        drop(store);
        triggers::rows(data);
    }
}

/// Runs the hooks as Claude Code would, in the tree before the task's commit.
fn replay(store: &Store, tree: &Path, task: &Value, keys: &BTreeMap<String, String>) -> Told {
    let commit = task["commit"].as_str().unwrap();
    git(tree, &["reset", "-q", "--hard", &format!("{commit}^")]);
    git(tree, &["update-ref", "refs/remotes/origin/main", "HEAD"]);
    let mut told = Told::default();
    let mut fire = |event: &str, mut input: Value| {
        (input["session_id"], input["cwd"]) =
            (format!("{commit} {}", keys.len()).into(), json!(tree));
        let printed = store.hook(event, &input);
        let answer =
            serde_json::from_str::<Value>(&printed).map(|it| it["hookSpecificOutput"].clone());
        let answer = answer.unwrap_or(json!({ "additionalContext": printed }));
        let block = answer["additionalContext"]
            .as_str()
            .or(answer["permissionDecisionReason"].as_str())
            .unwrap();
        told.bytes += block.len();
        for record in block.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let key =
                record["id"].as_str().and_then(|id| keys.get(id)).cloned().unwrap_or_default();
            if event != "session-start" {
                told.offers.push(key.clone());
            }
            told.notes.insert(key);
        }
    };
    fire("session-start", json!({ "source": "startup" }));
    for step in list(&task["steps"]) {
        let on_file = |tool, path: &Value| json!({ "tool_name": tool, "tool_input": { "file_path": tree.join(path.as_str().unwrap()) } });
        if step["prompt"].is_string() {
            fire("prompt", step.clone());
        } else if step["read"].is_string() {
            fire("file", on_file("Read", &step["read"]));
        } else if step["edit"].is_string() {
            fire("before-tool", on_file("Edit", &step["edit"]));
            fire("file", on_file("Edit", &step["edit"]));
        } else {
            let mut call = json!({ "tool_name": "Bash", "tool_input": { "command": step["run"] } });
            fire("before-tool", call.clone());
            if let Some(output) = step["output"].as_str() {
                call["error"] = format!("Exit code 1\n{output}").into();
                fire("after-tool", call);
            }
        }
    }
    told
}

fn report(notes: &[Value], tasks: &[Value], told: &[Told]) {
    let sessions = || tasks.iter().map(|task| list(&task["needed"])).zip(told);
    let delivered = |among: &[Value]| {
        let is_among = |key: &&Value| among.iter().any(|note| note["key"] == **key);
        let outcomes = sessions().flat_map(|(needed, told)| {
            needed.iter().filter(is_among).map(|key| told.notes.contains(key.as_str().unwrap()))
        });
        let outcomes = Vec::from_iter(outcomes);
        format!("{:.2} of {}", mean(outcomes.clone()), outcomes.len())
    };
    let mut bytes = Vec::from_iter(told.iter().map(|told| told.bytes));
    bytes.sort_unstable();
    let as_a_file: usize =
        notes.iter().map(|note| format!("- {}\n", note["content"].as_str().unwrap()).len()).sum();
    let name = format!("Replay, {} notes", notes.len());
    row(
        &format!("{name}: needed notes of the first {CORE} delivered; bytes in a median session"),
        format!(
            "{}; {} (as a rules file: 1.00; {as_a_file})",
            delivered(&notes[..CORE]),
            bytes[bytes.len() / 2]
        ),
    );
    if notes.len() > CORE {
        row(&format!("{name}: needed notes of all delivered"), delivered(notes));
    }
    let offers = sessions()
        .flat_map(|(needed, told)| told.offers.iter().map(|key| needed.contains(&json!(key))));
    let offers = Vec::from_iter(offers);
    let others = told.iter().flat_map(|told| &told.offers).filter(|key| key.is_empty()).count();
    row(
        &format!("{name}: offers after the brief that were needed"),
        format!("{:.2} of {}, of which {others} were no note", mean(offers.clone()), offers.len()),
    );
}
