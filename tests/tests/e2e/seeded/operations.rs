//! Random operations by four users of two tenants, held against the [model](super::model).

use std::collections::{BTreeSet, HashSet};
use std::mem::discriminant;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use agent_memory_tests::{LocalTeam, Mcp, dice, each, effort};
use fastrand::Rng;
use serde_json::{Value, json};

use super::model::{Model, Step, USERS, visibility, words_in};

/// It is there to end a step that never would, and not to time one.
const STEP_LIMIT: Duration = Duration::from_secs(180);

#[test]
fn random_operations_match_a_simple_model_leak_no_word_and_survive_export_and_import() {
    let (begin_step, steps) = mpsc::channel();
    let run = thread::spawn(move || run(|step| begin_step.send(step).unwrap()));
    let mut last = String::new();
    loop {
        match steps.recv_timeout(STEP_LIMIT) {
            Ok(step) => last = step,
            Err(RecvTimeoutError::Timeout) => panic!("a call never ended, in {last}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    if let Err(failure) = run.join() {
        eprintln!("in {last}");
        panic::resume_unwind(failure);
    }
}

fn run(begin_step: impl Fn(String)) {
    let team = LocalTeam::behind_http("requests_per_second = 10000");
    let by_http = team.http("/mc/mcp").as_holder_of(&team.key("administrator", "admin2"));
    let mut clients =
        [team.ssh("dev1"), team.ssh("dev2"), team.ssh("admin1"), Mcp::over_http(by_http)];
    let (mut model, mut dice) = (Model::default(), dice());
    let (mut refusals, mut taken, mut words_shown) = (BTreeSet::new(), HashSet::new(), 0);
    for number in 0..effort(200) {
        // Most steps are in one tenant, so that they meet.
        let (user, word) =
            (dice.usize(..2) + 2 * usize::from(dice.u8(..5) == 0), format!("w{number}z"));
        let step = choose(&mut dice, &model, &word);
        begin_step(format!("step {number}: {} {step:?}", USERS[user]));
        match (perform(&team, &mut clients[user], &model, &step, &word), model.refusal(user, &step))
        {
            (Ok(reply), None) => {
                model.take(user, &step, &word, &reply["memory"]);
                taken.insert(discriminant(&step));
                let similar = reply.get("similar").map(|it| each(it, "visibility"));
                let is_private = |it: &String| it == "private";
                assert!(
                    reply["memory"]["visibility"] == "private"
                        || !similar.iter().flatten().any(is_private)
                );
            }
            (Err(text), Some(code)) if text.starts_with(code) => drop(refusals.insert(code)),
            (reply, refusal) => panic!("{reply:?}, not {refusal:?}"),
        }
        if number % 10 == 0 {
            clients[user].call("end_session", json!({}));
            assert_eq!(listed(&mut clients[user]), model.notes_seen_by(user));
        }
        let watcher = if number % 10 == 5 { user ^ 2 } else { user ^ 1 };
        let allowed = model.words_seen_by(watcher);
        for (tool, arguments) in readings(&mut dice, &model, &word) {
            // A failure can only repeat what the watcher has sent.
            let reply = clients[watcher].attempt(tool, arguments.clone()).unwrap_or_else(|text| {
                assert!(
                    text.starts_with("NOT_FOUND") || text.starts_with("SESSION_"),
                    "{tool}: {text}"
                );
                text.into()
            });
            let shown = words_in(&reply);
            assert!(
                shown.is_subset(&allowed),
                "{} sees too much by {tool} {arguments}: {reply}",
                USERS[watcher]
            );
            words_shown += shown.len();
        }
    }
    assert!(["CONFLICT", "FORBIDDEN", "NOT_FOUND"].iter().all(|code| refusals.contains(code)));
    assert_eq!(taken.len(), 10, "every kind of step has to work at times");
    assert!(words_shown > 1000, "the reading tools showed only {words_shown} words");

    begin_step("the last checks".into());
    let tools = clients[0].request("tools/list", json!({}))["result"]["tools"].take();
    let tried = readings(&mut dice, &model, "");
    for tool in
        tools.as_array().unwrap().iter().filter(|it| it["annotations"]["readOnlyHint"] == true)
    {
        assert!(
            tried.iter().any(|(name, _)| tool["name"] == *name),
            "{} is not tried",
            tool["name"]
        );
    }
    check_export_and_import(&team);
    (0..4).for_each(|user| assert_eq!(listed(&mut clients[user]), model.notes_seen_by(user)));
}

fn choose(dice: &mut Rng, model: &Model, word: &str) -> Step {
    let count = model.notes.len();
    let hides = [None, None, Some(true), Some(true), Some(false)][dice.usize(..5)];
    // A private project's short name is also the whole name of a team's.
    let billing = if hides == Some(true) { format!("{word}/billing") } else { "billing".into() };
    let project = dice.bool().then_some(billing);
    let content = format!("fact {word} about src/{word}.rs");
    if count < 4 {
        return Step::Add { content, project, hides, supersedes: None };
    }
    let [at, other] = [(); 2].map(|()| dice.usize(count.saturating_sub(8)..count));
    let note = &model.notes[at];
    match dice.u8(..32) {
        0..3 => Step::Edit(at, content),
        // The author can still settle a forgotten note that is exposed, which has a test of its own.
        3..8 if note.status != "forgotten" || model.predecessors(at).count() == 0 => {
            Step::Show(at, dice.bool())
        }
        8..10 => Step::Forget(at),
        10..12 => Step::Restore(at),
        12..14 => Step::Expire(at, if dice.bool() { "2020-01-01" } else { "never" }),
        14..16 => Step::Conflict(at, other),
        16..18 => Step::Rate(at, if dice.bool() { "wrong" } else { "helpful" }),
        18 if note.status != "purged" => Step::Purge(at),
        19..21 => Step::Import { content, hides, supersedes: Some(at), is_forgotten: false },
        21..23 => {
            let content = format!("imported as number {count}");
            Step::Import { content, hides, supersedes: None, is_forgotten: dice.bool() }
        }
        23..27 => Step::Add { content, project, hides, supersedes: Some(at) },
        27..30 => {
            // The latest import's text again, or one of a few, so that some are duplicates.
            let imported = model.notes.iter().rfind(|it| it.content.starts_with("imported"));
            let (content, hides) = match imported.filter(|_| dice.bool()) {
                Some(note) => (note.content.clone(), Some(note.is_private)),
                None => (format!("fact {}", dice.u8(..2)), hides),
            };
            Step::Add { content, project: Some("p".into()), hides, supersedes: None }
        }
        _ => Step::Add { content, project, hides, supersedes: None },
    }
}

fn perform(
    team: &LocalTeam,
    client: &mut Mcp,
    model: &Model,
    step: &Step,
    word: &str,
) -> Result<Value, String> {
    let id = |at: &usize| &model.notes[*at].id;
    let (tool, mut arguments) = match step {
        Step::Add { content, project, hides, supersedes } => {
            let tags = supersedes.is_none().then_some([word]);
            let commands = tags.map(|_| [format!("make {word}")]);
            let arguments = json!({
                "content": content, "project": project, "tags": tags, "when": tags, "commands": commands,
                "visibility": hides.map(visibility), "supersedes": supersedes.as_ref().map(id),
            });
            ("add_memory", arguments)
        }
        Step::Import { content, hides, supersedes, is_forgotten } => {
            let record = json!({
                "content": content, "project": "p", "session_id": format!("import {}", model.notes.len()),
                "visibility": hides.map(visibility), "supersedes": supersedes.as_ref().map(id),
                "status": is_forgotten.then_some("forgotten"),
            });
            let report = client.call("import_database", json!({ "records": [record] }));
            if let Some(error) = report["rejected"][0]["error"].as_str() {
                return Err(error.into());
            }
            let mut found = client.call(
                "query_memories",
                json!({ "session_id": record["session_id"], "status": "all" }),
            );
            return Ok(json!({ "memory": found["results"][0].take() }));
        }
        Step::Edit(at, content) => ("update_memory", json!({ "id": id(at), "content": content })),
        Step::Show(at, hides) => {
            ("update_memory", json!({ "id": id(at), "visibility": visibility(*hides) }))
        }
        Step::Expire(at, end) => ("update_memory", json!({ "id": id(at), "expires_at": end })),
        Step::Conflict(at, other) => {
            ("update_memory", json!({ "id": id(at), "conflicts_with": id(other) }))
        }
        Step::Rate(at, rating) => {
            ("rate_memory", json!({ "id": id(at), "rating": rating, "reason": word }))
        }
        Step::Forget(at) => ("forget_memory", json!({ "id": id(at) })),
        Step::Restore(at) => {
            let version =
                client.attempt("get_memory", json!({ "id": id(at) }))?["memory"]["version"].take();
            ("update_memory", json!({ "id": id(at), "restore_version": version }))
        }
        Step::Purge(at) => return Ok(team.cli(&format!("purge --yes --json {}", id(at))).json()),
    };
    arguments.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    client.attempt(tool, arguments)
}

/// A call of every tool that reads. Only the searches have the step's word, since they repeat none.
fn readings(dice: &mut Rng, model: &Model, word: &str) -> Vec<(&'static str, Value)> {
    let count = model.notes.len();
    let id = &model.notes[dice.usize(count.saturating_sub(4)..count)].id;
    let (query, path) = (format!("which fact is about {word}?"), "/work/billing");
    vec![
        ("query_memories", json!({ "status": "all", "limit": 8 })),
        ("query_memories", json!({ "query": query, "limit": 5, "explain": true })),
        ("query_memories", json!({ "project": "biling", "needs_review": true })),
        ("get_memory", json!({ "id": id })),
        ("explore_graph", json!({ "start": id, "depth": 2, "limit": 12 })),
        ("list_projects", json!({ "path": path })),
        ("query_summaries", json!({})),
        ("resume_session", json!({ "session_id": format!("import {}", count - 1) })),
        ("export_database", json!({ "project": (["billing", "p", "general"][dice.usize(..3)]) })),
        ("healthcheck", json!({})),
        ("recall_for_prompt", json!({ "prompt": query, "path": path })),
        ("recall_for_brief", json!({ "path": path })),
        ("recall_for_file", json!({ "file": format!("src/{word}.rs"), "path": path })),
        ("recall_for_triggers", json!({ "path": path })),
        ("list_claims", json!({ "path": path })),
        ("list_concerns", json!({ "concern": (["conflict", "wrong", "scope"][dice.usize(..3)]) })),
        ("get_overview", json!({})),
    ]
}

fn listed(client: &mut Mcp) -> BTreeSet<String> {
    let (mut lines, mut cursor) = (BTreeSet::new(), Value::Null);
    loop {
        let page = client
            .call("query_memories", json!({ "status": "all", "limit": 100, "cursor": cursor }));
        let line = |it: &Value| {
            json!(["id", "author", "content", "visibility", "status"].map(|key| &it[key]))
                .to_string()
        };
        lines.extend(page["results"].as_array().unwrap().iter().map(line));
        cursor = page["next_cursor"].clone();
        if cursor.is_null() {
            return lines;
        }
    }
}

fn check_export_and_import(team: &LocalTeam) {
    team.add_store_without_a_model("~/laptop");
    let (here, there) = ("agent-memory --ssh dev1@localhost", "agent-memory --local=~/laptop");
    let export =
        |from: &str| crate::service::moving::essence(&team.run(&format!("{from} export")).ok());
    let before = export(here);
    team.run(&format!("{here} export | {here} import -"))
        .says("Imported 0 note(s), 0 of them private. 0 updated");
    team.run(&format!("{here} export | {there} import -")).ok();
    assert_eq!(export(here), before);
    assert_eq!(team.sql(crate::service::tallies::WRONG_TALLIES), "");
    // A history that starts in a colleague's private versions starts anew, as `added`.
    let comparable = |records: Vec<Value>| -> Vec<Value> {
        let relabel =
            |it: &Value| it.to_string().replace(r#""change":"edited""#, r#""change":"added""#);
        records.iter().map(|it| relabel(it).parse().unwrap()).collect()
    };
    let (before, after) = (comparable(before), comparable(export(there)));
    assert!(after.iter().all(|record| before.contains(record)));
    for merged in before.iter().filter(|record| !after.contains(record)) {
        let says = |it: &Value| ["content", "visibility", "status"].map(|key| it[key].clone());
        let is_a_duplicate = after.iter().any(|other| says(other) == says(merged));
        assert!(is_a_duplicate && merged["history"].is_null(), "{merged} is lost");
    }
}
