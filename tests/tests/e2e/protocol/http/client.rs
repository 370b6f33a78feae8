//! The user commands, hooks, `connect` and `client-config`, over HTTP.

use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc;
use std::thread;

use agent_memory_tests::{Host, Mcp, Private, Run, each, eventually};
use serde_json::json;

use super::{key, team_with};
use crate::protocol::{sleepers, with_slow_writes};

const ROWS: &str = "~/.config/agent-memory/connections.toml";

/// Answers every request with this status line and these headers. Gives its URL, and each head.
fn stub(host: &Host, reply: &str) -> (String, mpsc::Receiver<String>) {
    let (listener, (heard, heads)) = (host.listen(), mpsc::channel());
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
fn every_user_command_and_hook_works_through_the_built_in_rows() {
    let team = team_with("");
    team.run_as("dev2", "agent-memory search x")
        .fails("AGENT_MEMORY_TOKEN is empty or not set. No default connection");
    team.run_as("dev2", "test ! -e ~/.local/share").ok();
    team.write("root", "/srv/wiki/a.md", "# Backups\n\nThey run at three.");
    team.run("agent-memory docs add /srv/wiki --tenant developer").ok();
    let token = key(&team, "developer", "dev2");
    let command = |line: &str| {
        team.command("dev2", &format!("export AGENT_MEMORY_TOKEN={token}; cd; agent-memory {line}"))
    };
    let id = command("add --json -p api --session s ERR_CONN_RESET means the pool is full")
        .run()
        .json()["memory"]["id"]
        .take();
    for (line, expected) in [
        ("search ERR_CONN_RESET".into(), "the pool is full"),
        (format!("forget {id}"), "Forgot"),
        (format!("forget --undo {id}"), "is active"),
        (format!("show {id}"), "restored"),
        ("projects".into(), "api"),
        ("ask when do backups run".into(), "wiki/a.md:1-3"),
        ("export | agent-memory import -".into(), "1 already there"),
        ("status".into(), "through the http-key door"),
        ("--connection memory doctor".into(), "handshake"),
    ] as [(String, _); _]
    {
        command(&line).run().says(expected);
    }
    let input =
        json!({ "session_id": "s", "prompt": "what is ERR_CONN_RESET about?", "cwd": "/w/api" })
            .to_string();
    for event in ["session-start", "prompt"] {
        command(&format!("hook {event}")).run_with(&input).says("the pool is full");
    }
    command("hook session-end").run_with(&input).ok();
    eventually("the session is summarised", || {
        command("summaries").run().ok().contains("pool is full")
    });
    assert_eq!(
        Mcp::open(command("connect --connection knowledge-base")).paths("backups"),
        ["a.md"]
    );

    let mut agent = Mcp::open(command("connect"));
    agent.send("{oops");
    assert_eq!(agent.receive().unwrap()["error"]["code"], -32700);
    agent.send(Mcp::line(7, "add_memory", json!({ "content": "x".repeat(5 << 20) })));
    assert_eq!(agent.receive().unwrap()["id"], 7);
    team.signal("STOP", "^[^ ]*agent-memory http");
    agent.fails("list_projects", json!({}), "SERVER_UNREACHABLE");
    team.signal("CONT", "^[^ ]*agent-memory http");
    with_slow_writes(&team, || {
        agent.send(Mcp::line(9, "add_memory", json!({ "content": "lost" })));
        eventually("the write is under way", || sleepers(&team) == "1");
        team.signal("KILL", "^[^ ]*agent-memory http");
        assert!(agent.receive().unwrap().to_string().contains("CONNECTION_LOST"));
    });
    // systemd starts the door again, and the same process finds it.
    assert_eq!(
        each(&agent.call("query_memories", json!({}))["results"], "id"),
        [id.as_str().unwrap()]
    );
    team.run("agent-memory key revoke --user dev2").ok();
    agent.fails("query_memories", json!({}), "UNAUTHORIZED");
}

#[test]
fn a_token_goes_only_where_its_own_row_says() {
    let store = Private::cold();
    let (url, heads) = stub(&store, "401 Unauthorized");
    let (redirect, _) = stub(&store, &format!("307 Moved\r\nLocation: {url}/mc/mcp"));
    let (busy, _) = stub(&store, "503 Busy\r\nRetry-After: 60");
    let rows = format!(
        "[connections]
         own = {{ url = '{url}', bearer_token_env = 'T', env = {{ T = 'of-the-row' }} }}
         process = {{ url = '{url}', bearer_token_env = 'T' }}
         none = {{ url = '{url}' }}
         unset = {{ url = '{url}', bearer_token_env = 'UNSET' }}
         blank = {{ url = '{url}', bearer_token_env = 'T', env = {{ T = ' ' }} }}
         both = {{ url = '{url}', bearer_token_env = 'T', headers = {{ authorization = 'Bearer x' }} }}
         far = {{ url = 'http://memory.example.com', bearer_token_env = 'T' }}
         mixed = {{ url = '{url}', ssh = 'host' }}"
    );
    store.write("dev", ROWS, &rows);
    let search = |how: &str| {
        store.run_as(
            "dev",
            &format!("T=of-the-process AGENT_MEMORY_TOKEN=usual agent-memory {how} search"),
        )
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
        ("--connection far", "plain HTTP to another host"),
        ("--connection mixed", "exactly one of"),
        ("--connection absent", "no [connections.absent]"),
        (&format!("--url {redirect}"), "no redirect is followed"),
        (&format!("--url {busy}"), "SERVER_BUSY"),
        ("", "SERVER_UNREACHABLE: cannot connect to http://127.0.0.1:3102/mc/mcp"),
        (&format!("--local --url {url}"), "only one of"),
    ] {
        search(how).fails(cause);
    }
    assert!(heads.try_recv().is_err());
    store.write("dev", ROWS, "[connections.a]\nenv = { T = 'hush' ");
    assert!(!search("").stderr.contains("hush"));
}

#[test]
fn client_config_writes_http_entries_without_the_token_and_can_go_back() {
    let store = Private::cold();
    let write = |how: &str| {
        let agents = "--client claude-code,codex,cursor,vscode";
        store
            .run_as(
                "dev",
                &format!(
                    "AGENT_MEMORY_TOKEN=hush agent-memory {how} client-config --write {agents}"
                ),
            )
            .ok();
        store.run_as("dev", "cat ~/.codex/config.toml").ok()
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
        assert_eq!(
            store.run_as("dev", &format!("cat ~/{file}")).json()[key]["agent-memory"],
            entry
        );
    }
    store
        .run_as("dev", "cat ~/.claude/settings.json")
        .says("--url https://memory.example.com/mc/mcp hook prompt");
    store.run_as("dev", "! grep -r hush ~").ok();
    store
        .run_as("dev", "agent-memory search")
        .fails("https://memory.example.com/mc/mcp needs a token");
    store.run_as("dev", &format!("echo 'env = {{ A = \"kept\" }}' >> {ROWS}")).ok();
    write("--url https://other.example.com");
    store
        .run_as(
            "dev",
            &format!("agent-memory --url https://memory.example.com client-config; cat {ROWS}"),
        )
        .says("kept");
    assert_eq!(write("--local"), before);
}
