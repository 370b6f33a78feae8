//! Search and the prompt hook on software text: how-tos, bug reports, code and a team's rules.

use std::fs;
use std::path::Path;

use agent_memory_tests::{Mcp, each};
use serde_json::{Value, json};

use crate::data;
use crate::quality::{mean, row};
use crate::store::Store;

/// One set's notes, in a store of their own.
struct Set {
    store: Store,
    client: Mcp,
}

struct Question {
    text: String,
    /// The ids of the notes that answer it.
    evidence: Vec<String>,
}

pub fn run(folder: &Path, model: &str) {
    let [how_tos, bugs, code] = ["how-tos", "bug-reports", "code-search"]
        .map(|name| data::json_xz(folder, &format!("{name}.json.xz")));
    let mut shortfalls = Vec::new();
    let (mut how_to_set, ids) = Set::load("how-tos", model, &how_tos["notes"]);
    let tasks = questions(&how_tos, "query", &ids);
    shortfalls.push(how_to_set.rank("how-tos", &tasks));
    let (mut bug_set, ids) = Set::load("bug-reports", model, &bugs["notes"]);
    let [reports, titles] = ["query", "title"].map(|field| questions(&bugs, field, &ids));
    shortfalls.push(bug_set.rank("whole bug reports", &reports));
    shortfalls.push(bug_set.rank("bug titles", &titles));

    for (name, set, own, foreign) in [
        ("how-tos", &mut how_to_set, &tasks, &titles),
        ("whole bug reports", &mut bug_set, &reports, &tasks),
    ] {
        row(&format!("Hook: right, {name}"), format!("{:.3}", set.right(own)));
        let silent = set.silent(foreign.iter().map(|it| &*it.text));
        row(&format!("Hook: silent on the other set's prompts, {name}"), format!("{silent:.3}"));
        let silent = set.silent_without_answers(own);
        row(&format!("Hook: silent with the answer removed, {name}"), format!("{silent:.3}"));
    }
    drop((how_to_set, bug_set));
    let [rank, right, silent, shortfall] = rules(model, false);
    row("Hook: right, team rules", format!("{right:.3}"));
    row("Hook: silent on tasks that need no rule", format!("{silent:.3}"));
    row("MRR@10, team rules", format!("{rank:.3}"));
    shortfalls.push(shortfall);

    let (mut code_set, ids) = Set::load("code-search", model, &code["notes"]);
    shortfalls.push(code_set.rank("code search", &questions(&code, "query", &ids)));
    let worst = shortfalls.into_iter().fold(f64::INFINITY, f64::min);
    row("The hybrid less its better half, at worst", format!("{worst:+.3}"));
}

/// Gives MRR@10, how often the hook is right and silent, and the hybrid's lead over its better half.
pub fn rules(model: &str, with_when: bool) -> [f64; 4] {
    let fixture: Value = serde_json::from_str(include_str!("../../fixtures/rules.json")).unwrap();
    let note = |case: &Value| json!({ "content": case["rule"], "when": if with_when { &case["when"] } else { &Value::Null } });
    let notes = fixture["cases"].as_array().unwrap().iter().map(note).collect();
    let (mut set, ids) = Set::load(if with_when { "rules-when" } else { "rules" }, model, &notes);
    let question = |(text, id)| Question { text, evidence: vec![id] };
    let tasks: Vec<_> =
        each(&fixture["cases"], "task").into_iter().zip(ids).map(question).collect();
    let [hybrid, keyword, vector] = set.reciprocal_ranks(&tasks);
    [
        hybrid,
        set.right(&tasks),
        set.silent(texts(&fixture["unrelated"])),
        hybrid - keyword.max(vector),
    ]
}

