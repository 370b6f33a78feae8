//! `import` of agents' rules files and of decision records.

use agent_memory_tests::{LocalTeam, each};
use serde_json::{Value, json};

use crate::protocol::laptop::{Session, team_with_a_shop};

/// Every note that a member can see and that has these words, the oldest first.
pub fn notes_with(member: &Session, words: &str) -> Vec<Value> {
    let found = member.cli("search --json --status all --limit 100").json()["results"].take();
    let has_them = |note: &&Value| note["content"].as_str().unwrap().contains(words);
    found.as_array().unwrap().iter().rev().filter(has_them).cloned().collect()
}

#[track_caller]
pub fn note_with(member: &Session, words: &str) -> Value {
    let mut notes = notes_with(member, words);
    assert_eq!(notes.len(), 1, "{words}: {notes:?}");
    notes.remove(0)
}

fn shop_with(files: &[(&str, &str)]) -> LocalTeam {
    let team = team_with_a_shop();
    team.commit("~/shop", files);
    team
}

fn record(title: &str, date: &str, status: &str, decision: &str) -> String {
    format!(
        "# {title}\n\nDate: {date}\n\n## Status\n\n{status}\n\n## Context\n\nWe need a cache.\n\n\
         ## Decision\n\n{decision}\n\n## Consequences\n\n- It needs more memory\n- It needs a backup\n"
    )
}

#[test]
fn each_agents_rules_come_in_with_their_scope() {
    let team = shop_with(&[
        (
            ".claude/rules/python.md",
            "---\npaths:\n  - \"**/*.py\"\n---\n# Style\n\nIndent with four spaces",
        ),
        (
            ".cursor/rules/web.mdc",
            "\u{feff}---\r\ndescription:\r\nglobs: *.ts,web/**/*.{css,html}\r\nalwaysApply: false\r\n---\r\n# Style\r\n\r\nIndent with two spaces",
        ),
        (
            ".cursor/rules/core.mdc",
            "---\nglobs:\nalwaysApply: true\n---\nAnswer in British English",
        ),
        (
            ".cursor/rules/forms.mdc",
            "---\ndescription: Use when building forms\n---\nValidate with zod",
        ),
        (
            ".github/instructions/sql.instructions.md",
            "---\nname: SQL\napplyTo: 'db/**, *.sql'\n---\nSpell keywords in capitals",
        ),
        (
            ".github/instructions/all.instructions.md",
            "---\napplyTo: \"**\"\n---\nSign every commit",
        ),
        (
            ".windsurf/rules/go.md",
            "---\ntrigger: glob\nglobs: [*.go, /cmd]\n---\nWrap errors with context",
        ),
        ("src/pool.ts", "let size = 1"),
        (".clinerules/1.txt", "Pin each dependency"),
        (".cursorrules", "Prefer small pull requests"),
        ("api/.cursor/rules/tests.mdc", "---\nglobs: *_test.py\n---\nMock no database"),
        (".clinerules/workflows/release.md", "left out"),
        (".claude/commands/review.md", "left out"),
        (".github/ISSUE_TEMPLATE/bug.md", "left out"),
    ]);
    let dev1 = Session::of(&team, "dev1", "s1");
    assert_eq!(dev1.cli("import --json .").json()["imported"], 10);
    for (words, scope) in [
        ("four spaces", json!({ "globs": ["**/*.py"] })),
        ("two spaces", json!({ "globs": ["*.ts", "web/**/*.{css,html}"] })),
        ("British", json!({ "pinned": true })),
        ("zod", json!({ "when": ["Use when building forms"] })),
        ("capitals", json!({ "globs": ["db/**", "*.sql"] })),
        ("Sign every", json!({ "pinned": true })),
        ("Wrap errors", json!({ "globs": ["*.go", "./cmd"] })),
        ("Pin each", json!({})),
        ("small pull", json!({})),
        ("Mock no", json!({ "globs": ["api/**/*_test.py"] })),
    ] {
        let note = note_with(&dev1, words);
        for field in ["globs", "pinned", "when", "archived", "newer"] {
            assert_eq!(note[field], scope[field], "{field} of {note}");
        }
    }
    let read =
        json!({ "tool_input": { "file_path": format!("{}/shop/src/pool.ts", team.home()) } });
    let told = Session::of(&team, "dev2", "s2").hook("file", read);
    assert!(told.contains("Style (applies to *.ts,") && !told.contains("four spaces"), "{told}");
    assert_eq!(dev1.cli("import --json .cursorrules").json()["duplicates"], 1);
}

