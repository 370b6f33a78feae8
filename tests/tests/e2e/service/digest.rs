//! `digest`.

use agent_memory_tests::each;
use serde_json::json;

use crate::service::reconcile::store;

#[test]
fn the_digest_tells_of_team_notes_only_and_keeps_queries_only_by_opt_in() {
    let store = store();
    let mut client = store.mcp();
    let digest = || store.cli("digest --json").json()["tenants"][0].take();
    client.add("Nothing names a project for <script>alert(1)</script>");
    client.add_with(json!({
        "content": "Invoices are numbered per year",
        "path": "/home/dev/code/billing/src",
    }));
    client.add_with(
        json!({ "content": "My invoices are late", "path": "/diary", "visibility": "private" }),
    );
    client.search("invoices");
    client.search("script alert");
    client.search("recipe for banana bread");
    store.cli("reconcile --all").ok();
    store.cli("review accept --all --kind new").ok();

    let report = digest();
    let figures =
        ["notes", "fallback_rate", "searches", "missed", "found_nothing"].map(|key| &report[key]);
    assert_eq!(json!(figures), json!([2, 0.5, 3, 1, null]));
    assert_eq!(
        ["most_recalled", "promotions", "days"].map(|key| report[key].as_array().unwrap().len()),
        [2, 2, 7]
    );
    assert_eq!(store.sql("SELECT count(query) FROM recall_events"), "0");
    assert_eq!(each(&report["unrouted"], "folder"), ["billing"]);
    store.run(&each(&report["unrouted"], "route")[0].replacen(' ', " --local ", 1)).ok();
    assert_eq!(digest()["unrouted"], json!([]));

    store.configure("keep_query_text = true");
    store.mcp().search("numbered invoices");
    store.knowledge_base().paths("<img src=x> sourdough");
    assert_eq!(each(&digest()["found_nothing"], "query"), ["<img src=x> sourdough"]);
    let (text, page) = (store.cli("digest").ok(), store.cli("digest --html").ok());
    assert!(
        text.contains("50%  fallback rate")
            && page.contains("&lt;script&gt;")
            && page.contains("<rect")
    );
    for absent in ["<script", "<img", "href", "are late", "diary"] {
        assert!(!page.contains(absent), "{absent}");
    }
    store.configure("");
    store.cli("prune").ok();
    assert_eq!(store.sql("SELECT count(query) FROM recall_events"), "0");
}
