//! Keys, and `keys.json`, which holds their hashes and all else that a door checks at each call.

use std::collections::BTreeSet;
use std::path::Path;

use agent_memory_api::ServerName;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use mcp_platform::names::ServiceName;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::domain::caller::{Permission, Tenant};
use crate::service::site::{self, read_secret};

/// The version of a file that limits someone. An older program refuses it, and so cannot let them
/// past the limit.
const FORMAT: u32 = 2;
const STDIO_DOOR: &str = "stdio";
const HTTP_DOOR: &str = "http";

/// SHA-256 of a key's base64 text. It has no `==`: the only comparison is the constant-time one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyHash(#[serde(with = "hex")] [u8; 32]);

impl KeyHash {
    pub fn of(key: &SecretString) -> Self {
        Self(Sha256::digest(key.expose_secret()).into())
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KeyRing {
    version: u32,
    pub keys: Vec<Entry>,
    /// The users who can only read, through every door.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub read_only: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
}

/// The operator's word that a caller from an issuer or a proxy is this member.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// The name that the caller would have without it. Only one from an issuer has a colon.
    pub identity: String,
    pub user: String,
    /// The member has been removed, and so this identity is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blocked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub hash: KeyHash,
    pub service: ServiceName,
    pub role: Tenant,
    pub door: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
}

impl Entry {
    pub fn for_stdio(key: &SecretString, service: &ServiceName, role: &Tenant) -> Self {
        let (service, role) = (service.clone(), role.clone());
        let (user, expires_at, read_only) = Default::default();
        let (hash, door) = (KeyHash::of(key), STDIO_DOOR.into());
        Self { hash, service, role, door, user, expires_at, read_only }
    }

    /// It opens both servers.
    pub fn for_http(key: &SecretString, role: &Tenant, user: &str) -> Self {
        let stdio = Self::for_stdio(key, &site::service(ServerName::Memory), role);
        Self { door: HTTP_DOOR.into(), user: Some(user.into()), ..stdio }
    }

    /// None unless it opens the HTTP door.
    pub fn http_user(&self) -> Option<&str> {
        let is_ours = self.door == HTTP_DOOR && self.service == site::service(ServerName::Memory);
        self.user.as_deref().filter(|_| is_ours)
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Timestamp::now())
    }

    pub fn id(&self) -> String {
        hex::encode(&self.hash.0[..4])
    }

    pub fn opens_stdio(&self, service: &ServiceName, role: &Tenant) -> bool {
        self.door == STDIO_DOOR && self.service == *service && self.role == *role
    }
}

impl KeyRing {
    pub fn load(path: &Path) -> Result<Self> {
        let ring: Self = serde_json::from_str(read_secret(path)?.expose_secret())
            .with_context(|| format!("{} is damaged", path.display()))?;
        ensure!(ring.version <= FORMAT, "{} is from a newer agent-memory", path.display());
        Ok(ring)
    }

    pub fn to_json(&self) -> String {
        let has_limits = self.keys.iter().any(|key| key.read_only || key.expires_at.is_some())
            || !self.read_only.is_empty()
            || !self.links.is_empty();
        let ring = Self { version: if has_limits { FORMAT } else { 1 }, ..self.clone() };
        serde_json::to_string_pretty(&ring).expect("a key ring is plain data") + "\n"
    }

    pub fn permission_of(&self, user: &str) -> Permission {
        Permission::new(self.read_only.contains(user))
    }

    pub fn opens_stdio(&self, service: &ServiceName, role: &Tenant) -> bool {
        self.keys.iter().any(|entry| entry.opens_stdio(service, role))
    }

    /// Lists `key` in place of the role's others.
    pub fn set_stdio_key(&mut self, key: &SecretString, service: &ServiceName, role: &Tenant) {
        self.keys.retain(|entry| !entry.opens_stdio(service, role));
        self.keys.push(Entry::for_stdio(key, service, role));
    }

    /// Compares against every entry, so the time taken says nothing of which one matched.
    pub fn find(&self, key: &SecretString) -> Option<&Entry> {
        let hash = KeyHash::of(key);
        self.keys
            .iter()
            .fold(None, |found, entry| entry.hash.matches(&hash).then_some(entry).or(found))
    }
}

