//! Private notes, over the real SSH chain.

use agent_memory_tests::{Database, Team};
use serde_json::json;

use crate::service::privacy::a_correction_stays_private;
use crate::service::staleness::{CONFIG, read};

#[test]
fn a_private_note_reaches_no_colleague_no_process_of_theirs_and_no_log_of_sudo() {
    let team = Team::start(Database::Plain);
    // A later file overrides the settings of an earlier one.
    let logging =
        "Defaults log_input, log_output, !compress_io\nDefaults!ALL log_input, log_output\n";
    team.write("root", "/etc/sudoers.d/zz", logging);
    team.run("echo okapi | sudo cat; grep -rq okapi /var/log/sudo-io").ok();

    let cli = |line: &str| team.run(&format!("agent-memory --ssh dev1@localhost --json {line}"));
    a_correction_stays_private(|line| cli(line).json(), &mut team.ssh("dev2"));
    assert_eq!(team.run("grep -rl zebra /var/log/sudo-io || true").ok(), "");

    // The check runs as dev2, and its findings show which notes it was given.
    team.commit("dev2", "~/shop", &[("src/config.py", CONFIG)]);
    team.run("agent-memory docs add /home/dev2/shop --tenant developer").ok();
    let notes = [("dev1", "private", false), ("dev2", "private", true), ("dev1", "team", true)];
    let notes = notes.map(|(member, visibility, is_checked)| {
        let note = json!({ "content": "parse_config is slow", "project": "shop", "visibility": visibility });
        (member, team.ssh(member).add_with(note), is_checked)
    });
    team.run("agent-memory docs sync").ok();
    for (member, id, is_checked) in &notes {
        assert_eq!(read(&mut team.ssh(member), id)["anchors"].is_array(), *is_checked, "{member}");
    }
    team.commit("root", "~/shop", &[("src/config.py", CONFIG)]);
    team.write("root", "~/shop/src/config.py", "");
    team.run("cd ~/shop; agent-memory --ssh dev1@localhost check").fails(&notes[0].1);

    team.run("gpasswd -d dev1 developers").ok();
    cli("status").fails("dev1 is in none of the groups");
}
