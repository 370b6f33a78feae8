//! The metrics' listener and the alert rules, as Prometheus's `promtool` judges them.

use agent_memory_tests::{Database, Team, eventually};
use serde_json::json;

use crate::service::walls;

const RULES: &str = include_str!("../../../../packaging/alerts.yml");
const RULE_TESTS: &str = include_str!("../../../fixtures/alerts.test.yml");

#[test]
fn the_listener_is_off_until_it_is_set_and_promtool_accepts_it_and_the_rules() {
    let team = Team::start(Database::Timescale);
    let scrape = "curl -fsS 127.0.0.1:3103/metrics";
    assert_eq!(team.processes("agent-memory metrics"), [""; 0]);
    team.run("agent-memory metrics --listen").fails("give --listen an address");
    team.write("root", "/srv/wiki/a.md", "# Backups\n\nThey run at three.");
    team.ssh("dev1").fails("get_memory", json!({}), "INVALID_ARGUMENT");
    team.run(
        "agent-memory docs add /srv/wiki --tenant developer
         systemctl start agent-memory-backup; systemctl start agent-memory-verify
         systemctl is-active agent-memory-verify.timer
         sed -i '1i metrics_listen = \"127.0.0.1:3103\"' /etc/mcp/agent-memory.toml; agent-memory setup",
    )
    .ok();
    eventually("all is up", || team.run(scrape).stdout.contains("model_up 1"));
    team.run(&format!(
        "{scrape} | promtool check metrics; agent-memory metrics | promtool check metrics"
    ))
    .ok();
    team.run("agent-memory doctor").says("ok       backup verification");

    team.write("root", "/root/alerts.yml", RULES);
    team.write("root", "/root/test.yml", RULE_TESTS);
    team.run("cd /root; promtool check rules alerts.yml; promtool test rules test.yml").ok();
    let text = team.run(scrape).ok();
    let words = RULES.split(|c: char| !c.is_alphanumeric() && c != '_');
    for metric in words.filter(|word| word.starts_with("agent_memory_")) {
        assert!(
            text.contains(&format!("\n{metric}")),
            "a rule uses {metric}, which is not in {text}"
        );
    }

    the_listener_has_its_own_account_and_a_login_that_only_counts(&team);

    team.run("systemctl stop postgresql@17-main").ok();
    eventually("the outage shows", || team.run(scrape).ok().contains("database_up 0"));
    team.run("systemctl start postgresql@17-main; sed -i 1d /etc/mcp/agent-memory.toml").ok();
    team.run(&format!("agent-memory setup; {scrape}")).fails("Failed to connect");
}

fn the_listener_has_its_own_account_and_a_login_that_only_counts(team: &Team) {
    let listener = &team.processes("^[^ ]*agent-memory metrics")[0];
    assert_eq!(team.run(&format!("stat -c %U /proc/{listener}")).ok(), "mcp-metrics");
    for secret in ["operator-secrets/owner.password", "secrets/db/developer.password"] {
        team.run(&format!("runuser -u mcp-metrics cat /etc/mcp/{secret}"))
            .fails("Permission denied");
    }

    walls::write_notes(&mut team.ssh("dev1"));
    team.run("agent-memory reconcile --all; systemctl stop agent-memory-worker").ok();
    walls::fill_the_other_tables(team);
    team.sql("UPDATE checks SET stale = '{}'");
    team.run("ln -s ../../metrics-secrets/metrics.password /etc/mcp/secrets/db/_stats.password")
        .ok();
    assert_eq!(walls::leaks(team, "_stats", "developer"), "");
    team.run("rm /etc/mcp/secrets/db/_stats.password").ok();

    // A restore makes the schema anew, with its grants.
    let file = team.run("agent-memory backup --json").json()["file"].take();
    team.run(&format!("agent-memory restore --replace {file}")).ok();
    let counts =
        |command| team.run(&format!("{command} | grep -v '_age_\\|project' | grep '^agent'")).ok();
    let of_the_operator = counts("agent-memory metrics");
    assert!(of_the_operator.contains(r#"stale_notes{tenant="developer"} 1"#), "{of_the_operator}");
    eventually("the listener counts what the operator does", || {
        counts("curl -fsS 127.0.0.1:3103/metrics") == of_the_operator
    });
}
