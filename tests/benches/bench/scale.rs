//! Search at 100,000 notes. Loading them is slow, so the store is kept between runs.

use std::path::Path;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_models::client::Client;
use agent_memory_models::protocol::Purpose;
use agent_memory_tests::{Mcp, each};
use serde_json::{Value, json};

use crate::peer::{self, Peer};
use crate::quality::mean;
use crate::store::Store;
use crate::timing::{compare, contest};
use crate::{data, speed};

const NOTES: usize = 100_000;

/// Half are in one project, a tenth in each of four, and a hundredth in each of ten.
fn note((number, content): (usize, &String)) -> Value {
    let project = match number % 100 {
        0..50 => "half".into(),
        place @ 50..90 => format!("tenth-{}", place % 4),
        place => format!("hundredth-{}", place % 10),
    };
    let (tag, day) = (format!("tag-{}", number / 100 % 20), 1 + number / 7 % 28);
    json!({
        "content": content,
        "project": project,
        "tags": [tag],
        "occurred_at": format!("2026-02-{day:02}"),
    })
}

pub fn run(folder: &Path) {
    let (sentences, questions) = (data::aws_sentences(folder), data::aws_questions(folder));
    let notes: Vec<_> = sentences[..NOTES].iter().enumerate().map(note).collect();
    let large = Store::kept("scale");
    large.load(notes.iter().cloned());
    large.sql("VACUUM ANALYZE");
    let (small, mut peer) = (Store::empty("speed", DEFAULT.name), Peer::empty());
    small.load(notes[..1000].iter().cloned());
    sentences[..1000].iter().for_each(|note| peer.add(note));

    let (mut at_scale, mut at_1000) = (large.mcp(), small.mcp());
    for (filter, condition) in [
        (json!({}), "true"),
        (json!({ "project": "half" }), "project = 'half'"),
        (json!({ "project": "tenth-0" }), "project = 'tenth-0'"),
        (json!({ "tags": ["tag-0"] }), "'tag-0' = ANY (tags)"),
        (json!({ "since": "2026-02-28" }), "occurred_at >= '2026-02-28 00:00Z'"),
        (json!({ "project": "hundredth-0" }), "project = 'hundredth-0'"),
        (
            json!({ "project": "tenth-0", "tags": ["tag-0"] }),
            "project = 'tenth-0' AND 'tag-0' = ANY (tags)",
        ),
    ] {
        let ask = |client: &mut Mcp, query: &str, mode, limit| {
            let mut arguments = filter.clone();
            (arguments["query"], arguments["mode"], arguments["limit"]) =
                (json!(query), json!(mode), json!(limit));
            each(&client.call("query_memories", arguments)["results"], "id")
        };
        let [ours, smaller, theirs] = contest(
            &[&questions[..]; 3].concat(),
            [
                &mut |query| drop(ask(&mut at_scale, query, "hybrid", 5)),
                &mut |query| speed::search(&mut at_1000, query),
                &mut |query| peer.search(query),
            ],
        );
        compare(&format!("Search with {filter}"), ours, "ours at 1,000", smaller);
        compare("   ", ours, &format!("{} at 1,000", peer::NAME), theirs);
        let recall = |query: &String| {
            let found = ask(&mut at_scale, query, "vector", 10);
            mean(
                exactly_nearest(&large, query, condition)
                    .lines()
                    .map(|id| found.iter().any(|hit| hit == id)),
            )
        };
        println!(
            "    vector recall@10 against an exact scan: {:.3}",
            mean(questions.iter().map(recall))
        );
    }
}

fn exactly_nearest(store: &Store, query: &str, condition: &str) -> String {
    let models = Client::new(store.sockets().join("models.sock"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let vector = runtime
        .block_on(models.embed(Purpose::Query, vec![query.into()]))
        .unwrap()
        .vectors
        .remove(0);
    store.sql(&format!(
        "SET jit = off; SELECT id FROM notes JOIN passages ON note = id WHERE {condition}
         ORDER BY (embedding <#> '{vector:?}') + 0 LIMIT 10"
    ))
}
