//! Each agent's settings, and its hooks with the payloads that its documentation gives.

use agent_memory_tests::{Private, Run, each};
use serde_json::{Value, json};

use crate::service::staleness::{NOTE, add, make_shop};

const RULE: &str = "Store money as integer cents";
const PROMPT: &str = "why does parse_config cache its result?";
const FOLDERS: &str = "mkdir -p ~/.{claude,codex,cursor,gemini,config/{Code/User,opencode}}";

fn configured() -> Private {
    let store = Private::start();
    make_shop(&store);
    add(&store, &format!("'{NOTE}'"));
    add(&store, &format!("--pin '{RULE}'"));
    store.cli("status --wait").ok();
    store.run(FOLDERS).ok();
    store.cli("client-config --write --capture").says("In Codex, run\n/hooks");
    store
}

/// Runs the command that a file has for an event, outside the workspace, and gives what it printed.
fn fire(store: &Private, file: &str, event: &str, common: &Value, own: Value) -> String {
    let entry = store.run(&format!("cat ~/{file}")).json()["hooks"][event][0].take();
    let command = entry["command"].as_str().or(entry["hooks"][0]["command"].as_str()).unwrap();
    let mut input = json!({ "hook_event_name": event });
    for fields in [common, &own] {
        input.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    store.command(command).run_with(input.to_string()).ok()
}

#[track_caller]
fn has(output: &str, pointer: &str, words: &str) {
    let output: Value = serde_json::from_str(output).unwrap_or_else(|_| panic!("{output:?}"));
    let block = output.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    assert!(block.starts_with("<team-memory>") && block.contains(words), "{output}");
}

#[test]
fn codex_is_briefed_and_told_of_the_files_that_it_reads_and_patches() {
    let store = configured();
    let fire = |event, session: &str, own| {
        let common = json!({ "session_id": session, "cwd": format!("{}/shop", store.home()),
                             "transcript_path": null, "model": "m", "permission_mode": "default" });
        fire(&store, ".codex/hooks.json", event, &common, own)
    };
    assert!(fire("SessionStart", "a", json!({ "source": "startup" })).contains(RULE));
    assert!(fire("UserPromptSubmit", "b", json!({ "prompt": PROMPT })).contains(NOTE));
    let patch = "*** Begin Patch\n*** Update File: src/pool.py\n*** Update File: src/config.py\n*** End Patch";
    for (tool, command) in [("apply_patch", patch), ("Bash", "sed -n 1,9p src/config.py")] {
        let call = json!({ "tool_name": tool, "tool_input": { "command": command } });
        has(&fire("PostToolUse", tool, call), "/hookSpecificOutput/additionalContext", NOTE);
    }
    let answer =
        json!({ "last_assistant_message": "The pool leaks because drain_all skips sockets." });
    assert_eq!(fire("Stop", "c", answer), "");
    assert_eq!(store.mcp().find(json!({ "session_id": "c" })).len(), 1);
}

#[test]
fn cursor_is_answered_for_its_workspace_and_only_once() {
    let store = configured();
    let shop = format!("{}/shop", store.home());
    let common = |id: &str| json!({ "conversation_id": id, "cursor_version": "3", "workspace_roots": [shop] });
    let own = |event, id: &str, own| fire(&store, ".cursor/hooks.json", event, &common(id), own);
    has(&own("sessionStart", "a", json!({})), "/additional_context", RULE);
    has(&own("beforeSubmitPrompt", "b", json!({ "prompt": PROMPT })), "/additional_context", NOTE);
    let read = json!({ "cwd": "", "tool_name": "Read", "tool_input": { "file_path": format!("{shop}/src/config.py") } });
    assert_eq!(own("postToolUse", "b", read.clone()), "");
    own("preCompact", "b", json!({ "trigger": "auto" }));
    has(&own("postToolUse", "b", read), "/additional_context", NOTE);
    own(
        "afterAgentResponse",
        "b",
        json!({ "text": "The pool leaks because drain_all skips sockets." }),
    );
    assert_eq!(store.mcp().find(json!({ "session_id": "b" })).len(), 1);

    let borrowed =
        || fire(&store, ".claude/settings.json", "SessionStart", &common("c"), json!({}));
    assert_eq!(borrowed(), "");
    store.cli("client-config --remove --client cursor").ok();
    has(&borrowed(), "/additional_context", RULE);
}

#[test]
fn vs_code_and_gemini_get_json_at_every_event() {
    let store = configured();
    let shop = format!("{}/shop", store.home());
    for (file, events, argument) in [
        (".copilot/hooks/agent-memory.json", ["UserPromptSubmit", "PostToolUse"], "filePath"),
        (".gemini/settings.json", ["BeforeAgent", "AfterTool"], "file_path"),
    ] {
        let read = json!({ "tool_name": "read_file", "tool_input": { argument: format!("{shop}/src/config.py") } });
        for (event, own, words) in [
            ("SessionStart", json!({ "source": "new" }), RULE),
            (events[0], json!({ "prompt": PROMPT }), NOTE),
            (events[1], read, NOTE),
        ] {
            let common = json!({ "timestamp": "2026-03-01T10:00:00Z", "cwd": shop, "session_id": format!("{file} {event}") });
            let output = fire(&store, file, event, &common, own);
            has(&output, "/hookSpecificOutput/additionalContext", words);
            assert!(output.contains(&format!(r#""hookEventName":"{event}""#)));
        }
    }
}

#[test]
fn removing_leaves_each_file_as_it_was() {
    let store = Private::cold();
    store.run(FOLDERS).ok();
    let foreign = "{\n  \"command\": \"lint\"\n      }";
    for (file, text) in [
        (
            ".claude.json",
            "{\n  \"mcpServers\": {\n    \"other\": { \"command\": \"x\" }\n  }\n}\n".into(),
        ),
        (".claude/settings.json", "{\r\n  \"model\": \"opus\"\r\n}\r\n".into()),
        (".codex/config.toml", "# mine\nmodel = \"m\"\n".into()),
        (
            ".cursor/hooks.json",
            format!(
                "{{\n  \"version\": 1,\n  \"hooks\": {{\n    \"postToolUse\": [\n      {foreign}\n    ]\n  }}\n}}\n"
            ),
        ),
        (".config/opencode/opencode.jsonc", "{\n  // mine\n  \"theme\": \"dark\"\n}\n".into()),
        (".ssh/config", "Host mine\n    Port 2\n".into()),
        (".ssh/known_hosts", "mine ssh-ed25519 AAAAmine\n".into()),
    ] {
        store.write(&format!("~/{file}"), text);
    }
    let files = || store.run("cd; find . -type f | sort | xargs tail -n +1").ok();
    let before = files();
    for (connection, more) in [("--local", "--capture"), ("--url https://memory.test", "")] {
        store
            .run(&format!("agent-memory {connection} client-config --write {more}"))
            .says("plugins/agent-memory.js");
        assert!(files().matches("\"knowledge-base\":").count() == 6, "{}", files());
        store.run("agent-memory client-config --remove").says("Deleted");
        assert_eq!(files(), before, "{connection}");
    }
}

#[test]
fn what_its_user_or_a_stranger_wrote_survives_writing_and_removing() {
    let store = Private::cold();
    let theirs = r#"{"command": "npx", "args": ["mcp-knowledge-base"]}"#;
    let row = "[connections.mine]\nurl = \"https://memory.test\"";
    store.write(
        "~/.cursor/mcp.json",
        format!(r#"{{"mcpServers": {{"knowledge-base": {theirs}}}}}"#),
    );
    store.write("~/.config/agent-memory/connections.toml", format!("default = \"mine\"\n{row}\n"));
    store.run("ln -s ../dotfiles/hooks.json ~/.cursor/hooks.json").ok();
    for option in ["--write", "--remove"] {
        store.run(&format!("agent-memory client-config {option}")).ok();
        store.run("cat ~/.cursor/mcp.json").says(theirs);
        store.run("cat ~/.config/agent-memory/connections.toml").says(row);
        store.run("test -L ~/.cursor/hooks.json && test -f ~/dotfiles/hooks.json").ok();
    }
}

#[test]
fn doctor_runs_what_is_installed_and_its_fix_mends_it() {
    let store = configured();
    store.run("sed -i 's,/bin/agent-memory,/moved/agent-memory,' ~/.codex/*").ok();
    let report: Value = serde_json::from_str(&store.cli("doctor --json").stdout).unwrap();
    let codex = report["checks"].as_array().unwrap().iter().find(|it| it["name"] == "Codex");
    let findings = &codex.unwrap()["findings"];
    assert_eq!(each(findings, "status"), ["fault", "fault"], "{findings}");
    store.run(each(findings, "fix")[0].split('`').nth(1).unwrap()).ok();
    store.run("cat ~/.codex/hooks.json").says("--capture=private");
    let report = store.cli("doctor").ok();
    for agent in ["Claude Code", "Codex", "Cursor", "VS Code", "Gemini CLI", "OpenCode"] {
        assert!(report.contains(&format!("ok       {agent}")), "{report}");
    }
}

#[test]
fn with_the_plugin_claude_code_gets_nothing_twice() {
    let store = configured();
    store.run(r#"sed -i '1a "enabledPlugins": {"agent-memory@agent-memory": true},' ~/.claude/settings.json"#).ok();
    store.cli("doctor").says("all of it twice");
    store.cli("client-config --write; test ! -e ~/.claude.json").ok();
    assert_eq!(store.run("cat ~/.claude/settings.json").json()["hooks"], Value::Null);
    store.cli("doctor").says("ok       Claude Code");
}

#[test]
fn after_a_clear_in_gemini_or_a_compaction_in_copilot_the_next_prompt_brings_the_brief() {
    let store = configured();
    for (file, event, own, prompt_event) in [
        (".gemini/settings.json", "SessionStart", json!({ "source": "clear" }), "BeforeAgent"),
        (".copilot/hooks/agent-memory.json", "PreCompact", json!({}), "UserPromptSubmit"),
    ] {
        let common = json!({ "cwd": format!("{}/shop", store.home()), "session_id": file });
        let next_prompt =
            || fire(&store, file, prompt_event, &common, json!({ "prompt": "go on" }));
        assert_eq!(next_prompt(), "");
        assert_eq!(fire(&store, file, event, &common, own), "");
        has(&next_prompt(), "/hookSpecificOutput/additionalContext", RULE);
        assert_eq!(next_prompt(), "");
    }
}
