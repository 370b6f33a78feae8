//! Where the database is, and the names of the roles in it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fmt};

use anyhow::{Context, Result, anyhow, ensure};
use deadpool_postgres::Manager;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage};

use super::tls::{Tls, Wish};
use crate::domain::caller::{Permission, Tenant};

/// A start-up option, which no pooler passes on.
const DIRECT: &str = "-c memory.is_direct=on";
pub(super) const POOLED: &str = "the address leads to a connection pooler such as PgBouncer, which \
    drops the session's settings, locks and notifications; give PostgreSQL's own address";

/// Hosts and a database name, without credentials.
#[derive(Clone, Debug)]
pub struct Address {
    hosts: Vec<String>,
    ports: Vec<u16>,
    name: String,
    tls: Option<Tls>,
}

/// An address with a user and password.
#[derive(Clone)]
pub struct Login(Config, Option<Tls>);

impl Address {
    pub fn socket(folder: &Path, database: &str) -> Self {
        Self {
            hosts: vec![folder.display().to_string()],
            ports: vec![5432],
            name: database.into(),
            tls: None,
        }
    }

    /// Whether it is reached at a Unix socket, where PostgreSQL can know a caller by their account.
    pub fn is_a_socket(&self) -> bool {
        self.hosts.iter().all(|host| host.starts_with('/'))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// True if the way to it leaves this machine without TLS.
    pub fn is_unprotected(&self) -> bool {
        let is_here = |host: &String| {
            host.starts_with('/')
                || host == "localhost"
                || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        };
        self.tls.is_none() && !self.hosts.iter().all(is_here)
    }

    /// An address that `setup` has stored, with its choice of TLS written out. Before release 0.2.0, one
    /// that had no TLS said nothing of it.
    pub fn with_its_choice(stored: &str) -> Result<String> {
        let address = Self { tls: None, ..stored.parse()? };
        let is_unsaid = matches!(Tls::split_from(stored)?.0, Wish::Unsaid);
        Ok(if is_unsaid && address.is_unprotected() { address.to_string() } else { stored.into() })
    }

    /// The group of all tenant roles. Roles belong to the whole cluster, so their names carry the
    /// database's, and two installations can share a PostgreSQL.
    pub fn group_role(&self) -> String {
        format!("mcp_{}", self.name)
    }

    pub fn owner_role(&self) -> String {
        format!("{}__owner", self.group_role())
    }

    /// It can call the functions that count, and reads no table.
    pub fn metrics_role(&self) -> String {
        format!("{}__stats", self.group_role())
    }

    pub fn tenant_role(&self, tenant: &Tenant) -> String {
        format!("{}_{tenant}", self.group_role())
    }

    pub fn read_only_role(&self, tenant: &Tenant) -> String {
        self.tenant_role(tenant) + ":ro"
    }

    /// It follows from the tenant's password, and does not give that away.
    pub fn read_only_password(password: &SecretString) -> SecretString {
        hex::encode(Sha256::digest(format!("{}:ro", password.expose_secret()))).into()
    }

    /// The role and password of one of a tenant's two logins.
    pub fn credentials(
        &self,
        tenant: &Tenant,
        password: &SecretString,
        permission: Permission,
    ) -> (String, SecretString) {
        match permission {
            Permission::ReadWrite => (self.tenant_role(tenant), password.clone()),
            Permission::ReadOnly => {
                (self.read_only_role(tenant), Self::read_only_password(password))
            }
        }
    }

    /// Where a backup is tried out.
    pub fn scratch(&self) -> Self {
        Self { name: format!("{}__check", self.group_role()), ..self.clone() }
    }

    /// Whether this installation's roles are asked for their password, as they connect from here.
    pub async fn demands_passwords(&self) -> bool {
        let mut is_asked = false;
        let is_the_password =
            |error: &tokio_postgres::Error| error.code() == Some(&SqlState::INVALID_PASSWORD);
        // Of several hosts only the last one's error is told, and that may be the one that is down.
        for one in self.each_host() {
            match one.login(&self.owner_role(), &crate::domain::random::secret()).connect().await {
                Ok(_) => return false,
                Err(error) => is_asked |= error.downcast_ref().is_some_and(is_the_password),
            }
        }
        is_asked
    }

    /// As a connection string for `pg_restore`, whose libpq knows `sslrootcert=system` only from 16 on.
    pub fn for_libpq(&self) -> String {
        let bundles = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
        let bundles = env::var_os("SSL_CERT_FILE")
            .map(PathBuf::from)
            .into_iter()
            .chain(bundles.map(Into::into));
        let mut address = self.clone();
        if let Some(Tls { root_file: root @ None }) = &mut address.tls {
            *root = bundles.into_iter().find(|file| file.exists());
        }
        address.to_string()
    }

    fn each_host(&self) -> impl Iterator<Item = Self> {
        let places = self.hosts.iter().zip(self.ports.iter().cycle());
        places.map(|(host, port)| Self {
            hosts: vec![host.clone()],
            ports: vec![*port],
            ..self.clone()
        })
    }

    pub fn login(&self, user: &str, password: &SecretString) -> Login {
        let mut config = Config::new();
        for host in &self.hosts {
            config.host(host);
        }
        for &port in &self.ports {
            config.port(port);
        }
        config.dbname(&self.name).user(user).password(password.expose_secret());
        config.application_name("agent-memory").connect_timeout(Duration::from_secs(4));
        config.keepalives_idle(Duration::from_secs(30)).tcp_user_timeout(Duration::from_secs(30));
        Login::new(config, self.tls.clone())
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
        )?;
        if self.hosts.len() > 1 {
            f.write_str(" target_session_attrs=read-write")?;
        }
        let Some(Tls { root_file }) = &self.tls else {
            return f.write_str(if self.is_unprotected() { " sslmode=disable" } else { "" });
        };
        let root = root_file.as_ref().map_or("system".into(), |file| file.display().to_string());
        write!(f, " sslmode=verify-full sslrootcert={}", quoted(&root))
    }
}

