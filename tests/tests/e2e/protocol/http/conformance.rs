//! The official conformance suite, and the Python SDK, at the HTTP door.

use agent_memory_tests::{Background, Port, Private, Run, each, eventually};
use serde_json::json;

/// The other scenarios call the tools, resources and prompts of the suite's own example server.
/// It cannot send a token, so a proxy adds one.
#[test]
fn the_scenarios_of_the_official_conformance_suite_that_apply_pass() {
    let (store, proxy) = (Private::behind_http(""), Port::reserve());
    let token = store.cli("key new --user suite").ok();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/with_token.mjs");
    let ports = [&proxy, store.port()].map(|port| port.address().port().to_string());
    let cache = format!("{}/node-cache", store.home());
    let _proxy = Background::start(store.beside("node").arg(script).args(ports).arg(token));
    eventually("the proxy listens", || proxy.is_open());
    for (revision, scenario, passed) in [
        ("2025-11-25", "server-initialize", "3/3"),
        ("2025-11-25", "ping", "2/2"),
        ("2025-11-25", "tools-list", "3/3"),
        ("2025-11-25", "dns-rebinding-protection", "2/2"),
        ("2026-07-28", "tools-list", "4/4"),
        ("2026-07-28", "http-header-validation", "14/14"),
        ("2026-07-28", "dns-rebinding-protection", "2/2"),
        ("2026-07-28", "server-sse-multiple-streams", "1/1"),
        ("2026-07-28", "input-required-result-unsupported-methods", "2/2"),
        // Four of its checks call the example server's tools.
        ("2026-07-28", "server-stateless", "21/25"),
    ] {
        for path in ["mc", "kb"] {
            let (url, mut suite) =
                (format!("http://{proxy}/{path}/mcp"), store.beside("conformance"));
            let report = suite
                .env("NODE_COMPILE_CACHE", &cache)
                .args(["server", "--url", &url, "--spec-version", revision, "--scenario", scenario])
                .run();
            let summary =
                report.stdout.lines().find(|line| line.contains("Passed: ")).unwrap_or_default();
            assert!(
                summary.contains(&format!("Passed: {passed},")),
                "{revision} {scenario}: {summary}"
            );
        }
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python_sdk.py");
    store
        .beside("python")
        .args([script, &format!("http://{proxy}/mc/mcp")])
        .run()
        .says("2026-07-28 the auto client");
    assert_eq!(
        each(&store.mcp().call("query_memories", json!({}))["results"], "author"),
        ["suite"; 2]
    );
}
