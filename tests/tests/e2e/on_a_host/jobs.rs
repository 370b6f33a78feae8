//! The worker of a team server, across a restart, a restore and `tenant add`.

use agent_memory_tests::{Database, Team, eventually};

use crate::service::jobs::is_woken_for_each_job;

const LISTENERS: &str =
    "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT pid, backend_start FROM%'";

#[test]
fn the_worker_is_woken_also_after_a_broken_connection_a_restore_or_for_a_new_tenant() {
    let team = Team::start(Database::Plain);
    let mut client = team.ssh("dev1");
    is_woken_for_each_job(&mut client, "at first");

    team.run("systemctl restart postgresql@17-main").ok();
    is_woken_for_each_job(&mut client, "after a restart");

    team.run("agent-memory backup /root/all.dump; agent-memory restore --replace /root/all.dump")
        .ok();
    is_woken_for_each_job(&mut client, "after a restore");

    assert_eq!(team.sql(LISTENERS), "2");
    team.run("agent-memory tenant add tester=testers").ok();
    eventually("the new tenant is listened for", || team.sql(LISTENERS) == "3");
}