#[test]
fn a_nested_rules_file_belongs_to_its_folder_and_so_do_its_paths() {
    let rule = "# Rules\n\nOnly src/config.py reads the environment";
    let team =
        shop_with(&[("web/AGENTS.md", rule), ("api/AGENTS.md", rule), ("api/src/config.py", "")]);
    let dev1 = Session::of(&team, "dev1", "s1");
    dev1.cli("import .").ok();
    team.cli("docs add ~/shop").ok();
    assert_eq!(note_with(&dev1, "applies to web/**")["globs"], json!(["web/**"]));
    assert_eq!(
        each(&note_with(&dev1, "applies to api/**")["anchors"], "path"),
        ["api/src/config.py"]
    );
}

#[test]
fn an_included_file_is_read_once_and_only_within_the_repository() {
    let team = shop_with(&[
        ("CLAUDE.md", "@AGENTS.md\n@../outside.md\n@mine.md\n\nAsk @ops, or see `@docs/code.md`"),
        ("AGENTS.md", "<!-- for editors -->\nRebase before a merge\n\n@CLAUDE.md"),
        ("web/GEMINI.md", "@../docs/css.md"),
        ("docs/css.md", "Use logical properties"),
        ("docs/code.md", "Plain prose"),
        (".gitignore", "mine.md"),
        ("mine.md", "a secret plan"),
        ("../outside.md", "a secret plan"),
    ]);
    team.run("cd ~/shop; ln -s ../outside.md GEMINI.md; ln -s GEMINI.md web/AGENTS.md").ok();
    let dev1 = Session::of(&team, "dev1", "s1");
    assert_eq!(dev1.cli("import --json CLAUDE.md").json()["imported"], 2);
    let warnings = dev1.cli("import --json .").json()["warnings"].to_string();
    assert!(warnings.contains("outside the repository") && warnings.contains("a personal file"));
    let contents = each(&notes_with(&dev1, "").into(), "content");
    let css = "css (applies to web/**)\n\nUse logical properties";
    assert_eq!(
        contents,
        ["Ask @ops, or see `@docs/code.md`", "Rebase before a merge", css, "Plain prose"]
    );
}

#[test]
fn a_later_import_follows_the_front_matter_and_keeps_what_members_have_set() {
    let (file, rule) = (".cursor/rules/db.mdc", "Never drop a column in place");
    let team = shop_with(&[(file, &format!("---\nalwaysApply: true\n---\n{rule}"))]);
    let (dev1, dev2) = (Session::of(&team, "dev1", "s1"), Session::of(&team, "dev2", "s2"));
    dev1.cli("import .").ok();
    let id = note_with(&dev1, rule)["id"].take();
    dev2.cli(&format!("edit {id} --when 'remove a field'")).ok();
    let matter = "---\nguard: true\ncommands: [alembic downgrade]\nerrors:\n  - UndefinedColumn: column x: gone\n---";
    team.write(&format!("~/shop/{file}"), format!("{matter}\n{rule}"));
    assert_eq!(dev1.cli("import --json .").json()["updated"], 1);
    let note = note_with(&dev1, rule);
    assert_eq!(
        json!([note["id"], note["pinned"], note["when"], note["errors"]]),
        json!([id, null, ["remove a field"], ["UndefinedColumn: column x: gone"]])
    );
    assert!(dev2.is_about_to_run("alembic downgrade -1").contains("deny"));

    team.write(&format!("~/shop/{file}"), "---\nguard: perhaps\n---\nText");
    dev1.cli("import .").fails("line 2: guard is perhaps; write true or false");
}

#[test]
fn an_edit_after_a_rename_supersedes_the_note() {
    let team = shop_with(&[("notes.md", "# Deploys\n\nWe deploy on Tuesdays")]);
    let dev1 = Session::of(&team, "dev1", "s1");
    dev1.cli("import .").ok();
    team.run("cd ~/shop; git mv notes.md lessons.md").ok();
    assert_eq!(dev1.cli("import --json .").json()["duplicates"], 1);
    team.write("~/shop/lessons.md", "# Deploys\n\nAny weekday will do");
    dev1.cli("import .").ok();
    assert_eq!(note_with(&dev1, "Tuesdays")["superseded_by"], note_with(&dev1, "weekday")["id"]);
}

