//! A team server on a host of its own.

use std::ops::Deref;

use crate::{Host, Mcp, PSQL, Provider, Ran, Run, Tenants, target_folder};

#[derive(Clone, Copy, PartialEq)]
pub enum Database {
    Plain,
    Timescale,
    /// The container stack, from the package.
    Container,
    /// The same, on a host without Docker.
    Podman,
}

impl Database {
    fn is_in_a_container(self) -> bool {
        matches!(self, Self::Container | Self::Podman)
    }
}

/// A team server. `admin1` is an administrator; `dev1` and `dev2` are developers. `dev1` has an
/// MCP-only account, and the others a shell. Root's ssh stands for their laptops.
pub struct Team(Host, Database);

impl Team {
    pub const TENANTS: &str = "--tenant administrator=administrators --tenant developer=developers";
    pub const URL: &str = "'postgres:///memory?host=/run/postgresql&user=postgres'";

    /// A host with an empty database and no agent-memory yet.
    pub fn bare(database: Database) -> Self {
        let host = Host::boot();
        host.share_base_image();
        host.cache_model("root");
        let start = "systemctl start postgresql@17-main; runuser -u postgres createdb memory";
        host.run(&match database {
            Database::Plain => start.into(),
            Database::Timescale => {
                format!("pg_conftool set shared_preload_libraries timescaledb; {start}")
            }
            Database::Podman => {
                "rm -r /usr/lib/postgresql /usr/bin/docker{,-compose} /usr/libexec/docker; systemctl mask docker; \
                                 podman import /share/base.tar debian:trixie-slim"
                    .into()
            }
            Database::Container => "rm -rf /usr/lib/postgresql; systemctl start docker; docker \
                                    import /share/base.tar debian:trixie-slim"
                .into(),
        })
        .ok();
        host.run(
            "mkdir /keys; printf 'IdentityFile /keys/%%r\\nBatchMode yes\\nLogLevel \
             ERROR\\nNoHostAuthenticationForLocalhost yes\\n' > /etc/ssh/ssh_config.d/keys.conf",
        )
        .ok();
        Self(host, database)
    }

    pub fn start(database: Database) -> Self {
        let team = Self::bare(database);
        if database.is_in_a_container() {
            team.install_package();
        }
        team.set_up();
        team
    }

    /// With the HTTP door turned on, and these lines under `[http]`.
    pub fn behind_http(settings: &str) -> Self {
        let team = Self::start(Database::Plain);
        team.configure(&format!("[http]\nenabled = true\n{settings}")).ok();
        team
    }

    pub fn install_package(&self) {
        let package =
            target_folder().join("debian").read_dir().expect("run scripts/package").next();
        self.share(&package.unwrap().unwrap().path(), "agent-memory.deb");
        self.run("rm -r /share/bin; dpkg --install /share/agent-memory.deb").ok();
    }

    pub fn set_up(&self) {
        self.set_up_at(Self::URL);
    }

    pub fn set_up_at(&self, url: &str) {
        let option = if self.1.is_in_a_container() {
            String::new()
        } else {
            format!("--database-url {url}")
        };
        self.run(&format!("agent-memory setup {} {option}", Self::TENANTS))
            .says("This is a team server");
        self.add_user("dev2");
        self.add_user("admin1");
        for (name, role) in
            [("dev1", "developer"), ("dev2", "developer"), ("admin1", "administrator")]
        {
            self.make_key(name);
            self.run(&format!(
                "agent-memory member add {name} --role {role} --key /keys/{name}.pub"
            ))
            .ok();
        }
        self.ssh("dev1").settle();
    }

    /// Puts these tables in the settings in place of any others, and runs `setup`.
    pub fn configure(&self, tables: &str) -> Ran {
        self.write("root", "/etc/mcp/provider-secrets/key", Provider::KEY);
        let file = "/etc/mcp/agent-memory.toml";
        let line = format!("sed -i '/^\\[/,$d' {file}; cat >> {file}; agent-memory setup");
        self.command("root", &line).run_with(tables)
    }

    pub fn database(&self) -> Database {
        self.1
    }

    /// Kills every process of one of the host's clusters, and then runs a command.
    pub fn crash_postgres(&self, cluster: &str, then: &str) {
        let unit = format!("postgresql@17-{cluster}");
        self.run(&format!("systemctl kill --signal KILL {unit}; systemctl stop {unit}; {then}"))
            .ok();
    }

    /// A new key to the HTTP door.
    pub fn key(&self, role: &str, user: &str) -> String {
        self.run(&format!("agent-memory key new --role {role} --user {user}")).ok()
    }

    pub fn make_key(&self, name: &str) {
        self.run(&format!("ssh-keygen -q -t ed25519 -N '' -f /keys/{name}")).ok();
    }

    pub fn ssh(&self, member: &str) -> Mcp {
        self.ssh_to(member, "agent-memory")
    }

    pub fn ssh_to(&self, member: &str, server: &str) -> Mcp {
        Mcp::open(self.command("root", &format!("exec ssh -T {member}@localhost 'mcp {server}'")))
    }

    /// As the superuser.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        let psql = match self.1 {
            Database::Container => format!(
                "PGPASSWORD=$(cat /etc/mcp/operator-secrets/postgres.password) {}",
                self.psql_as("postgres")
            ),
            _ => format!("cd /; runuser -u postgres -- {PSQL} memory"),
        };
        self.command("root", &psql)
            .run_with(format!("SET search_path = memory, public;\n{sql}"))
            .ok()
    }

    /// A command that logs in with `PGPASSWORD`, and never asks for one.
    fn psql_as(&self, role: &str) -> String {
        match self.1 {
            Database::Container => format!(
                "docker exec -i -e PGPASSWORD agent-memory-database {PSQL} -w -U {role} -h \
                 /var/lib/agent-memory/sockets/database postgres"
            ),
            _ => format!("{PSQL} -w -h localhost -U {role} memory"),
        }
    }

    fn role_of(&self, tenant: &str) -> String {
        format!("{}{tenant}", self.role_prefix())
    }

    pub fn journal(&self) -> String {
        self.run(
            "journalctl --sync; journalctl --output short --no-hostname -t mcp-dispatcher -t \
             mcp-agent-memory",
        )
        .ok()
    }
}

impl Tenants for Team {
    const DEVELOPERS: &str = "developer";

    fn role_prefix(&self) -> &str {
        if self.1.is_in_a_container() { "mcp_postgres_" } else { "mcp_memory_" }
    }

    #[track_caller]
    fn superuser_sql(&self, sql: &str) -> String {
        self.sql(sql)
    }

    fn raw_sql(&self, tenant: &str, password_of: &str, sql: &str) -> Ran {
        let password = format!("PGPASSWORD=$(cat /etc/mcp/secrets/db/{password_of}.password)");
        self.command("root", &format!("{password} {}", self.psql_as(&self.role_of(tenant))))
            .run_with(sql)
    }

    fn log_in_without_a_password(&self, tenant: &str) -> Ran {
        self.run(&self.psql_as(&self.role_of(tenant)))
    }
}

impl Deref for Team {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
    }
}
