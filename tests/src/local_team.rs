//! Several members and tenants in a sandbox, without sshd, sudo or systemd.

use std::ops::Deref;

use serde_json::Value;

use crate::{Mcp, PSQL, Private, Ran, Run, Tenants, eventually};

/// A private store, served as a team's by `tests/team-part`, with a stand-in for `ssh` in front.
///
/// A member whose name starts with `admin` is in the tenant `administrator`. Any other is in
/// `local`, which is also the tenant that `cli` works on. As on a team server, and unlike `cli`, a
/// member's call starts no part that is down.
pub struct LocalTeam(Private);

impl LocalTeam {
    /// Matches the server processes of members.
    pub const SERVERS: &str = "^team-part stdio";
    pub const MODEL_SERVICE: &str = "agent-memory .* models$";
    pub const WORKER: &str = "agent-memory .* worker$";

    pub fn start() -> Self {
        Self::on(Private::start())
    }

    /// `store` has to be running.
    pub fn on(store: Private) -> Self {
        let (team, tenant) = (Self(store), "administrator");
        let line = format!(
            "cd {}; umask 77; head -c 32 /dev/urandom | base64 > secrets/db/{tenant}.password
             team-part add-tenant {tenant}; cp secrets/db/{tenant}.password worker-secrets
             cp -r worker-secrets http-secrets",
            Private::FOLDER
        );
        team.run(&line).ok();
        for service in ["agent-memory", "knowledge-base"] {
            let file = format!("{}/secrets/{service}-{tenant}.key", Private::FOLDER);
            let line = format!("head -c 32 /dev/urandom | base64 -w0 | tee {file} | sha256sum");
            let hash = &team.run(&line).ok()[..64];
            let entry = serde_json::json!({
                "hash": hash, "service": service, "role": tenant, "door": "stdio",
            });
            team.edit_keys(|keys| keys.push(entry));
        }
        team
    }

    /// With the HTTP door open, and these lines under `[http]`.
    pub fn behind_http(settings: &str) -> Self {
        let team = Self::start();
        team.open_door("team-part http", settings);
        team
    }

    /// A new key to the HTTP door.
    pub fn key(&self, tenant: &str, user: &str) -> String {
        let key = self.cli(&format!("key new --user {user}")).ok();
        if tenant != "local" {
            self.edit_keys(|keys| keys.last_mut().unwrap()["role"] = tenant.into());
        }
        key
    }

    pub fn ssh(&self, member: &str) -> Mcp {
        Mcp::open(self.command(&format!("exec ssh -T {member}@localhost 'mcp agent-memory'")))
    }

    /// Runs SQL with the developers' read-only login.
    pub fn read_only_sql(&self, sql: &str) -> Ran {
        let role = format!("{}local:ro", self.role_prefix());
        self.as_role(&role, self.write_read_only_password(), PSQL).run_with(sql)
    }

    /// As `setup` does on a team server. Gives the file's path within the store.
    pub fn write_read_only_password(&self) -> &'static str {
        let file = "secrets/db-read-only/local.password";
        self.run(&format!(
            "cd {}; mkdir -p $(dirname {file})
             printf %s:ro $(< secrets/db/local.password) | sha256sum | head -c 64 > {file}",
            Private::FOLDER
        ))
        .ok();
        file
    }

    /// Stops the store, and starts it again with these settings and a provider's key.
    pub fn configure(&self, settings: &str) {
        self.0.configure(settings);
        self.cli("status --wait").ok();
    }

    /// Ends the part whose command line matches, and waits until it is gone.
    pub fn end(&self, pattern: &str) {
        self.signal("INT", pattern);
        eventually("the part has ended", || self.processes(pattern).is_empty());
    }

    /// Starts PostgreSQL and no other part, and waits until it takes connections.
    pub fn start_postgres(&self) {
        self.spawn("agent-memory --local postgres");
        eventually("PostgreSQL is up", || self.as_superuser("pg_isready").run().code == Some(0));
    }

    /// Ends PostgreSQL and no other part.
    pub fn end_postgres(&self) {
        self.end("bin/postgres -D");
    }

    fn edit_keys(&self, edit: impl FnOnce(&mut Vec<Value>)) {
        let file = format!("{}/secrets/keys.json", Private::FOLDER);
        let mut ring = self.run(&format!("cat {file}")).json();
        edit(ring["keys"].as_array_mut().unwrap());
        self.command(&format!("cat > {file}.new; mv {file}.new {file}"))
            .run_with(ring.to_string())
            .ok();
    }
}

impl Tenants for LocalTeam {
    const DEVELOPERS: &str = "local";

    fn role_prefix(&self) -> &str {
        "mcp_postgres_"
    }

    #[track_caller]
    fn superuser_sql(&self, sql: &str) -> String {
        self.sql(sql)
    }

    fn raw_sql(&self, tenant: &str, password_of: &str, sql: &str) -> Ran {
        let role = format!("{}{tenant}", self.role_prefix());
        self.as_role(&role, &format!("secrets/db/{password_of}.password"), PSQL).run_with(sql)
    }

    fn log_in_without_a_password(&self, tenant: &str) -> Ran {
        let (folder, prefix) = (Private::FOLDER, self.role_prefix());
        self.run(&format!("psql -w -h {folder}/run/db -U {prefix}{tenant} postgres"))
    }
}

impl Deref for LocalTeam {
    type Target = Private;

    fn deref(&self) -> &Private {
        &self.0
    }
}
