//! Where the database is, and the names of the roles in it.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls};

use crate::caller::Tenant;

/// Hosts and a database name, without credentials.
#[derive(Clone, Debug)]
pub struct Address {
    hosts: Vec<String>,
    ports: Vec<u16>,
    name: String,
}

/// An address with a user and password.
#[derive(Clone)]
pub struct Login(Config);

impl Address {
    pub fn socket(folder: &Path, database: &str) -> Self {
        Self { hosts: vec![folder.display().to_string()], ports: vec![5432], name: database.into() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The group of all tenant roles. Roles belong to the whole cluster, so their names carry the
    /// database's, and two installations can share a PostgreSQL.
    pub fn group_role(&self) -> String {
        format!("mcp_{}", self.name)
    }

    pub fn owner_role(&self) -> String {
        format!("{}__owner", self.group_role())
    }

    pub fn tenant_role(&self, tenant: &Tenant) -> String {
        format!("{}_{tenant}", self.group_role())
    }

    /// Whether this installation's roles are asked for their password, as they connect from here.
    pub async fn demands_passwords(&self) -> bool {
        let wrong = self.login(&self.owner_role(), &crate::random::secret());
        wrong.connect().await.is_err_and(|error| error.code() == Some(&SqlState::INVALID_PASSWORD))
    }

    pub fn login(&self, user: &str, password: &SecretString) -> Login {
        let mut config = Config::new();
        for host in &self.hosts {
            config.host(host);
        }
        for &port in &self.ports {
            config.port(port);
        }
        if self.hosts.len() > 1 {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        config.dbname(&self.name).user(user).password(password.expose_secret());
        config.application_name("agent-memory").connect_timeout(Duration::from_secs(4));
        config.keepalives_idle(Duration::from_secs(30)).tcp_user_timeout(Duration::from_secs(30));
        Login(config)
    }
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(text.parse::<Login>()?.address())
    }
}

/// As a libpq connection string.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted =
            |value: &str| format!("'{}'", value.replace('\\', "\\\\").replace('\'', "\\'"));
        let ports: Vec<_> = self.ports.iter().map(u16::to_string).collect();
        write!(
            f,
            "host={} port={} dbname={}",
            quoted(&self.hosts.join(",")),
            ports.join(","),
            quoted(&self.name)
        )
    }
}

impl Login {
    pub fn address(&self) -> Address {
        let host = |host: &Host| match host {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        };
        let hosts: Vec<_> = self.0.get_hosts().iter().map(host).collect();
        let ports = if self.0.get_ports().is_empty() { &[5432] } else { self.0.get_ports() };
        Address {
            hosts: hosts.iter().flat_map(|list| list.split(',')).map(String::from).collect(),
            ports: ports.to_vec(),
            name: self.0.get_dbname().or(self.0.get_user()).unwrap_or("postgres").into(),
        }
    }

    pub fn user(&self) -> Option<&str> {
        self.0.get_user()
    }

    pub fn password(&self) -> Option<SecretString> {
        self.0.get_password().map(|bytes| String::from_utf8_lossy(bytes).into_owned().into())
    }

    pub fn set_password(&mut self, password: &str) {
        self.0.password(password);
    }

    pub async fn check(&self) -> Result<()> {
        self.connect().await.map(drop).map_err(|error| anyhow::anyhow!(super::describe(&error)))
    }

    pub(super) fn into_config(self) -> Config {
        self.0
    }

    pub(super) async fn connect(&self) -> Result<Client, tokio_postgres::Error> {
        let (client, connection) = self.0.connect(NoTls).await?;
        tokio::spawn(connection);
        Ok(client)
    }
}

impl FromStr for Login {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut config: Config = text.parse().context("cannot read the database URL")?;
        anyhow::ensure!(
            !config.get_hosts().is_empty(),
            "the database URL names no host or socket folder"
        );
        anyhow::ensure!(
            matches!(config.get_ssl_mode(), SslMode::Disable | SslMode::Prefer),
            "the database URL asks for TLS, which agent-memory does not speak; use a Unix socket, \
             loopback or a tunnel"
        );
        config.connect_timeout(Duration::from_secs(10));
        Ok(Self(config))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_everything_but_the_credentials() {
        for (url, expected) in [
            ("postgres://root:pw@db/team", "host='db' port=5432 dbname='team'"),
            ("postgres://a:1,b:2/it%27s", r"host='a,b' port=1,2 dbname='it\'s'"),
            ("postgres:///x?host=/run/pg&user=u", "host='/run/pg' port=5432 dbname='x'"),
        ] {
            assert_eq!(url.parse::<Address>().unwrap().to_string(), expected);
            assert_eq!(expected.parse::<Address>().unwrap().to_string(), expected);
        }
    }
}
