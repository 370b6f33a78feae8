//! What the hooks and `check` make of the user's own work tree, with no source added.

use agent_memory_tests::{Private, Ran, Run, each};
use serde_json::{Value, json};

use crate::service::sessions::summarise;
use crate::service::staleness::{CONFIG, NOTE, add, git, make_shop};

pub fn shop() -> Private {
    let store = Private::start();
    make_shop(&store);
    store.mcp().settle();
    store
}

/// The block, without the JSON that some events want around it.
pub fn hook(store: &Private, event: &str, mut input: Value) -> String {
    input["cwd"] = format!("{}/shop", store.home()).into();
    let output = store
        .command(&format!("agent-memory --local hook {event}"))
        .run_with(input.to_string())
        .ok();
    let wrapped = serde_json::from_str::<Value>(&output).ok();
    wrapped
        .map_or(output, |it| it["hookSpecificOutput"]["additionalContext"].as_str().unwrap().into())
}

pub fn records(block: &str) -> Value {
    block.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).collect()
}

pub fn on_reading(store: &Private, session: &str, path: &str) -> Value {
    let file = json!({ "file_path": format!("{}/shop/{path}", store.home()) });
    records(&hook(
        store,
        "file",
        json!({ "session_id": session, "tool_name": "Read", "tool_input": file }),
    ))
}

fn check(store: &Private, folder: &str) -> Ran {
    store.run(&format!("cd {folder}; agent-memory --local check --json"))
}

#[test]
fn reading_a_file_brings_its_notes_once_and_again_when_they_go_stale() {
    let store = shop();
    let by_name = add(&store, &format!("'{NOTE}'"));
    let by_folder = add(&store, "--about src Everything here must run on Python 3.9");
    add(&store, "Pool.drain_all drops open sockets");
    assert_eq!(each(&on_reading(&store, "a", "src/config.py"), "id"), [&*by_folder, &by_name]);
    assert_eq!(on_reading(&store, "a", "src/config.py"), json!([]));
    assert_eq!(on_reading(&store, "b", "README.md"), json!([]));
    assert_eq!(on_reading(&store, "b", "../elsewhere.py"), json!([]));

    store.write("~/shop/src/config.py", CONFIG.replace("parse_config", "load_config"));
    let told = on_reading(&store, "a", "src/config.py");
    assert_eq!(json!([each(&told, "id"), told[0]["stale"][0]["commit"]]), json!([[by_name], null]));
    store.commit("~/shop", &[]);
    let block =
        hook(&store, "prompt", json!({ "prompt": "why does parse_config cache its result?" }));
    assert_eq!(records(&block)[0]["stale"][0]["commit"], git(&store, "rev-parse HEAD"));
    assert!(block.contains("then confirm or correct it"), "{block}");
    assert_eq!(store.mcp().find(json!({ "stale": true })), [""; 0]);
}

#[test]
fn check_lists_what_the_work_tree_has_outdated_and_fails_where_it_cannot_look() {
    let store = shop();
    let id = add(&store, &format!("'{NOTE}'"));
    assert_eq!(check(&store, "~/shop").json()["results"], json!([]));
    store.commit("~/shop", &[("src/config.py", "TIMEOUT = 30\n")]);
    let ran = check(&store, "~/shop/src");
    let results = serde_json::from_str::<Value>(&ran.stdout).unwrap()["results"].take();
    assert_eq!(
        json!([ran.code, each(&results, "id"), results[0]["stale"][0]["reason"]]),
        json!([1, [id], "gone"])
    );

    git(&store, "config uploadpack.allowFilter true");
    for (option, cause, remedy) in [
        ("--depth=1", "shallow clone", "--unshallow"),
        ("--filter=blob:none", "partial clone", "--refetch --no-filter"),
        ("--filter=tree:0", "partial clone", "--refetch --no-filter"),
    ] {
        git(&store, &format!("clone -q {option} file://$PWD ~/clone"));
        let check = || store.run("cd ~/clone; agent-memory --local check --project acme/shop");
        let ran = check();
        assert!(!ran.stdout.contains("Nothing is stale") && ran.stderr.contains(remedy), "{ran:?}");
        ran.fails(&format!("1 note(s) were not checked: a {cause}"));
        store.cli("docs add ~/clone --project acme/shop").says(cause);
        store.run(&format!("cd ~/clone; git fetch -q {remedy}")).ok();
        check().fails("parse_config is no longer in");
        store.cli("docs remove clone; rm -rf ~/clone").ok();
    }
    check(&store, "/").fails("no git repository");
    let without_git =
        "cd ~/shop; program=$(command -v agent-memory); PATH=/nowhere $program --local check";
    store.run(without_git).fails("no note was checked");

    store.run(&format!("cd ~/shop; agent-memory --local confirm {id}")).says("Confirmed");
    assert_eq!(check(&store, "~/shop").json()["results"], json!([]));
}

#[test]
fn a_note_from_an_unmerged_branch_says_so_only_on_other_branches() {
    let store = shop();
    git(&store, "switch -qc retries");
    store
        .commit("~/shop", &[("src/retry.py", "def retry_later(job):\n    job.requeue(delay=5)\n")]);
    add(&store, "retry_later must not be nested");
    let marks = || {
        let told = records(&hook(&store, "session-start", json!({})));
        json!([told[0]["content"], told[0]["branch"], told[0]["stale"]])
    };
    assert_eq!(marks(), json!(["retry_later must not be nested", null, null]));
    git(&store, "switch -q main");
    assert_eq!(marks(), json!(["retry_later must not be nested", "retries", null]));
    git(&store, "merge -q --squash retries");
    store.commit("~/shop", &[]);
    assert_eq!(marks(), json!(["retry_later must not be nested", null, null]));
}

