//! Searching and counting at 100,000 notes, and at a million. Loading them is slow, so the stores
//! are kept between runs.

use std::path::Path;
use std::process::Command;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_models::client::Client;
use agent_memory_models::protocol::Purpose;
use agent_memory_tests::{Mcp, Run, each};
use serde_json::{Value, json};

use crate::peer::{self, Peer};
use crate::quality::mean;
use crate::store::Store;
use crate::timing::{compare, contest, median, percentile, times_in_turn};
use crate::{data, speed};

const NOTES: usize = 100_000;
/// The arguments of a search, and the same in SQL.
const FILTERS: [(&str, &str); 7] = [
    ("{}", "true"),
    (r#"{"project":"half"}"#, "project = 'half'"),
    (r#"{"project":"tenth-0"}"#, "project = 'tenth-0'"),
    (r#"{"project":"hundredth-0"}"#, "project = 'hundredth-0'"),
    (r#"{"tags":["tag-0"]}"#, "'tag-0' = ANY (tags)"),
    (r#"{"since":"2026-02-28"}"#, "occurred_at >= '2026-02-28 00:00Z'"),
    (r#"{"project":"tenth-0","tags":["tag-0"]}"#, "project = 'tenth-0' AND 'tag-0' = ANY (tags)"),
];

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
    measure(&hundred_thousand(folder), folder);
}

pub fn million(folder: &Path) {
    if !Store::folder("million").exists() {
        drop(hundred_thousand(folder));
        Command::new("cp").arg("-a").args(["scale", "million"].map(Store::folder)).run().ok();
    }
    let store = Store::kept("million");
    if store.mcp().count() <= NOTES as u64 {
        store.sql(include_str!("million.sql"));
    }
    measure(&store, folder);
}

pub fn hundred_thousand(folder: &Path) -> Store {
    let store = Store::kept("scale");
    store.load(data::aws_sentences(folder)[..NOTES].iter().enumerate().map(note));
    store.sql("VACUUM ANALYZE");
    store
}

fn measure(large: &Store, folder: &Path) {
    let (sentences, questions) = (data::aws_sentences(folder), data::aws_questions(folder));
    let (small, mut peer) = (Store::empty("speed", DEFAULT.name), Peer::empty());
    small.load(sentences[..1000].iter().enumerate().map(note));
    // Like the large store, it has statistics. Without them it would be slower, and flatter the ratios.
    small.sql("VACUUM ANALYZE");
    sentences[..1000].iter().for_each(|note| peer.add(note));
    let (mut at_scale, mut at_1000) = (large.mcp(), small.mcp());
    println!("{} notes", at_scale.count());

    for (tool, arguments) in [
        ("healthcheck", json!({})),
        ("list_projects", json!({})),
        ("recall_for_brief", json!({ "path": "/src/half" })),
    ] {
        let call = |client: &mut Mcp| drop(client.call(tool, arguments.clone()));
        let [ours, smaller] =
            contest(&[(); 100], [&mut |()| call(&mut at_scale), &mut |()| call(&mut at_1000)]);
        compare(tool, ours, "ours at 1,000", smaller);
    }

    let exact: Vec<_> = questions.iter().map(|query| exactly_nearest(large, query)).collect();
    for (place, (filter, _)) in FILTERS.into_iter().enumerate() {
        let ask = |client: &mut Mcp, query: &str, mode, limit| {
            let mut arguments: Value = filter.parse().unwrap();
            (arguments["query"], arguments["mode"], arguments["limit"]) =
                (json!(query), json!(mode), json!(limit));
            each(&client.call("query_memories", arguments)["results"], "id")
        };
        let times = times_in_turn(
            &[&questions[..]; 4].concat(),
            [
                &mut |query| drop(ask(&mut at_scale, query, "hybrid", 5)),
                &mut |query| speed::search(&mut at_1000, query),
                &mut |query| peer.search(query),
            ],
        );
        let slow = percentile(times[0].clone(), 99);
        let [ours, smaller, theirs] = times.map(median);
        compare(&format!("Search with {filter}"), ours, "ours at 1,000", smaller);
        compare("   ", ours, &format!("{} at 1,000", peer::NAME), theirs);
        compare("    99th percentile", slow, "the median", ours);
        let recall = |(query, exact): (&String, &Vec<Vec<String>>)| {
            let found = ask(&mut at_scale, query, "vector", 10);
            mean(exact[place].iter().map(|id| found.contains(id)))
        };
        println!(
            "    vector recall@10 against an exact scan: {:.3}",
            mean(questions.iter().zip(&exact).map(recall))
        );
    }
}

/// The ten nearest notes under each filter, from one scan of all vectors.
fn exactly_nearest(store: &Store, query: &str) -> Vec<Vec<String>> {
    let models = Client::new(store.sockets().join("models.sock"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let vector = runtime
        .block_on(models.embed(Purpose::Query, vec![query.into()]))
        .unwrap()
        .vectors
        .remove(0);
    let best = |(_, condition)| {
        format!(
            "SELECT string_agg(id, ' ')
             FROM (SELECT id FROM near WHERE {condition} ORDER BY distance LIMIT 10) best;"
        )
    };
    let lines = store.sql(&format!(
        "SET jit = off; SET work_mem = '64MB';
         CREATE TEMPORARY TABLE near AS SELECT id, project, tags, occurred_at, distance
         FROM (SELECT tenant, note, (embedding <#> '{vector:?}') + 0 AS distance FROM passages
               ORDER BY distance LIMIT 20000) p
         JOIN notes n ON (n.tenant, n.id) = (p.tenant, p.note); {}",
        FILTERS.map(best).concat()
    ));
    let nearest: Vec<Vec<_>> =
        lines.lines().map(|line| line.split(' ').map(String::from).collect()).collect();
    assert!(nearest.len() == FILTERS.len() && nearest.iter().all(|ids| ids.len() == 10));
    nearest
}
