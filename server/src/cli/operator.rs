//! The operator's commands. On a team server they run as root; a private store's owner is its
//! operator.

use std::process::ExitCode;

use agent_memory_client::output::terminal::Output;
use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use nix::sys::stat::{Mode, umask};

use super::curation::{reconcile, review, undo};
use super::{digest, docs};
use crate::host::installation::Installation;
use crate::host::local::Local;
use crate::host::team::{Team, is_team_server};
use crate::host::{
    audit, backup, containers, doctor, identities, keys, mask, members, metrics, prune, purge,
    reembed, setup, tenants, uninstall,
};
use crate::service::site::Layout;
use crate::unix;

#[derive(Subcommand)]
#[command(defer = true)]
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
    /// Tie an OIDC or proxy identity to a member
    #[command(subcommand)]
    Identity(identities::IdentityCommand),
    /// Add, list, remove and sync the sources of the knowledge base
    #[command(subcommand)]
    Docs(docs::DocsCommand),
    /// Compare lasting notes with the documentation, and propose what to do with each
    Reconcile(reconcile::Reconcile),
    /// Decide on proposals, guessed projects and notes in doubt
    Review(agent_memory_client::commands::review::Review),
    /// Take back a decision or a whole run, in git and in the database
    Undo(undo::Undo),
    /// Report on the last week, as text or as a page
    Digest(digest::Digest),
    /// Check every link, and name the fix for each fault
    Doctor,
    /// Print calls, errors, latency, queues and ages for Prometheus, or serve them
    Metrics(metrics::Metrics),
    /// Show who called what
    Audit(audit::Audit),
    /// Drop events that are past their time, and clean the vector indexes
    Prune,
    /// Erase notes for good, with their history
    Purge(purge::Purge),
    /// List the stored secrets that today's rules would mask, and mask them on request
    Mask(mask::Mask),
    /// Change the embedding model, or finish changing it
    Reembed(reembed::Reembed),
    /// Save the notes, members, keys and settings to one archive
    Backup(backup::Backup),
    /// Load an archive that `backup` made. On a new host, bring back the whole server
    Restore(backup::restore::Restore),
    /// Start or remove the containers; the notes stay
    Stack(containers::StackCommand),
    /// Take the server off this host, and keep its data
    Uninstall(uninstall::Uninstall),
    #[command(hide = true)]
    WriteSudoRules,
}

impl OperatorCommand {
    /// The one command here that has an account of its own on a team server.
    pub fn is_metrics_listener(&self) -> bool {
        matches!(self, Self::Metrics(metrics) if metrics.is_listener())
    }

    pub async fn run(self, local: Option<Local>, output: Output) -> Result<ExitCode> {
        if local.is_none() {
            ensure!(
                !matches!(self, Self::Doctor)
                    || is_team_server()
                    || Layout::team().settings_file().exists(),
                "this machine is no team server, and no connection is saved; run `agent-memory \
                 client-config --write` with --ssh HOST, --url URL or --local"
            );
            ensure!(
                unix::is_root() || self.is_metrics_listener(),
                "on a team server this needs root; use sudo, or --local for a private store"
            );
            umask(Mode::from_bits_truncate(0o022));
        }
        if let (
            Some(local),
            Self::Backup(_)
            | Self::Audit(_)
            | Self::Purge(_)
            | Self::Mask(_)
            | Self::Metrics(_)
            | Self::Prune,
        ) = (&local, &self)
        {
            ensure!(
                local.site.layout.key_dir().exists(),
                "there is no store in {}",
                local.root().display()
            );
        }
        let is_team = local.is_none();
        let installation = Installation::find;
        match self {
            Self::Setup(setup) if is_team => setup.run(output).await,
            Self::Member(command) if is_team => command.run(&Team::installed()?, output).await,
            Self::Uninstall(uninstall) if is_team => uninstall.run(output),
            Self::Stack(command) if is_team => command.run(Team::installed()?, output),
            Self::WriteSudoRules if is_team => setup::access::write_sudo_rules(output),
            Self::Setup(_)
            | Self::Member(_)
            | Self::Uninstall(_)
            | Self::Stack(_)
            | Self::WriteSudoRules => {
                bail!("this command is for a team server; leave --local out")
            }
            Self::Tenant(command) => command.run(&installation(local)?, output).await,
            Self::Key(command) => command.run(&installation(local)?, output).await,
            Self::Identity(command) => command.run(&installation(local)?, output).await,
            Self::Metrics(metrics) => metrics.run(installation(local)?, output).await,
            Self::Docs(command) => command.run(&installation(local)?, output).await,
            Self::Reconcile(command) => command.run(&installation(local)?, output).await,
            Self::Review(command) => {
                review::Review(command).run(&installation(local)?, output).await
            }
            Self::Undo(command) => command.run(&installation(local)?, output).await,
            Self::Digest(command) => command.run(&installation(local)?, output).await,
            Self::Doctor => return doctor::run(&installation(local)?, output).await,
            Self::Audit(audit) => audit.run(&installation(local)?, output).await,
            Self::Prune => prune::run(&installation(local)?, output).await,
            Self::Purge(purge) => purge.run(&installation(local)?, output).await,
            Self::Mask(mask) => mask.run(&installation(local)?, output).await,
            Self::Reembed(reembed) => reembed.run(&installation(local)?, output).await,
            Self::Backup(backup) => backup.run(&installation(local)?, output).await,
            Self::Restore(restore) => restore.run(local, output).await,
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
