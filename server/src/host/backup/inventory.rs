//! Names the keys, limits, identity links, members and settings that a backup has and this host
//! lacks, for `restore` and later for `doctor`.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use agent_memory_client::user_files::read_if_present;
use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::manifest::Manifest;
use crate::doors::keys::Entry;
use crate::host::backup_status::folder;
use crate::host::installation::Installation;
use crate::unix;

/// The file that holds the items which the last restore found missing.
const RECORD: &str = "missing-since-restore";

/// It holds names, and no secret or value of a setting.
#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    /// Two hosts have the same item if they have the same name for it.
    pub name: String,
    pub remedy: String,
}

fn items(manifest: &Manifest) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let mut add = |name: String, remedy: String| items.push(Item { name, remedy });
    for key in manifest.http_keys.iter().filter(|key| !key.has_expired()) {
        let (Entry { role, read_only, expires_at, .. }, Some(user)) = (key, key.http_user()) else {
            continue;
        };
        let (kind, flag) = if *read_only { ("read-only key", " --read-only") } else { ("key", "") };
        let expiry = expires_at.map(|end| format!(" --expires {end}")).unwrap_or_default();
        add(
            format!("the {kind} of {user} for {role}"),
            format!("run `agent-memory key new --role {role} --user {user}{flag}{expiry}`"),
        );
    }
    for link in &manifest.links {
        let (identity, user) = (&link.identity, &link.user);
        match link.blocked {
            true => add(
                format!("the block on the identity {identity}"),
                format!("link it to {user}, and run `agent-memory member remove {user}`"),
            ),
            false => add(
                format!("the identity link from {identity} to {user}"),
                "link it again with `agent-memory identity link`".into(),
            ),
        }
    }
    for user in &manifest.read_only {
        add(
            format!("the read-only limit of {user}"),
            format!("give --read-only to `agent-memory member add {user}`"),
        );
    }
    for member in &manifest.members {
        let (user, Some(role)) = (&member.name, member.roles.first()) else { continue };
        add(
            format!("the member {user} of {role}"),
            format!("run `agent-memory member add {user} --role {role} --key FILE`"),
        );
    }
    for name in dotted_names(&manifest.settings.parse()?) {
        add(format!("the setting {name}"), "set it in agent-memory.toml".into());
    }
    Ok(items)
}

fn dotted_names(table: &toml::Table) -> Vec<String> {
    let names = table.iter().flat_map(|(name, value)| match value.as_table() {
        Some(inner) => dotted_names(inner).iter().map(|it| format!("{name}.{it}")).collect(),
        None => vec![name.clone()],
    });
    names.collect()
}

/// Gives those of an archive's items that this installation lacks, and keeps them for `doctor`.
pub fn record_missing(installation: &Installation, saved: &Manifest) -> Result<Vec<Item>> {
    let missing = lacking(installation, items(saved)?)?;
    fs::create_dir_all(folder(installation))?;
    unix::replace_file(&record_file(installation), &serde_json::to_vec(&missing)?, 0o600, None)?;
    Ok(missing)
}

/// What the last restore found missing, and still is.
pub fn still_missing(installation: &Installation) -> Result<Vec<Item>> {
    match read_if_present(&record_file(installation))?.as_str() {
        "" => Ok(Vec::new()),
        listed => lacking(installation, serde_json::from_str(listed)?),
    }
}

fn lacking(installation: &Installation, mut wanted: Vec<Item>) -> Result<Vec<Item>> {
    let present = items(&Manifest::of(installation)?)?;
    let mut named: HashSet<_> = present.into_iter().map(|own| own.name).collect();
    wanted.retain(|item| named.insert(item.name.clone()));
    Ok(wanted)
}

pub fn record_file(installation: &Installation) -> PathBuf {
    folder(installation).join(RECORD)
}
