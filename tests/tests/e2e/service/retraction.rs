//! Bullets whose notes are made private, forgotten or purged after their promotion.

use agent_memory_tests::{LocalTeam, Private};
use serde_json::{Value, json};

use crate::service::reconcile::{GUIDE, git, store};

const BRANCH: &str = "agent-memory/local";

/// Gives the ids of the note and of the decision.
fn promote(store: &Private, content: &str) -> (String, String) {
    promote_in(store, "docs", content)
}

fn promote_in(store: &Private, project: &str, content: &str) -> (String, String) {
    let id = store.mcp().add_with(json!({ "content": content, "project": project }));
    store.cli("reconcile --all").ok();
    let accepted = store.cli(&format!("review accept --as new --json {id}")).json();
    (id, accepted["decisions"][0]["id"].as_str().unwrap().into())
}

fn hide(store: &Private, id: &str) {
    store.mcp().call("update_memory", json!({ "id": id, "visibility": "private" }));
}

/// All that the local branches say and have said.
fn history(store: &Private) -> String {
    git(store, "log --patch --branches")
}

/// The status and the findings of `doctor`'s check.
fn doctor(store: &Private) -> String {
    let report: Value = serde_json::from_str(&store.cli("doctor --json").stdout).unwrap();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let check = checks.find(|check| check["name"] == "withdrawn notes").unwrap();
    format!("{} {}", check["status"].as_str().unwrap(), check["findings"])
}

#[track_caller]
fn doctor_says(store: &Private, status: &str, words: &str) {
    let said = doctor(store);
    assert!(said.starts_with(status) && said.contains(words), "{said}");
}

#[test]
fn a_retraction_is_tried_until_git_works_and_leaves_nothing_in_the_history() {
    let store = store();
    let [(hidden, _), (purged, _), (_, kept)] = ["a zebra", "an okapi", "a canary"]
        .map(|it| promote(&store, &format!("Releases need {it}")));
    hide(&store, &hidden);
    let refs = git(&store, "for-each-ref");
    doctor_says(&store, "fault", BRANCH);
    assert_eq!(git(&store, "for-each-ref"), refs);

    store.run("mv ~/handbook/.git ~/aside").ok();
    store.cli(&format!("purge --yes {purged}")).says(&format!("do not merge {BRANCH}"));
    doctor_says(&store, "fault", &purged);
    store.run("mv ~/aside ~/handbook/.git").ok();
    git(&store, &format!("switch -q {BRANCH}"));
    store.cli("review").says("is checked out");
    git(&store, "switch -q main");

    store.cli("docs sync").says(&format!("its bullet is off {BRANCH}"));
    let all = git(&store, &format!("log --patch {BRANCH} $(git rev-list --walk-reflogs {BRANCH})"));
    assert!(!all.contains("zebra") && !all.contains("okapi"), "{all}");
    assert_eq!(
        git(&store, &format!("show {BRANCH}:docs/guide.md")),
        GUIDE.replace("Tuesdays.\n", "Tuesdays.\n- Releases need a canary\n").trim()
    );
    assert_eq!(
        store.sql("SELECT id, promotion ->> 'commit' FROM decisions WHERE state = 'applied'"),
        format!("{kept}|{}", git(&store, &format!("rev-parse {BRANCH}")))
    );
    assert_eq!((doctor(&store), store.sql("SELECT decision FROM bullets")), ("ok []".into(), kept));
}

#[test]
fn a_bullet_is_retracted_after_its_source_has_lost_promote_or_been_removed() {
    let store = store();
    let [(hidden, _), (forgotten, _)] =
        ["a zebra", "an okapi"].map(|it| promote(&store, &format!("Releases need {it}")));
    store.cli("docs add ~/handbook/docs").ok();
    // An upgrade finds the promotions that were made before it, here with no base branch.
    let migration = include_str!("../../../../sql/0007_bullets.sql");
    let owner = store.sql("SELECT owner_of('bullets')");
    store.sql(&format!("DROP TABLE bullets; SET SESSION AUTHORIZATION {owner}; {migration}"));
    hide(&store, &hidden);
    store.cli("reconcile").says("is off");
    assert!(!history(&store).contains("zebra") && history(&store).contains("okapi"));

    store.cli("docs remove docs").ok();
    store.mcp().call("forget_memory", json!({ "id": forgotten }));
    store.cli("docs sync").says("is off");
    assert_eq!(git(&store, "branch"), "* main");
}