#[test]
fn a_decision_record_is_one_note_with_its_date_its_status_and_its_successor() {
    let madr = "---\nstatus: rejected\ndate: 2024-03-05\n---\n# Files\n\n## Context and Problem Statement\n\n\
                Cost.\n\n## Decision Outcome\n\nChosen option: flat files.";
    let team = shop_with(&[
        (
            "doc/adr/0001-memcached.md",
            &record("1. Memcached", "25/03/2020", "Superseded by ADR-2", "Use Memcached."),
        ),
        (
            "doc/adr/0002-redis.md",
            &record("2. Redis", "03/04/2021", "Superseded by [3](0003-valkey.md)", "Use Redis."),
        ),
        ("doc/adr/0003-valkey.md", &record("3. Valkey", "2022-05-06", "Accepted", "Use Valkey.")),
        ("doc/adr/0004-files.md", madr),
        (
            "doc/adr/template.md",
            &record("Title", "YYYY-MM-DD", "Proposed | Accepted", "What we do."),
        ),
    ]);
    let dev1 = Session::of(&team, "dev1", "s1");
    dev1.cli("import doc/adr").ok();
    let chosen = |status| {
        each(
            &dev1.cli(&format!("search --json --archived=false --status {status}")).json()["results"],
            "id",
        )
    };
    assert_eq!(chosen("all").len(), 4);
    let [memcached, redis, valkey, files] =
        ["Use Memcached", "Use Redis", "Use Valkey", "flat files"].map(|it| note_with(&dev1, it));
    assert_eq!(json!(chosen("active")), json!([valkey["id"]]));
    assert_eq!(
        (&memcached["superseded_by"], &redis["superseded_by"]),
        (&redis["id"], &valkey["id"])
    );
    assert_eq!(
        json!([redis["occurred_at"], files["status"]]),
        json!(["2021-04-03T00:00:00Z", "forgotten"])
    );
    assert!(valkey["content"].as_str().unwrap().starts_with("3. Valkey\n\nUse Valkey."));
    dev1.cli("import doc/adr").says("0 updated");

    // Only the new record says what it replaces, and then the old one is brought into line.
    team.write(
        "~/shop/doc/adr/0005-none.md",
        record("5. No cache", "2025-01-02", "Accepted\n\nSupersedes 3", "Use no cache."),
    );
    dev1.cli("import doc/adr/0005-none.md").ok();
    let last = note_with(&dev1, "Use no cache")["id"].take();
    assert_eq!(note_with(&dev1, "Use Valkey")["superseded_by"], last);
    team.run("cd ~/shop/doc/adr; sed -i 's/^Accepted/Superseded by 5/' 0003*; sed -i s/rejected/accepted/ 0004*").ok();
    assert_eq!(dev1.cli("import --json doc/adr").json()["imported"], 0);
    assert_eq!(note_with(&dev1, "Use Valkey")["superseded_by"], last);
    assert_eq!(json!(chosen("active")), json!([last, files["id"]]));
}

#[test]
fn a_decision_takes_the_place_of_the_sections_that_it_was_imported_as() {
    let whole = record("1. Redis", "2021-04-03", "Accepted", "Use Redis.");
    let team = shop_with(&[("notes.md", &whole.replace("## Decision\n\nUse Redis.\n\n", ""))]);
    let dev1 = Session::of(&team, "dev1", "s1");
    assert_eq!(dev1.cli("import --json .").json()["imported"], 5);
    team.write("~/shop/notes.md", whole);
    dev1.cli("import .").ok();
    assert_eq!(
        json!(each(&dev1.cli("search --json").json()["results"], "id")),
        json!([note_with(&dev1, "Use Redis")["id"]])
    );
}

#[test]
fn no_link_and_no_private_file_publishes_what_is_personal() {
    let team = shop_with(&[(".gitignore", "mine/"), ("mine/me.md", "I like tabs")]);
    team.commit(
        "~/shop",
        &[("GEMINI.md", "---\nvisibility: private\n---\n@me.md"), ("me.md", "I like vim")],
    );
    let dev1 = Session::of(&team, "dev1", "s1");
    std::os::unix::fs::symlink("mine/me.md", format!("{}/shop/CLAUDE.md", team.home())).unwrap();
    let imported = dev1.cli("import .");
    assert!(imported.stderr.contains("is a personal file"), "{}", imported.stderr);
    assert_eq!(note_with(&dev1, "")["visibility"], "private");
}
