//! Guards on the order of results, and on the plans that find them.

use agent_memory_tests::{Private, each};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// Has PostgreSQL log what each of the tenant's statements really read.
const LOG_PLANS: &str = "
    ALTER ROLE mcp_postgres_local SET session_preload_libraries = auto_explain;
    ALTER ROLE mcp_postgres_local SET auto_explain.log_min_duration = 0;
    ALTER ROLE mcp_postgres_local SET auto_explain.log_analyze = on";

#[test]
fn paraphrases_and_identifiers_find_their_notes() {
    let fixture: Value =
        serde_json::from_str(include_str!("../../../fixtures/ranking.json")).unwrap();
    let store = Private::start();
    let mut client = store.mcp();
    let (notes, queries) = (each(&fixture["cases"], "note"), each(&fixture["cases"], "query"));
    notes.iter().for_each(|note| drop(client.add(note)));
    let place = |(query, note): (&String, &String)| {
        client.search(query).iter().position(|found| found == note)
    };
    let places: Vec<_> = queries.iter().zip(&notes).map(place).collect();

    // The first 32 share few words with their notes, on purpose. The rest are identifiers.
    let (paraphrases, identifiers) = places.split_at(32);
    let within = |count| paraphrases.iter().flatten().filter(|&&place| place < count).count();
    assert!(within(1) >= 12 && within(3) >= 19 && within(10) >= 25, "{paraphrases:?}");
    assert!(identifiers.iter().all(|place| *place == Some(0)), "{identifiers:?}");
    let is_all_weak = |query: &&Value| {
        each(&client.call("query_memories", json!({ "query": query }))["results"], "weak")
            == ["true"; 10]
    };
    assert!(fixture["off_topic"].as_array().unwrap().iter().filter(is_all_weak).count() >= 9);
}

#[test]
fn a_name_a_version_or_an_operator_is_found_in_each_of_its_spellings() {
    let store = Private::start();
    let mut client = store.mcp();
    let cases = [
        ("CliRunner", "CliRunner.invoke swallows exceptions unless catch_exceptions is off"),
        ("2.4.1", "The leak was fixed in v2.4.1"),
        ("V2.1.4", "The leak was fixed in v2.1.4"),
        ("retry budget", "HTTPRetryBudget is shared by all the workers"),
        ("?.", "Do not use ?. on the settings object"),
        ("when do we use ??", "Do not use ?? on the settings object"),
        ("what do we know about Pool::try_open here?", "See crate::store::Pool::try_open"),
    ];
    for note in ["The CLI runner is slow", "We retry twice", "The budget is due in May"] {
        client.add(note);
    }
    cases.iter().for_each(|(_, note)| drop(client.add(note)));
    for (query, note) in cases {
        assert_eq!(client.search(query)[0], note);
    }
    assert_eq!(client.find(json!({ "query": "retry budget", "mode": "keyword" }))[0], cases[3].1);
}

#[test]
fn a_long_query_is_searched_whole_and_one_shared_path_does_not_decide_it() {
    let store = Private::start();
    let mut client = store.mcp();
    let duplicate = "Uploads of large videos time out, as the proxy closes idle connections while \
                     the file is scanned for viruses";
    let thumbnails = "Thumbnails are blurry because they are scaled twice";
    for note in [duplicate, thumbnails, "The logo is drawn by src/web/app.py"] {
        client.add(note);
    }
    let report = "When a customer uploads a big video, the request hangs during the virus scan and \
                  then fails with a gateway timeout. Small files work. It started after we moved \
                  behind the new proxy. The last frame of the trace is in src/web/app.py.";
    assert_eq!(client.search(report)[0], duplicate);

    let word = |number: usize| -> String {
        format!("{number:x}").chars().map(|digit| (digit as u8 + 17).min(b'z') as char).collect()
    };
    let log: String =
        (0..1200).map(|it| format!("DEBUG cache.{} evicted the entry\n", word(it))).collect();
    assert!(log.len() > 32 * 1024);
    let question = "why do the small preview images look fuzzy?";
    for query in [format!("{log}{question}"), format!("{question}\n{log}")] {
        assert_eq!(client.search(&query)[0], thumbnails);
    }
}

