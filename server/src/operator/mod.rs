//! The operator's commands. On a team server they run as root; a private store's owner is its
//! operator.

mod audit;
mod backup;
mod digest;
mod docs;
mod doctor;
mod installer;
mod keys;
mod mask;
mod members;
mod purge;
mod reconcile;
mod reembed;
mod review;
mod setup;
mod stack;
mod team;
mod tenants;
mod uninstall;
pub mod welcome;

use std::process::ExitCode;

use agent_memory_client::terminal::{Output, Progress};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use nix::sys::stat::{Mode, umask};
use serde_json::json;

use self::installer::Installer;
use self::team::Team;
use crate::call::Call;
use crate::caller::{Caller, Door, Tenant};
use crate::failure::Code;
use crate::local::Local;
use crate::site::Site;
use crate::store::admin::Admin;
use crate::store::{Store, migrations};
use crate::unix;

#[derive(Subcommand)]
pub enum OperatorCommand {
    /// Make this host a team server, or mend or upgrade one
    Setup(setup::Setup),
    /// Add and list tenants, and map their paths and remotes to projects
    #[command(subcommand)]
    Tenant(tenants::TenantCommand),
    /// Let people in and out
    #[command(subcommand)]
    Member(members::MemberCommand),
    /// Make, rotate and revoke keys
    #[command(subcommand)]
    Key(keys::KeyCommand),
    /// Add, list, remove and sync the sources of the knowledge base
    #[command(subcommand)]
    Docs(docs::DocsCommand),
    /// Compare lasting notes with the documentation, and propose what to do with each
    Reconcile(reconcile::Reconcile),
    /// Decide on proposals and guessed projects
    Review(review::Review),
    /// Take back a decision or a whole run, in git and in the database
    Undo(review::Undo),
    /// Report on the last week, as text or as a page
    Digest(digest::Digest),
    /// Check every link, and name the fix for each fault
    Doctor,
    /// Show who called what
    Audit(audit::Audit),
    /// Drop audit and recall events that are past their time
    Prune,
    /// Erase notes for good, with their history
    Purge(purge::Purge),
    /// List the stored secrets that today's rules would mask, and mask them on request
    Mask(mask::Mask),
    /// Change the embedding model, or finish changing it
    Reembed(reembed::Reembed),
    /// Save all notes, versions and events to one archive
    Backup(backup::Backup),
    /// Load an archive that `backup` made
    Restore(backup::Restore),
    /// Start or remove the containers; the notes stay
    Stack {
        #[arg(value_parser = ["up", "down"])]
        direction: String,
    },
    /// Take the server off this host, and keep its data
    Uninstall(uninstall::Uninstall),
}

