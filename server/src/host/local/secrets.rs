//! Creates a private store's folders, passwords and keys.

use std::fs::{self, File};

use agent_memory_api::ServerName;
use anyhow::Result;
use secrecy::ExposeSecret;

use super::Local;
use super::folders::{private_folder, write_private};
use crate::domain::random;
use crate::doors::keys::KeyRing;
use crate::host::key_ring::LockedRing;
use crate::service::site::{self, Layout, password_file};

impl Local {
    /// Makes the folders, and the secrets that the store has not had yet.
    pub fn create(&self) -> Result<()> {
        private_folder(&self.state())?;
        private_folder(&self.sockets)?;
        let (layout, tenant) = (&self.site.layout, Self::tenant());
        let last = layout.key_file(ServerName::KnowledgeBase, &tenant);
        if last.exists() {
            return Ok(());
        }
        let lock = File::open(self.state())?;
        lock.lock()?;
        if !layout.key_dir().exists() {
            self.create_secrets()?;
        }
        if !last.exists() {
            let mut ring = LockedRing::open(layout)?;
            let key = ring.issue_missing_key(ServerName::KnowledgeBase, &tenant);
            write_private(&layout.key_ring(), &ring.to_json())?;
            write_private(&last, key.expose_secret())?;
        }
        Ok(())
    }

    fn create_secrets(&self) -> Result<()> {
        let (layout, tenant) = (&self.site.layout, Self::tenant());
        for path in [layout.owner_password(), layout.superuser_password()] {
            if !path.exists() {
                write_private(&path, random::secret().expose_secret())?;
            }
        }
        // The model is written out, so that a later release's default does not change it.
        let model = self.site.model_config.builtin.name;
        write_private(&layout.default_model_file(), model)?;
        if !layout.settings_file().exists() {
            write_private(&layout.settings_file(), &format!("model = \"{model}\"\n"))?;
        }
        // The key folder appears last and whole. Once it exists, a missing key is a refusal.
        let staged = Layout { root: self.state() };
        let (key, password, mut ring) = (random::secret(), random::secret(), KeyRing::default());
        ring.set_stdio_key(&key, &site::service(ServerName::Memory), &tenant);
        write_private(&staged.key_file(ServerName::Memory, &tenant), key.expose_secret())?;
        write_private(&staged.key_ring(), &ring.to_json())?;
        for folder in [staged.stdio_passwords(), layout.worker_passwords()] {
            write_private(&password_file(&folder, &tenant), password.expose_secret())?;
        }
        Ok(fs::rename(staged.key_dir(), layout.key_dir())?)
    }
}
