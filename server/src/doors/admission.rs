//! What must hold before each call: the key is still valid, and a private store is running.

use std::path::PathBuf;
use std::sync::Arc;

use agent_memory_api::ServerName;
use anyhow::Result;
use futures_util::future::BoxFuture;

use crate::domain::caller::Tenant;
use crate::domain::failure::{Code, Outcome};
use crate::doors::keys;
use crate::service::site;

/// Starts whichever of a private store's processes are missing, and resolves once its database
/// takes calls. A team server needs none, because systemd or Docker keeps it running.
pub type EnsureRunning = Arc<dyn Fn() -> BoxFuture<'static, Outcome<()>> + Send + Sync>;

pub struct Admission {
    pub key_check: KeyCheck,
    pub ensure_running: Option<EnsureRunning>,
}

pub enum KeyCheck {
    /// A role's key file. It is read again for each call, since a process outlives a rotation.
    RoleKey { server: ServerName, tenant: Tenant, key_file: PathBuf, key_ring: PathBuf },
    /// The credential came with this one request, and the HTTP door has checked it.
    DoneByDoor,
}

impl Admission {
    pub async fn admit(&self) -> Outcome<()> {
        let refused = |error| Code::Unauthorized.because(format!("{error:#}; ask an operator"));
        self.key_check.check().map_err(refused)?;
        match &self.ensure_running {
            Some(ensure_running) => ensure_running().await,
            None => Ok(()),
        }
    }
}

impl KeyCheck {
    pub fn check(&self) -> Result<()> {
        match self {
            Self::RoleKey { server, tenant, key_file, key_ring } => {
                keys::verify(key_file, key_ring, &site::service(*server), tenant)
            }
            Self::DoneByDoor => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::doors::keys::KeyRing;

    /// Lists `key` as the only one, for the developers' memory server.
    fn list(folder: &Path, key: &str) {
        let (mut ring, service) = (KeyRing::default(), site::service(ServerName::Memory));
        ring.set_stdio_key(&key.into(), &service, &"developer".parse().unwrap());
        fs::write(folder.join("keys.json"), ring.to_json()).unwrap();
    }

    /// For a process whose key file holds the listed key.
    fn admission(folder: &Path, server: ServerName, tenant: &str) -> Admission {
        list(folder, "first");
        let (key_file, key_ring) = (folder.join("key"), folder.join("keys.json"));
        fs::write(&key_file, "first").unwrap();
        let tenant = tenant.parse().unwrap();
        let key_check = KeyCheck::RoleKey { server, tenant, key_file, key_ring };
        Admission { key_check, ensure_running: None }
    }

    async fn assert_refused(admission: &Admission, code: Code, cause: &str) {
        let failure = admission.admit().await.unwrap_err();
        assert!(failure.code == code && failure.to_string().contains(cause), "{failure}");
    }

    #[tokio::test]
    async fn each_call_sees_a_revocation_or_a_rotation() {
        let folder = tempfile::tempdir().unwrap();
        let admission = admission(folder.path(), ServerName::Memory, "developer");
        admission.admit().await.unwrap();
        list(folder.path(), "second");
        assert_refused(&admission, Code::Unauthorized, "unknown or revoked").await;
        fs::write(folder.path().join("key"), "second").unwrap();
        admission.admit().await.unwrap();
        fs::remove_file(folder.path().join("keys.json")).unwrap();
        assert_refused(&admission, Code::Unauthorized, "cannot read").await;
    }

    #[tokio::test]
    async fn a_key_opens_no_other_role_and_no_other_server() {
        let folder = tempfile::tempdir().unwrap();
        let other_role = admission(folder.path(), ServerName::Memory, "admin");
        assert_refused(&other_role, Code::Unauthorized, "not the role admin").await;
        let other_server = admission(folder.path(), ServerName::KnowledgeBase, "developer");
        let wanted = format!("not the role developer of {}", ServerName::KnowledgeBase.as_str());
        assert_refused(&other_server, Code::Unauthorized, &wanted).await;
    }

    #[tokio::test]
    async fn a_private_store_is_started_only_for_a_valid_key() {
        let (folder, starts) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(0)));
        let mut admission = admission(folder.path(), ServerName::Memory, "developer");
        let counter = starts.clone();
        admission.ensure_running = Some(Arc::new(move || {
            counter.fetch_add(1, Ordering::SeqCst);
            Box::pin(async { Err(Code::Starting.because("not up yet")) })
        }));
        assert_refused(&admission, Code::Starting, "not up yet").await;
        list(folder.path(), "second");
        assert_refused(&admission, Code::Unauthorized, "unknown or revoked").await;
        assert_eq!(starts.load(Ordering::SeqCst), 1);
    }
}
