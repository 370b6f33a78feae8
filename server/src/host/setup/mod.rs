//! `setup`: makes this host a team server, mends one, or upgrades one.

pub mod access;
mod chat;
pub mod containers;
mod database;
pub mod extensions;
pub mod files;
pub mod http;
pub mod images;
mod model;
mod programs;
mod providers;
pub mod roles;
pub mod units;

use std::env;
use std::path::{Path, PathBuf};

use agent_memory_client::output::terminal::Output;
use agent_memory_models::catalog;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use mcp_platform::services::Role;

use self::images::Renewal;
use super::backup_encryption::Recipients;
use super::backup_status::Summary;
use super::installer::Installer;
use super::paths::{self, PACKAGED_PROGRAMS};
use super::roster::Member;
use super::stack::{self, Stack};
use super::team::{self, Team};
use crate::domain::caller::Tenant;
use crate::service::site::Layout;
use crate::store::{Address, Login};
use crate::unix;

#[derive(Args, Default)]
pub struct Setup {
    /// A tenant and the Unix group of its members. Repeat it, in order of precedence
    #[arg(long = "tenant", value_name = "ROLE=GROUP", value_parser = team::parse_role)]
    pub tenants: Vec<Role>,
    /// Use this PostgreSQL, and run without containers. The user is a superuser, or owns the database
    /// and has CREATEROLE. PGPASSWORD can hold the password
    #[arg(long, value_name = "URL")]
    pub database_url: Option<String>,
    /// The embedding model [default: the one in --model-dir, or granite-embedding-30m-english]
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// Take the model's files from this folder, on a host that cannot download them
    #[arg(long, value_name = "DIR")]
    pub model_dir: Option<PathBuf>,
    /// What the container images are built on [default: debian:trixie-slim]
    #[arg(long, value_name = "IMAGE", conflicts_with = "database_url")]
    pub base_image: Option<String>,
    /// Build the container images again now [default: once they are 30 days old]
    #[arg(long, conflicts_with = "database_url")]
    pub rebuild_images: bool,
    /// Serve this GGUF file as the chat model, in a container without a network
    #[arg(long, value_name = "FILE", conflicts_with = "database_url")]
    pub chat_model: Option<PathBuf>,
    /// The image for that, which has llama.cpp's llama-server
    #[arg(long, value_name = "IMAGE", conflicts_with = "database_url")]
    pub chat_image: Option<String>,
    /// Turn the HTTP door on, or with --http=false off
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub http: Option<bool>,
    /// Encrypt backups to this age recipient, so that they can hold the secrets too. Repeat it for several
    #[arg(long = "backup-recipient", value_name = "AGE1…")]
    pub backup_recipients: Vec<String>,
    /// List the changes, and make none
    #[arg(long)]
    pub dry_run: bool,
    /// False where another command runs it, which must not wait for new images.
    #[arg(skip = true)]
    pub is_the_command: bool,
    /// Set by `reembed`, which goes on to replace the vectors.
    #[arg(skip)]
    pub changes_model: bool,
    /// Set by `tenant remove`.
    #[arg(skip)]
    pub without: Option<Tenant>,
}

impl Setup {
    pub async fn run(self, output: Output) -> Result<()> {
        let next = "This is a team server. Let someone in with `agent-memory member add NAME \
                    --role ROLE --key FILE`.";
        self.install(output).await?.conclude(output, next)
    }

    pub async fn install(self, output: Output) -> Result<Installer> {
        let superuser = self.database_url.as_deref().map(database::read_login).transpose()?;
        let team = self.plan(superuser.as_ref())?;
        let mut installer = Installer::new(self.dry_run, Some(output));
        // This comes first, since an outdated extension can fail every other statement.
        if team.stack.is_none() {
            extensions::update_in_own_database(&mut installer, &team.site()?, superuser.clone())
                .await?;
        }
        // What can be refused is refused before any other change.
        let cluster = match &superuser {
            Some(login) => Some(database::connect(login).await?),
            None => None,
        };
        if let Ok(installed) = Team::installed() {
            check_nobody_loses_access(&installed, &team)?;
            database::check_notes_stay(&installed, &team).await?;
        }
        providers::check_settings(&team.site()?)?;
        http::check_settings(&team)?;
        chat::check_settings(&team, self.chat_model.is_some())?;
        model::check_folder(&team.site()?, self.model_dir.as_deref())?;
        if self.model.is_some() && !self.changes_model {
            model::check_pinned(&team.site()?).await?;
        }

        programs::provide(&mut installer, &team)?;
        files::provide(&mut installer, &team)?;
        providers::provide_keys(&mut installer, &team.site()?)?;
        chat::provide(&mut installer, &team, self.chat_model.as_deref())?;
        // The model comes before the containers, so that its service finds it at the start.
        // Notes are stored and found by keyword without the model, so the rest goes ahead.
        let model = model::provide(&mut installer, &team.site()?, self.model_dir.as_deref()).await;
        if let Some(stack) = &team.stack {
            units::provide_podman_socket(&mut installer, stack)?;
            let renewal = match (self.rebuild_images, self.is_the_command) {
                (true, _) => Renewal::Now,
                (false, true) => Renewal::WhenOld,
                (false, false) => Renewal::Never,
            };
            containers::provide(stack, &mut installer, &team, renewal).await?;
        }
        database::provide(&mut installer, &team, cluster).await?;
        access::provide(&mut installer, &team)?;
        units::provide(&mut installer, &team)?;
        if !self.dry_run {
            Summary::publish()?;
        }
        model.context("all but the model is in place; run setup again, or give --model-dir")?;
        providers::check_answers(&mut installer, &team).await?;
        if !self.dry_run && (team.stack.is_some() || units::has_systemd()) {
            http::check_answers(&team).await?;
        }

        Ok(installer)
    }

