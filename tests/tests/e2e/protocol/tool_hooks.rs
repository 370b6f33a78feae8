//! `hook before-tool` and `hook after-tool`, and the copy of the triggers that they work from.

use agent_memory_tests::{LocalTeam, Run, each};
use serde_json::{Value, json};

use super::code_hooks::records;
use crate::service::staleness::make_shop;

const COPIES: &str = "~/.local/state/agent-memory/triggers";

/// A team in which dev1 has saved these notes of `acme/shop`. Gives their ids too.
fn team_with<const N: usize>(notes: [Value; N]) -> (LocalTeam, [String; N]) {
    let team = LocalTeam::start();
    make_shop(&team);
    let ids = notes.map(|note| save(&team, note));
    (team, ids)
}

fn save(team: &LocalTeam, mut note: Value) -> String {
    note["project"] = "acme/shop".into();
    team.ssh("dev1").add_with(note)
}

fn fire(team: &LocalTeam, member: &str, hook: &str, input: &Value) -> String {
    let line = format!("cd ~/shop/src; agent-memory --ssh {member}@localhost hook {hook}");
    team.command(&line).run_with(input.to_string()).ok()
}

/// The decision, if any, and the ids of the notes.
fn answer(printed: &str) -> Value {
    let Ok(mut answer) = serde_json::from_str::<Value>(printed) else {
        assert_eq!(printed, "");
        return Value::Null;
    };
    let answer = answer["hookSpecificOutput"].take();
    let block =
        answer["permissionDecisionReason"].as_str().or(answer["additionalContext"].as_str());
    json!([answer["permissionDecision"], each(&records(block.unwrap()), "id")])
}

fn bash(session: &str, command: &str) -> Value {
    json!({ "session_id": session, "tool_name": "Bash", "tool_input": { "command": command } })
}

fn before(team: &LocalTeam, input: &Value) -> Value {
    answer(&fire(team, "dev2", "before-tool", input))
}

fn guard(command: &str) -> Value {
    json!({ "content": format!("Leave `{command}` to the pipeline"), "commands": [command], "guard": true })
}

#[test]
fn a_guard_stops_a_command_once_for_each_session_and_subagent_and_any_other_note_only_advises() {
    let mut expired = guard("make deploy");
    expired["expires_at"] = "2020-01-01".into();
    let advice = json!({ "content": "Add --quick", "commands": ["scripts/test"] });
    let (team, [stops, advises, _]) = team_with([guard("terraform apply"), advice, expired]);
    team.ssh("dev2").call("rate_memory", json!({ "id": stops, "rating": "wrong" }));

    let apply = bash("a", "cd infra && sudo terraform -chdir=x apply");
    let printed = fire(&team, "dev2", "before-tool", &apply);
    assert_eq!(answer(&printed), json!(["deny", [stops]]));
    assert!(printed.contains("rated wrong") && printed.contains("dev1"), "{printed}");
    assert_eq!(before(&team, &apply), Value::Null);
    fire(&team, "dev2", "session-start", &json!({ "session_id": "a", "source": "compact" }));
    assert_eq!(before(&team, &apply), json!([null, [stops]]));
    let mut of_a_subagent = apply.clone();
    of_a_subagent["agent_id"] = "helper".into();
    let without_an_id = json!({ "tool_input": apply["tool_input"] });
    for input in [of_a_subagent, bash("b", "terraform apply"), without_an_id] {
        assert_eq!(
            [&before(&team, &input)[0], &before(&team, &input)[0]],
            [&json!("deny"), &Value::Null]
        );
    }

    assert_eq!(before(&team, &bash("c", "../scripts/test")), json!([null, [advises]]));
    for silent in ["../scripts/test", "echo terraform apply", "make deploy"] {
        assert_eq!(before(&team, &bash("c", silent)), Value::Null, "{silent}");
    }
    // A guard that could not be recorded would stop the call for ever.
    team.run("cd ~/.local/state/agent-memory; rm -r told; touch told").ok();
    assert_eq!(before(&team, &bash("d", "terraform apply")), json!([null, [stops]]));
}

