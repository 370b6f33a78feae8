//! What `client-config` allows an agent, and how it brings an earlier release's settings up to date.

use agent_memory_tests::{Private, Run};
use serde_json::json;

#[test]
fn only_reading_is_allowed_without_the_flag_and_never_a_strangers_server() {
    let store = Private::cold();
    let own =
        json!({ "permissions": { "allow": ["Bash(make:*)", "mcp__agent-memory__rate_memory"] } })
            .to_string();
    store.write("~/.claude/settings.json", &own);
    store.write(
        "~/.gemini/settings.json",
        r#"{"mcpServers": {"knowledge-base": {"command": "npx"}}}"#,
    );
    store.cli("client-config --write").says("With --allow-saving it may save too");
    store.cli("client-config --remove").ok();
    assert_eq!(store.run("cat ~/.claude/settings.json").json().to_string(), own);
    let allowed = || store.run("cat ~/.claude/settings.json ~/.gemini/policies/*; ").ok();
    store
        .cli("client-config --write --allow-saving")
        .says("Claude Code is allowed to search, read, save");
    assert_eq!(
        ["add_memory", "query_memories", "query_documents", "forget_memory"]
            .map(|it| allowed().matches(it).count()),
        [2, 2, 1, 0]
    );
    store.cli("client-config --write").says("no longer to save");
    assert_eq!(
        ["add_memory", "update_memory", "query_memories", "Bash(make"]
            .map(|it| allowed().matches(it).count()),
        [0, 0, 2, 1]
    );
    store.cli("client-config --write").says("Nothing to change");
    store.cli("client-config --remove").ok();
    assert!(
        !store
            .run("cat ~/.claude/settings.json; ls ~/.gemini/policies")
            .ok()
            .contains("agent-memory")
    );
}

#[test]
fn doctor_says_that_an_earlier_releases_settings_are_out_of_date_and_its_command_mends_them() {
    let store = Private::start();
    store.run("mkdir -p ~/.{claude,codex,config/{Code/User,opencode}}").ok();
    store.cli("client-config --write --capture=team").ok();
    let doctor = || store.cli("doctor").stdout;
    assert!(!doctor().contains("client-config"), "{}", doctor());
    let read_all = "cat ~/.claude/settings.json ~/.codex/* ~/.copilot/hooks/* ~/.config/opencode/plugins/* | wc -c";
    let current = store.run(read_all).ok();
    let age = r#"cd; sed -i 's/; exit 0//; s/|Bash|PowerShell//; s/=copilot/=vscode/' .claude/settings.json .codex/hooks.json .copilot/hooks/*
        sed -i 's/, "XDG_[A-Z_]*"//g' .codex/config.toml; sed -i 1d .config/opencode/plugins/*; rm .copilot/mcp-config.json
        sed -i '/query_memories/d' .claude/settings.json"#;
    store.run(age).ok();
    let report = doctor();
    for words in [
        "the hooks, the tools that it may call",
        "the hooks, the variables of its server",
        "--client opencode --capture=team",
    ] {
        assert!(report.contains(words), "{report}");
    }
    let repairs = report.split('`').filter(|it| it.starts_with("agent-memory client-config"));
    repairs.for_each(|line| drop(store.run(line).ok()));
    assert!(!doctor().contains("client-config"), "{}", doctor());
    assert_eq!(store.run(read_all).ok(), current);

    // Our program is gone.
    let settings = store.run("cat ~/.copilot/hooks/*").json();
    let line =
        settings["hooks"]["PreToolUse"][0]["command"].as_str().unwrap().replace("/bin/", "/gone/");
    assert_eq!(store.command(&format!("set +e; {line}")).run().ok(), "");
}
