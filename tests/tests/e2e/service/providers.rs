//! Models that another server runs.

use agent_memory_tests::{Mcp, Private, Provider, each, eventually};
use serde_json::{Value, json};

use crate::service::sessions::summarise;

#[test]
fn openai_embeds_and_summarises() {
    let provider = embeds_and_summarises("openai", 3072, "");
    assert_eq!(provider.heard("zebra")[0]["encoding_format"], "float");
}

#[test]
fn ollama_embeds_and_summarises() {
    let provider = embeds_and_summarises("ollama", 768, "keep_alive = '24h'\n");
    assert!(provider.heard("zebra").iter().all(|request| request["keep_alive"] == "24h"));
}

#[test]
fn gemini_embeds_and_summarises() {
    let provider = embeds_and_summarises("gemini", 3072, "");
    let task = |words| provider.heard(words)[0]["requests"][0]["taskType"].clone();
    assert_eq!([task("zebra"), task("which way")], ["RETRIEVAL_DOCUMENT", "RETRIEVAL_QUERY"]);
}

#[test]
fn a_reasoning_model_is_asked_without_what_it_refuses() {
    for (api, field, value) in [
        ("openai", "/max_completion_tokens", json!(4096)),
        ("openai", "/reasoning_effort", json!("low")),
        ("gemini", "/generationConfig/thinkingConfig/thinkingLevel", json!("LOW")),
        ("ollama", "/think", json!(false)),
    ] {
        let (store, provider) = (Private::start(), Provider::start(8));
        provider.state().reasons = true;
        store.configure(&provider.table("chat", api));
        store.cli("status --wait").says("healthy");
        let mut client = store.mcp();
        client.add("the zebra crosses here");
        assert_eq!(summarise(&mut client, None)["generated"], true, "{api}");
        assert_eq!(provider.heard("zebra").pop().unwrap().pointer(field), Some(&value));
    }
}