#[test]
fn globs_tell_a_note_when_a_file_is_read_or_created_and_a_guard_stops_only_an_edit() {
    let released = json!({ "content": "Never edit a released migration", "globs": ["sql/*.sql"], "guard": true });
    let typed = json!({ "content": "Annotate everything", "globs": ["src/**/*.{py,pyi}"] });
    let (team, [released, typed]) = team_with([released, typed]);
    let call = |session: &str, tool: &str, path: &str| json!({ "session_id": session, "tool_name": tool, "tool_input": { "file_path": path } });
    let sql = format!("{}/shop/sql/1.sql", team.home());

    assert_eq!(before(&team, &call("a", "Read", &sql)), json!([null, [released]]));
    assert_eq!(before(&team, &call("a", "Edit", &sql)), json!(["deny", [released]]));
    assert_eq!(before(&team, &call("a", "Edit", &sql)), Value::Null);
    assert_eq!(
        before(&team, &bash("b", "cd ../sql && echo x >> 1.sql")),
        json!(["deny", [released]])
    );
    let patch = "*** Begin Patch\n*** Add File: ../sql/2.sql\n*** End Patch";
    assert_eq!(before(&team, &bash("c", patch)), json!(["deny", [released]]));
    assert_eq!(before(&team, &call("a", "Write", "new/a.py")), json!([null, [typed]]));
    assert_eq!(before(&team, &call("a", "Write", "../a.py")), Value::Null);
    let read = |session| answer(&fire(&team, "dev2", "file", &call(session, "Read", "pool.py")));
    assert_eq!([read("a"), read("d")], [Value::Null, json!([null, [typed]])]);
}

#[test]
fn of_a_busy_files_notes_only_those_near_the_prompt_are_told() {
    let (team, []) = team_with([]);
    let note =
        |content, glob| json!({ "content": content, "globs": [glob], "project": "acme/shop" });
    let subjects = ["cookie", "timeout", "socket", "proxy", "cipher", "buffer", "thread"];
    let notes = subjects.map(|subject| note(format!("Mind the {subject}"), "src/pool.py"));
    let nearer = (0..19)
        .map(|n| note(format!("Browser {n} stores a large cookie in its jar on disk"), "jar.py"));
    let mut dev1 = team.ssh("dev1");
    dev1.call(
        "import_database",
        json!({ "records": Value::from_iter(notes.into_iter().chain(nearer)) }),
    );
    dev1.settle();
    let cookie =
        dev1.call("query_memories", json!({ "query": "mind the cookie" }))["results"][0]["id"]
            .take();
    let input = json!({ "session_id": "a", "prompt": "where does a browser store a cookie", "tool_input": { "file_path": "pool.py" } });
    fire(&team, "dev2", "prompt", &input);
    // As after a compaction, so that the prompt's own offer does not hide the file's.
    fire(&team, "dev2", "pre-compact", &input);
    let told = answer(&fire(&team, "dev2", "file", &input));
    assert_eq!(told[1], json!([cookie]));
}

#[test]
fn an_errors_fix_is_told_once_whether_it_is_a_pattern_or_a_quotation() {
    let by_pattern =
        json!({ "content": "Install the docs extra", "errors": ["No module named 'yaml'"] });
    let by_quotation =
        json!({ "content": "For \"port 8080 is already allocated\", stop the other stack" });
    let (team, [by_pattern, by_quotation]) = team_with([by_pattern, by_quotation]);
    let after = |session: &str, field: &str, output: Value| {
        let mut input = bash(session, "make up");
        input[field] = output;
        answer(&fire(&team, "dev2", "after-tool", &input))
    };
    let missing = "Exit code 1\nModuleNotFoundError: No module named 'yaml'";
    assert!(
        fire(&team, "dev2", "session-start", &json!({ "session_id": "a" })).contains(&by_pattern)
    );
    assert_eq!(after("a", "error", json!(missing)), json!([null, [by_pattern]]));
    assert_eq!(after("a", "error", json!(missing)), Value::Null);
    assert_eq!(
        after("b", "tool_response", json!({ "stdout": missing })),
        json!([null, [by_pattern]])
    );
    assert_eq!(after("c", "error", json!("No module named 'numpy'")), Value::Null);
    let taken = json!("Error: port 5000 is already allocated");
    assert_eq!(after("c", "error", taken), json!([null, [by_quotation]]));
    let read = json!({ "tool_name": "Read", "tool_input": { "file_path": "log" }, "tool_response": missing });
    assert_eq!(fire(&team, "dev2", "after-tool", &read), "");
    let mut search = bash("d", "git grep -n yaml | head");
    search["tool_response"] = missing.into();
    assert_eq!(fire(&team, "dev2", "after-tool", &search), "");
    let cut_short =
        r#"{"tool_input": {"command": "make"}, "error": "No module named 'yaml' \ud83d"}"#;
    let line = "cd ~/shop; agent-memory --ssh dev2@localhost hook after-tool";
    team.command(line).run_with(cut_short).says(&by_pattern);
}

