//! Who can reach the web page. What it shows is tested in a browser.

use agent_memory_tests::{Port, Private, eventually};

/// Serves the page at the store's port, and gives its token.
fn serve(store: &Private, port: &Port) -> String {
    store.run(&format!("agent-memory --local ui --listen {port} --no-open > ~/out 2>&1 &")).ok();
    let first_line = || store.run("touch ~/out; head -n 1 ~/out").ok();
    eventually("the page is served", || !first_line().is_empty());
    first_line().strip_prefix(&format!("http://{port}/?token=")).unwrap().into()
}

#[test]
fn the_page_needs_its_token_its_own_host_and_its_own_origin() {
    let store = Private::start();
    let token = serve(&store, store.port());
    let (call, file) = (store.http("/api/list_projects"), store.http("/main.js"));
    let admitted = call.as_holder_of(&token);
    admitted.send("POST", b"{}").is(200, "projects");
    call.send("POST", b"{}").is(401, "needs its token");
    call.as_holder_of(&token[1..]).send("POST", b"{}").is(401, "needs its token");
    file.send("GET", b"").is(401, "needs its token");
    admitted.with("Host: rebound.test").send("POST", b"{}").is(403, "its own address");
    for origin in ["http://other.test", "null", "http://127.0.0.1:1"] {
        admitted.with(&format!("Origin: {origin}")).send("POST", b"{}").is(403, "other sites");
    }
    store.http("/api/import_database").as_holder_of(&token).send("POST", b"{}").is(200, "no such");

    let page = store.http(&format!("/?token={token}")).send("GET", b"");
    page.is(200, "content-security-policy: default-src 'none'; script-src 'self'");
    let cookie = page.head.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap();
    file.with(&format!("Cookie: {cookie}")).send("GET", b"").is(200, "javascript");
    call.with(&format!("Cookie: {cookie}")).send("POST", b"{}").is(401, "needs its token");
}

#[test]
fn the_page_listens_on_loopback_alone() {
    let store = Private::cold();
    store.cli("ui --listen 0.0.0.0:0 --no-open").fails("only on loopback");
    store.cli("ui --listen nonsense --no-open").fails("is not like 127.0.0.1:3104");
}
