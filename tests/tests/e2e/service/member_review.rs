//! A member's review over ssh, which states an intent that the operator's job carries out.

use agent_memory_tests::{LocalTeam, Ran, Tenants, each};
use serde_json::json;

use crate::service::reconcile::{GUIDE, NOTE, git};

/// dev1 may change the documentation. It gives the id of the one proposal too.
fn with_a_proposal() -> (LocalTeam, String) {
    let team = LocalTeam::start();
    team.configure("documentation_reviewers = ['dev1']");
    team.commit("~/handbook", &[("docs/guide.md", GUIDE)]);
    team.cli("docs add ~/handbook/docs --promote").ok();
    team.cli("docs sync --wait").ok();
    team.ssh("dev2").add_with(json!({ "content": NOTE, "project": "docs" }));
    team.cli("reconcile --all").ok();
    let proposal = each(&by(&team, "dev2", "review --json").json()["items"], "id").remove(0);
    (team, proposal)
}

fn by(team: &LocalTeam, member: &str, arguments: &str) -> Ran {
    team.run(&format!("agent-memory-client --ssh {member}@localhost {arguments}"))
}

#[test]
fn only_a_named_reviewer_changes_the_documentation_or_undoes_that() {
    let (team, proposal) = with_a_proposal();
    by(&team, "dev2", "review").says("green canary");
    by(&team, "dev2", &format!("review accept {proposal}")).fails("documentation_reviewers");
    by(&team, "admin1", &format!("review accept {proposal}")).fails("not in the queue");
    by(&team, "dev1", &format!("review accept {}", &proposal[..7])).says("queued");
    assert_eq!(git(&team, "branch"), "* main");
    team.cli("review work").says("done");
    assert!(git(&team, "show agent-memory/local:docs/guide.md").contains(NOTE));
    by(&team, "dev1", "review log").says("waits to be merged");
    assert_eq!(team.sql("SELECT decided_by FROM decisions"), "dev1");

    by(&team, "dev2", &format!("undo {proposal}")).fails("documentation_reviewers");
    by(&team, "dev1", &format!("undo {proposal}")).says("queued");
    team.cli("review work").says("done");
    assert_eq!(git(&team, "branch"), "* main");
}

#[test]
fn any_member_rejects_a_proposal_and_takes_that_back() {
    let (team, proposal) = with_a_proposal();
    by(&team, "dev2", &format!("review reject {proposal}")).says("queued");
    by(&team, "dev2", &format!("undo {proposal}")).says("Took back");
    by(&team, "dev2", &format!("review reject {proposal}")).ok();
    team.cli("review work").says("done");
    assert_eq!(by(&team, "dev1", "review --json").json()["items"], json!([]));
    by(&team, "dev2", &format!("undo {proposal}")).ok();
    team.cli("review work").says("done");
    by(&team, "dev1", "review").says("green canary");
}

#[test]
fn a_proposal_is_hidden_with_its_note() {
    let (team, _) = with_a_proposal();
    let seen = || team.raw_sql("local", "local", "SELECT note FROM memory.decisions").ok();
    team.ssh("dev2").call("update_memory", json!({ "id": seen(), "visibility": "private" }));
    assert_eq!(seen(), "");
}

#[test]
fn the_job_checks_a_review_that_was_written_past_the_server() {
    let (team, proposal) = with_a_proposal();
    let insert = |member: &str| {
        let sql = format!(
            "SET memory.member = 'dev2';
             INSERT INTO memory.reviews (tenant, id, member, decision, note, action)
             SELECT 'local', 'r1', '{member}', id, note, 'accept' FROM memory.decisions
             WHERE id = '{proposal}'"
        );
        team.raw_sql("local", "local", &sql)
    };
    insert("dev1").fails("row-level security");
    insert("dev2").ok();
    team.cli("review work").says("failed");
    by(&team, "dev2", "review log").says("may not change the documentation");
    assert_eq!(git(&team, "branch"), "* main");
}

#[test]
fn an_agents_verdict_has_its_members_rights_and_does_not_measure_the_judge() {
    let (team, proposal) = with_a_proposal();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let listed = dev2.call("judge_proposal", json!({}));
    assert_eq!(
        json!([listed["proposals"][0]["memory"]["content"], listed["more"]]),
        json!([NOTE, 0])
    );
    let verdict = json!({ "id": proposal, "verdict": "new" });
    dev2.fails("judge_proposal", json!({ "id": proposal }), "INVALID_ARGUMENT");
    dev2.fails("judge_proposal", verdict.clone(), "FORBIDDEN");
    assert_eq!(dev1.call("judge_proposal", verdict)["review"]["state"], "queued");
    assert_eq!(dev1.call("judge_proposal", json!({}))["proposals"], json!([]));
    team.cli("review work").says("done");
    assert!(git(&team, "show agent-memory/local:docs/guide.md").contains(NOTE));
    assert!(!git(&team, "show main:docs/guide.md").contains(NOTE));
    assert_eq!(team.sql("SELECT is_reviewed FROM decisions"), "f");
}
