//! The web page in Chromium, for two members who reach a team server through its sshd.

use agent_memory_tests::{Database, Team, eventually};

use crate::in_a_browser::desk;

#[test]
fn two_members_take_steps_on_their_pages_over_ssh() {
    let team = Team::start(Database::Plain);
    team.commit("dev2", "/home/dev2/shop", &[("AGENTS.md", "# Rules\n\n## Releases\n")]);
    team.run(
        "sed -i '1i documentation_reviewers = [\"dev1\"]' /etc/mcp/agent-memory.toml; agent-memory setup
         systemctl stop agent-memory-review.timer
         agent-memory docs add /home/dev2/shop --promote --tenant developer; agent-memory docs sync --wait",
    )
    .ok();
    let page_of = |member: &str| {
        let ui = format!("agent-memory --ssh {member}@localhost ui --listen 127.0.0.1:0 --no-open");
        team.run(&format!("{ui} > /tmp/{member} 2>&1 &")).ok();
        let address = || team.run(&format!("touch /tmp/{member}; head -n 1 /tmp/{member}")).ok();
        eventually("the page is served", || !address().is_empty());
        address()
    };
    let mut node = team.beside("node");
    node.env("NOTES", "{}").env("PAGE", page_of("dev1")).env("COLLEAGUES_PAGE", page_of("dev2"));
    desk::drive(node, "steps", |errand| match errand.split_once(' ').unwrap_or((errand, "")) {
        ("reconcile", id) => {
            team.run(&format!("agent-memory reconcile --tenant developer --note {id}")).ok()
        }
        ("work", _) => team.run("systemctl start agent-memory-review").ok(),
        ("git", words) => {
            let words = words.replace("BRANCH", "agent-memory/developer");
            team.run_as("dev2", &format!("git -C ~/shop {words}")).ok()
        }
        _ => panic!("no such errand: {errand}"),
    });
}
