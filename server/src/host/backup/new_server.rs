//! Gives a new installation the settings and tenants of a backup, and runs `setup` with them.

use std::path::PathBuf;

use agent_memory_client::output::terminal::Output;
use agent_memory_client::user_files::read_if_present;
use anyhow::{Context, Result, ensure};
use clap::Args;
use mcp_platform::services::Role;
use toml_edit::{DocumentMut, Item};

use super::manifest::Manifest;
use crate::doors::http::settings::HttpSettings;
use crate::host::installation::Installation;
use crate::host::installer::{Installer, PUBLIC_FILE};
use crate::host::local::Local;
use crate::host::roster::Member;
use crate::host::settings_file;
use crate::host::setup::Setup;
use crate::host::team::{Team, parse_role};
use crate::service::site::{Layout, Settings};
use crate::unix;

/// What `setup` needs to know of a host that is no server yet.
#[derive(Args, Default, PartialEq)]
pub struct HostOptions {
    /// On a host that is no server yet: use this PostgreSQL, and run without containers
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// On a host that is no server yet: take the model's files from this folder
    #[arg(long, value_name = "DIR")]
    model_dir: Option<PathBuf>,
}

/// A setting that cannot work here yet, by its path in the file, and the step that makes it work.
struct Pending {
    path: &'static [&'static str],
    step: String,
}

/// A server whose HTTP door is still closed, since its users would reach it before the notes do.
pub struct NewServer {
    /// All of the settings, some of which have been held back.
    settings: String,
    pending: Vec<Pending>,
}

impl NewServer {
    /// Makes this host a team server like the backup's, or completes one that has only been set up.
    pub async fn set_up(
        installer: &mut Installer,
        manifest: &Manifest,
        options: HostOptions,
        output: Output,
    ) -> Result<Self> {
        let layout = Layout::team();
        let tenants =
            roles_with(manifest, |name| manifest.members.iter().any(|it| it.name == name))?;
        let settings = settings_with(installer, manifest, &layout)?.to_string();
        let server = Self { pending: pending(&toml::from_str(&settings)?, &layout)?, settings };
        let mut document = server.workable_settings()?;
        let has_a_door_already = layout.settings()?.http.is_some();
        if !has_a_door_already {
            document.remove("http");
        }
        installer.file(layout.settings_file(), document.to_string(), PUBLIC_FILE)?;
        let HostOptions { database_url, model_dir } = options;
        run_setup(
            installer,
            Setup { tenants, database_url, model_dir, ..Setup::default() },
            output,
        )
        .await?;
        Ok(server)
    }

    /// Opens the door, and writes the settings that wait for a step of the operator's.
    pub async fn finish(self, installer: &mut Installer, output: Output) -> Result<()> {
        let file = Layout::team().settings_file();
        // `setup` has added where the database is.
        let own = Settings { http: None, ..Layout::team().settings()? };
        let workable = settings_file::merged(&self.workable_settings()?.to_string(), &own)?;
        if toml::from_str::<Settings>(&workable)?.http != Layout::team().settings()?.http {
            installer.file(&file, workable, PUBLIC_FILE)?;
            run_setup(installer, Setup::default(), output).await?;
        }
        if !self.pending.is_empty() {
            installer.file(&file, settings_file::merged(&self.settings, &own)?, PUBLIC_FILE)?;
            installer.advice.extend(self.pending.into_iter().map(|pending| pending.step));
        }
        Ok(())
    }

    /// `setup` refuses settings that cannot work, so it runs without those.
    fn workable_settings(&self) -> Result<DocumentMut> {
        let mut document: DocumentMut = self.settings.parse()?;
        for Pending { path, .. } in &self.pending {
            remove(document.as_item_mut(), path);
        }
        Ok(document)
    }
}

async fn run_setup(installer: &mut Installer, setup: Setup, output: Output) -> Result<()> {
    let advice = match setup.install(output).await {
        Ok(setup) => setup.advice,
        // The notes and the members do not have to wait for a model or a provider.
        Err(error) if is_serving().await => vec![format!("setup is unfinished: {error:#}")],
        Err(error) => return Err(error),
    };
    installer.advice.retain(|earlier| !advice.contains(earlier));
    installer.advice.extend(advice);
    Ok(())
}