#[test]
fn an_answer_that_was_cut_short_or_blocked_is_no_answer_and_shows_in_health() {
    let (store, provider) = (Private::start(), Provider::start(8));
    store.commit("~/handbook", &[("guide.md", "# Releases\n\nReleases leave on Tuesdays.")]);
    store.configure(&provider.table("chat", "gemini"));
    store.cli("docs add ~/handbook").ok();
    store.cli("docs sync --wait").ok();
    let parts = json!({ "parts": [{ "text": r#"{"answer": "Never [1]"}"# }] });
    let cut = json!({ "candidates": [{ "content": parts, "finishReason": "MAX_TOKENS" }] });
    let blocked = json!({ "promptFeedback": { "blockReason": "SAFETY" } });
    for (reply, cause) in [(cut, "used up its 4096 tokens"), (blocked.clone(), "SAFETY")] {
        provider.state().script.push_back((200, "", reply));
        store.cli("ask --json when do releases leave").says(cause);
    }
    provider.state().script.push_back((200, "", blocked));
    assert_eq!(health(&mut store.mcp())["providers"][1]["available"], false);
    assert_eq!(health(&mut store.mcp())["providers"][1]["available"], true);
}

fn embeds_and_summarises(api: &str, dimension: usize, more: &str) -> Provider {
    let store = Private::cold();
    let provider = Provider::start(dimension);
    store.configure(&["embedding", "chat"].map(|role| provider.table(role, api) + more).concat());
    store.cli("status --wait").says("healthy");
    let mut client = store.mcp();
    assert_eq!(
        health(&mut client)["providers"][0],
        json!({
            "role": "embedding", "name": api, "host": provider.host(), "model": "embedding",
            "dimension": dimension, "local": true, "available": true,
        })
    );

    client.add("the zebra crosses here");
    // More than any provider's batch should be, so each vector has to find its own note again.
    let records =
        (0..250).map(|n| json!({ "content": format!("w{n} x{n}"), "session_id": "bulk" }));
    client.call("import_database", json!({ "records": Value::from_iter(records) }));
    client.settle();
    for (query, note) in [("which way zebra crosses", "the zebra crosses here"), ("w7 x7", "w7 x7")]
    {
        assert_eq!(client.find(json!({ "query": query, "mode": "vector" }))[0], note);
    }

    let summary = summarise(&mut client, None);
    assert_eq!(
        json!(["title", "category", "generated", "model"].map(|field| &summary[field])),
        json!(["A title", "bugfix", true, "chat"])
    );
    store.cli("doctor").says("ok       chat model");
    provider
}

fn health(client: &mut Mcp) -> Value {
    client.call("healthcheck", json!({}))
}

fn with_openai(more: &str) -> (Private, Provider) {
    with_embeddings_from("openai", more)
}

fn with_embeddings_from(api: &str, more: &str) -> (Private, Provider) {
    let store = Private::cold();
    let provider = Provider::start(64);
    store.configure(&(provider.table("embedding", api) + more));
    store.cli("status --wait").says("healthy");
    (store, provider)
}

#[test]
fn vectors_of_4096_numbers_are_searched_through_an_index_by_a_resident_model() {
    let (store, provider) = (Private::cold(), Provider::start(4096));
    provider.state().keeps_alive = true;
    store.configure(&provider.table("embedding", "openai"));
    store.cli("status --wait").says("healthy");
    let mut client = store.mcp();
    // The index walks from neighbour to neighbour, so the notes resemble each other by degrees:
    // each further word halves the notes that share all the words so far.
    let text =
        |n: usize| Vec::from_iter((0..10).map(|bit| format!("w{bit}x{}", n >> bit))).join(" ");
    // Fewer would be compared one by one.
    for numbers in [0..400, 400..800] {
        let records = numbers.map(|n| json!({ "content": text(n) }));
        client.call("import_database", json!({ "records": Value::from_iter(records) }));
    }
    client.settle();
    // The index is approximate and is built at random, so it may miss a note now and then.
    let is_found =
        |n: &usize| client.find(json!({ "query": text(*n), "mode": "vector" }))[0] == text(*n);
    let found = (7..800).step_by(40).filter(is_found).count();
    assert!(found >= 15, "the index found {found} of 20");
    let scans =
        "SELECT sum(idx_scan) > 0 FROM pg_stat_user_indexes s JOIN pg_class c ON c.oid = indexrelid
                 WHERE relam = (SELECT oid FROM pg_am WHERE amname = 'hnsw')";
    drop(client);
    eventually("the index has been used", || store.sql(scans) == "t");
    let requests = provider.heard("w0x7 ");
    assert!(!requests.is_empty() && requests.iter().all(|request| request["keep_alive"] == -1));
}

#[test]
fn another_model_behind_the_same_name_is_noticed_before_it_stores_a_vector() {
    let (store, provider) = with_openai("");
    let mut client = store.mcp();
    client.add("the zebra crosses here");
    provider.state().edition = 1;
    let added = client.call("add_memory", json!({ "content": "the horse stays" }));
    assert!(added["warnings"].to_string().contains("another model now answers"), "{added}");
    assert_eq!(store.sql("SELECT count(*) FROM passages"), "1");
    let found = client.call("query_memories", json!({ "query": "zebra" }));
    assert_eq!(each(&found["warnings"], "code"), ["MODEL_MISMATCH"]);
    assert_eq!(each(&found["results"], "content"), ["the zebra crosses here"]);
    store.cli("stop").ok();
    store.cli("doctor").fails("another model now answers");

    store.cli("reembed").ok();
    let query = json!({ "query": "zebra crosses", "mode": "vector" });
    assert_eq!(client.find(query)[0], "the zebra crosses here");
    assert_eq!(store.sql("SELECT count(*), count(DISTINCT model) FROM passages"), "2|1");
    store.cli("doctor").ok();
}

#[test]
fn only_a_passing_fault_is_retried_and_only_so_often() {
    let (store, provider) = with_openai("timeout_seconds = 4");
    let mut client = store.mcp();
    client.add("the zebra crosses here");
    let error = |fields| json!({ "error": fields });
    for (query, reply, times, attempts, warning) in [
        ("busy", (429, "Retry-After: 0", error(json!("slow down"))), 2, 3, None),
        ("broken", (503, "", json!("overloaded")), 9, 4, Some("503")),
        ("later", (429, "Retry-After: 3600", json!("")), 9, 1, Some("429")),
        (
            "tomorrow",
            (429, "", error(json!({ "details": [{ "retryDelay": "43s" }] }))),
            9,
            1,
            Some("429"),
        ),
        ("unpaid", (429, "", error(json!({ "type": "insufficient_quota" }))), 9, 1, Some("429")),
        ("moved", (307, "Location: /v1/embeddings", json!("")), 9, 1, Some("307")),
        ("garbled", (200, "", json!({ "data": [] })), 9, 1, Some("0 vectors for 1")),
    ] {
        provider.state().script = vec![reply; times].into();
        let found = client.call("query_memories", json!({ "query": format!("zebra {query}") }));
        assert_eq!(each(&found["results"], "content"), ["the zebra crosses here"]);
        assert_eq!(provider.heard(query).len(), attempts, "{query}");
        let said = found["warnings"][0]["message"].as_str();
        assert!(said.zip(warning).map_or(said == warning, |(a, b)| a.contains(b)), "{found}");
    }

    provider.state().script.clear();
    provider.state().is_stalled = true;
    let added = client.call("add_memory", json!({ "content": "written while it hangs" }));
    assert!(added["warnings"].to_string().contains("no answer within 4 s"), "{added}");
    provider.state().is_stalled = false;
    client.settle();
}

#[test]
fn a_note_that_the_provider_refuses_holds_up_no_other() {
    let (store, _provider) = with_openai("");
    let mut client = store.mcp();
    let words = (0..20).map(|n| format!("w{n}")).chain([Provider::UNSPEAKABLE.into()]);
    let records: Value = words.map(|content| json!({ "content": content })).collect();
    client.call("import_database", json!({ "records": records }));
    eventually("one note is left", || health(&mut client)["pending_embeddings"] == 1);
    assert_eq!(client.search(Provider::UNSPEAKABLE), [Provider::UNSPEAKABLE]);
    assert_eq!(health(&mut client)["status"], "healthy");
}

#[test]
fn a_long_note_gets_its_vectors_from_a_server_that_takes_ten_texts_at_once() {
    let (store, provider) = with_openai("");
    provider.state().largest_batch = Some(10);
    let mut client = store.mcp();
    client.add(&String::from_iter((0..600).map(|n| format!("Shelf {n} holds the crate {n}. "))));
    eventually("it has its vectors", || health(&mut client)["pending_embeddings"] == 0);
}

#[test]
fn a_key_that_gemini_stops_taking_is_a_fault_and_no_refusal_of_a_text() {
    let (store, _provider) = with_embeddings_from("gemini", "");
    store.write(&format!("{}/provider-secrets/key", Private::FOLDER), "a-wrong-key");
    let mut client = store.mcp();
    client.add("the zebra crosses here");
    eventually("health names the key", || {
        health(&mut client).to_string().contains("API key not valid")
    });
    store.write(&format!("{}/provider-secrets/key", Private::FOLDER), Provider::KEY);
    eventually("the note has its vectors", || health(&mut client)["pending_embeddings"] == 0);
}

#[test]
fn a_misconfigured_provider_is_described_and_nothing_stands_in_for_it() {
    let store = Private::start();
    let provider = Provider::start(64);
    let mut client = store.mcp();
    client.add("the zebra crosses here");
    for (settings, place, cause) in [
        ("[embedding]\nprovider = 'gemini'\nmodel = 'm'".into(), 0, "needs a key_file"),
        (provider.table("embedding", "openai").replace("= 64", "= 32"), 0, "vectors of 64 numbers"),
        (provider.table("chat", "openai").replace("'key'", "'absent'"), 1, "cannot read"),
        (
            format!("[chat]\nprovider = 'ollama'\nmodel = 'm'\nurl = 'http://{}'", store.port()),
            1,
            "Connection refused",
        ),
    ] {
        store.configure(&settings);
        let mut client = store.mcp();
        eventually(cause, || health(&mut client)["providers"][place].to_string().contains(cause));
        assert_eq!(health(&mut client)["status"], "degraded");
        assert_eq!(client.search("zebra"), ["the zebra crosses here"]);
        store.cli("doctor").fails(cause);
    }

    store.configure(&provider.table("chat", "openai"));
    store.write(&format!("{}/provider-secrets/key", Private::FOLDER), "\u{feff}a-wrong-key\r\n");
    store.cli("status --wait").says("Incorrect API key provided: [the key]");
    store.configure("[chat]\nprovider = 'gemini'\nmodel = 'm'\nkey_file = 'absent'");
    let chat = store.cli("status --json").json()["providers"][1].take();
    assert_eq!(
        json!([chat["host"], chat["local"]]),
        json!(["generativelanguage.googleapis.com", false])
    );
}
