//! A primary and a synchronous standby, behind one connection string with verified TLS.

use agent_memory_tests::{Database, Run, Team, eventually};
use serde_json::json;

use crate::on_a_host::seeded::kills::{Crowd, nothing_is_lost};

/// The certificate names `localhost`, and not 127.0.0.1.
const PAIR: &str = r#"
    cd /etc/postgresql
    for name in db other; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name-ca \
            -keyout $name-ca.key -out $name-ca.pem
    done
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE \
        -CA db-ca.pem -CAkey db-ca.key -keyout db.key -out db.pem
    chown postgres db.key
    pg_createcluster 17 standby --port 5433
    for cluster in main standby; do
        for setting in ssl=on ssl_cert_file=$PWD/db.pem ssl_key_file=$PWD/db.key; do
            pg_conftool 17 $cluster set ${setting%=*} ${setting#*=}
        done
        sed -i 's/^host /hostssl /' 17/$cluster/pg_hba.conf
    done
    systemctl restart postgresql@17-main
    rm -r /var/lib/postgresql/17/standby
    runuser -u postgres -- psql -p 5432 -c "ALTER ROLE postgres PASSWORD 'pw'"
    runuser -u postgres -- pg_basebackup -p 5432 --checkpoint=fast -RD /var/lib/postgresql/17/standby
    systemctl start postgresql@17-standby
    pg_conftool 17 main set synchronous_standby_names '*'
    systemctl reload postgresql@17-main"#;

#[test]
fn no_acknowledged_write_is_lost_when_the_primary_dies_and_the_standby_is_promoted() {
    let team = Team::bare(Database::Plain);
    team.run(PAIR).ok();
    team.run("echo 127.0.0.1 elsewhere >> /etc/hosts").ok();
    let sql = |port: u16, sql: &str| {
        let psql = format!("cd /; runuser -u postgres -- psql -XqAt -p {port} memory");
        team.command("root", &psql).run_with(format!("SET search_path = memory; {sql}")).ok()
    };
    eventually("the standby is synchronous", || {
        sql(5432, "SELECT sync_state FROM pg_stat_replication") == "sync"
    });
    // The standby comes first, so the primary has to be looked for.
    let url = |host: &str, options: &str| {
        format!("'postgres://postgres:pw@{host}:5433,{host}:5432/memory?{options}'")
    };
    let verified = "sslmode=verify-full&sslrootcert=/etc/postgresql/db-ca.pem";
    for (host, options, cause) in [
        ("127.0.0.1", verified, "not valid for name"),
        ("localhost", &verified.replace("db-ca", "other-ca"), "UnknownIssuer"),
        ("localhost", "sslmode=require", "UnknownIssuer"),
        ("elsewhere", "", "UnknownIssuer"),
        ("localhost", "sslmode=disable", "no encryption"),
    ] {
        team.run(&format!(
            "agent-memory setup {} --database-url {}",
            Team::TENANTS,
            url(host, options)
        ))
        .fails(cause);
    }
    team.set_up_at(&url("localhost", verified));

    // A write that only the primary has is never acknowledged.
    team.run("systemctl stop postgresql@17-standby").ok();
    let failure =
        team.ssh("dev1").attempt("add_memory", json!({ "content": "alone" })).unwrap_err();
    assert!(
        failure.contains("stopped answering") && failure.contains("may have taken effect"),
        "{failure}"
    );
    team.run("systemctl start postgresql@17-standby").ok();

    let logs = Crowd::writes_during(&team, |crowd| {
        team.crash_postgres("main", "pg_ctlcluster 17 standby promote");
        crowd.carries_on();
    });
    assert!(logs.iter().all(|log| log.reconnects == 0) && logs.iter().any(|log| log.failed > 0));
    nothing_is_lost(&team, &logs, |text| sql(5433, text));
    team.run("agent-memory backup; agent-memory doctor").ok();
}
