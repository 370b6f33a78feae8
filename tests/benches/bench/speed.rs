//! How fast, and how small, at 1,000 notes, beside the peer.

use std::path::Path;
use std::process::Stdio;
use std::thread;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_tests::{Database, Mcp, Run, Team, each};
use serde_json::json;

use crate::data;
use crate::peer::{self, Agentrecall, Peer};
use crate::store::Store;
use crate::timing::{compare, contest, median, megabytes, time};

pub fn run(folder: &Path) {
    let (sentences, questions) = (data::aws_sentences(folder), data::aws_questions(folder));
    let (store, mut peer) = (Store::empty("speed", DEFAULT.name), Peer::empty());
    let mut client = store.mcp();
    let [ours, theirs] = contest(
        &sentences[..1000],
        [&mut |note| drop(client.add(note)), &mut |note| peer.add(note)],
    );
    compare("Store", ours, peer::NAME, theirs);
    let asked = [&questions[..]; 6].concat();
    let [ours, theirs] =
        contest(&asked, [&mut |query| search(&mut client, query), &mut |query| peer.search(query)]);
    compare("Search", ours, peer::NAME, theirs);
    let mut fastest = Agentrecall::with(&sentences[..1000]);
    let [ours, theirs] = contest(
        &asked,
        [&mut |query| search(&mut client, query), &mut |query| fastest.search(query)],
    );
    compare("   ", ours, "agentrecall", theirs);
    drop(fastest);
    let [ours, theirs] = contest(
        &questions,
        [&mut |query| hook_prompt(&store, query), &mut |query| peer.search(query)],
    );
    // A hook never fails, so only the audit trail shows that each one searched.
    let searches = "SELECT count(*) FROM audit_events WHERE tool = 'recall_for_prompt'";
    assert_eq!(store.sql(searches), questions.len().to_string());
    compare("`hook prompt`, as a whole process", ours, &format!("{}'s search", peer::NAME), theirs);
    let resident = |process| megabytes(process, "VmRSS:").unwrap();
    println!(
        "Resident memory: {:.1} MB, of which {:.1} MB are its own and not shared code; {} has {:.0} MB",
        resident(client.process_id()),
        megabytes(client.process_id(), "RssAnon:").unwrap(),
        peer::NAME,
        resident(peer.process_id())
    );
    println!(
        "The tools' list: {} bytes",
        client.request("tools/list", json!({}))["result"].to_string().len()
    );
    drop(peer);

    let quiet = search_time(&mut client, &asked);
    // A note of this length is left to the worker.
    sentences[20_000..26_000].chunks(300).for_each(|part| drop(store.mcp().add(&part.join(" "))));
    let busy = search_time(&mut client, &asked);
    assert_ne!(store.mcp().call("healthcheck", json!({}))["pending_embeddings"], 0);
    store.cli(&["status", "--wait"]).ok();
    compare("Search during a backfill", busy, "the same store before it", quiet);
    // The long notes slow a search by themselves, so this ratio is the backfill's own part.
    compare("   ", busy, "the same store after it", search_time(&mut client, &asked));
    crowd(&store, &sentences[30_000..31_000], &questions);
    drop((client, store));
    beside_an_import(&sentences, &asked);
}

/// On a store of its own: long notes would slow the quiet searches, and flatter the ratio.
fn beside_an_import(sentences: &[String], asked: &[String]) {
    let (store, record) = (Store::empty("speed", DEFAULT.name), |note| json!({ "content": note }));
    store.load(sentences[..1000].iter().map(record));
    let mut client = store.mcp();
    let quiet = search_time(&mut client, asked);
    let file = store.file_of(sentences[1000..].iter().map(record));
    let mut import = store.command().arg("import").arg(file).stdout(Stdio::null()).spawn().unwrap();
    let busy = search_time(&mut client, asked);
    compare("Search during an import", busy, "the same store before it", quiet);
    assert!(import.try_wait().unwrap().is_none());
    import.kill().and_then(|()| import.wait()).unwrap();
}

