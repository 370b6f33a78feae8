//! Whatever derives from a private note is private: its successor, its project and a captured turn.

use agent_memory_tests::{LocalTeam, Mcp, Run, each};
use serde_json::{Value, json};

/// All that the reading tools tell a member.
pub fn all_seen_by(client: &mut Mcp) -> String {
    let calls = [
        ("query_memories", json!({ "status": "all" })),
        ("query_memories", json!({ "query": "when is the raise due?" })),
        ("list_projects", json!({})),
        ("query_summaries", json!({})),
        ("export_database", json!({})),
        ("list_concerns", json!({})),
        ("get_overview", json!({})),
        ("recall_for_brief", json!({ "path": "/w/plans" })),
    ];
    calls.into_iter().map(|(tool, arguments)| client.call(tool, arguments).to_string()).collect()
}

/// `cli` runs a command as the author, with `--json`.
pub fn a_correction_stays_private(cli: impl Fn(&str) -> Value, colleague: &mut Mcp) {
    let first = cli("add --private --pin -p zebra-plans -t zebra-hr My zebra raise is due in May");
    let second =
        cli(&format!("add --supersedes {} My zebra raise is due in June", first["memory"]["id"]));
    assert_eq!(
        json!(["visibility", "project", "tags", "pinned"].map(|field| &second["memory"][field])),
        json!(["private", "zebra-plans", ["zebra-hr"], true])
    );
    assert!(!all_seen_by(colleague).contains("zebra"));
    colleague.fails("get_memory", json!({ "id": second["memory"]["id"] }), "NOT_FOUND");

    let shared = format!(
        "add --visibility team --supersedes {} Raises are decided in June",
        second["memory"]["id"]
    );
    assert_eq!(cli(&shared)["memory"]["pinned"], Value::Null);
    let seen = all_seen_by(colleague);
    assert!(seen.contains("Raises are decided") && !seen.contains("zebra"), "{seen}");
    assert_eq!(cli("review --kind exposed")["items"], json!([]));
}

#[test]
fn a_correction_of_a_private_note_is_private_and_one_for_the_team_takes_nothing_from_it() {
    let team = LocalTeam::start();
    let cli =
        |line: &str| team.run(&format!("agent-memory --ssh dev1@localhost --json {line}")).json();
    a_correction_stays_private(cli, &mut team.ssh("dev2"));
}

#[test]
fn an_import_that_replaces_a_private_note_is_private() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let id = dev1.add_with(json!({ "content": "zebra one", "visibility": "private" }));
    let records = json!([{ "content": "zebra two", "supersedes": id }]);
    assert_eq!(dev1.call("import_database", json!({ "records": records }))["private"], 1);

    let import = |text: &str, options: &str| {
        team.write("~/notes.md", format!("# Raise\n\n{text}"));
        team.run(&format!("agent-memory --ssh dev1@localhost import ~/notes.md {options}"))
    };
    import("The zebra raise is due in May", "--visibility private").says("1 of them private");
    import("The zebra raise is due in June", "").says("stay private");
    assert_eq!(dev1.find(json!({})), ["Raise\n\nThe zebra raise is due in June", "zebra two"]);
    assert!(!all_seen_by(&mut dev2).contains("zebra"));
    import("Raises are due in June", "--visibility team").says("1 note(s), 0 of them private");
}

