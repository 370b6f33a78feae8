//! What must hold before each call.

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
    /// It is read again for each call, since a process outlives a rotation.
    RoleKey { server: ServerName, tenant: Tenant, key_file: PathBuf, key_ring: PathBuf },
    /// It came with this one request, and the HTTP door has checked it.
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