impl OperatorCommand {
    pub async fn run(self, local: Option<Local>, output: Output) -> Result<ExitCode> {
        if local.is_none() {
            ensure!(
                unix::is_root(),
                "on a team server this needs root; use sudo, or --local for a private store"
            );
            umask(Mode::from_bits_truncate(0o022));
        }
        if let (
            Some(local),
            Self::Backup(_) | Self::Audit(_) | Self::Purge(_) | Self::Mask(_) | Self::Prune,
        ) = (&local, &self)
        {
            ensure!(
                local.site.layout.key_dir().exists(),
                "there is no store in {}",
                local.root().display()
            );
        }
        let is_team = local.is_none();
        let installation = || Installation::find(local);
        match self {
            Self::Setup(setup) if is_team => setup.run(output).await,
            Self::Member(command) if is_team => command.run(&Team::installed()?, output).await,
            Self::Uninstall(uninstall) if is_team => uninstall.run(output),
            Self::Stack { direction } if is_team => {
                let stack = Team::installed()?.stack.context("this server has no containers")?;
                unix::run(
                    stack
                        .compose()?
                        .arg(&direction)
                        .args((direction == "up").then_some("--detach")),
                )?;
                Ok(output.show(&json!({ "stack": direction }), || {
                    format!("The containers are {direction}.")
                })?)
            }
            Self::Setup(_) | Self::Member(_) | Self::Uninstall(_) | Self::Stack { .. } => {
                bail!("this command is for a team server; leave --local out")
            }
            Self::Tenant(command) => command.run(&installation()?, output).await,
            Self::Key(command) => command.run(&installation()?, output),
            Self::Docs(command) => command.run(&installation()?, output).await,
            Self::Reconcile(command) => command.run(&installation()?, output).await,
            Self::Review(command) => command.run(&installation()?, output).await,
            Self::Undo(command) => command.run(&installation()?, output).await,
            Self::Digest(command) => command.run(&installation()?, output).await,
            Self::Doctor => return doctor::run(&installation()?, output).await,
            Self::Audit(audit) => audit.run(&installation()?, output).await,
            Self::Prune => audit::prune(&installation()?, output).await,
            Self::Purge(purge) => purge.run(&installation()?, output).await,
            Self::Mask(mask) => mask.run(&installation()?, output).await,
            Self::Reembed(reembed) => reembed.run(&installation()?, output).await,
            Self::Backup(backup) => backup.run(&installation()?, output).await,
            Self::Restore(restore) => restore.run(&installation()?, output).await,
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

/// Whether `setup` has been run on this host.
pub fn is_team_server() -> bool {
    team::listed_service().is_ok_and(|service| service.is_some())
}

#[derive(Args, Default)]
pub struct Tenants {
    /// [default: every tenant]
    #[arg(long = "tenant", alias = "role", value_name = "TENANT", value_delimiter = ',')]
    tenants: Vec<Tenant>,
}

/// What a command works on.
struct Installation {
    site: Site,
    kind: Kind,
}

enum Kind {
    Team(Box<Team>),
    Private(Box<Local>),
}

impl Installation {
    fn find(local: Option<Local>) -> Result<Self> {
        match local {
            Some(local) => local
                .create()
                .map(|()| Self { site: local.site.clone(), kind: Kind::Private(local.into()) }),
            None => Team::installed()
                .and_then(|team| Ok(Self { site: team.site()?, kind: Kind::Team(team.into()) })),
        }
    }

    fn team(&self) -> Option<&Team> {
        match &self.kind {
            Kind::Team(team) => Some(team),
            Kind::Private(_) => None,
        }
    }

    /// Those that members can reach, in order of precedence.
    fn tenants(&self) -> Vec<Tenant> {
        self.team().map_or(vec![Local::tenant()], |team| {
            team.roles.iter().map(|role| role.name.clone()).collect()
        })
    }

    /// The tenant of this name, or the only one there is.
    fn tenant(&self, name: Option<&Tenant>) -> Result<Tenant> {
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
    async fn calls(&self, chosen: &Tenants, command: &str) -> Result<Vec<Call>> {
        chosen.tenants.iter().try_for_each(|tenant| self.tenant(Some(tenant)).map(drop))?;
        self.admin().await?;
        let mut tenants = self.tenants();
        tenants.retain(|tenant| chosen.tenants.is_empty() || chosen.tenants.contains(tenant));
        self.calls_in(tenants, command)
    }

    /// As [`Self::calls`], in every tenant of the database. A closed one still has its bullets.
    async fn calls_even_in_closed(&self, admin: &Admin, command: &str) -> Result<Vec<Call>> {
        let tenants = admin.tenants().await?.into_iter().map(|(tenant, _)| tenant);
        self.calls_in(tenants.collect(), command)
    }

    fn calls_in(&self, tenants: Vec<Tenant>, command: &str) -> Result<Vec<Call>> {
        let login = self.site.owner_login()?;
        let call = |tenant: Tenant| {
            let backend = self.site.backend_on(Store::new(tenant.clone(), login.clone())?);
            let (user, door) = (unix::invoking_user(), Door::Operator);
            let (address, session_id) = Default::default();
            Ok(Call::new(backend, Caller { tenant, user, door, address, session_id }, command))
        };
        tenants.into_iter().map(call).collect()
    }

    /// Starts a private store if it has to.
    async fn admin(&self) -> Result<Admin> {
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

/// Ends a command that has announced its changes one by one.
fn conclude(installer: &Installer, output: Output, outcome: &str) -> Result<()> {
    let Installer { dry_run, changes, advice, .. } = installer;
    output.show(
        &json!({ "dry_run": dry_run, "changes": changes, "advice": advice }),
        || match (*dry_run, changes.is_empty()) {
            (_, true) => "Nothing to change.".into(),
            (true, false) => "This was a dry run; nothing has changed.".into(),
            (false, false) => outcome.into(),
        },
    )?;
    installer.warn(output);
    Ok(())
}
