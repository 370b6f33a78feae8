//! Mutated samples, through the built programs, at every parser that the project wrote. Any answer
//! will do but a crash, an `INTERNAL` or silence.

use agent_memory_tests::{Database, Mcp, Private, Ran, Run, Team, dice, effort, mutate};
use serde_json::{Value, json};

const MARKDOWN: &str = "---\nname: Deploys\ndate: 2026-03-01\ntags: [a, \"b\"]\nmetadata: {type: user}\n---\n\
    # One\n\nText with `code` and [a link](../b.md#c).\n\n- item\n\nTwo\n---\n```sh\n# no\n```\n";
const FILES: [(&str, &str); 5] = [
    ("md", MARKDOWN),
    (
        "jsonl",
        r#"{"content":"a","tags":["t"],"occurred_at":"2026-03-01T09:30:00Z","history":[{"content":"b"}]}"#,
    ),
    ("jsonl", r#"{"type":"entity","name":"A","entityType":"b","observations":["c"]}"#),
    (
        "json",
        r#"{"export_metadata":{},"memories":[{"content":"a","tags":[],"created_at":1772357400.5}]}"#,
    ),
    (
        "json",
        r#"{"results":[{"id":"1","memory":"a","metadata":null,"created_at":"2026-03-01T09:30:00+01:00"}]}"#,
    ),
];
const CODE: [(&str, &str); 4] = [
    ("md", MARKDOWN),
    ("rs", "/// Doc\nimpl T for S {\n    fn f() {} // é\n}\nmod m { struct S; }\n"),
    (
        "py",
        "@x\nclass A(B):\n    # c\n    def f(self): pass\nKEY = 'ghp_0123456789abcdefghijklmn'\n",
    ),
    ("ts", "export const f = () => 1;\nnamespace N { class C { m() {} } }\n"),
];

#[track_caller]
fn ends_in_order(ran: Ran) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(
        matches!(ran.code, Some(0 | 1)) && !said.contains("panicked") && !said.contains("INTERNAL"),
        "{ran:?}"
    );
}

#[test]
fn every_mutated_request_gets_an_orderly_answer() {
    let store = Private::start();
    store.write("dev", "~/docs/a.md", MARKDOWN);
    store.cli("docs add ~/docs").ok();
    let (mut clients, mut dice) = ([store.mcp(), store.knowledge_base()], dice());
    let [id, _] = ["one", "two"].map(|content| clients[0].add(content));
    let cursors = [json!(null), json!("one")].map(|it| {
        clients[0].call("query_memories", json!({ "query": it, "limit": 1 }))["next_cursor"].clone()
    });
    let place = "git@example.com:acme/api.git";
    let samples = [
        (
            0,
            "add_memory",
            json!({
                "content": "pool.rs:4 postgres://u:pw@db/x",
                "tags": "a,b",
                "repo": place,
                "occurred_at": "2026-03-01 09:30",
            }),
        ),
        (
            0,
            "add_memory",
            json!({
                "content": "备份 C++",
                "path": "C:\\Users\\dev\\api",
                "session_id": "s",
                "supersedes": id,
            }),
        ),
        (
            0,
            "query_memories",
            json!({
                "query": "getUser on 3rd March 2026",
                "since": "2026-03-01",
                "as_of": "2030-01-01T00:00:00Z",
                "limit": "5",
            }),
        ),
        (0, "query_memories", json!({ "cursor": cursors[0], "project": "genral" })),
        (0, "query_memories", json!({ "cursor": cursors[1], "query": "one" })),
        (0, "update_memory", json!({ "id": id, "tags": ["x"], "restore_version": 1 })),
        (0, "query_summaries", json!({ "query": "one", "category": "bugfix" })),
        (
            0,
            "import_database",
            json!({ "records": [serde_json::from_str::<Value>(FILES[1].1).unwrap()] }),
        ),
        (1, "get_document", json!({ "path": "docs/a.md", "heading": "One > Two" })),
        (1, "ask_knowledge_base", json!({ "query": "a link", "project": "docs" })),
    ];
    let mut results = 0;
    for (server, tool, arguments) in samples.iter().cycle().take(effort(2000)) {
        // Mostly within the arguments, or few would get past the envelope.
        let (whole, inner) = (Mcp::line(1, tool, arguments.clone()), arguments.to_string());
        let part = if dice.u8(..5) == 0 { &whole } else { &inner };
        let (before, after) = whole.split_once(part).unwrap();
        let mut line = [before.as_bytes(), &mutate(&mut dice, part), after.as_bytes()].concat();
        line.retain(|byte| *byte != b'\n');
        let (client, shown) = (&mut clients[*server], String::from_utf8_lossy(&line).into_owned());
        let is_a_notification =
            serde_json::from_slice::<Value>(&line).is_ok_and(|it| it.get("id").is_none());
        if !is_a_notification {
            client.send(&line);
            let reply = client.receive().unwrap_or_else(|| panic!("the server ended at {shown}"));
            assert!(!reply.to_string().contains("INTERNAL"), "{shown}: {reply}");
            results += usize::from(reply["result"]["structuredContent"].is_object());
        }
    }
    assert!(results > effort(100), "only {results} reached a tool");
}

#[test]
fn every_mutated_file_is_read_or_refused_in_order() {
    let (team, mut dice) = (Team::start(Database::Plain), dice());
    let folder = tempfile::tempdir().unwrap();
    let mut spread = |name: &str, samples: &[(&str, &str)], count: usize| {
        std::fs::create_dir(folder.path().join(name)).unwrap();
        for (number, (ending, sample)) in samples.iter().cycle().take(count).enumerate() {
            std::fs::write(
                folder.path().join(format!("{name}/{number}.{ending}")),
                mutate(&mut dice, sample),
            )
            .unwrap();
        }
    };
    let key = team.run("cat /keys/dev1.pub").ok();
    let database =
        "database = \"host='/run/postgresql' port=5432 sslmode=verify-full sslrootcert='/a b'\"";
    spread("markdown", &FILES[..1], effort(300));
    spread("exports", &FILES[1..], effort(100));
    spread("code", &CODE, effort(400));
    spread("keys", &[("pub", &key)], effort(30));
    spread(
        "hooks",
        &[("json", r#"{"session_id":"s","cwd":"/w/é","prompt":"fix pool.rs now"}"#)],
        effort(30),
    );
    spread("settings", &[("toml", database)], effort(100));
    let archive =
        std::process::Command::new("tar").args(["-c", "."]).current_dir(&folder).output().unwrap();
    team.command("root", "mkdir /fuzz; tar -xC /fuzz").run_with(archive.stdout).ok();

    let for_each = |name: &str, line: &str| {
        team.run(&format!("for file in /fuzz/{name}/*; do {line} || [ $? = 1 ] || exit 9; done"))
    };
    let member = "agent-memory --ssh dev1@localhost";
    ends_in_order(team.run(&format!("{member} import --dry-run /fuzz/markdown")));
    ends_in_order(for_each(
        "exports",
        "runuser -u dev2 -- agent-memory --local=/home/dev2/store import $file",
    ));
    team.run("agent-memory docs add /fuzz/code --tenant developer").says("added");
    ends_in_order(for_each("keys", "agent-memory member add dev2 --role developer --key $file"));
    ends_in_order(for_each("hooks", &format!("{member} hook prompt < $file")));
    ends_in_order(for_each(
        "settings",
        "cp $file /etc/mcp/agent-memory.toml; agent-memory key list",
    ));
    team.run(
        "! grep -v '^restrict,command=\"[^\"]*\" ssh-ed25519 ' /home/dev2/.ssh/authorized_keys",
    )
    .ok();
}
