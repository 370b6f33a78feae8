//! What each tenant has to itself: threads, database connections and a limit on calls in flight.
//!
//! Parsing, masking and cutting terms keep a thread busy without yielding. On a shared runtime, a
//! few large imports would take every thread. With a runtime for each tenant they take only their
//! own tenant's, and the kernel shares out the cores.

use std::collections::HashMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::rejection::Rejection;
use crate::domain::caller::{Permission, Tenant};
use crate::service::call::Backend;
use crate::service::site::Site;
use crate::store::Store;

const MAX_DATABASE_CONNECTIONS: usize = 8;
pub const MAX_IN_FLIGHT: usize = 64;
/// The size of a main thread's stack, which is where the stdio door runs the same calls.
const STACK_BYTES: usize = 8 << 20;

/// The tenants that have called so far.
pub struct Tenants {
    passwords: PathBuf,
    running: Mutex<HashMap<Tenant, Arc<TenantRuntime>>>,
}

pub struct TenantRuntime {
    for_writers: Backend,
    for_readers: Backend,
    in_flight: Arc<Semaphore>,
    /// None only while this is being dropped.
    runtime: Option<Runtime>,
}

/// How many threads a tenant gets: half of the cores, within bounds.
pub fn threads_per_tenant() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    (cores / 2).clamp(2, MAX_DATABASE_CONNECTIONS)
}

impl Tenants {
    pub fn new(passwords: PathBuf) -> Self {
        Self { passwords, running: Mutex::default() }
    }

    /// The tenant's runtime, which its first call starts.
    pub fn get(&self, site: &Site, tenant: &Tenant) -> Result<Arc<TenantRuntime>, Rejection> {
        // tokio panics if it cannot start a thread, and that must not shut out the other tenants.
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        if !running.contains_key(tenant) {
            let started = TenantRuntime::start(site, &self.passwords, tenant).map_err(|error| {
                tracing::error!("{error:#}");
                Rejection::Unavailable(format!(
                    "the door cannot log in as {tenant}; an operator has to run setup"
                ))
            })?;
            running.insert(tenant.clone(), Arc::new(started));
        }
        Ok(running[tenant].clone())
    }
}

impl TenantRuntime {
    fn start(site: &Site, passwords: &Path, tenant: &Tenant) -> Result<Self> {
        let backend = |permission| {
            let login = site.tenant_login(passwords, tenant, permission)?;
            let store = Store::with_connections(tenant.clone(), login, MAX_DATABASE_CONNECTIONS)?;
            anyhow::Ok(site.backend_on(store))
        };
        let (for_writers, for_readers) =
            (backend(Permission::ReadWrite)?, backend(Permission::ReadOnly)?);
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads_per_tenant())
            .thread_name(tenant.to_string())
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;
        Ok(Self {
            for_writers,
            for_readers,
            in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
            runtime: Some(runtime),
        })
    }

    pub fn backend(&self, permission: Permission) -> Backend {
        match permission {
            Permission::ReadWrite => self.for_writers.clone(),
            Permission::ReadOnly => self.for_readers.clone(),
        }
    }

    /// Counts one more call as in flight, until the permit is dropped.
    pub fn reserve(&self) -> Result<OwnedSemaphorePermit, Rejection> {
        self.in_flight.clone().try_acquire_owned().map_err(|_| {
            Rejection::Unavailable(format!("{MAX_IN_FLIGHT} calls of your team are under way"))
        })
    }

    /// Runs `work` on the tenant's threads. Dropping the returned future, as happens when the
    /// client disconnects, cancels the work.
    pub async fn run<T: Send + 'static>(
        &self,
        permit: OwnedSemaphorePermit,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let cancelled = CancellationToken::new();
        let _cancel_on_drop = cancelled.clone().drop_guard();
        let task = self.runtime.as_ref().expect("not dropped").spawn(async move {
            // The task holds the permit, so that abandoned calls cannot pile up behind busy threads.
            let _permit = permit;
            cancelled.run_until_cancelled(work).await
        });
        match task.await {
            Ok(output) => output.expect("only dropping this future cancels the work"),
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        }
    }
}

impl Drop for TenantRuntime {
    /// A runtime's own drop waits for its threads, which tokio forbids inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
