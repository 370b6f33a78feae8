//! The database's side of `setup`: the owner, the schema, the tenants, and password logins.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::host::installation::Installation;
use crate::host::installer::Installer;
use crate::host::team::Team;
use crate::service::site::read_secret;
use crate::service::site::{Site, password_file};
use crate::store::admin::Admin;
use crate::store::admin::cluster::Cluster;
use crate::store::{Login, migrations};
use crate::unix::{self, ActingAs};

pub const HOW_TO_MOVE: &str =
    "to move them, run `agent-memory backup`, `uninstall`, this command, and `restore`";

/// Refuses a new database address that has fewer notes than the present one. It may lead to the
/// same notes, or to a copy of them.
pub async fn check_notes_stay(installed: &Team, planned: &Team) -> Result<()> {
    let notes = async |team: &Team| {
        let tenants = Admin::connect(&team.site()?.owner_login()?).await?.tenants().await?;
        anyhow::Ok(tenants.iter().map(|(_, notes)| notes).sum::<i64>())
    };
    if installed.settings.database != planned.settings.database {
        let (here, there) =
            (notes(installed).await.unwrap_or(0), notes(planned).await.unwrap_or(0));
        ensure!(
            there >= here,
            "this server's {here} note(s) are in {}; {HOW_TO_MOVE}",
            installed.site()?.database
        );
    }
    Ok(())
}

/// The operator's database user. `PGPASSWORD` can hold the password.
pub fn read_login(url: &str) -> Result<Login> {
    let mut login: Login = url.parse()?;
    if let (None, Ok(password)) = (login.password(), env::var("PGPASSWORD")) {
        login.set_password(&password);
    }
    Ok(login)
}

/// Without a password, a packaged PostgreSQL admits the Unix user of the login's name.
pub fn act_as_peer(login: &Login) -> Result<Option<ActingAs>> {
    match login.user().map(unix::user) {
        Some(Ok(peer)) if login.password().is_none() => ActingAs::user(&peer).map(Some),
        _ => Ok(None),
    }
}

pub async fn connect(superuser: &Login) -> Result<Cluster> {
    let _acting = act_as_peer(superuser)?;
    Cluster::connect(superuser).await
}

pub async fn provide(
    installer: &mut Installer,
    team: &Team,
    mut cluster: Option<Cluster>,
) -> Result<()> {
    let site = team.site()?;
    let connect = async || Admin::connect(&site.owner_login()?).await;
    let mut admin = connect().await;
    let version = match &admin {
        Ok(admin) => admin.schema_version().await?,
        Err(_) => 0,
    };
    if version == 0 && (cluster.is_some() || team.stack.is_some()) {
        if !installer
            .will(format!("prepare the database {}, with its tables and tenants", site.database))
        {
            return Ok(());
        }
        let mut cluster = match cluster.take() {
            Some(cluster) => cluster,
            None => Cluster::connect(&site.superuser_login()?).await?,
        };
        cluster.prepare(&read_secret(&site.layout.owner_password())?).await?;
        demand_passwords(installer, &site, &cluster).await?;
        admin = connect().await;
    } else if let Some(cluster) = &cluster {
        demand_passwords(installer, &site, cluster).await?;
    }

    let mut admin = admin.context("start the database, or give --database-url")?;
    if !admin.may_create_databases().await? {
        if cluster.is_none() && team.stack.is_some() {
            cluster = Some(Cluster::connect(&site.superuser_login()?).await?);
        }
        if let Some(cluster) = cluster.filter(|cluster| cluster.may_create_databases)
            && installer.will("let the schema's owner create a database to try backups in")
        {
            cluster.let_owner_create_databases().await?;
        }
    }
    if version != migrations::VERSION
        && installer
            .will(format!("migrate the schema from version {version} to {}", migrations::VERSION))
    {
        admin.migrate(&site.model_config).await?;
    }
    let passwords = site.layout.stdio_passwords();
    for tenant in team.roles.iter().map(|role| &role.name) {
        let is_provided = version > 0
            && admin.has_tenant(tenant).await?
            && Installation::check_logins(&site, &admin, tenant).await.is_ok();
        if !is_provided
            && installer.will(format!("give the tenant {tenant} its database roles and partitions"))
        {
            admin.provide_tenant(tenant, &read_secret(&password_file(&passwords, tenant))?).await?;
        }
    }
    if Installation::check_metrics_login(&site).await.is_err()
        && installer.will("give the metrics' listener a database role that only counts")
    {
        admin.provide_metrics_login(&read_secret(&site.layout.metrics_password())?).await?;
    }
    Ok(())
}

/// Puts `scram-sha-256` first in `pg_hba.conf`, for this installation's roles only.
async fn demand_passwords(installer: &mut Installer, site: &Site, cluster: &Cluster) -> Result<()> {
    for line in cluster.trust_rules().await? {
        installer.advice.push(format!(
            "line {line} of pg_hba.conf says `trust`: whoever it covers can read every note as \
             the superuser"
        ));
    }
    if site.database.demands_passwords().await {
        return Ok(());
    }
    let roles = format!("all +\"{}\"", site.database.group_role());
    let rules = format!("local {roles} scram-sha-256\nhost {roles} samehost scram-sha-256\n");
    ensure!(
        cluster.is_superuser,
        "PostgreSQL does not ask agent-memory's roles for a password; have its administrator put \
         `host {roles} ADDRESS scram-sha-256`, with this host's address, first in pg_hba.conf"
    );
    let (file, text) = cluster.login_rules().await?;
    ensure!(
        fs::read_to_string(&file).is_ok_and(|here| here == text),
        "PostgreSQL does not ask agent-memory's roles for a password; put `host {roles} ADDRESS \
         scram-sha-256`, with this host's address, first in {} and reload it",
        file.display()
    );
    if !installer.will(format!("require passwords of agent-memory's roles in {}", file.display())) {
        return Ok(());
    }
    let found = file.metadata()?;
    let text = format!("# agent-memory\n{rules}\n{text}");
    unix::replace_file(
        &file,
        text.as_bytes(),
        found.mode() & 0o777,
        Some((found.uid().into(), found.gid().into())),
    )?;
    cluster.reload().await?;
    for _ in 0..100 {
        if site.database.demands_passwords().await {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    bail!("PostgreSQL did not take up the new {}; see its log", file.display())
}
