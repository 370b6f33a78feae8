//! What an installation has beside its database: keys, limits, identity links, members and settings.
//!
//! An archive holds none of these, only a list of them. With that, `restore` and `doctor` can name
//! what a new host lacks.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use agent_memory_client::user_files::read_if_present;
use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::archive::folder;
use crate::doors::keys::{Entry, KeyRing};
use crate::host::installation::Installation;
use crate::host::roster::Member;
use crate::unix;

/// The file that holds the items which the last restore found missing.
const RECORD: &str = "missing-since-restore";
/// These say where things are on one host, or come with the archive.
const SETTINGS_OF_ONE_HOST: [&str; 2] = ["database", "model_dir"];

/// It holds names, and no secret or value of a setting.
#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    /// Two hosts have the same item if they have the same name for it.
    pub name: String,
    pub remedy: String,
}

pub fn take(installation: &Installation) -> Result<Vec<Item>> {
    let layout = &installation.site.layout;
    let (ring, mut items) = (KeyRing::load(&layout.key_ring())?, Vec::new());
    let mut add = |name: String, remedy: String| items.push(Item { name, remedy });
    for key in ring.keys.iter().filter(|key| !key.has_expired()) {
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
    for link in &ring.links {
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
    for user in &ring.read_only {
        add(
            format!("the read-only limit of {user}"),
            format!("give --read-only to `agent-memory member add {user}`"),
        );
    }
    for member in installation.team().map(Member::all).transpose()?.unwrap_or_default() {
        let (user, role) = (&member.user.name, &member.roles[0].name);
        add(
            format!("the member {user} of {role}"),
            format!("run `agent-memory member add {user} --role {role} --key FILE`"),
        );
    }
    let settings: toml::Table = read_if_present(&layout.settings_file())?.parse()?;
    for name in dotted_names(&settings) {
        if !SETTINGS_OF_ONE_HOST.contains(&name.as_str()) {
            add(format!("the setting {name}"), "set it in agent-memory.toml".into());
        }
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
pub fn record_missing(installation: &Installation, listed: &str) -> Result<Vec<Item>> {
    let missing = lacking(installation, listed)?;
    fs::create_dir_all(folder(installation))?;
    unix::replace_file(&record_file(installation), &serde_json::to_vec(&missing)?, 0o600, None)?;
    Ok(missing)
}

/// What the last restore found missing, and still is.
pub fn still_missing(installation: &Installation) -> Result<Vec<Item>> {
    match read_if_present(&record_file(installation))?.as_str() {
        "" => Ok(Vec::new()),
        listed => lacking(installation, listed),
    }
}

fn lacking(installation: &Installation, listed: &str) -> Result<Vec<Item>> {
    let (mut items, present): (Vec<Item>, _) = (serde_json::from_str(listed)?, take(installation)?);
    let mut named: HashSet<_> = present.into_iter().map(|own| own.name).collect();
    items.retain(|item| named.insert(item.name.clone()));
    Ok(items)
}

pub fn record_file(installation: &Installation) -> PathBuf {
    folder(installation).join(RECORD)
}