#[test]
fn a_brief_has_the_rules_then_the_changed_files_then_the_useful_then_the_newest() {
    let store = shop();
    let rule = add(&store, "--pin Store money as integer cents");
    add(&store, "--pin --project blog Write in the second person");
    let on_a_file = add(&store, &format!("'{NOTE}'"));
    let useful = add(&store, "The staging database listens on 5433");
    let mut client = store.mcp();
    client.call("rate_memory", json!({ "id": useful, "rating": "helpful" }));
    let newest = (0..12)
        .map(|n| client.add_with(json!({ "content": format!("Fact {n}"), "project": "acme/shop" })))
        .last();
    store.write("~/shop/src/config.py", format!("{CONFIG}# Work in progress.\n"));

    let brief = hook(&store, "session-start", json!({ "session_id": "a" }));
    assert_eq!(
        each(&records(&brief), "id")[..4],
        [rule.clone(), on_a_file, useful, newest.unwrap()]
    );
    assert!(!brief.contains("It leaves out"), "{brief}");
    for _ in 0..2 {
        let told = records(&hook(&store, "subagent-start", json!({ "session_id": "a" })));
        assert_eq!(json!([each(&told, "id"), told[0]["pinned"]]), json!([[rule], true]));
    }
}

#[test]
fn an_edit_on_a_branch_carries_that_branch_to_people_on_the_trunk() {
    let store = shop();
    let id = add(&store, "Jobs are retried by hand");
    git(&store, "switch -qc retries");
    store.commit("~/shop", &[("src/retry.py", "def retry_later(job):\n    job.requeue()\n")]);
    let edit = |text| {
        store.run(&format!("cd ~/shop; agent-memory --local edit {id} --content '{text}'")).ok()
    };
    let branch = || records(&hook(&store, "session-start", json!({})))[0]["branch"].take();
    edit("Jobs are retried by retry_later");
    assert_eq!(branch(), Value::Null);
    git(&store, "switch -q main");
    assert_eq!(branch(), "retries");
    edit("Jobs are retried by retry_later, once");
    assert!(store.cli(&format!("show {id}")).ok().contains("[branch retries]"));
}

#[test]
fn a_summary_in_the_brief_names_its_notes_that_the_work_tree_has_outdated() {
    let store = shop();
    let id = add(&store, &format!("--session work '{NOTE}'"));
    add(&store, "--session work Restart the workers after a deploy");
    summarise(&mut store.mcp(), Some("work"));
    // Only a summary that a model wrote is in a brief, and only if it has notes that the brief lacks.
    assert!(!hook(&store, "session-start", json!({})).contains(r#""session":"#));
    store.sql("UPDATE summaries SET model = 'chat'");
    assert!(!hook(&store, "session-start", json!({})).contains(r#""session":"#));
    store.write("~/shop/CLAUDE.md", "Restart the workers after a deploy");
    let marks = || records(&hook(&store, "session-start", json!({})))[1].take();
    assert!(marks()["session"].is_string() && marks()["stale"].is_null());
    store.commit("~/shop", &[("src/config.py", "TIMEOUT = 30\n")]);
    assert_eq!(marks()["stale"], json!([id]));
}

#[test]
fn the_cache_of_findings_loses_a_purged_note_at_the_next_contact() {
    let store = shop();
    let id = add(&store, &format!("'{NOTE}'"));
    let holders = || store.run("grep -rl parse_config ~/.local/state | wc -l || true").ok();
    on_reading(&store, "a", "src/config.py");
    assert_eq!(holders(), "1");
    store.cli(&format!("purge --yes {id}; agent-memory --local projects")).ok();
    assert_eq!(holders(), "0");

    add(&store, "parse_config reads one file");
    on_reading(&store, "b", "src/config.py");
    store.cli("projects").ok();
    assert_eq!(holders(), "1");
}

/// The measure is the objects that it asks git for, which do not vary from run to run.
#[test]
fn check_reads_in_proportion_to_the_files_of_a_commit_that_renames_in_each() {
    let objects_read = |files: usize| -> usize {
        let store = Private::without_a_model();
        let write = |name| {
            format!(
                "cd ~/shop; for n in $(seq {files}); do echo \"def {name}_$n(): pass\" > m$n.py; done"
            )
        };
        store.run(&format!("mkdir ~/shop; {}", write("load_part"))).ok();
        store.commit("~/shop", &[]);
        let commit = git(&store, "rev-parse HEAD");
        let record = |n| json!({ "content": format!("load_part_{n} is slow"), "project": "shop", "commit": commit });
        store.mcp().call(
            "import_database",
            json!({ "records": Value::from_iter((1..=files).map(record)) }),
        );
        store.run(&write("read_part")).ok();
        store.commit("~/shop", &[]);
        let counting = r#"#!/bin/bash
            [[ $* != *cat-file* ]] || exec < <(exec tee -a ~/asked)
            exec /usr/bin/git "$@""#;
        store.write("~/bin/git", counting);
        let check =
            "chmod +x ~/bin/git; cd ~/shop; PATH=~/bin:$PATH agent-memory --local check -p shop";
        store.run(check).fails(&format!("{files} of {files} note(s)"));
        store.run("wc -l < ~/asked").ok().parse().unwrap()
    };
    let (few, many) = (objects_read(6), objects_read(60));
    assert!(few > 6 && many <= 11 * few, "{few} objects for 6 files, and {many} for 60");
}