/// Gives MRR@10, how often the hook is right, and how often it is silent on the how-to questions.
pub fn security_rules(folder: &Path, model: &str) -> [f64; 3] {
    let [rules, how_tos] =
        ["security-rules", "how-tos"].map(|name| data::json_xz(folder, &format!("{name}.json.xz")));
    let (mut set, ids) = Set::load("security-rules", model, &rules["notes"]);
    let (tasks, others) = (questions(&rules, "query", &ids), each(&how_tos["questions"], "query"));
    [
        set.reciprocal_ranks(&tasks)[0],
        set.right(&tasks),
        set.silent(others.iter().map(String::as_str)),
    ]
}

impl Set {
    /// A note is a text, or the arguments of `add_memory`. Gives the id of each too. The vectors take minutes, so the store is kept for the next run.
    fn load(name: &str, model: &str, notes: &Value) -> (Self, Vec<String>) {
        let name = format!("{name}-{model}");
        let file = Store::folder(&name).join("ids.txt");
        if !file.exists() {
            let store = Store::empty(&name, model);
            let mut client = store.mcp();
            let add = |note: &Value| match note.as_str() {
                Some(text) => client.add(text),
                None => client.add_with(note.clone()),
            };
            let ids: Vec<_> = notes.as_array().unwrap().iter().map(add).collect();
            store.cli(&["status", "--wait"]).ok();
            fs::write(&file, ids.join("\n")).unwrap();
        }
        let store = Store::kept(&name);
        let ids = fs::read_to_string(file).unwrap().lines().map(String::from).collect();
        (Self { client: store.mcp(), store }, ids)
    }

    /// Prints MRR@10, and gives by how much the hybrid's exceeds that of its better half.
    fn rank(&mut self, name: &str, questions: &[Question]) -> f64 {
        let [hybrid, keyword, vector] = self.reciprocal_ranks(questions);
        let figures = format!("{hybrid:.3} (keywords {keyword:.3}, vectors {vector:.3})");
        row(&format!("MRR@10, {name}"), figures);
        hybrid - keyword.max(vector)
    }

    fn reciprocal_ranks(&mut self, questions: &[Question]) -> [f64; 3] {
        ["hybrid", "keyword", "vector"].map(|mode| {
            mean(questions.iter().map(|Question { text, evidence }| {
                let found =
                    self.client.call("query_memories", json!({ "query": text, "mode": mode }));
                let rank =
                    each(&found["results"], "id").iter().position(|id| evidence.contains(id));
                rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f64)
            }))
        })
    }

    /// What the hook prints. With no session's id, it does not keep back what it has said before.
    fn hook(&self, prompt: &str) -> String {
        self.store.hook("prompt", &json!({ "prompt": prompt }))
    }

    fn right(&self, questions: &[Question]) -> f64 {
        mean(questions.iter().map(|Question { text, evidence }| {
            let printed = self.hook(text);
            evidence.iter().any(|id| printed.contains(id))
        }))
    }

    fn silent<'a>(&self, prompts: impl Iterator<Item = &'a str>) -> f64 {
        mean(prompts.map(|prompt| self.hook(prompt).is_empty()))
    }

    /// The evidence of all the questions is forgotten at once, and then restored.
    fn silent_without_answers(&mut self, questions: &[Question]) -> f64 {
        let answers = || questions.iter().flat_map(|question| &question.evidence);
        answers().for_each(|id| drop(self.client.call("forget_memory", json!({ "id": id }))));
        let silent = self.silent(questions.iter().map(|question| &*question.text));
        for id in answers() {
            self.client.call("update_memory", json!({ "id": id, "restore_version": 1 }));
        }
        silent
    }
}

fn questions(set: &Value, field: &str, ids: &[String]) -> Vec<Question> {
    let question = |question: &Value| {
        let places = question["evidence"].as_array().unwrap().iter();
        let evidence = places.map(|place| ids[place.as_u64().unwrap() as usize].clone()).collect();
        Question { text: question[field].as_str().unwrap().into(), evidence }
    };
    set["questions"].as_array().unwrap().iter().map(question).collect()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap())
}