#[test]
fn pushed_copies_and_branches_that_people_committed_on_are_named_until_they_are_gone() {
    let store = store();
    let (id, _) = promote(&store, "Releases need a zebra");
    git(
        &store,
        "init -q --bare ~/origin; git remote add origin ~/origin; git push -q origin --all",
    );
    git(&store, &format!("branch copy {BRANCH}; git switch -q {BRANCH}"));
    store.commit("~/handbook", &[("theirs.txt", "a person's work")]);
    let theirs = git(&store, "rev-parse HEAD; git switch -q main");

    let all = format!("{BRANCH}, copy, origin/{BRANCH}");
    store.cli(&format!("purge --yes {id}")).says(&all);
    assert_eq!(git(&store, &format!("rev-parse {BRANCH}~")), theirs);
    assert_eq!(git(&store, &format!("diff --name-only main {BRANCH}")), "theirs.txt");
    doctor_says(&store, "fault", &all);
    assert!(!store.sql("TABLE bullets").contains("zebra"));

    git(&store, &format!("branch -qD copy {BRANCH}"));
    doctor_says(&store, "fault", &format!("history of origin/{BRANCH}"));
    git(&store, &format!("push -q origin :{BRANCH}"));
    store.cli("review").ok();
    assert_eq!((doctor(&store), store.sql("TABLE bullets")), ("ok []".into(), "".into()));
}

#[test]
fn a_merged_bullet_stays_and_is_named_unless_its_note_was_only_forgotten() {
    let store = store();
    let [(purged, _), (forgotten, _)] =
        ["a zebra", "an okapi"].map(|it| promote(&store, &format!("Releases need {it}")));
    git(&store, &format!("merge --squash {BRANCH}; git commit -qm all; git branch -D {BRANCH}"));
    store.mcp().call("forget_memory", json!({ "id": forgotten }));
    store.cli("review").ok();
    assert_eq!(doctor(&store), "ok []");

    store.cli(&format!("purge --yes {purged}")).says("history of main");
    doctor_says(&store, "warning", "history of main");
    assert!(git(&store, "show main:docs/guide.md").contains("zebra"));
    store.run("cd ~/handbook; sed -i /zebra/d docs/guide.md; git commit -qam out").ok();
    assert_eq!(doctor(&store), "ok []");
}

#[test]
fn the_same_text_stays_for_a_note_that_is_still_the_teams() {
    let store = store();
    let [(first, _), (second, _)] =
        ["one", "two"].map(|project| promote_in(&store, project, "Releases need a zebra"));
    hide(&store, &first);
    store.cli("review; agent-memory --local review").ok();
    assert_eq!(git(&store, &format!("diff --numstat main {BRANCH}")), "1\t0\tdocs/guide.md");
    assert!(!history(&store).contains(&first) && history(&store).contains(&second));
    assert_eq!(doctor(&store), "ok []");
}

#[test]
fn purging_a_user_reaches_the_bullets_of_their_edits_and_those_that_were_undone() {
    let team = LocalTeam::start();
    // Without a final newline, a bullet at the end also changes the line above it.
    team.commit("~/handbook", &[("guide.md", "# Releases\n\n- They leave on Tuesdays")]);
    team.cli("docs add ~/handbook --promote").ok();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let note = |it: &str| json!({ "content": format!("Releases need {it}"), "project": "docs" });
    let edited = dev1.add_with(note("a review"));
    dev2.call("update_memory", json!({ "id": edited, "content": "Releases need a zebra" }));
    let undone = dev2.add_with(note("an okapi"));
    dev1.add_with(note("a canary"));
    team.cli("reconcile --all; agent-memory --local review accept --all --as new").ok();
    let decision = team.sql(&format!("SELECT id FROM decisions WHERE note = '{undone}'"));
    team.cli(&format!("undo {decision}")).ok();
    let history = || team.run("git -C ~/handbook log --patch --all").ok();
    let has = || ["zebra", "okapi", "canary"].map(|word| history().contains(word));
    assert_eq!(has(), [true; 3]);

    team.cli("purge --yes --user dev2").ok();
    assert_eq!(has(), [false, false, true]);
    team.cli("doctor").ok();
}
