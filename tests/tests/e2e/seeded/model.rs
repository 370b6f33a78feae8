//! Random operations by four users of two tenants, held against a model that is a list of notes.

use std::collections::BTreeSet;

use agent_memory_tests::{LocalTeam, Mcp, dice, each, effort};
use serde_json::{Value, json};

const USERS: [&str; 4] = ["dev1", "dev2", "admin1", "admin2"];

#[derive(Clone)]
struct Note {
    id: String,
    /// An index into `USERS`. Half of that is the tenant.
    author: usize,
    content: String,
    is_private: bool,
    status: &'static str,
    successor: Option<usize>,
}

#[derive(Clone, Debug)]
enum Step {
    Add { content: String, is_private: bool, supersedes: Option<usize> },
    Edit(usize, String),
    Show(usize, bool),
    Forget(usize),
    Restore(usize),
}

#[derive(Clone, Default)]
struct Model(Vec<Note>);

impl Note {
    fn is_seen_by(&self, user: usize) -> bool {
        self.author / 2 == user / 2 && (!self.is_private || self.author == user)
    }
}

impl Model {
    /// Gives the note that the step answers with, or the failure's code.
    fn take(&mut self, user: usize, step: &Step) -> Result<usize, &'static str> {
        let notes = &mut self.0;
        let refuse_if = |is_wrong: bool, code| if is_wrong { Err(code) } else { Ok(()) };
        let (Step::Add { supersedes: Some(at), .. }
        | Step::Edit(at, _)
        | Step::Show(at, _)
        | Step::Forget(at)
        | Step::Restore(at)) = *step
        else {
            return Ok(self.add(user, step));
        };
        refuse_if(!notes[at].is_seen_by(user), "NOT_FOUND")?;
        let Note { author, is_private, status, successor, .. } = notes[at].clone();
        match step {
            Step::Add { is_private: hides, .. } => {
                refuse_if(*hides && !is_private, "FORBIDDEN")?;
                refuse_if(status != "active", "CONFLICT")?;
                (notes[at].status, notes[at].successor) = ("superseded", Some(notes.len()));
                return Ok(self.add(user, step));
            }
            Step::Edit(..) | Step::Show(..) if status == "forgotten" => return Err("CONFLICT"),
            Step::Edit(_, content) => notes[at].content = content.clone(),
            Step::Show(_, hides) if *hides != is_private => {
                let retires_a_team_note =
                    notes.iter().any(|it| it.successor == Some(at) && !it.is_private);
                let has_a_private_successor = successor.is_some_and(|it| notes[it].is_private);
                refuse_if(
                    author != user
                        || if *hides { retires_a_team_note } else { has_a_private_successor },
                    "FORBIDDEN",
                )?;
                notes[at].is_private = *hides;
            }
            Step::Show(..) => {}
            Step::Forget(_) => notes[at].status = "forgotten",
            Step::Restore(_) => (notes[at].status, notes[at].successor) = ("active", None),
        }
        Ok(at)
    }

    fn add(&mut self, author: usize, step: &Step) -> usize {
        let Step::Add { content, is_private, .. } = step.clone() else { unreachable!() };
        let is_same = |it: &Note| {
            it.is_seen_by(author)
                && (&it.content, it.is_private, it.status) == (&content, is_private, "active")
        };
        self.0.iter().position(is_same).unwrap_or_else(|| {
            self.0.push(Note {
                id: String::new(),
                author,
                content,
                is_private,
                status: "active",
                successor: None,
            });
            self.0.len() - 1
        })
    }

    fn seen_by(&self, user: usize) -> BTreeSet<String> {
        let line = |it: &Note| {
            json!([it.id, USERS[it.author], it.content, visibility(it.is_private), it.status])
                .to_string()
        };
        self.0.iter().filter(|note| note.is_seen_by(user)).map(line).collect()
    }
}

fn visibility(is_private: bool) -> &'static str {
    if is_private { "private" } else { "team" }
}