#[test]
fn a_day_that_is_counted_from_today_finds_its_note_among_many_alike() {
    let store = Private::start();
    let mut client = store.mcp();
    let (now, note) =
        (Timestamp::now(), |days| format!("Deployed build {} to staging", 500 - days));
    for days in 0..70 {
        let at = now - SignedDuration::from_hours(24 * days);
        client.add_with(json!({ "content": note(days), "occurred_at": at.to_string() }));
    }
    client.add_with(json!({ "content": "We moved to pnpm today", "occurred_at": "2024-01-01" }));
    let bare = client.search("today").remove(0);
    let found = ["today", "two days ago", "40 days ago"]
        .map(|day| client.search(&format!("what did we deploy {day}?")).remove(0));
    // Midnight may have passed meanwhile, which moves every answer by a day.
    let has_day_changed = now.as_second() / 86_400 != Timestamp::now().as_second() / 86_400;
    assert!(
        bare == note(0) && found == [0, 2, 40].map(note) || has_day_changed,
        "{bare} {found:?}"
    );
}

#[test]
fn a_named_date_and_a_neighbour_in_the_session_count_and_are_explained() {
    let store = Private::start();
    let mut client = store.mcp();
    for (content, session, day) in [
        ("The importer crashed on a full disk", "a", "2026-03-03"),
        ("We moved its scratch files to the large volume", "a", "2026-03-03"),
        ("The importer crashed on a bad header", "b", "2026-05-20"),
        ("We moved the stand-up to ten", "c", "2026-05-20"),
    ] {
        client.add_with(json!({ "content": content, "session_id": session, "occurred_at": day }));
    }
    assert!(client.search("why did the importer crash in May 2026?")[0].contains("bad header"));
    let results = client.call(
        "query_memories",
        json!({ "query": "what fixed the importer's crash of 3 March 2026?", "explain": true }),
    )["results"]
        .take();
    assert!(each(&results, "content")[1].contains("scratch files"), "{results:#}");
    for hit in results.as_array().unwrap() {
        let sum: f64 = hit["explanation"]["parts"]
            .as_object()
            .unwrap()
            .values()
            .filter_map(Value::as_f64)
            .sum();
        assert!((sum - hit["score"].as_f64().unwrap()).abs() < 0.001);
    }
    store.cli("search --explain importer crashes").says("terms [crash import]");
    assert_eq!(client.find(json!({ "query": "disk", "mode": "keyword" })).len(), 1);
}

/// 25,000 notes about rotating logs, each with one word of its own, and with vectors scattered
/// closely around that of the first.
fn crowded() -> Private {
    let store = Private::start();
    store.mcp().add_with(json!({
        "content": "Rotate the logs every night",
        "project": "crowd",
        "session_id": "crowd",
    }));
    store.sql(
        "CREATE TEMP TABLE copies AS
         SELECT 'm' || translate(left(md5(n::text), 10), 'abcdef', 'dhnrvz') AS copy, n
         FROM generate_series(1, 25000) n;
         INSERT INTO notes
         SELECT (jsonb_populate_record(t, jsonb_build_object('id', copy, 'digest', copy,
             'created_at', created_at + n * interval '1 ms'))).* FROM notes t, copies;
         INSERT INTO postings SELECT tenant, term, copy, 1, frequency, length
         FROM postings, copies;
         INSERT INTO postings SELECT 'local', copy, copy, 1, 1, 5 FROM copies;
         DROP INDEX passages_of_model_1;
         INSERT INTO passages SELECT tenant, copy, 1, 1, 0,
             l2_normalize(embedding::vector + (SELECT array_agg((random() - 0.5) / 50 + 0 * n * d)
                                               FROM generate_series(1, 384) d)::vector)
         FROM passages, copies;
         SET maintenance_work_mem = '256MB';
         CREATE INDEX passages_of_model_1
           ON passages USING hnsw ((embedding::halfvec(384)) halfvec_ip_ops)
         WITH (ef_construction = 32) WHERE model = 1;
         VACUUM ANALYZE",
    );
    store
}