#[test]
fn a_team_notes_project_is_resolved_among_team_notes() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    for project in [
        "zebra/billing",
        "zebra/ledger",
        "zebra/moved",
        "zebra/imported",
        "zebra/clone",
        "zebra/fork",
        "SPELT",
    ] {
        dev1.add_with(json!({ "content": "mine", "project": project, "visibility": "private" }));
    }
    for mut note in [
        json!({ "project": "billing" }),
        json!({ "project": "spelt" }),
        json!({ "path": "/ledger" }),
        json!({ "repo": "/w/clone" }),
        json!({ "repo": "git@git.test:acme/fork", "remotes": ["git@git.test:zebra/fork"] }),
    ] {
        note["content"] = "ours".into();
        dev1.add_with(note);
    }
    let id =
        dev1.add_with(json!({ "content": "to share", "visibility": "private", "project": "p" }));
    dev1.call("update_memory", json!({ "id": id, "project": "moved", "visibility": "team" }));
    dev1.call(
        "import_database",
        json!({ "records": [{ "content": "ours", "project": "imported" }] }),
    );
    assert_eq!(
        each(&team.ssh("dev2").call("list_projects", json!({}))["projects"], "name"),
        ["acme/fork", "billing", "clone", "imported", "ledger", "moved", "spelt"]
    );
    let own = json!({ "content": "mine too", "project": "notes", "visibility": "private" });
    dev1.add_with(json!({ "content": "mine", "project": "zebra/notes", "visibility": "private" }));
    assert_eq!(dev1.call("add_memory", own)["memory"]["project"], "zebra/notes");
}

#[test]
fn a_note_that_is_shared_later_does_not_bring_the_project_of_another_private_note() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    for project in ["plain", "zebra/ledger", "zebra/billing"] {
        dev1.add_with(json!({ "content": "mine", "project": project, "visibility": "private" }));
    }
    for (mut note, shared_in) in [
        (json!({}), "general"),
        (json!({ "project": "billing" }), "billing"),
        (json!({ "path": "/ledger" }), "ledger"),
        (json!({ "project": "plain" }), "plain"),
        (json!({ "project": "acme/alone" }), "acme/alone"),
    ] {
        (note["content"], note["visibility"]) = ("to share".into(), "private".into());
        let id = dev1.add_with(note);
        let shared = dev1.call("update_memory", json!({ "id": id, "visibility": "team" }));
        assert_eq!(shared["memory"]["project"], shared_in);
    }
    assert!(!all_seen_by(&mut team.ssh("dev2")).contains("zebra"));
}

#[test]
fn a_turn_is_private_by_whichever_way_its_session_read_a_private_note() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let id = dev1.add_with(json!({ "content": "I broke the cache", "visibility": "private" }));
    let shared = dev1.add("Releases leave on Tuesdays");
    let cli = |line: &str| team.run(&format!("agent-memory --ssh dev1@localhost {line}")).ok();
    let hook = |event: &str, input: Value| {
        team.command(&format!("agent-memory --ssh dev1@localhost hook {event}"))
            .run_with(input.to_string())
            .ok()
    };
    let capture = |session: &str, shown: String| {
        team.write("~/transcript", json!({ "type": "tool_result", "content": shown }).to_string());
        let input = json!({
            "session_id": session, "transcript_path": format!("{}/transcript", team.home()),
            "last_assistant_message": format!("The cache of the {session} session needs warming first."),
        });
        hook("stop --capture=team", input);
        each(
            &team.ssh("dev1").call("query_memories", json!({ "session_id": session }))["results"],
            "visibility",
        )
    };
    let graph = dev1.call("explore_graph", json!({ "start": id })).to_string();
    assert_eq!(capture("graph", graph), ["private"]);
    assert_eq!(capture("search", cli("search broke")), ["private"]);
    assert_eq!(capture("review", cli("review")), ["private"]);

    // With no earlier hook and no transcript, the session may have begun before those reads.
    let answer = "The cache of the unseen session needs warming first.";
    hook(
        "stop --capture=team",
        json!({ "session_id": "unseen", "last_assistant_message": answer }),
    );
    assert_eq!(dev1.call("query_memories", json!({}))["results"][0]["visibility"], "private");
    assert!(dev1.search("unseen")[0].contains(answer));

    // Here the transcript has no mark, and only the server knows.
    let begin =
        |session| hook("session-start", json!({ "session_id": session, "cwd": "/w/elsewhere" }));
    begin("pipeline");
    assert_eq!(capture("pipeline", cli(&format!("show {id} | sed -n 2p"))), ["private"]);
    begin("clean");
    dev2.add_with(json!({ "content": "a colleague's own", "visibility": "private" }));
    assert_eq!(capture("clean", cli(&format!("show {shared}"))), ["team"]);
}

