//! `client-config --remove`: takes out what `--write` has put in.

use std::path::Path;

use anyhow::Result;

use super::alias::{self, MARK};
use super::{Configure, Step, step};
use crate::agents::settings::hooks::Hooks;
use crate::agents::settings::permissions::Permissions;
use crate::transport::connection::Connection;
use crate::transport::saved_connections;
use crate::user_files::edits::Edits;
use crate::user_files::{self, read_if_present};

impl Configure {
    /// With `--client`, the connection and the ssh alias stay for the other agents.
    pub(super) fn plan_removal(
        &self,
        connection: Option<&Connection>,
        edits: &mut Edits,
    ) -> Result<Vec<Step>> {
        for agent in self.agents() {
            edits.plan(&agent.servers_file()?, |text| agent.without_servers(text))?;
            edits.plan(&agent.hooks_file()?, |text| agent.with_hooks(text, &Hooks::NONE))?;
            if let Some(file) = agent.permissions_file()? {
                edits.plan(&file, |text| agent.with_permissions(text, &Permissions::NONE))?;
            }
        }
        if !self.agents.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(connection) = connection {
            // A row of any other name was written by its user.
            let name = self.row_name(connection)?;
            if connection.name.as_ref().is_none_or(|it| *it == name) {
                edits.plan(&saved_connections::file()?, |text| {
                    saved_connections::without(text, &name)
                })?;
            }
        }
        let folder = user_files::home()?.join(".ssh");
        edits.plan(&folder.join("config"), |text| alias::remove(&self.alias, text))?;
        edits.plan(&folder.join("known_hosts"), |text| {
            let ending = format!(" {MARK}:{}", self.alias);
            Ok(text.split_inclusive('\n').filter(|it| !it.trim_end().ends_with(&ending)).collect())
        })?;
        self.plan_key_removal(&folder, edits)
    }

    /// Only a key that was made here goes.
    fn plan_key_removal(&self, folder: &Path, edits: &mut Edits) -> Result<Vec<Step>> {
        let key = folder.join(format!("{}_ed25519", self.alias));
        let public = key.with_added_extension("pub");
        if !read_if_present(&public)?.trim_end().ends_with(&format!(" {MARK}")) {
            return Ok(Vec::new());
        }
        [key, public]
            .iter()
            .try_for_each(|file| edits.plan(file, |_| Ok(String::new())).map(drop))?;
        let title = "The server still lists this machine's key. An operator takes you out with";
        Ok(vec![step(title, "sudo agent-memory member remove NAME")])
    }
}
