//! What only one agent does.

use agent_memory_tests::agents::Step::{Call, Delegate, Run};
use agent_memory_tests::agents::{Agent, LAST_WORDS, Laptop};
use agent_memory_tests::each;
use serde_json::{Value, json};

const FILES: [(&str, &str); 1] = [("pool.py", "def drain_all(): pass\n")];

fn save(mut note: Value, project: &str) {
    note["project"] = project.into();
    let mut colleague = Laptop::team().ssh("dev1");
    colleague.add_with(note);
    colleague.settle();
}

/// The texts of the notes that are in the session which the hooks know.
fn notes_of_the_session(laptop: &Laptop) -> Vec<String> {
    let session = laptop.run("agent-memory told --json").json()["session_id"].take();
    each(
        &laptop.run(&format!("agent-memory search --json --session {session}")).json()["results"],
        "content",
    )
}

#[test]
fn claude_code_only_reads_by_default_is_told_at_cat_shows_the_prompts_and_keeps_one_session() {
    let (project, note) = ("acme/pool", "The pool is sized by the number of workers");
    let laptop = Laptop::set_up(Agent::ClaudeCode, project, &FILES, "--connect");
    save(json!({ "content": note, "globs": ["pool.py"] }), "general");
    let saving = || Call("add_memory", json!({ "content": "Workers restart nightly" }));
    let search = Call("query_memories", json!({ "query": "workers" }));
    let requests = laptop.ask("go on", &[Run("cat pool.py"), search, saving()]);
    requests.get_after(1, note);
    assert_eq!(requests.first_with("scope_source"), Some(2));
    assert_eq!(requests.first_with("Save one lasting fact"), Some(0), "the tool is not deferred");
    assert_eq!(requests.first_with("cannot see your working directory"), None);
    assert!(notes_of_the_session(&laptop).is_empty());

    laptop
        .run("agent-memory --ssh agent-memory client-config --write --connect --allow-saving")
        .says("is allowed to");
    let requests = laptop.ask_with(
        "--continue",
        "/mcp__agent-memory__remember workers restart nightly",
        &[saving()],
    );
    requests.get_after(0, "Save one rule or lesson");
    assert!(requests.last().contains("workers restart nightly"));
    assert_eq!(notes_of_the_session(&laptop), ["Workers restart nightly"]);

    let requests = laptop.ask_with("--continue", "/compact", &[]);
    requests.get_after(0, "first next step");
}

#[test]
fn the_plugin_for_claude_code_brings_the_servers_and_the_hooks() {
    let (project, guard) = ("acme/plugin", "Cleaning loses the fixtures");
    let laptop = Laptop::set_up(Agent::ClaudeCode, project, &FILES, "");
    save(json!({ "content": guard, "commands": ["git clean"], "guard": true }), project);
    let repository = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let team = Laptop::team();
    team.share(
        &repository.join(".claude-plugin/marketplace.json"),
        "market/.claude-plugin/marketplace.json",
    );
    team.share_folder(&repository.join("plugin"), "market/plugin");
    laptop.run("claude plugin marketplace add /share/market; claude plugin install agent-memory@agent-memory").ok();
    laptop.run("agent-memory --ssh agent-memory client-config --write; ! grep ' hook ' ~/.claude/settings.json").ok();
    let search = Call(
        "mcp__plugin_agent-memory_agent-memory__query_memories",
        json!({ "query": "fixtures" }),
    );
    let requests = laptop.ask("go on", &[Run("git clean -f"), search]);
    requests.get_after(0, guard);
    requests.get_after(1, "This call was stopped");
    assert_eq!(requests.first_with("scope_source"), Some(2));
}