/// Fifty clients write and search in turn. A failure, or a result without vectors, is an error.
fn crowd(store: &Store, notes: &[String], questions: &[String]) {
    let work = |notes: &[String]| {
        let mut client = store.mcp();
        let calls = notes.iter().zip(questions).flat_map(|(note, query)| {
            [
                ("add_memory", json!({ "content": note })),
                ("query_memories", json!({ "query": query })),
            ]
        });
        let has_vectors = |result: serde_json::Value| {
            result.get("warnings").is_none_or(|list| each(list, "code") == ["SECRET_MASKED"])
        };
        calls
            .filter(|(tool, arguments)| {
                !client.attempt(tool, arguments.clone()).is_ok_and(has_vectors)
            })
            .count()
    };
    let mut errors = 0;
    let took = time(|| {
        thread::scope(|scope| {
            let clients: Vec<_> =
                notes.chunks(notes.len() / 50).map(|notes| scope.spawn(|| work(notes))).collect();
            errors = clients.into_iter().map(|client| client.join().unwrap()).sum();
        })
    });
    println!(
        "50 clients: {errors} errors in {} calls, {:.0} calls a second",
        2 * notes.len(),
        2000.0 * notes.len() as f64 / took
    );
}

/// From spawning ssh over a warm connection to the first search result.
pub fn start(folder: &Path) {
    let (notes, query) = (&data::aws_sentences(folder)[..1000], &data::aws_questions(folder)[0]);
    let mut peer = Peer::empty();
    notes.iter().for_each(|note| peer.add(note));
    let greeting =
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": Mcp::greeting() });
    let requests = format!(
        "{greeting}\n{}\n",
        Mcp::line(1, "query_memories", json!({ "query": query, "limit": 5 }))
    );
    // Timed inside the host, so that entering it does not count.
    let script = r#"mapfile -t requests
        for round in $(seq 10); do
            began=${EPOCHREALTIME/.}
            coproc ssh -T -S /run/master dev1@localhost 'mcp agent-memory'
            for request in "${requests[@]}"; do echo "$request" >&${COPROC[1]}; reply=$(head -n 1 <&${COPROC[0]}); done
            echo $((${EPOCHREALTIME/.} - began))
            [[ $reply == *score* && $reply != *warnings* ]]
            exec {COPROC[1]}>&-; wait
        done"#;
    for (database, what) in [
        (Database::Timescale, "Start over ssh"),
        (Database::Container, "Start over ssh, through the container"),
    ] {
        let team = Team::start(database);
        let mut client = team.ssh("dev1");
        notes.iter().for_each(|note| drop(client.add(note)));
        team.run("ssh -fN -M -S /run/master dev1@localhost > /dev/null 2>&1").ok();
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..5 {
            ours.extend(
                team.command("root", script)
                    .run_with(&requests)
                    .ok()
                    .lines()
                    .map(|micros| micros.parse::<f64>().unwrap() / 1000.0),
            );
            theirs.push(peer.start_time(query));
        }
        compare(what, median(ours), &format!("{}'s local start", peer::NAME), median(theirs));
        hooks_over_ssh(&team, &mut peer, &data::aws_questions(folder));
    }
}

/// Whole processes, timed inside the host. The peer takes its turn after every ten.
fn hooks_over_ssh(team: &Team, peer: &mut Peer, questions: &[String]) {
    let script = r#"while read -r input; do
            began=${EPOCHREALTIME/.}
            agent-memory --ssh dev1@localhost hook prompt <<< "$input" > /dev/null
            echo $((${EPOCHREALTIME/.} - began))
        done"#;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for prompts in questions.chunks(10) {
        let input = |prompt| format!("{}\n", json!({ "cwd": "/", "prompt": prompt }));
        let times = team
            .command("root", script)
            .run_with(String::from_iter(prompts.iter().map(input)))
            .ok();
        ours.extend(times.lines().map(|micros| micros.parse::<f64>().unwrap() / 1000.0));
        theirs.extend(prompts.iter().map(|prompt| time(|| peer.search(prompt))));
    }
    let searches = "SELECT count(*) FROM audit_events WHERE tool = 'recall_for_prompt'";
    assert_eq!(team.sql(searches), questions.len().to_string());
    compare(
        "    `hook prompt`, as a whole process",
        median(ours),
        &format!("{}'s search", peer::NAME),
        median(theirs),
    );
}

fn hook_prompt(store: &Store, prompt: &str) {
    let mut command = store.command();
    command.args(["hook", "prompt"]).env("XDG_STATE_HOME", store.0.join("hooks"));
    command.run_with(json!({ "cwd": "/", "prompt": prompt }).to_string()).ok();
}

/// The median, for a lone client.
fn search_time(client: &mut Mcp, asked: &[String]) -> f64 {
    median(asked.iter().map(|query| time(|| search(client, query))).collect())
}

pub fn search(client: &mut Mcp, query: &str) {
    let result = client.call("query_memories", json!({ "query": query, "limit": 5 }));
    assert!(result["warnings"].is_null() && result["results"][4].is_object(), "{result}");
}
