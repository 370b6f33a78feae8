//! The secrets that a new host cannot make for itself: sshd's host keys, which laptops know, and the
//! keys that providers and the OIDC issuer have handed out.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::doors::http::settings::HttpSettings;
use crate::host::installation::Installation;
use crate::host::installer::{Installer, Rights};
use crate::host::setup::access::reload_sshd;
use crate::service::site::Layout;
use crate::unix;

const SSH_FOLDER: &str = "/etc/ssh";
const HOST_KEYS: [&str; 3] = ["ssh_host_ed25519_key", "ssh_host_ecdsa_key", "ssh_host_rsa_key"];

/// The names of files, each with its text.
type Files = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub struct Secrets {
    host_keys: Files,
    provider_keys: Files,
    door_secrets: Files,
}

impl Secrets {
    pub fn of(installation: &Installation) -> Result<Self> {
        let [host_keys, provider_keys, door_secrets] = files(installation)?;
        Ok(Self {
            host_keys: read(&host_keys)?,
            provider_keys: read(&provider_keys)?,
            door_secrets: read(&door_secrets)?,
        })
    }

    /// What a backup without them lacks, in words.
    pub fn describe(installation: &Installation) -> Result<Vec<String>> {
        let [host_keys, provider_keys, door_secrets] = files(installation)?;
        let mut names = Vec::from_iter(host_keys.first().map(|_| "sshd's host keys".into()));
        names.extend(provider_keys.iter().chain(&door_secrets).map(|it| it.display().to_string()));
        Ok(names)
    }

    /// Writes those that the settings name, unless this host has them. `setup` gives them their owners.
    pub fn restore_for_settings(&self, installer: &mut Installer, layout: &Layout) -> Result<()> {
        for (folder, files) in [
            (layout.provider_keys(), &self.provider_keys),
            (layout.http_passwords(), &self.door_secrets),
        ] {
            for (name, text) in files {
                ensure!(
                    Path::new(name).file_name() == Some(name.as_ref()),
                    "its manifest is damaged"
                );
                let file = folder.join(name);
                if !file.exists() && installer.will(format!("write {}", file.display())) {
                    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
                    unix::replace_file(&file, text.as_bytes(), 0o600, None)?;
                }
            }
        }
        Ok(())
    }

    /// This host's own keys are kept beside them.
    pub fn restore_host_keys(&self, installer: &mut Installer) -> Result<()> {
        let mut has_changed = false;
        for name in host_key_names() {
            let (file, Some(text)) = (Path::new(SSH_FOLDER).join(&name), self.host_keys.get(&name))
            else {
                continue;
            };
            let rights = Rights("root", "root", if name.ends_with(".pub") { 0o644 } else { 0o600 });
            if let Some(own) = fs::read_to_string(&file).ok().filter(|own| own != text) {
                installer.file(file.with_added_extension("before-restore"), own, rights)?;
            }
            has_changed |= installer.file(file, text, rights)?;
        }
        if has_changed {
            installer.advice.push(
                "this host now has the old server's SSH host keys; your own ssh will warn of that once".into(),
            );
            if !reload_sshd() {
                installer.advice.push("reload sshd, so that it uses those keys".into());
            }
        }
        Ok(())
    }
}

/// The files of each kind that this installation has.
fn files(installation: &Installation) -> Result<[Vec<PathBuf>; 3]> {
    let (site, layout) = (&installation.site, &installation.site.layout);
    let host_keys = host_key_names().map(|name| Path::new(SSH_FOLDER).join(name));
    let host_keys = host_keys.filter(|_| installation.team().is_some());
    // A fault in the settings must not stop a backup.
    let endpoints = [&site.model_config.embedding, &site.model_config.chat];
    let provider_keys =
        endpoints.into_iter().flatten().flatten().filter_map(|it| it.table.key_file.clone());
    let http = HttpSettings::of(&layout.settings()?).unwrap_or_default();
    let door_secret = http.oidc.and_then(|oidc| oidc.introspection);
    let door_secret = door_secret.map(|it| layout.http_passwords().join(it.secret_file));
    let mut all =
        [Vec::from_iter(host_keys), Vec::from_iter(provider_keys), Vec::from_iter(door_secret)];
    for files in &mut all {
        files.retain(|file| file.is_file());
        files.dedup();
    }
    Ok(all)
}

fn host_key_names() -> impl Iterator<Item = String> {
    HOST_KEYS.into_iter().flat_map(|name| [name.into(), format!("{name}.pub")])
}

fn read(files: &[PathBuf]) -> Result<Files> {
    let read = |file: &PathBuf| {
        let text =
            fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok((file.file_name().unwrap_or_default().to_string_lossy().into(), text))
    };
    files.iter().map(read).collect()
}