#[test]
fn a_few_notes_are_found_among_many_nearer_ones_and_no_plan_reads_them_all() {
    let store = crowded();
    let mut client = store.mcp();
    for number in 0..15 {
        let note = json!({
            "content": format!("Archive {number} holds old records"),
            "project": "few",
            "tags": ["few"],
            "session_id": "few",
        });
        client.add_with(note);
    }
    let query = "how often are the logs rotated?";
    let nearest = |client: &mut agent_memory_tests::Mcp, mut filter: Value, limit| {
        (filter["query"], filter["mode"], filter["limit"]) =
            (json!(query), json!("vector"), json!(limit));
        client.find(filter)
    };
    let all = nearest(&mut client, json!({ "project": "few" }), 100);
    assert_eq!(all.len(), 15);
    for filter in
        [json!({ "project": "few" }), json!({ "tags": ["few"] }), json!({ "session_id": "few" })]
    {
        assert_eq!(nearest(&mut client, filter, 10), all[..10]);
    }

    store.sql(LOG_PLANS);
    let mut client = store.mcp();
    for mut filter in [
        json!({}),
        json!({ "project": "crowd" }),
        json!({ "project": "few" }),
        json!({ "tags": ["few"] }),
        json!({ "author": "nobody" }),
        json!({ "since": "2999-01-01" }),
    ] {
        for query in [json!(query), json!("archive 7"), Value::Null] {
            filter["query"] = query;
            client.find(filter.clone());
        }
    }
    client.add_with(json!({ "content": "one more", "project": "crowd" }));
    assert_eq!(client.count(), 25_017);
    client.call("list_projects", json!({}));
    assert_eq!(client.call("recall_for_brief", json!({ "path": "/w/crowd" }))["total"], 25_002);
    let log = store.run(&format!("cat {}/state/postgres.log", Private::FOLDER)).ok();
    assert!(log.contains("Index Scan using passages__local_embedding_idx"));
    for plan in log.split("LOG:  duration") {
        assert!(most_rows_of_a_scan(plan) < 10_000.0, "{plan}");
    }
}

/// A connection keeps its plans until the tables get statistics, which an import can outrun.
#[test]
fn the_plans_that_were_made_for_an_empty_store_do_not_read_a_full_one() {
    let store = Private::start();
    store.sql("ALTER SYSTEM SET autovacuum = off; SELECT pg_reload_conf()");
    store.sql(LOG_PLANS);
    let mut client = store.mcp();
    let mut use_it = |content: &str| {
        let id = client.add_with(json!({ "content": content, "project": "few", "tags": ["few"] }));
        client.add_with(json!({ "content": content, "project": "few" }));
        client.find(json!({ "query": content, "project": "few" }));
        client.find(json!({ "query": content, "mode": "keyword" }));
        client.call("update_memory", json!({ "id": id, "content": format!("{content} again") }));
        client.call("rate_memory", json!({ "id": id, "rating": "helpful" }));
        client.call("get_memory", json!({ "id": id }));
        client.call("forget_memory", json!({ "id": id }));
        client.call("list_projects", json!({}));
        client.count();
    };
    use_it("kestrel");
    store.sql(
        "SET memory.tenant = local; INSERT INTO notes SELECT (jsonb_populate_record(t, jsonb_build_object('id', 'copy' || n,
             'digest', 'copy' || n, 'project', 'crowd', 'session_id', 'crowd',
             'occurred_at', '2020-01-01'))).*
         FROM note_versions t, generate_series(1, 2000) n WHERE version = 1",
    );
    use_it("osprey");
    let log = store.run(&format!("cat {}/state/postgres.log", Private::FOLDER)).ok();
    assert!(log.contains("notes__local"));
    let wasteful = log.split("LOG:  duration").filter(|plan| most_rows_of_a_scan(plan) > 1000.0);
    assert_eq!(Vec::from_iter(wasteful).join("\n"), "");
}

fn most_rows_of_a_scan(plan: &str) -> f64 {
    let number = |line: &str, label: &str| {
        line.rsplit_once(label)?.1.split([' ', ')']).next()?.parse::<f64>().ok()
    };
    let (mut most, mut loops) = (0.0, 1.0);
    for line in plan.lines() {
        loops = number(line, "loops=").unwrap_or(loops);
        let read = if line.contains("Scan") && line.contains("(actual") {
            number(line, "rows=")
        } else {
            number(line, "Rows Removed by Filter: ")
        };
        most = f64::max(most, read.unwrap_or(0.0) * loops);
    }
    most
}
