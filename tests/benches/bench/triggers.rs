//! Do a note's triggers fire when they should, and only then? And are `similar` and `newer` right?

use std::path::Path;
use std::process::Command;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_tests::Run;
use serde_json::{Value, json};

use crate::quality::{mean, row};
use crate::store::Store;
use crate::timing::contest;
use crate::{data, pairs, software};

/// An error is set among these lines.
const OTHER_OUTPUT: [&str; 2] =
    ["Exit code 1\nCollecting 214 items\nStarting the workers", "Stopped after 3.2 s"];

pub fn rows(folder: &Path) {
    let [rank, right, silent, _] = software::rules(DEFAULT.name, true);
    row(
        "`rules.json` with `when`: MRR@10; hook right; silent",
        format!("{rank:.2}; {right:.2}; {silent:.2}"),
    );
    let [rank, right, silent] = software::security_rules(folder, DEFAULT.name);
    row(
        "Security rules with `when`: MRR@10; hook right; silent",
        format!("{rank:.2}; {right:.2}; {silent:.2}"),
    );
    row(
        "Reversals in other words that `similar` names",
        format!("{:.2}", pairs::named_in_other_words()),
    );
    decisions(&data::json_xz(folder, "decisions.json.xz"));
    errors(&data::json_xz(folder, "log-errors.json.xz"));
    quoted_errors(&data::json_xz(folder, "failed-commands.json.xz"));
    needless_requests(&data::json_xz(folder, "how-tos.json.xz"));
    speed();
}

