//! PostgreSQL. All SQL lives below this module.
//!
//! A [`Store`] is one tenant's way in, and an [`admin::Admin`] the operator's.

pub mod activity;
mod actor;
mod address;
pub mod admin;
mod bindings;
pub mod bullets;
pub mod candidates;
pub mod checks;
pub mod concerns;
pub mod corpus;
pub mod decisions;
pub mod documents;
pub mod effects;
pub mod events;
pub mod feedback;
pub mod filter;
mod handoffs;
pub mod index;
pub mod jobs;
mod links;
pub mod listener;
pub mod migrations;
pub mod neighbours;
mod note_rows;
mod note_writes;
pub mod notes;
mod origins;
mod overview;
mod people;
pub mod places;
mod prefixes;
pub mod projects;
mod reversals;
mod reviews;
mod runs;
pub mod search;
mod section_writes;
pub mod sections;
pub mod sessions;
mod suggestions;
pub mod summaries;
mod tallies;
mod tls;
pub mod told;
mod triggered;
mod tx;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Pool, PoolError};
use jiff::Timestamp;
use tokio_postgres::error::SqlState;
use tokio_util::sync::CancellationToken;

pub use self::actor::{Actor, Curator, Editor, Member, Worker};
pub use self::address::{Address, Login};
pub use self::tx::{Access, CuratorTx, MemberTx, PinnedModel, Tx, WorkerTx};
use crate::domain::caller::Tenant;
use crate::domain::failure::{Code, Failure, Outcome};

const MAX_CONNECTIONS: usize = 2;
const IDLE_LIMIT: Duration = Duration::from_secs(60);
const CONNECT_LIMIT: Duration = Duration::from_secs(8);
const STALL_LIMIT: Duration = Duration::from_secs(3);
/// Past `statement_timeout`: the database has frozen, or a commit waits for a standby that is gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(35);

/// Planning takes longer than running most statements, so each is planned once, on indexes. The trigger
/// `keep_statistics` has it planned again when its table has doubled.
const SESSION_OPTIONS: &str = "-c plan_cache_mode=force_generic_plan -c enable_seqscan=off \
    -c jit=off -c max_parallel_workers_per_gather=0 -c work_mem=16MB \
    -c hnsw.iterative_scan=relaxed_order -c synchronous_commit=on \
    -c statement_timeout=30s -c idle_in_transaction_session_timeout=60s \
    -c client_connection_check_interval=1s -c default_transaction_isolation=read\\ committed";

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    tenant: Tenant,
    pool: Pool,
    stays_connected: AtomicBool,
    client_gone: CancellationToken,
    given_up: CancellationToken,
    /// As the latest transaction found it.
    erased_at: Mutex<Option<Timestamp>>,
}

impl Store {
    pub fn new(tenant: Tenant, login: Login) -> anyhow::Result<Self> {
        Self::with_connections(tenant, login, MAX_CONNECTIONS)
    }

    /// Connects on first use, so that a server can start while its database is down. A connection
    /// closes once it has been idle for a while.
    pub fn with_connections(tenant: Tenant, login: Login, most: usize) -> anyhow::Result<Self> {
        let refuse_poolers = Hook::async_fn(|client, _| {
            Box::pin(async move {
                let is_direct = address::is_direct(client).await.map_err(HookError::Backend)?;
                if is_direct { Ok(()) } else { Err(HookError::message(address::POOLED)) }
            })
        });
        let options = format!("{SESSION_OPTIONS} -c memory.tenant={tenant}");
        let pool = Pool::builder(login.manager(&options)?).post_create(refuse_poolers);
        let pool = pool.max_size(most).build();
        let pool = pool.expect("a pool without time-outs needs no runtime");
        let shared = Arc::new(Shared {
            tenant,
            pool,
            stays_connected: Default::default(),
            client_gone: Default::default(),
            given_up: Default::default(),
            erased_at: Default::default(),
        });
        tokio::spawn(close_idle_connections(Arc::downgrade(&shared)));
        Ok(Self(shared))
    }