    /// The server that is wanted: the installed one, changed by the options.
    fn plan(&self, superuser: Option<&Login>) -> Result<Team> {
        let listed = team::listed_service()?;
        let mut roles =
            merge(&self.tenants, listed.as_ref().map_or(&[], |service| &service.roles))?;
        roles.retain(|role| self.without.as_ref() != Some(&role.name));
        ensure!(
            !roles.is_empty(),
            "name at least one tenant, such as --tenant developer=developers"
        );

        let engine = listed.and_then(|service| service.container).map(|it| it.engine);
        let mut settings = Layout::team().settings()?;
        settings.database =
            settings.database.as_deref().map(Address::with_its_choice).transpose()?;
        let in_container = stack::database_address().to_string();
        if let Some(login) = superuser {
            ensure!(
                engine.is_none(),
                "this server keeps its notes in a container; {}",
                database::HOW_TO_MOVE
            );
            settings.database = Some(login.address().to_string());
        }
        let has_containers = *settings.database.get_or_insert(in_container.clone()) == in_container;
        if let Some(name) = &self.model {
            settings.model = Some(catalog::find(name)?.name.into());
        }
        settings.choose_model(&Layout::team(), self.model_dir.as_deref());
        // Written out, so that a later release's default does not change this server's model.
        settings.model = Some(settings.model()?.name.into());
        if let Some(enabled) = self.http {
            let http = settings.http.get_or_insert(toml::Table::new().into()).as_table_mut();
            http.context("`http` in agent-memory.toml is not a table")?
                .insert("enabled".into(), enabled.into());
        }
        if !self.backup_recipients.is_empty() {
            settings.backup_recipients = Some(self.backup_recipients.clone());
        }
        Recipients::parse(settings.backup_recipients.as_deref().unwrap_or_default())?;
        settings.base_image = self.base_image.clone().or(settings.base_image);
        settings.chat_image = self.chat_image.clone().or(settings.chat_image);
        if let Some(file) = &self.chat_model {
            settings.chat_model = Some(chat::name_of(file)?);
        }

        unix::find_program("visudo")
            .context("sudo is not installed; install it (apt install sudo)")?;
        let program = env::current_exe()?;
        ensure!(
            !paths::is_packaged() || program.parent() == Some(Path::new(PACKAGED_PROGRAMS)),
            "the agent-memory package is installed; run {PACKAGED_PROGRAMS}/agent-memory, or \
             remove it"
        );
        programs::check_present()?;
        let programs = paths::programs();
        let stack = has_containers.then(|| Stack::find(engine)).transpose()?;
        Ok(Team { roles, settings, stack, programs })
    }
}

fn check_nobody_loses_access(installed: &Team, planned: &Team) -> Result<()> {
    for Member { user, roles } in Member::all(installed)? {
        let (user, Role { name, group }) = (user.name, &roles[0]);
        ensure!(
            planned
                .roles
                .iter()
                .any(|role| role.name == *name && unix::is_in_group(&user, role.group.as_str())),
            "{user} has the role {name} through the group {group}, and would lose it; first put \
             them in its new group, or run `agent-memory member remove {user} --role {name}`"
        );
    }
    Ok(())
}

/// The given roles in their order, then those that only the installation has.
fn merge(given: &[Role], installed: &[Role]) -> Result<Vec<Role>> {
    let kept = installed.iter().filter(|old| given.iter().all(|new| new.name != old.name));
    let roles: Vec<_> = given.iter().chain(kept).cloned().collect();
    for (index, role) in roles.iter().enumerate() {
        if let Some(other) =
            roles[..index].iter().find(|r| r.name == role.name || r.group == role.group)
        {
            let (Role { name, group }, Role { name: first, group: its }) = (role, other);
            bail!(
                "{first}={its} and {name}={group} clash; each tenant needs its own name and group"
            );
        }
    }
    Ok(roles)
}