#[test]
fn the_copy_is_its_owners_alone_follows_the_server_and_works_without_it() {
    let mut private = guard("make resign");
    private["visibility"] = "private".into();
    let (team, [private, first]) = team_with([private, guard("make first")]);
    let stops = |member, session: &str, command| {
        answer(&fire(&team, member, "before-tool", &bash(session, command)))[1][0].clone()
    };
    assert_eq!(stops("dev2", "a", "make resign"), Value::Null);
    team.run(&format!("! grep -r resign {COPIES}")).ok();
    assert_eq!(stops("dev1", "a", "make resign"), private);
    assert_eq!(team.run(&format!("find {COPIES} -perm /077 ! -empty")).ok(), "");

    let calls = || team.sql("SELECT count(*) FROM audit_events");
    let second = save(&team, guard("make second"));
    // However slowly this test runs, the copy counts as fresh.
    let (before, freshen) = (calls(), format!("touch {COPIES}/*"));
    team.run(&freshen).ok();
    assert_eq!(
        [stops("dev2", "b", "make first"), stops("dev2", "b", "make second")],
        [json!(first), Value::Null]
    );
    assert_eq!(calls(), before);
    fire(&team, "dev2", "prompt", &json!({ "prompt": "go on" }));
    assert_eq!(stops("dev2", "b", "make second"), second);

    let third = save(&team, guard("make third"));
    team.run(&format!("touch -d '-61 seconds' {COPIES}/*")).ok();
    let at_once = std::thread::scope(|scope| {
        ["b", "c"]
            .map(|session| scope.spawn(move || stops("dev2", session, "make third")))
            .map(|it| it.join().unwrap())
    });
    assert_eq!(at_once, [json!(third), json!(third)]);
    team.cli(&format!("purge --yes {third}")).ok();
    fire(&team, "dev2", "prompt", &json!({ "prompt": "go on" }));
    team.run(&format!("! grep -r third {COPIES}")).ok();

    team.end_postgres();
    team.run(&format!("touch -d '-1 hour' {COPIES}/*")).ok();
    assert_eq!(stops("dev2", "c", "make first"), first);
    let failed =
        "grep -q 'cannot update the triggers' ~/.local/state/agent-memory/hook-before-tool.json";
    agent_memory_tests::eventually("the failure is on record", || team.run(failed).code == Some(0));
    team.run(&format!("agent-memory client-config --remove; test ! -e {COPIES}")).ok();
}

#[test]
fn gemini_and_cursor_are_stopped_in_their_own_words_and_get_advice_after_the_call() {
    let advice = json!({ "content": "Add --quick", "commands": ["make test"] });
    let (team, [stops, advises]) = team_with([guard("make deploy"), advice]);
    for (agent, decision, reason) in
        [("gemini", "decision", "reason"), ("cursor", "permission", "agent_message")]
    {
        let run = |hook: &str, command| {
            fire(&team, "dev2", &format!("{hook} --client {agent}"), &bash(agent, command))
        };
        let refusal: Value = serde_json::from_str(&run("before-tool", "make deploy")).unwrap();
        assert!(
            refusal[decision] == "deny" && refusal[reason].to_string().contains(&stops),
            "{refusal}"
        );
        assert_eq!(run("before-tool", "make test"), "");
        assert!(run("after-tool", "make test").contains(&advises));
    }
}