fn perform(client: &mut Mcp, model: &Model, step: &Step) -> Result<Value, String> {
    let id = |at: &usize| &model.0[*at].id;
    let (tool, arguments) = match step {
        Step::Add { content, is_private, supersedes } => (
            "add_memory",
            json!({
                "content": content,
                "project": "p",
                "visibility": visibility(*is_private),
                "supersedes": supersedes.as_ref().map(id),
            }),
        ),
        Step::Edit(at, content) => ("update_memory", json!({ "id": id(at), "content": content })),
        Step::Show(at, hides) => {
            ("update_memory", json!({ "id": id(at), "visibility": visibility(*hides) }))
        }
        Step::Forget(at) => ("forget_memory", json!({ "id": id(at) })),
        Step::Restore(at) => {
            let version =
                client.attempt("get_memory", json!({ "id": id(at) }))?["memory"]["version"].take();
            ("update_memory", json!({ "id": id(at), "restore_version": version }))
        }
    };
    client.attempt(tool, arguments)
}

fn listed(client: &mut Mcp, query: Option<&str>) -> BTreeSet<String> {
    let (mut lines, mut cursor) = (BTreeSet::new(), Value::Null);
    loop {
        let page = client.call(
            "query_memories",
            json!({ "query": query, "status": "all", "limit": 100, "cursor": cursor }),
        );
        let line = |it: &Value| {
            json!(["id", "author", "content", "visibility", "status"].map(|key| &it[key]))
                .to_string()
        };
        lines.extend(page["results"].as_array().unwrap().iter().map(line));
        cursor = page["next_cursor"].clone();
        if cursor.is_null() || query.is_some() {
            return lines;
        }
    }
}

#[test]
fn random_operations_match_a_simple_model_and_survive_export_and_import() {
    let team = LocalTeam::behind_http("requests_per_second = 10000");
    team.add_store("~/laptop");
    let by_http = team.http("/mc/mcp").as_holder_of(&team.key("administrator", "admin2"));
    let mut clients =
        [team.ssh("dev1"), team.ssh("dev2"), team.ssh("admin1"), Mcp::over_http(by_http)];
    let (mut model, mut dice, mut outcomes) = (Model::default(), dice(), BTreeSet::new());
    for number in 0..effort(300) {
        let (user, count) = (dice.usize(..4), model.0.len());
        // Recent notes, so that steps meet; and few texts, so that some are duplicates.
        let at = (count > 0).then(|| dice.usize(count.saturating_sub(12)..count));
        let content = format!("fact {}", number / 100 * 8 + dice.usize(..8));
        let step = match (dice.u8(..8), at) {
            (0, Some(at)) => Step::Edit(at, content),
            (1 | 2, Some(at)) => Step::Show(at, dice.bool()),
            (3, Some(at)) => Step::Forget(at),
            (4, Some(at)) => Step::Restore(at),
            (5, supersedes) => {
                Step::Add { content: format!("news {number}"), is_private: dice.bool(), supersedes }
            }
            _ => Step::Add { content, is_private: dice.bool(), supersedes: None },
        };
        let (reply, context) = (
            perform(&mut clients[user], &model, &step),
            format!("step {number}: {} {step:?}", USERS[user]),
        );
        let expected = model.take(user, &step);
        outcomes.insert(expected.map(drop));
        match (reply, expected) {
            (Ok(reply), Ok(at)) => {
                let id = reply["memory"]["id"].as_str().unwrap();
                assert!(at == count || model.0[at].id == id, "{context}");
                model.0[at].id = id.into();
                let may_be_named = |id: &String| {
                    let mut seen = model.0.iter().filter(|it| it.id == *id && it.is_seen_by(user));
                    seen.any(|it| !it.is_private || model.0[at].is_private)
                };
                assert!(
                    reply.get("similar").is_none_or(|it| each(it, "id").iter().all(may_be_named)),
                    "{context}"
                );
            }
            (Err(text), Err(code)) => assert!(text.starts_with(code), "{context}: {text}"),
            (reply, expected) => panic!("{context}: {reply:?}, not {expected:?}"),
        }
        let watcher = dice.usize(..4);
        match number % 10 {
            0 => {
                assert_eq!(listed(&mut clients[watcher], None), model.seen_by(watcher), "{context}")
            }
            _ => assert!(
                listed(&mut clients[watcher], Some("fact")).is_subset(&model.seen_by(watcher)),
                "{context}"
            ),
        }
    }
    assert_eq!(outcomes.len(), 4, "every kind of outcome has to occur");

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
    (0..4).for_each(|user| assert_eq!(listed(&mut clients[user], None), model.seen_by(user)));
}
