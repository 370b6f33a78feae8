//! A private store's door for hooks. A hook makes one call, and a new process would spend most of its
//! time on a database connection and on planning each statement. This door keeps both between hooks.

use std::os::unix::net::{UnixListener, UnixStream};

use agent_memory_api::ServerName;
use anyhow::Result;

use super::admission::{Admission, KeyCheck};
use super::mcp::Server;
use super::pipe::Pipe;
use super::stdio;
use crate::domain::caller::{Permission, Tenant};
use crate::service::site::Site;
use crate::service::tools::Toolbox;
use crate::store::Store;

/// Serves the store's owner, who alone can reach `listener`.
///
/// `running_site` reads the settings anew for each hook, and fails if a part of the store is down. On
/// any failure the door hangs up. The hook then starts a stdio server, which mends or names the fault.
pub async fn serve(
    listener: UnixListener,
    tenant: Tenant,
    running_site: impl Fn() -> Result<Site>,
) -> Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::UnixListener::from_std(listener)?;
    let mut door = Door { tenant, store: None };
    loop {
        let hook = listener.accept().await?.0.into_std()?;
        if let Err(error) = running_site().and_then(|site| door.admit(hook, &site)) {
            tracing::debug!("a hook has to start its own server: {error:#}");
        }
    }
}

struct Door {
    tenant: Tenant,
    /// The first hook opens it.
    store: Option<Store>,
}

impl Door {
    fn admit(&mut self, hook: UnixStream, site: &Site) -> Result<()> {
        let (name, tenant) = (ServerName::Memory, self.tenant.clone());
        let (key_file, key_ring) = (site.layout.key_file(name, &tenant), site.layout.key_ring());
        let key_check = KeyCheck::RoleKey { server: name, tenant, key_file, key_ring };
        key_check.check()?;
        let admission = Admission { key_check, ensure_running: None };
        let (backend, caller) = (site.backend_on(self.store(site)?), stdio::owner(&self.tenant)?);
        let server = Server::new(Toolbox::of(name), backend, caller, admission);

        hook.set_nonblocking(false)?;
        let pipe = Pipe::new(hook.try_clone()?, hook);
        tokio::spawn(rmcp::service::serve_directly(server, pipe, None).waiting());
        Ok(())
    }

    fn store(&mut self, site: &Site) -> Result<Store> {
        if let Some(store) = &self.store {
            return Ok(store.clone());
        }
        let passwords = site.layout.stdio_passwords();
        let login = site.tenant_login(&passwords, &self.tenant, Permission::ReadWrite)?;
        Ok(self.store.insert(Store::lasting(self.tenant.clone(), login)?).clone())
    }
}
