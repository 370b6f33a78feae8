//! Which notes the reconciler takes without a chat model, and where their bullets go.

use agent_memory_tests::each;
use serde_json::json;

use crate::service::reconcile::{NOTE, git, store};

const STRAY: &str = "Wrap `Vec<u8>` buffers in `Zeroizing`, or secrets stay in memory #12 @all";

#[test]
fn a_note_that_fits_no_heading_goes_to_its_projects_page_and_leaves_nothing_when_undone() {
    let store = store();
    store.commit("~/handbook", &[("docs/CHANGELOG.md", &format!("# 1.0\n\n{STRAY}"))]);
    store.cli("docs sync --wait").ok();
    let id = store.mcp().add_with(json!({ "content": STRAY, "project": "acme/vault" }));
    let proposal = store.cli("reconcile --all --json").json()["runs"][0]["proposals"][0].take();
    assert_eq!(
        json!([proposal["kind"], proposal["place"]]),
        json!(["new", "docs/team-notes/vault.md"])
    );
    assert!(!proposal["compared_with"].to_string().contains("CHANGELOG"));
    assert_eq!(store.cli("review").ok().lines().filter(|line| line.contains("Wrap")).count(), 1);

    store.cli(&format!("review accept {}", &id[..6])).ok();
    let page = git(&store, "show agent-memory/local:docs/team-notes/vault.md");
    assert_eq!(page, format!("# Team notes\n\n- {}", STRAY.replace('@', "\\@")));
    let title = git(&store, "log -1 --format=%s agent-memory/local");
    assert!(title.starts_with("Document: Wrap Vec u8 buffers in Zeroizing"), "{title}");
    store.cli(&format!("undo {}", proposal["id"])).ok();
    assert_eq!(git(&store, "branch"), "* main");
}

#[test]
fn a_reviewer_changes_the_wording_and_the_destination() {
    let store = store();
    store.run("ln -s AGENTS.md ~/handbook/docs/CLAUDE.md").ok();
    store.commit("~/handbook", &[("docs/AGENTS.md", "# Rules\n\n- Be brief.\n")]);
    let mut client = store.mcp();
    let [one, two] =
        [NOTE, STRAY].map(|it| client.add_with(json!({ "content": it, "project": "docs" })));
    store.cli("reconcile --all").ok();
    for (destination, cause) in [
        ("../x.md", "leaves the source"),
        ("run.sh", "no Markdown file"),
        ("guide.md#Nowhere", "no indexed heading"),
        ("CLAUDE.md", "is a link"),
    ] {
        store.cli(&format!("review accept {one} --to '{destination}'")).fails(cause);
    }
    store.cli(&format!("review accept {one} --to AGENTS.md --text 'Wait for the `canary`'")).ok();
    store
        .cli(&format!("review accept {two} --to 'docs/guide.md#office'"))
        .says("Handbook > Office");
    assert_eq!(
        git(&store, "show agent-memory/local:docs/AGENTS.md"),
        "# Rules\n\n- Be brief.\n- Wait for the `canary`"
    );
    assert_eq!(client.search("canary")[0], "Wait for the `canary`");

    client.call("forget_memory", json!({ "id": one }));
    store.cli("review").says("is no longer the team's");
    assert_eq!(git(&store, "diff --name-only main agent-memory/local"), "docs/guide.md");
}

#[test]
fn only_reads_ratings_and_the_searches_of_earlier_releases_make_a_note_durable() {
    let store = store();
    let mut client = store.mcp();
    store.cli("reconcile").says("no active team note is without a decision");
    let [read, searched] =
        [NOTE, STRAY].map(|it| client.add_with(json!({ "content": it, "project": "docs" })));
    client.call("get_memory", json!({ "id": read }));
    client.search("Zeroizing");
    store.sql(
        "INSERT INTO recall_events (tenant, at, request_id, member, recalled, shown)
         SELECT tenant, at - n * interval '1 day', request_id, member, recalled, shown
         FROM recall_events, generate_series(1, 3) n",
    );
    store.cli("reconcile").says("2 note(s) have not been read or rated helpful");

    let proposed = || each(&store.cli("reconcile --json").json()["runs"][0]["proposals"], "note");
    store.sql(
        "INSERT INTO uses SELECT tenant, note, member, day - n FROM uses, generate_series(1, 3) n",
    );
    assert_eq!(proposed(), [&*read]);
    store.sql(&format!(
        "CREATE TEMPORARY TABLE searches AS TABLE recall_events; {} INSERT INTO recall_events TABLE searches",
        crate::old_schemas::back_to(11)
    ));
    store.cli("stop; agent-memory --local status --wait").ok();
    assert_eq!(proposed(), [read, searched]);
}