/// None of these prompts lays down a rule. Each has a session of its own, so none meets the limit of three.
fn needless_requests(how_tos: &Value) {
    let store = Store::empty("requests", DEFAULT.name);
    let tasks = include_str!("replay-tasks.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let of_the_replay = Vec::from_iter(
        tasks.flat_map(|task| list(&task["steps"]).to_vec()).map(|step| step["prompt"].clone()),
    );
    let questions =
        Vec::from_iter(list(&how_tos["questions"]).iter().map(|it| it["query"].clone()));
    let counts = [of_the_replay, questions].map(|mut prompts| {
        prompts.retain(Value::is_string);
        let asks = |prompt: &&Value| {
            let session = format!("{:?}", std::time::SystemTime::now());
            store
                .hook("prompt", &json!({ "session_id": session, "prompt": prompt }))
                .contains("<team-memory-request>")
        };
        format!("{} of {}", prompts.iter().filter(asks).count(), prompts.len())
    });
    row(
        "Requests to save a rule: on the replay's prompts; on the how-to questions",
        counts.join("; "),
    );
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn place(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

/// Each record is saved in a session of its own, since those of one session never mark each other.
fn decisions(log: &Value) {
    let store = Store::empty("decisions", DEFAULT.name);
    let added = Vec::from_iter(
        list(&log["notes"]).iter().map(|it| store.mcp().call("add_memory", it.clone())),
    );
    let (pairs, id) = (list(&log["superseded"]), |at: usize| &added[at]["memory"]["id"]);
    let is_named = |pair: &&Value| {
        list(&added[place(&pair[1])]["similar"]).iter().any(|it| it["id"] == *id(place(&pair[0])))
    };
    let standing = Vec::from_iter(
        (0..added.len()).filter(|at| pairs.iter().all(|pair| place(&pair[0]) != *at)),
    );
    let mut client = store.mcp();
    let has_newer = |at: &&usize| {
        client.call("get_memory", json!({ "id": id(**at) }))["memory"]["newer"].is_array()
    };
    let (named, marked) =
        (pairs.iter().filter(is_named).count(), standing.iter().filter(has_newer).count());
    let asked = mean(added.iter().map(|it| !list(&it["similar"]).is_empty()));
    row(
        "Real decisions: `similar` names the earlier; false `newer`; saves with a `similar`",
        format!("{named} of {}; {marked} of {}; {asked:.2}", pairs.len(), standing.len()),
    );
}

fn after_a_failure(store: &Store, command: &Value, output: &Value) -> String {
    let error = [OTHER_OUTPUT[0], output.as_str().unwrap(), OTHER_OUTPUT[1]].join("\n");
    store.hook(
        "after-tool",
        &json!({ "tool_name": "Bash", "tool_input": { "command": command }, "error": error }),
    )
}

fn errors(set: &Value) {
    let (store, command) = (Store::empty("errors", DEFAULT.name), json!("./run"));
    let mut client = store.mcp();
    let add = |(number, line): (usize, &Value)| {
        // One line is longer than a pattern may be.
        let line = line.as_str().unwrap();
        let line = if line.len() > 1024 { line[..1024].rsplit_once(' ').unwrap().0 } else { line };
        client.add_with(json!({ "content": format!("See runbook {number}"), "errors": [line] }))
    };
    let ids = Vec::from_iter(list(&set["errors"]).iter().enumerate().map(add));
    let is_right = |it: &Value| {
        after_a_failure(&store, &command, &it["query"]).contains(&ids[place(&it["evidence"][0])])
    };
    let right = mean(list(&set["questions"]).iter().map(is_right));
    let silent = mean(
        list(&set["unrelated"]).iter().map(|it| after_a_failure(&store, &command, it).is_empty()),
    );
    row("`errors`: right; silent", format!("{right:.2}; {silent:.2}"));
}

/// A note quotes a kind's first run, and its other runs ask. Every second kind with one run has no note.
fn quoted_errors(kinds: &Value) {
    let store = Store::empty("quoted-errors", DEFAULT.name);
    let (mut client, mut single) = (store.mcp(), 0);
    let (mut questions, mut unrelated) = (Vec::new(), Vec::new());
    for runs in list(kinds).iter().map(|kind| list(&kind["runs"])) {
        single += usize::from(runs.len() == 1);
        if runs.len() == 1 && single % 2 == 0 {
            unrelated.push(&runs[0]);
            continue;
        }
        let [command, output] = ["command", "output"].map(|field| runs[0][field].as_str().unwrap());
        let id = client.add(&format!("`{command}` failed with:\n{output}\nSee the runbook."));
        questions.extend(runs[1..].iter().map(|run| (run, id.clone())));
    }
    let told = |run: &Value| after_a_failure(&store, &run["command"], &run["output"]);
    let right = mean(questions.iter().map(|(run, id)| told(run).contains(id)));
    let silent = mean(unrelated.iter().map(|run| told(run).is_empty()));
    row("Quoted errors: right; silent", format!("{right:.2}; {silent:.2}"));
}

/// The commands name a program that has patterns, so each is parsed, and none matches.
fn speed() {
    let store = Store::empty("triggers-speed", DEFAULT.name);
    let note = |number: usize| {
        let content =
            format!("Rule {number} of the team, which takes about as many words as most rules do.");
        match number % 3 {
            0 => {
                json!({ "content": content, "commands": [format!("{} deploy-{number} --force", ["git", "npm", "make", "docker"][number % 4])] })
            }
            1 => {
                json!({ "content": content, "globs": [format!("services/s{number}/**/*.{{rs,sql}}")] })
            }
            _ => {
                json!({ "content": content, "errors": [format!("the worker lost its lease on shard {number}")] })
            }
        }
    };
    store.load((0..1000).map(note));
    let call = |command: &str| json!({ "session_id": "s", "tool_name": "Bash", "tool_input": { "command": command } });
    store.hook("prompt", &json!({ "prompt": "go on" }));
    assert!(store.hook("before-tool", &call("git deploy-0 --force")).contains("Rule 0 "));
    let calls = || store.sql("SELECT count(*) FROM audit_events");
    let before = calls();
    let [hook, git] = contest(
        &vec![call("cd web && git status --short | head -5"); 200],
        [&mut |input: &Value| drop(store.hook("before-tool", input)), &mut |input| {
            drop(Command::new("git").arg("--version").run_with(input.to_string()).ok())
        }],
    );
    let trips = if calls() == before { "No round trip" } else { "Round trips" };
    row(
        "`hook before-tool` as a whole process, with 1,000 triggers",
        format!("{trips}, and {:.1} times `git --version`", hook / git),
    );
}
