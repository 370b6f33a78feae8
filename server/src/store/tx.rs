//! One transaction of one tenant. Its [`Actor`] says what it may do: the other files of the store
//! add their statements to the kinds of transaction that may run them.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use agent_memory_models::protocol::{Fingerprint, ModelInfo};
use deadpool_postgres::Object;
use postgres_from_row::FromRow;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSqlOwned, ToSql};

use super::actor::{Actor, Curator, Member, Worker};
use super::{Store, migrations};
use crate::domain::caller::Tenant;
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::NoteId;
use crate::domain::summary::SessionPart;

/// The built-in model usually answers within this.
const BRIEF_WAIT: std::time::Duration = std::time::Duration::from_millis(50);

pub(super) type Parameters<'a> = [&'a (dyn ToSql + Sync)];

pub type MemberTx = Tx<Member>;
pub type WorkerTx = Tx<Worker>;
pub type CuratorTx = Tx<Curator>;

/// How durable a transaction's commit is.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The commit does not wait for the disk, so a crash can lose a read's audit record.
    Read,
    Write,
}

/// What one transaction has written to one session part.
#[derive(Default)]
pub(super) struct SessionWrites {
    pub has_new_note: bool,
    pub changed: Vec<NoteId>,
}

/// The model that this database's vectors come from.
#[derive(Clone, Debug, Default)]
pub struct PinnedModel {
    pub id: i16,
    pub identity: String,
    pub dimension: i32,
    /// Those of the tenants in view that have vectors from a provider.
    pub fingerprints: Vec<Fingerprint>,
}

impl PinnedModel {
    pub(super) fn read(row: &Row) -> Self {
        Self {
            id: row.get("id"),
            identity: row.get("identity"),
            dimension: row.get("dimension"),
            fingerprints: vec![],
        }
    }

    pub fn is(&self, model: &ModelInfo) -> bool {
        self.identity == model.identity && self.dimension as usize == model.dimension
    }

    /// Whether `model` has this one's name, and makes other vectors.
    pub fn is_impersonated_by(&self, model: &ModelInfo) -> bool {
        let differs = |theirs| self.fingerprints.iter().any(|ours| !ours.matches(theirs));
        self.is(model) && model.fingerprint.as_ref().is_some_and(differs)
    }
}

pub struct Tx<A> {
    actor: PhantomData<A>,
    store: Store,
    /// Taken when the transaction ends.
    connection: Option<Object>,
    unanswered: AtomicUsize,
    /// Kept by `append` and stored by `commit`, so that no write can leave a summary stale.
    pub(super) touched: Mutex<BTreeMap<SessionPart, SessionWrites>>,
    /// True if `commit` has to queue the job that makes vectors.
    pub(super) needs_vectors: AtomicBool,
    pub model: PinnedModel,
    /// The value of the actor's setting: a member's name, or `on`.
    setting: String,
    access: Access,
}

impl<A: Actor> Tx<A> {
    pub(super) async fn begin(
        store: &Store,
        connection: Object,
        name: &str,
        access: Access,
    ) -> Outcome<Self> {
        let mut tx = Self {
            actor: PhantomData,
            store: store.clone(),
            connection: Some(connection),
            unanswered: AtomicUsize::new(0),
            touched: Mutex::default(),
            needs_vectors: AtomicBool::new(false),
            model: PinnedModel::default(),
            setting: if A::SETTING == Member::SETTING { name } else { "on" }.into(),
            access,
        };
        tx.model = tx.open().await?;
        Ok(tx)
    }

    /// Waits for something that may be slow, such as a model. If it is, a transaction that only
    /// reads ends meanwhile and then begins anew, so that it holds no lock.
    pub async fn idle_during<T>(&self, wait: impl Future<Output = T>) -> Outcome<T> {
        let mut wait = std::pin::pin!(wait);
        if self.access == Access::Write {
            return Ok(wait.await);
        }
        if let Ok(value) = tokio::time::timeout(BRIEF_WAIT, &mut wait).await {
            return Ok(value);
        }
        self.script("COMMIT").await?;
        let value = wait.await;
        if self.open().await?.id != self.model.id {
            return Err(Code::Conflict.because("the store's model has just changed; call again"));
        }
        Ok(value)
    }

