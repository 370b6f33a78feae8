//! The knowledge base of a team, whose sources belong to other accounts.

use agent_memory_tests::{Database, Team, each};
use serde_json::json;

use crate::service::knowledge::{DEPLOY, POOL};

#[test]
fn a_team_reads_its_own_sources_through_a_server_of_their_own() {
    let team = Team::start(Database::Plain);
    a_source_is_read_as_its_owner_for_its_tenants(&team);
    let mut client = team.ssh_to("dev1", "knowledge-base");
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(
        each(&tools, "name"),
        ["query_documents", "get_document", "ask_knowledge_base", "healthcheck"]
    );

    team.run("agent-memory docs add /home/dev2/wiki --tenant administrator")
        .says("administrator also reads wiki, and so will read the notes of developer");
    team.run("mkdir /home/dev2/wiki/roots; \
         SUDO_UID=$(id -u dev2) agent-memory docs add /home/dev2/wiki/roots --tenant developer --promote")
        .fails("a repository of the folder's owner");
    team.run_as("dev2", "mv ~/wiki ~/was; ln -s /etc/mcp ~/wiki").ok();
    team.run("agent-memory docs sync").fails("has changed owner or become a link");

    team.run("cd /etc/mcp/secrets; cp agent-memory-developer.key knowledge-base-developer.key")
        .ok();
    client.fails("healthcheck", json!({}), "UNAUTHORIZED");
    team.run("agent-memory key rotate --role developer").ok();
    client.call("healthcheck", json!({}));
    team.run("agent-memory key revoke --role developer").ok();
    client.fails("healthcheck", json!({}), "UNAUTHORIZED");
}

/// It goes through the timer's own unit.
pub fn a_source_is_read_as_its_owner_for_its_tenants(team: &Team) {
    team.commit("dev2", "~/origin", &[("deploy.md", DEPLOY)]);
    team.run_as("dev2", "git clone -q ~/origin ~/wiki").ok();
    team.write("dev2", "~/wiki/.git/hooks/post-merge", "#!/bin/sh\nid -un > ~/ran-as");
    team.run("cd /home/dev2/wiki; chmod +x .git/hooks/post-merge; umask 77; echo root > root.md")
        .ok();
    team.run("agent-memory docs add /home/dev2/wiki").fails("say which tenant");
    team.run("agent-memory docs add /home/dev2/wiki --tenant developer --fetch --promote")
        .says("skipped wiki/root.md: Permission denied");
    team.commit("dev2", "~/origin", &[("pool.rs", POOL)]);
    team.run("systemctl start agent-memory-docs; cat /home/dev2/ran-as").says("dev2");

    assert_eq!(team.ssh_to("dev1", "knowledge-base").paths("retry_with_backoff")[0], "pool.rs");
    let mut outsider = team.ssh_to("admin1", "knowledge-base");
    assert_eq!(outsider.paths("retry_with_backoff"), [""; 0]);
    outsider.fails("get_document", json!({ "path": "pool.rs" }), "NOT_FOUND");
}