#[test]
fn an_import_skips_what_git_ignores_and_keeps_a_personal_file_private() {
    let team = LocalTeam::start();
    team.commit(
        "~/shop",
        &[("README.md", "Run make"), (".gitignore", "CLAUDE.local.md\nbuild/\n")],
    );
    team.commit("~/shop/tools", &[("guide.md", "Use the tools"), (".gitignore", "scratch.md\n")]);
    team.run("git config --global core.excludesFile ~/ignore; echo diary.md > ~/ignore").ok();
    for file in [
        "CLAUDE.local.md",
        "build/a.md",
        "node_modules/b/README.md",
        "tools/scratch.md",
        "diary.md",
        "AGENTS.override.md",
        "../.claude/CLAUDE.md",
    ] {
        team.write(&format!("~/shop/{file}"), format!("zebra in {file}"));
    }
    let cli =
        |line: &str| team.run(&format!("cd ~/shop; agent-memory --ssh dev1@localhost {line}"));
    cli("import .").says("3 note(s), 1 of them private");
    cli("import . 2>&1").says("3 Markdown file(s) that git ignores");
    for named in ["CLAUDE.local.md", "diary.md", "build", "~/.claude/CLAUDE.md"] {
        cli(&format!("import {named}")).says("1 note(s), 1 of them private");
    }
    for file in ["../.claude/rules/a.md", "../moved/CLAUDE.md", "../me.local.md"] {
        team.write(&format!("~/shop/{file}"), format!("zebra in {file}"));
    }
    team.run("ln -s me.local.md ~/link.md").ok();
    for named in ["../.claude/rules/a.md", "../moved/CLAUDE.md", "../link.md"] {
        let import = format!("agent-memory --ssh dev1@localhost import {named}");
        team.run(&format!("cd ~/shop; CLAUDE_CONFIG_DIR=~/moved {import}"))
            .says("1 of them private");
    }
    cli("add --file tools/scratch.md").says("[private]");
    let mut dev2 = team.ssh("dev2");
    assert!(dev2.count() == 2 && !all_seen_by(&mut dev2).contains("zebra"));
    cli("import --visibility team diary.md").says("1 note(s), 0 of them private");
}

#[test]
fn claude_codes_memory_goes_by_its_transcripts_folder_or_else_to_review() {
    let team = LocalTeam::start();
    let home = team.home();
    for (folders, slug) in [(["pay_api", "pay-api"], "pay-api"), (["客户", "内部"], "--")] {
        for folder in folders {
            team.run(&format!("git init -q ~/{folder}; git -C ~/{folder} remote add origin git@git.test:acme/{folder}")).ok();
        }
        let project = format!("~/.claude/projects/{}-{slug}", home.replace(['/', '.'], "-"));
        let import = |transcripts: &[&str]| {
            team.run(&format!("rm -rf {project}")).ok();
            for (number, folder) in transcripts.iter().enumerate() {
                let entry = json!({ "type": "user", "cwd": format!("{home}/{folder}") });
                team.write(
                    &format!("{project}/{number}.jsonl"),
                    format!("{{\"type\":\"summary\"}}\n{entry}\n"),
                );
            }
            team.write(
                &format!("{project}/memory/{}.md", transcripts.concat() + "a"),
                format!("A fact of {slug} {transcripts:?}"),
            );
            team.cli(&format!("import {project}/memory")).says("Imported 1");
            team.cli("search --json").json()["results"][0].take()
        };
        for folder in folders {
            assert_eq!(import(&[folder])["project"], format!("acme/{folder}"));
        }
        for transcripts in [&folders[..], &[]] {
            assert_eq!(import(transcripts)["review_reason"], "the project was guessed");
        }
    }
}