    /// From now on idle connections stay open, and so keep the plans of their statements.
    pub fn stay_connected(&self) {
        self.0.stays_connected.store(true, Ordering::Relaxed);
    }

    pub fn tenant(&self) -> &Tenant {
        &self.0.tenant
    }

    /// When an operator last erased something of this tenant's.
    pub fn erased_at(&self) -> Option<Timestamp> {
        *self.0.erased_at.lock().expect("no holder panics")
    }

    pub async fn begin_as_worker(&self) -> Outcome<WorkerTx> {
        self.begin("", Access::Write).await
    }

    /// Only a member's `name` matters to the database.
    pub async fn begin<A: Actor>(&self, name: &str, access: Access) -> Outcome<Tx<A>> {
        match Tx::begin(self, self.connection().await?, name, access).await {
            // The connection may have died unnoticed while it was idle.
            Err(failure) if failure.code == Code::DatabaseUnavailable => {
                self.0.pool.retain(|_, _| false);
                Tx::begin(self, self.connection().await?, name, access).await
            }
            outcome => outcome,
        }
    }

    /// For when the client may be gone: work goes on while the database keeps up, and ends for
    /// good once a statement stalls.
    pub fn cancel_when_stalled(&self) {
        self.0.client_gone.cancel();
    }

    async fn connection(&self) -> Outcome<deadpool_postgres::Object> {
        self.unless_stalled(async {
            match tokio::time::timeout(CONNECT_LIMIT, self.0.pool.get()).await {
                Ok(Ok(connection)) => Ok(connection),
                Ok(Err(PoolError::Backend(error))) if address::is_pooler_error(&error) => {
                    Err(unavailable(address::POOLED))
                }
                Ok(Err(PoolError::Backend(error))) => Err(unavailable(&describe(&error))),
                Ok(Err(PoolError::PostCreateHook(error))) => Err(unavailable(&error.to_string())),
                Ok(Err(error)) => Err(unavailable(&error.to_string())),
                Err(_) => Err(unavailable("no connection in time")),
            }
        })
        .await
    }

    async fn unless_stalled<T>(&self, work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
        let stalled = async {
            self.0.client_gone.cancelled().await;
            tokio::time::sleep(STALL_LIMIT).await;
            self.0.given_up.cancel();
        };
        let cancelled =
            || Code::Cancelled.because("the input ended and the database stalled; call again");
        tokio::select! {
            biased;
            () = self.0.given_up.cancelled() => Err(cancelled()),
            outcome = work => outcome,
            () = stalled => Err(cancelled()),
            () = tokio::time::sleep(SILENCE_LIMIT) => Err(unavailable("it has stopped answering")),
        }
    }
}

async fn close_idle_connections(store: Weak<Shared>) {
    while let Some(store) = store.upgrade().filter(|it| !it.stays_connected.load(Ordering::Relaxed))
    {
        store.pool.retain(|_, metrics| metrics.last_used() < IDLE_LIMIT);
        drop(store);
        tokio::time::sleep(IDLE_LIMIT / 4).await;
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let cause = describe(&error);
        let is_io = std::error::Error::source(&error).is_some_and(|e| e.is::<std::io::Error>());
        match error.code() {
            None if error.is_closed() || is_io => unavailable(&cause),
            Some(&SqlState::T_R_DEADLOCK_DETECTED | &SqlState::FOREIGN_KEY_VIOLATION) => {
                Code::Conflict.because("another call changed the same notes at once; call again")
            }
            // Connection, resource, operator and system errors.
            Some(state) if ["08", "53", "57", "58"].contains(&&state.code()[..2]) => {
                unavailable(&cause)
            }
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => unavailable(&cause),
            _ => Code::Internal.because(format!("the database refused: {cause}; tell an operator")),
        }
    }
}

fn unavailable(cause: &str) -> Failure {
    Code::DatabaseUnavailable.because(format!(
        "cannot use the database ({cause}); call again shortly, or tell an operator"
    ))
}

/// The cause without the server's detail line, which can quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}
