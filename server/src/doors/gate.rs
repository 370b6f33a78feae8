//! What must hold before each call.

use std::path::PathBuf;
use std::sync::Arc;

use agent_memory_api::ServerName;
use anyhow::Result;

use crate::domain::caller::Tenant;
use crate::domain::failure::{Code, Outcome};
use crate::doors::keys;
use crate::host::local::Local;
use crate::service::site;

pub struct Gate {
    pub credential: Credential,
    pub local: Option<Arc<Local>>,
}

pub enum Credential {
    /// It is read again for each call, since a process outlives a rotation.
    RoleKey { server: ServerName, tenant: Tenant, key_file: PathBuf, key_ring: PathBuf },
    /// It came with this one request, and the HTTP door has checked it.
    OfTheRequest,
}

impl Gate {
    pub async fn admit(&self) -> Outcome<()> {
        let refused = |error| Code::Unauthorized.because(format!("{error:#}; ask an operator"));
        self.credential.check().map_err(refused)?;
        match &self.local {
            Some(local) => local.ready().await,
            None => Ok(()),
        }
    }
}

impl Credential {
    pub fn check(&self) -> Result<()> {
        match self {
            Self::RoleKey { server, tenant, key_file, key_ring } => {
                keys::verify(key_file, key_ring, &site::service(*server), tenant)
            }
            Self::OfTheRequest => Ok(()),
        }
    }
}