    async fn open(&self) -> Outcome<PinnedModel> {
        let begin = match self.access {
            Access::Read => "BEGIN; SET LOCAL synchronous_commit = off",
            Access::Write => "BEGIN",
        };
        let facts = "SELECT id, identity, dimension,
                            (SELECT erased_at FROM tenants WHERE name = this_tenant()) AS erased_at
                     FROM models WHERE is_current";
        // Polled in this order, so they travel in this order, in one round trip.
        let (begun, version, facts) = tokio::join!(
            biased;
            self.script(begin),
            self.set_rls_context(),
            self.rows(facts, &[]),
        );
        begun?;
        migrations::check(version?)?;
        let facts = facts?.pop().ok_or_else(migrations::incomplete)?;
        *self.store.0.erased_at.lock().expect("no holder panics") = facts.get("erased_at");
        let mut model = PinnedModel::read(&facts);
        // Only a provider's identity has a colon. A built-in model is pinned to its bytes.
        if model.identity.contains(':') {
            let sql =
                "SELECT fingerprint FROM fingerprints WHERE tenant = this_tenant() AND model = $1";
            model.fingerprints =
                self.column(sql, &[&model.id]).await?.into_iter().map(Fingerprint).collect();
        }
        Ok(model)
    }

    /// Fails if the database's disk is full. Reads work then, and so do writes for as long as some
    /// page has room, so this makes PostgreSQL spill a megabyte to a temporary file.
    pub async fn check_disk(&self) -> Outcome<()> {
        self.script(
            "SET LOCAL work_mem = '64kB';
             SELECT count(*) FROM unnest(array_fill(repeat('x', 2000), ARRAY[512]));
             SET LOCAL work_mem TO DEFAULT",
        )
        .await
    }

    pub fn is_a_write(&self) -> bool {
        self.access == Access::Write
    }

    /// Names the actor to the database, and gives the schema's version. It sets all three settings,
    /// so that none can be left over from the connection or the login.
    async fn set_rls_context(&self) -> Outcome<i32> {
        let sql = "SELECT (SELECT max(version) FROM migrations),
                          set_config('memory.member', $1, true),
                          set_config('memory.worker', $2, true),
                          set_config('memory.curator', $3, true)";
        let [member, worker, curator] = [Member::SETTING, Worker::SETTING, Curator::SETTING]
            .map(|name| if name == A::SETTING { self.setting.as_str() } else { "" });
        self.watched(async {
            let statement = match self.connection().prepare_cached(sql).await {
                Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => return Ok(0),
                statement => statement?,
            };
            Ok(self.connection().query_one(&statement, &[&member, &worker, &curator]).await?.get(0))
        })
        .await
    }

    pub(super) fn tenant(&self) -> &Tenant {
        self.store.tenant()
    }

    pub async fn commit(self) -> Outcome<()> {
        self.commit_after(None).await
    }

