//! Changes to `keys.json`. Every command that rewrites the file does so through [`LockedRing`], so
//! that none loses another's change.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use agent_memory_api::ServerName;
use anyhow::{Context, Result};
use secrecy::SecretString;

use crate::domain::caller::{Permission, Tenant};
use crate::domain::random;
use crate::doors::keys::{Entry, KeyRing, Link};
use crate::service::site::{self, Layout};
use crate::unix;

/// The content of `keys.json`, which no other command changes while this value lives.
pub struct LockedRing {
    file: PathBuf,
    ring: KeyRing,
    /// A dry run writes nothing, and so holds no lock.
    _lock: Option<File>,
}

impl LockedRing {
    pub fn open(layout: &Layout) -> Result<Self> {
        let (lock, file) = (lock(layout)?, layout.key_ring());
        Ok(Self { ring: KeyRing::load(&file)?, file, _lock: Some(lock) })
    }

    /// Opens the ring for `setup` or `uninstall`, to which a missing file is an empty ring.
    pub fn open_or_empty(layout: &Layout, dry_run: bool) -> Result<Self> {
        let (lock, file) = ((!dry_run).then(|| lock(layout)).transpose()?, layout.key_ring());
        let ring = if file.exists() { KeyRing::load(&file)? } else { KeyRing::default() };
        Ok(Self { file, ring, _lock: lock })
    }

    /// A role is shut out while it has no key to the memory server.
    pub fn is_shut_out(&self, role: &Tenant) -> bool {
        !self.ring.opens_stdio(&site::service(ServerName::Memory), role)
    }

    pub fn add(&mut self, entry: Entry) {
        self.ring.keys.push(entry);
    }

    /// Lists `key` in place of the role's other keys to that server.
    pub fn set_key(&mut self, key: &SecretString, server: ServerName, role: &Tenant) {
        self.ring.set_stdio_key(key, &site::service(server), role);
    }

    /// Makes the key for a key file that is missing. A role that is shut out of memory must not get
    /// in through another server, so its key is left unlisted.
    pub fn issue_missing_key(&mut self, server: ServerName, role: &Tenant) -> SecretString {
        let key = random::secret();
        if server == ServerName::Memory || !self.is_shut_out(role) {
            self.set_key(&key, server, role);
        }
        key
    }

    /// Takes out the keys that `is_void` picks, and gives their number.
    pub fn revoke(&mut self, is_void: impl Fn(&Entry) -> bool) -> usize {
        self.ring.keys.extract_if(.., |entry| is_void(entry)).count()
    }

    /// Takes out the role's keys to both servers and both doors. Other services' keys stay.
    pub fn shut_out(&mut self, role: &Tenant) {
        let services = ServerName::ALL.map(site::service);
        self.revoke(|entry| entry.role == *role && services.contains(&entry.service));
    }

    pub fn revoke_stdio_keys(&mut self, role: &Tenant) {
        let services = ServerName::ALL.map(site::service);
        self.revoke(|entry| services.iter().any(|service| entry.opens_stdio(service, role)));
    }

    /// Says whether that is a change.
    pub fn set_permission(&mut self, user: &str, permission: Permission) -> bool {
        match permission {
            Permission::ReadOnly => self.ring.read_only.insert(user.into()),
            Permission::ReadWrite => self.ring.read_only.remove(user),
        }
    }

    pub fn links(&mut self) -> &mut Vec<Link> {
        &mut self.ring.links
    }

    pub fn to_json(&self) -> String {
        self.ring.to_json()
    }

    pub fn save(&self) -> Result<()> {
        unix::replace_file(&self.file, self.to_json().as_bytes(), 0o644, None)
    }
}

/// Locks the folder of the operator's passwords. Whoever can open a folder can lock it, so a public
/// one would let a member hold up their own removal.
fn lock(layout: &Layout) -> Result<File> {
    let folder = layout.operator_passwords();
    let take = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let file = File::open(&folder)?;
        file.lock().map(|()| file)
    };
    take().with_context(|| format!("cannot lock {}", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ring_with_a_developer(layout: &Layout) -> (LockedRing, Tenant) {
        let role = "developer".parse().unwrap();
        let mut ring = LockedRing::open_or_empty(layout, false).unwrap();
        for server in ServerName::ALL {
            ring.issue_missing_key(server, &role);
        }
        assert_eq!(ring.ring.keys.len(), 2);
        (ring, role)
    }

    #[test]
    fn a_role_that_is_shut_out_keeps_only_other_services_keys_and_gets_no_new_one() {
        let folder = tempfile::tempdir().unwrap();
        let (mut ring, role) = ring_with_a_developer(&Layout { root: folder.path().into() });
        ring.add(Entry::for_http(&random::secret(), &role, "dev1"));
        ring.add(Entry::for_stdio(&random::secret(), &"tickets".parse().unwrap(), &role));

        ring.shut_out(&role);
        ring.issue_missing_key(ServerName::KnowledgeBase, &role);

        assert!(ring.is_shut_out(&role));
        let services: Vec<_> = ring.ring.keys.iter().map(|it| it.service.to_string()).collect();
        assert_eq!(services, ["tickets"]);
    }

    #[test]
    fn the_ring_stays_locked_until_it_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout { root: folder.path().into() };
        let (_ring, _) = ring_with_a_developer(&layout);
        let second = File::open(layout.operator_passwords()).unwrap();
        assert!(matches!(second.try_lock(), Err(std::fs::TryLockError::WouldBlock)));
    }
}
