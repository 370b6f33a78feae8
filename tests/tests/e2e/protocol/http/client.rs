//! The user commands, hooks, `connect` and `client-config`, over HTTP.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use agent_memory_tests::Private;
use serde_json::json;

const ROWS: &str = "~/.config/agent-memory/connections.toml";

/// Answers every request with this status line and these headers. Gives its URL, and each head.
fn stub(reply: &str) -> (String, mpsc::Receiver<String>) {
    let (listener, (heard, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let reply = format!("HTTP/1.1 {reply}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _ = heard.send(lines.take_while(|line| !line.is_empty()).collect());
            stream.write_all(reply.as_bytes()).unwrap();
        }
    });
    (url, heads)
}

#[test]
fn a_token_goes_only_where_its_own_row_says() {
    let store = Private::cold();
    let (url, heads) = stub("401 Unauthorized");
    let (redirect, _) = stub(&format!("307 Moved\r\nLocation: {url}/mc/mcp"));
    let (busy, _) = stub("503 Busy\r\nRetry-After: 60");
    let rows = format!(
        "[connections]
         own = {{ url = '{url}', bearer_token_env = 'T', env = {{ T = 'of-the-row' }} }}
         process = {{ url = '{url}', bearer_token_env = 'T' }}
         none = {{ url = '{url}' }}
         unset = {{ url = '{url}', bearer_token_env = 'UNSET' }}
         blank = {{ url = '{url}', bearer_token_env = 'T', env = {{ T = ' ' }} }}
         both = {{ url = '{url}', bearer_token_env = 'T', headers = {{ authorization = 'Bearer x' }} }}
         mixed = {{ url = '{url}', ssh = 'host' }}"
    );
    store.write(ROWS, &rows);
    let search = |how: &str| {
        store.run(&format!("T=of-the-process AGENT_MEMORY_TOKEN=usual agent-memory {how} search"))
    };
    for (row, sent) in
        [("own", Some("of-the-row")), ("process", Some("of-the-process")), ("none", None)]
    {
        search(&format!("--connection {row}")).fails("UNAUTHORIZED");
        let head = heads.try_recv().unwrap();
        assert!(
            sent.map_or(!head.contains("Bearer"), |token| head
                .contains(&format!("Bearer {token}"))),
            "{head}"
        );
    }
    for (how, cause) in [
        ("--connection unset", "UNSET is empty or not set"),
        ("--connection blank", "T is empty or not set"),
        ("--connection both", "ambiguous"),
        ("--connection mixed", "exactly one of"),
        ("--connection absent", "no [connections.absent]"),
        (&format!("--url {redirect}"), "no redirect is followed"),
        (&format!("--url {busy}"), "SERVER_BUSY"),
        (&format!("--url http://{}", store.port()), "SERVER_UNREACHABLE: cannot connect to"),
        (&format!("--local --url {url}"), "only one of"),
    ] {
        search(how).fails(cause);
    }
    assert!(heads.try_recv().is_err());
    store.write(ROWS, "[connections.a]\nenv = { T = 'hush' ");
    assert!(!search("--connection a").stderr.contains("hush"));
}

#[test]
fn client_config_writes_http_entries_without_the_token_and_can_go_back() {
    let store = Private::cold();
    let write = |how: &str| {
        let agents = "--client claude-code,codex,cursor,vscode";
        store
            .run(&format!(
                "AGENT_MEMORY_TOKEN=hush agent-memory {how} client-config --write {agents}"
            ))
            .ok();
        store.run("cat ~/.codex/config.toml").ok()
    };
    let before = write("--local");
    let codex = write("--url https://memory.example.com/mc/mcp");
    assert!(
        codex.contains("/kb/mcp\"\nbearer_token_env_var = \"AGENT_MEMORY_TOKEN\"")
            && !codex.contains("command"),
        "{codex}"
    );
    for (file, key, variable) in [
        (".claude.json", "mcpServers", "${AGENT_MEMORY_TOKEN}"),
        (".cursor/mcp.json", "mcpServers", "${env:AGENT_MEMORY_TOKEN}"),
        (".config/Code/User/mcp.json", "servers", "${env:AGENT_MEMORY_TOKEN}"),
    ] {
        let headers = json!({ "Authorization": format!("Bearer {variable}") });
        let entry = json!({
            "type": "http",
            "url": "https://memory.example.com/mc/mcp",
            "headers": headers,
        });
        assert_eq!(store.run(&format!("cat ~/{file}")).json()[key]["agent-memory"], entry);
    }
    store
        .run("cat ~/.claude/settings.json")
        .says("--url https://memory.example.com/mc/mcp hook prompt");
    store.run("! grep -r hush ~").ok();
    store.run("agent-memory search").fails("https://memory.example.com/mc/mcp needs a token");
    store.run(&format!("echo 'env = {{ A = \"kept\" }}' >> {ROWS}")).ok();
    write("--url https://other.example.com");
    store
        .run(&format!("agent-memory --url https://memory.example.com client-config; cat {ROWS}"))
        .says("kept");
    assert_eq!(write("--local"), before);
}