/// Refuses unless `key_file` holds a listed stdio key of this service and role.
pub fn verify(
    key_file: &Path,
    ring_file: &Path,
    service: &ServiceName,
    role: &Tenant,
) -> Result<()> {
    let (mut key, mut ring) = (read_secret(key_file)?, KeyRing::load(ring_file)?);
    // A whole rotation can fall between the two reads. Then the key file has changed.
    while ring.find(&key).is_none() {
        let newer = read_secret(key_file)?;
        let is_same = KeyHash::of(&newer).matches(&KeyHash::of(&key));
        ensure!(!is_same, "the key in {} is unknown or revoked", key_file.display());
        (key, ring) = (newer, KeyRing::load(ring_file)?);
    }
    let entry = ring.find(&key).expect("found above");
    ensure!(
        entry.opens_stdio(service, role),
        "the key in {} is for the role {} of {} ({} door), not the role {role} of {service}",
        key_file.display(),
        entry.role,
        entry.service,
        entry.door
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::domain::random;

    /// Lists one developer's key, lets `tamper` at the files, and verifies as `role`.
    fn check(role: &str, tamper: impl Fn(&Path, &Path)) -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let (key_file, ring_file) = (folder.path().join("key"), folder.path().join("keys.json"));
        let (key, service) = (random::secret(), "agent-memory".parse().unwrap());
        let mut ring = KeyRing::default();
        ring.keys.push(Entry::for_stdio(&key, &service, &"developer".parse().unwrap()));
        ring.keys.push(Entry::for_stdio(&random::secret(), &service, &"admin".parse().unwrap()));
        fs::write(&key_file, key.expose_secret()).unwrap();
        fs::write(&ring_file, ring.to_json()).unwrap();
        tamper(&key_file, &ring_file);
        verify(&key_file, &ring_file, &service, &role.parse().unwrap())
    }

    fn rewrite(path: &Path, change: impl Fn(String) -> String) {
        fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
    }

    #[test]
    fn a_listed_key_opens_its_role_however_the_files_were_saved() {
        check("developer", |_, _| {}).unwrap();
        let as_on_windows = |text: String| format!("\u{feff}{text}\n\n").replace('\n', "\r\n");
        check("developer", |key, ring| [key, ring].iter().for_each(|f| rewrite(f, as_on_windows)))
            .unwrap();
    }

    #[test]
    fn only_a_ring_with_a_limit_is_closed_to_older_programs() {
        let version_after = |change: fn(&mut KeyRing)| {
            let mut ring = KeyRing::default();
            ring.keys.push(Entry::for_http(&"key".into(), &"developer".parse().unwrap(), "bot"));
            change(&mut ring);
            serde_json::from_str::<KeyRing>(&ring.to_json()).unwrap().version
        };
        assert_eq!(version_after(|_| {}), 1);
        assert_eq!(version_after(|ring| ring.keys[0].read_only = true), 2);
        assert_eq!(version_after(|ring| ring.keys[0].expires_at = Some(Timestamp::MAX)), 2);
        assert_eq!(version_after(|ring| ring.read_only.extend(["dev1".into()])), 2);
    }

    #[test]
    fn every_other_key_is_refused_with_its_cause() {
        for (outcome, expected) in [
            (check("admin", |_, _| {}), "is for the role developer"),
            (check("developer", |key, _| fs::remove_file(key).unwrap()), "cannot read"),
            (check("developer", |_, ring| fs::remove_file(ring).unwrap()), "cannot read"),
            (check("developer", |key, _| rewrite(key, |_| String::new())), "unknown or revoked"),
            (check("developer", |key, _| rewrite(key, |key| key + "A")), "unknown or revoked"),
            (check("developer", |_, ring| rewrite(ring, |_| "{".into())), "damaged"),
            (
                check("developer", |_, ring| rewrite(ring, |r| r.replace("stdio", "http"))),
                "http door",
            ),
            (
                check("developer", |_, ring| rewrite(ring, |r| r.replace("agent-", "x-"))),
                "x-memory",
            ),
            (check("developer", |_, ring| rewrite(ring, |r| r.replace(": 1,", ": 3,"))), "newer"),
        ] {
            let error = outcome.unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