impl Login {
    /// Of several hosts, it takes the first that is no standby.
    fn new(mut config: Config, tls: Option<Tls>) -> Self {
        if config.get_hosts().len() > 1 {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        config.ssl_mode(if tls.is_some() { SslMode::Require } else { SslMode::Disable });
        Self(config, tls)
    }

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
            tls: self.1.clone(),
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

    /// The same user in another database of the same server.
    pub(super) fn in_database(&self, name: &str) -> Self {
        let mut login = self.clone();
        login.0.dbname(name);
        login
    }

    pub async fn check(&self) -> Result<()> {
        self.connect().await.map(drop)
    }

    /// For a pool whose sessions start with these options.
    pub(super) fn manager(self, options: &str) -> Result<Manager> {
        let Self(mut config, tls) = self;
        config.options(format!("{DIRECT} {options}"));
        Ok(match tls {
            Some(tls) => Manager::new(config, tls.connector()?),
            None => Manager::new(config, NoTls),
        })
    }

    pub(super) fn parts(&self) -> (&Config, Option<&Tls>) {
        (&self.0, self.1.as_ref())
    }

    /// The same login, whose sessions start with one more option.
    pub(super) fn with_option(&self, option: &str) -> Self {
        let mut login = self.clone();
        login.0.options(format!("{} {option}", self.0.get_options().unwrap_or_default()).trim());
        login
    }

    pub(super) async fn connect(&self) -> Result<Client> {
        let client = self.connect_without_a_check().await?;
        ensure!(is_direct(&client).await?, POOLED);
        Ok(client)
    }

    /// The session has run no statement yet.
    pub(super) async fn connect_without_a_check(&self) -> Result<Client> {
        let Self(config, _) = self.with_option(DIRECT);
        let client = match &self.1 {
            Some(tls) => config.connect(tls.connector()?).await.map(detached),
            None => config.connect(NoTls).await.map(detached),
        };
        client.map_err(|it| if is_pooler_error(&it) { anyhow!(POOLED) } else { it.into() })
    }
}

/// False behind a pooler that is set to ignore start-up options.
pub(super) async fn is_direct(client: &Client) -> Result<bool, tokio_postgres::Error> {
    let reply = client.simple_query("SELECT current_setting('memory.is_direct', true)").await?;
    Ok(reply
        .iter()
        .any(|it| matches!(it, SimpleQueryMessage::Row(row) if row.get(0) == Some("on"))))
}

/// Whether this is a pooler's refusal of the start-up options.
pub(super) fn is_pooler_error(error: &tokio_postgres::Error) -> bool {
    let message = error.as_db_error().map(|it| it.message()).unwrap_or_default();
    message.starts_with("unsupported") && message.contains("startup parameter")
}

fn detached((client, connection): (Client, impl Future<Output: Send> + Send + 'static)) -> Client {
    tokio::spawn(connection);
    client
}

impl FromStr for Login {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (wish, text) = Tls::split_from(text)?;
        let mut config: Config = text.parse().context("cannot read the database URL")?;
        anyhow::ensure!(
            !config.get_hosts().is_empty(),
            "the database URL names no host or socket folder"
        );
        config.connect_timeout(Duration::from_secs(10));
        let tls = match wish {
            Wish::On(tls) => Some(tls),
            Wish::Unsaid if Self::new(config.clone(), None).address().is_unprotected() => {
                Some(Tls { root_file: None })
            }
            Wish::Unsaid | Wish::Off => None,
        };
        Ok(Self::new(config, tls))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_everything_but_the_credentials() {
        for (url, expected) in [
            ("postgres://root:pw@localhost/team", "host='localhost' port=5432 dbname='team'"),
            (
                "postgres://db/x?sslmode=prefer",
                "host='db' port=5432 dbname='x' sslmode=verify-full sslrootcert='system'",
            ),
            (
                "postgres://a:1,b:2/it%27s?sslmode=disable",
                r"host='a,b' port=1,2 dbname='it\'s' target_session_attrs=read-write sslmode=disable",
            ),
            (
                "postgres://db/x?sslmode=require",
                "host='db' port=5432 dbname='x' sslmode=verify-full sslrootcert='system'",
            ),
            (
                "postgres://db/x?sslrootcert=/a%20b&user=u",
                "host='db' port=5432 dbname='x' sslmode=verify-full sslrootcert='/a b'",
            ),
            ("postgres:///x?host=/run/pg&user=u", "host='/run/pg' port=5432 dbname='x'"),
        ] {
            assert_eq!(url.parse::<Address>().unwrap().to_string(), expected);
            assert_eq!(expected.parse::<Address>().unwrap().to_string(), expected);
        }
    }
}