#[test]
fn codex_sees_when_to_save_names_its_session_and_keeps_a_subagent_apart() {
    let (project, note) = ("acme/ferry", "The ferry timetable is cached for six hours");
    let laptop = Laptop::set_up(Agent::Codex, project, &FILES, "");
    save(json!({ "content": note }), "general");
    let prompt = "how long is the ferry timetable cached?";
    let saving =
        Call("add_memory", json!({ "content": "Ferries stop in winter", "project": project }));
    let requests = laptop.ask("go on", &[saving, Delegate(prompt), Run("sleep 2"), Run("sleep 2")]);
    requests.get_after(0, "Save with add_memory");
    assert!(requests.count_with(note) > 0);
    assert_eq!(notes_of_the_session(&laptop), ["Ferries stop in winter"]);

    let session = laptop.run("agent-memory told --json").json()["session_id"].take();
    laptop.ask_with(&format!("resume {session}"), prompt, &[]).get_after(0, note);
    let imported = laptop.run("agent-memory import --transcripts ~/.codex/sessions --json").ok();
    let turns = laptop.run("agent-memory search --json --tag captured").json();
    let sessions = each(&turns["results"], "session_id");
    assert!(!sessions.is_empty() && sessions.iter().all(|it| *it == session), "{imported} {turns}");
}

#[test]
fn gemini_does_not_take_the_brief_for_the_prompt_and_gets_it_again_after_a_compression() {
    let (project, rule) = ("acme/gem", "Thumbnails are made by the queue");
    let laptop = Laptop::set_up(Agent::Gemini, project, &FILES, "--capture");
    save(json!({ "content": rule }), project);
    laptop.ask("why does the pool leak?", &[]).get_after(0, rule);
    assert_eq!(
        notes_of_the_session(&laptop),
        [format!("User: why does the pool leak?\n\nAgent: {LAST_WORDS}")]
    );

    // A run compresses after its hooks, so the prompt that follows is given to the hook by hand.
    laptop.run(r#"sed -i '0,/{/s//{"model": {"compressionThreshold": 0.0001},/' ~/.gemini/settings.json"#).ok();
    laptop.ask_with("--resume latest", &"go on ".repeat(3000), &[]);
    laptop.ask_with("--resume latest", "go on", &[]);
    let session = laptop.run("agent-memory told --json").json()["session_id"].take();
    let transcript =
        laptop.run("grep -l 'Thanks for the additional context' ~/.gemini/tmp/*/chats/*").ok();
    let input = json!({ "session_id": session, "transcript_path": transcript, "prompt": "go on" });
    let next_prompt =
        || laptop.run(&format!("agent-memory hook prompt --client gemini <<< '{input}'")).ok();
    assert!(next_prompt().contains(rule));
    assert_eq!(next_prompt(), "");
}

#[test]
fn copilot_and_opencode_capture_a_turn_and_end_their_sessions() {
    for agent in [Agent::Copilot, Agent::Opencode] {
        let laptop = Laptop::set_up(agent, "acme/turns", &FILES, "--capture --connect");
        let saving = Call("add_memory", json!({ "content": format!("{agent:?} saved this") }));
        laptop.ask("why does the pool leak?", &[saving]);
        let mut expected = vec![format!("User: why does the pool leak?\n\nAgent: {LAST_WORDS}")];
        // OpenCode tells a server nothing of its session.
        expected.extend((agent == Agent::Copilot).then(|| "Copilot saved this".into()));
        assert_eq!(notes_of_the_session(&laptop), expected);
        let ended = format!(
            "SELECT count(*) FROM audit_events WHERE member = '{}' AND tool = 'end_session'",
            laptop.member
        );
        assert_eq!(Laptop::team().sql(&ended), "1", "{agent:?}");
    }
}

#[test]
fn a_fork_in_opencode_may_have_seen_a_private_note_and_a_new_session_has_not() {
    let laptop = Laptop::set_up(Agent::Opencode, "acme/forks", &FILES, "");
    let id =
        laptop.run("agent-memory add --private --json My own hunch").json()["memory"]["id"].take();
    laptop.ask("go on", &[]).get_after(0, "My own hunch");
    laptop.run(&format!("agent-memory forget {id}")).ok();
    let caution = "may have seen a private note";
    laptop.ask_with("--continue --fork", "never push to main", &[]).get_after(0, caution);
    let requests = laptop.ask("never push to main", &[]);
    requests.get_after(0, "lay down a rule");
    assert_eq!(requests.first_with(caution), None);
}