    /// Sends a last statement together with the commit. If it fails, the commit rolls back.
    pub(super) async fn commit_after(
        mut self,
        last: Option<(&str, &Parameters<'_>)>,
    ) -> Outcome<()> {
        self.update_sessions().await?;
        self.queue_needed_vectors().await?;
        let committed = match last {
            Some((sql, parameters)) => {
                self.rows_between(["", "COMMIT"], sql, parameters).await.map(drop)
            }
            None => self.script("COMMIT").await,
        };
        committed.map_err(|mut failure| {
            if matches!(failure.code, Code::DatabaseUnavailable | Code::Cancelled) {
                failure.message += ". The call may have taken effect; adding a note twice is safe";
            }
            failure
        })?;
        self.connection = None;
        Ok(())
    }

    pub(super) async fn rows(&self, sql: &str, parameters: &Parameters<'_>) -> Outcome<Vec<Row>> {
        self.watched(async {
            let statement = self.connection().prepare_cached(sql).await?;
            Ok(self.connection().query(&statement, parameters).await?)
        })
        .await
    }

    pub(super) async fn fetch<T: FromRow>(
        &self,
        sql: &str,
        parameters: &Parameters<'_>,
    ) -> Outcome<Vec<T>> {
        Ok(self
            .rows(sql, parameters)
            .await?
            .iter()
            .map(T::try_from_row)
            .collect::<Result<_, _>>()?)
    }

    /// For a statement that selects one column.
    pub(super) async fn column<T: FromSqlOwned>(
        &self,
        sql: &str,
        parameters: &Parameters<'_>,
    ) -> Outcome<Vec<T>> {
        self.rows(sql, parameters).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// For one that selects two.
    pub(super) async fn pairs<T: FromSqlOwned, U: FromSqlOwned>(
        &self,
        sql: &str,
        parameters: &Parameters<'_>,
    ) -> Outcome<Vec<(T, U)>> {
        let rows = self.rows(sql, parameters).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    /// For one that always selects one value.
    pub(super) async fn value<T: FromSqlOwned>(
        &self,
        sql: &str,
        parameters: &Parameters<'_>,
    ) -> Outcome<T> {
        Ok(self.row(sql, parameters).await?.try_get(0)?)
    }

    /// For a statement whose best index depends on its values, as that of a filter does.
    pub(super) async fn rows_by_custom_plan(
        &self,
        sql: &str,
        parameters: &Parameters<'_>,
    ) -> Outcome<Vec<Row>> {
        let settings = [
            "SET LOCAL plan_cache_mode = force_custom_plan",
            "SET LOCAL plan_cache_mode TO DEFAULT",
        ];
        self.rows_between(settings, sql, parameters).await
    }

    /// Runs a statement between two scripts, all in one round trip.
    pub(super) async fn rows_between(
        &self,
        [before, after]: [&str; 2],
        sql: &str,
        parameters: &Parameters<'_>,
    ) -> Outcome<Vec<Row>> {
        self.watched(async {
            // Preparing takes a round trip of its own, in which `after` would overtake.
            let connection = self.connection();
            let statement = connection.prepare_cached(sql).await?;
            let (began, rows, ended) = tokio::join!(
                biased;
                async { if before.is_empty() { Ok(()) } else { connection.batch_execute(before).await } },
                connection.query(&statement, parameters),
                connection.batch_execute(after),
            );
            Ok(began.and(rows).and_then(|rows| ended.map(|()| rows))?)
        })
        .await
    }

    pub(super) async fn row(&self, sql: &str, parameters: &Parameters<'_>) -> Outcome<Row> {
        let row = self.rows(sql, parameters).await?.pop();
        row.ok_or_else(|| Code::Internal.because("the database gave no row; tell an operator"))
    }

    pub(super) async fn run(&self, sql: &str, parameters: &Parameters<'_>) -> Outcome<()> {
        self.rows(sql, parameters).await.map(drop)
    }

    pub(super) async fn script(&self, sql: &str) -> Outcome<()> {
        self.watched(async { Ok(self.connection().batch_execute(sql).await?) }).await
    }

    /// Leaves `unanswered` raised if the work is abandoned half-way.
    async fn watched<T>(&self, work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
        self.unanswered.fetch_add(1, Ordering::Relaxed);
        let to_the_end = async {
            let outcome = work.await;
            self.unanswered.fetch_sub(1, Ordering::Relaxed);
            outcome
        };
        self.store.unless_stalled(to_the_end).await
    }

    fn connection(&self) -> &Object {
        self.connection.as_ref().expect("taken only when the transaction ends")
    }
}

/// A transaction that was not committed rolls back.
impl<A> Drop for Tx<A> {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        if *self.unanswered.get_mut() > 0 {
            // Closing the socket also stops the statement that is running.
            drop(Object::take(connection));
            return;
        }
        tokio::spawn(async move {
            if connection.batch_execute("ROLLBACK").await.is_err() {
                drop(Object::take(connection));
            }
        });
    }
}
