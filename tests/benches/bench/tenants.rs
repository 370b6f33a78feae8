//! Does one tenant's heavy call through the HTTP door delay another tenant's search?

use std::path::Path;
use std::thread;

use agent_memory_tests::{Mcp, Team};
use serde_json::{Value, json};

use crate::data;
use crate::timing::{compare, median, time};

const RECORDS: usize = 500;
/// With [`RECORDS`], this comes close to the 4 MiB that a request may have.
const RECORD_BYTES: usize = 7_500;
const IDLE_SEARCHES: usize = 200;

pub fn run(folder: &Path) {
    let sentences = data::aws_sentences(folder);
    let team = Team::behind_http("requests_per_second = 100000");
    // The worker would embed the imported notes, and that is not the door's work.
    team.run("systemctl stop agent-memory-worker").ok();
    let door = |role: &str| {
        let key = team.run(&format!("agent-memory key new --role {role} --user {role}")).ok();
        team.http("/mc/mcp").as_holder_of(&key)
    };
    let (importer, mut searcher) = (door("developer"), Mcp::over_http(door("administrator")));
    let notes: Vec<_> = sentences[..RECORDS].iter().map(|it| json!({ "content": it })).collect();
    searcher.call("import_database", json!({ "records": notes }));
    let mut queries = sentences[..RECORDS].iter().cycle();
    let mut search = || {
        let arguments = json!({ "query": queries.next(), "mode": "keyword", "limit": 5 });
        time(|| searcher.call("query_memories", arguments))
    };

    let mut text = sentences.iter().cycle();
    for at_once in [1, 8] {
        let imports: Vec<_> = (0..at_once).map(|_| large_import(&mut text)).collect();
        let idle: Vec<_> = (0..IDLE_SEARCHES).map(|_| search()).collect();
        let (mut busy, mut failures) = (Vec::new(), Vec::new());
        let took = time(|| {
            thread::scope(|scope| {
                let start = |arguments| {
                    let mut client = Mcp::over_http(importer.clone());
                    scope.spawn(move || client.attempt("import_database", arguments))
                };
                let running: Vec<_> = imports.into_iter().map(start).collect();
                while running.iter().any(|import| !import.is_finished()) {
                    busy.push(search());
                }
                failures.extend(running.into_iter().filter_map(|it| it.join().unwrap().err()));
            })
        });
        let slowest = busy.iter().copied().fold(0.0, f64::max);
        println!("{at_once} import(s) at once, with {} searches beside them", busy.len());
        // A tenant that overloads its own threads can run into its own time-outs.
        for failure in failures {
            println!("    An import failed: {failure}");
        }
        compare("    Median search", median(busy), "an idle door's", median(idle));
        compare("    Slowest search", slowest, "the imports' time", took);
    }
}

fn large_import<'a>(sentences: &mut impl Iterator<Item = &'a String>) -> Value {
    let record = |_| {
        let mut content = String::new();
        while content.len() < RECORD_BYTES {
            content.extend([sentences.next().expect("they repeat"), " "]);
        }
        json!({ "content": content })
    };
    json!({ "records": Vec::from_iter((0..RECORDS).map(record)) })
}
