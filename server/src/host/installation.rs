//! What an operator's command works on: this host's team server, or a private store.

use agent_memory_client::output::terminal::Progress;
use anyhow::{Result, bail, ensure};
use clap::Args;

use super::local::Local;
use super::team::Team;
use crate::domain::caller::{Caller, Door, Tenant};
use crate::domain::failure::Code;
use crate::service::call::CuratorCall;
use crate::service::site::Site;
use crate::store::admin::Admin;
use crate::store::admin::metrics::Counts;
use crate::store::{Store, migrations};
use crate::unix;

#[derive(Args, Default)]
pub struct Tenants {
    /// [default: every tenant]
    #[arg(long = "tenant", value_name = "TENANT", value_delimiter = ',')]
    pub tenants: Vec<Tenant>,
}

pub struct Installation {
    pub site: Site,
    pub kind: Kind,
}

pub enum Kind {
    Team(Box<Team>),
    Private(Box<Local>),
}

impl Installation {
    pub fn find(local: Option<Local>) -> Result<Self> {
        match local {
            Some(local) => local
                .create()
                .map(|()| Self { site: local.site.clone(), kind: Kind::Private(local.into()) }),
            None => Team::installed()
                .and_then(|team| Ok(Self { site: team.site()?, kind: Kind::Team(team.into()) })),
        }
    }

    pub fn team(&self) -> Option<&Team> {
        match &self.kind {
            Kind::Team(team) => Some(team),
            Kind::Private(_) => None,
        }
    }

    /// The tenants that members can reach, in order of precedence.
    pub fn tenants(&self) -> Vec<Tenant> {
        self.team().map_or(vec![Local::tenant()], |team| {
            team.roles.iter().map(|role| role.name.clone()).collect()
        })
    }

    /// The tenant of this name, or the only one there is.
    pub fn tenant(&self, name: Option<&Tenant>) -> Result<Tenant> {
        let tenants = self.tenants();
        let names = tenants.iter().map(Tenant::as_str).collect::<Vec<_>>().join(", ");
        match (name, &tenants[..]) {
            (None, [only]) => Ok(only.clone()),
            (None, _) => bail!("say which tenant: {names}"),
            (Some(name), _) if tenants.contains(name) => Ok(name.clone()),
            (Some(name), _) => bail!("there is no tenant {name}; there is {names}"),
        }
    }

    /// The operator as a caller in each of these tenants. Its login sees private notes, so all that
    /// is done with it has to keep to team notes by itself.
    pub async fn calls(&self, chosen: &Tenants, command: &str) -> Result<Vec<CuratorCall>> {
        chosen.tenants.iter().try_for_each(|tenant| self.tenant(Some(tenant)).map(drop))?;
        self.admin().await?;
        let mut tenants = self.tenants();
        tenants.retain(|tenant| chosen.tenants.is_empty() || chosen.tenants.contains(tenant));
        self.calls_in(tenants, command)
    }

    /// As [`Self::calls`], in every tenant of the database. A closed one still has its bullets.
    pub async fn calls_even_in_closed(
        &self,
        admin: &Admin,
        command: &str,
    ) -> Result<Vec<CuratorCall>> {
        let tenants = admin.tenants().await?.into_iter().map(|(tenant, _)| tenant);
        self.calls_in(tenants.collect(), command)
    }

    pub fn calls_in(&self, tenants: Vec<Tenant>, command: &str) -> Result<Vec<CuratorCall>> {
        let login = self.site.owner_login()?;
        let call = |tenant: Tenant| {
            let backend = self.site.backend_on(Store::new(tenant.clone(), login.clone())?);
            let caller = Caller::new(tenant, &unix::invoking_user(), Door::Operator);
            Ok(CuratorCall::new(backend, caller, command))
        };
        tenants.into_iter().map(call).collect()
    }

    /// Tries each of the tenant's logins.
    pub async fn check_logins(site: &Site, admin: &Admin, tenant: &Tenant) -> Result<()> {
        for permission in admin.permissions_of(tenant) {
            site.tenant_login(&site.layout.stdio_passwords(), tenant, permission)?.check().await?;
        }
        Ok(())
    }

    pub async fn check_metrics_login(site: &Site) -> Result<()> {
        Counts::connect(&site.metrics_login()?).await?.queues(&[]).await.map(drop)
    }

    /// Connects as the schema's owner. A private store is started first if it has to be.
    pub async fn admin(&self) -> Result<Admin> {
        if let Kind::Private(local) = &self.kind {
            let mut progress = Progress::default();
            while let Err(failure) = local.ready().await {
                ensure!(failure.code == Code::Starting, failure);
                progress.show(failure.message.split(';').next().unwrap_or_default());
            }
        }
        let admin = Admin::connect(&self.site.owner_login()?).await?;
        migrations::check(admin.schema_version().await?)?;
        Ok(admin)
    }
}