/// Adds the backup's one tenant to a server that has others, and leaves its settings alone.
pub async fn add_tenant(
    installer: &mut Installer,
    manifest: &Manifest,
    output: Output,
) -> Result<()> {
    let tenants = roles_with(manifest, |_| false)?;
    if tenants != Team::installed()?.roles {
        run_setup(installer, Setup { tenants, ..Setup::default() }, output).await?;
    }
    Ok(())
}

pub fn configure_private_store(
    installer: &mut Installer,
    manifest: &Manifest,
    local: &Local,
) -> Result<()> {
    let (layout, file) = (&local.site.layout, local.site.layout.settings_file());
    let text = settings_with(installer, manifest, layout)?.to_string();
    if text != read_if_present(&file)? && installer.will(format!("write {}", file.display())) {
        unix::replace_file(&file, text.as_bytes(), 0o600, None)?;
        installer
            .advice
            .push("the settings count from the next start; run `agent-memory --local stop`".into());
    }
    Ok(())
}

async fn is_serving() -> bool {
    async { Installation::find(None)?.admin().await }.await.is_ok()
}

/// This host's tenants, and after them the backup's. It refuses one if its group would let in
/// a user of this server who is not known to be one of its members.
fn roles_with(manifest: &Manifest, is_its_member: impl Fn(&str) -> bool) -> Result<Vec<Role>> {
    let mut team = Team::installed().ok();
    let mut roles = team.as_ref().map(|team| team.roles.clone()).unwrap_or_default();
    for Role { name, group } in &manifest.roles {
        if roles.iter().any(|role| role.name == *name) {
            continue;
        }
        let role = parse_role(&format!("{name}={group}"))?;
        let mut is_taken = roles.iter().any(|it| it.group == *group);
        if let Some(team) = &mut team {
            team.roles = vec![role.clone()];
            is_taken |= !Member::all(team)?.iter().all(|it| is_its_member(&it.user.name));
        }
        ensure!(
            !is_taken,
            "its group {group} is in use here; run `agent-memory tenant add {name}=GROUP` with a new \
             group, and restore again"
        );
        roles.push(role);
    }
    Ok(roles)
}

/// The backup's settings with their comments, and the secrets that they name. What this host has set
/// for itself stays.
fn settings_with(
    installer: &mut Installer,
    manifest: &Manifest,
    layout: &Layout,
) -> Result<DocumentMut> {
    let mut document: DocumentMut =
        manifest.settings.parse().context("its settings are damaged")?;
    for (key, value) in read_if_present(&layout.settings_file())?.parse::<DocumentMut>()?.iter() {
        document[key] = value.clone();
    }
    toml::from_str::<Settings>(&document.to_string()).context("cannot use its settings")?;
    if let Some(secrets) = &manifest.secrets {
        secrets.restore_for_settings(installer, layout)?;
    }
    Ok(document)
}

fn pending(settings: &Settings, layout: &Layout) -> Result<Vec<Pending>> {
    let mut pending = Vec::new();
    let mut needs_file = |path, file: PathBuf, what| {
        if !file.exists() {
            let step = format!("put {what} in {}, and run `agent-memory setup`", file.display());
            pending.push(Pending { path, step });
        }
    };
    let (models, http) = (settings.model_config(layout)?, HttpSettings::of(settings)?);
    for (path, endpoint) in [(&["embedding"], models.embedding), (&["chat"], models.chat)] {
        if let Some(file) = endpoint.ok().flatten().and_then(|it| it.table.key_file) {
            needs_file(&path[..], file, "the provider's key");
        }
    }
    if let Some(login) = http.oidc.and_then(|oidc| oidc.introspection) {
        let file = layout.http_passwords().join(login.secret_file);
        needs_file(&["http", "oidc", "introspection"], file, "the door's client secret");
    }
    if let Some(account) = http.proxy.and_then(|it| it.account).filter(|it| unix::user(it).is_err())
    {
        let step =
            format!("install the proxy, which runs as {account}, and run `agent-memory setup`");
        pending.push(Pending { path: &["http", "proxy"], step });
    }
    if let Some(name) = &settings.chat_model {
        let step =
            format!("get the chat model {name}, and run `agent-memory setup --chat-model FILE`");
        pending.push(Pending { path: &["chat_model"], step });
    }
    Ok(pending)
}

fn remove(item: &mut Item, path: &[&str]) -> Option<Item> {
    match path {
        [] => None,
        [last] => item.as_table_like_mut()?.remove(last),
        [first, rest @ ..] => remove(item.as_table_like_mut()?.get_mut(first)?, rest),
    }
}
