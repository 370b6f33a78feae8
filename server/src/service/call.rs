//! One call in progress. Committing through it is what ties every effect to its audit record.

use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_memory_models::choice::Choice;
use agent_memory_models::client::Client as Models;

use crate::domain::caller::Caller;
use crate::domain::failure::{Code, Failure, Outcome, Warnings};
use crate::domain::note::NoteId;
use crate::domain::random;
use crate::store::events::{AuditRecord, Recall, RecallKey};
use crate::store::{Access, Store, Tx};

/// What calls work on, for one tenant.
#[derive(Clone)]
pub struct Backend {
    pub store: Store,
    pub models: Models,
    pub choice: Arc<Choice>,
    /// How long a session is idle before it is summarised. None when summaries are off.
    pub summarise_after: Option<Duration>,
    /// Whether a search that finds nothing leaves its text for the digest.
    pub keeps_queries: bool,
}

pub struct Call {
    pub backend: Backend,
    pub caller: Caller,
    pub request_id: String,
    pub arguments_hash: String,
    pub warnings: Warnings,
    /// A hook made the call, so what it finds does not count as recalled.
    pub is_automatic: bool,
    tool: String,
    started: Instant,
}

impl Call {
    pub fn new(backend: Backend, caller: Caller, tool: &str) -> Self {
        Self {
            backend,
            caller,
            request_id: random::digits::<16>(),
            arguments_hash: String::new(),
            warnings: Warnings::default(),
            is_automatic: false,
            tool: tool.into(),
            started: Instant::now(),
        }
    }

    /// The same caller and tool, with a record of its own.
    pub fn another(&self) -> Self {
        Self::new(self.backend.clone(), self.caller.clone(), &self.tool)
    }

    pub async fn read(&self) -> Outcome<Tx> {
        self.backend.store.begin(Access::Read(&self.caller.user)).await
    }

    pub async fn write(&self) -> Outcome<Tx> {
        self.backend.store.begin(Access::Write(&self.caller.user)).await
    }

    /// `affected` are the notes that the call changed or showed.
    pub async fn commit(&self, tx: Tx, affected: &[NoteId]) -> Outcome<()> {
        self.commit_as("OK", tx, affected).await
    }

    /// A hook's search counts neither way, and its query is a user's whole prompt.
    pub async fn record_recall(&self, tx: &Tx, mut recall: Recall<'_>) -> Outcome<RecallKey> {
        if self.is_automatic {
            recall = Recall { shown: recall.shown, ..Recall::default() };
        }
        recall.query.take_if(|_| !(recall.missed && self.backend.keeps_queries));
        tx.record_recall(&self.caller, &self.request_id, recall).await
    }

    /// A failed call rolled back, so its record needs a transaction of its own.
    pub async fn record_failure(&self, failure: &Failure) {
        if matches!(failure.code, Code::DatabaseUnavailable | Code::SchemaMismatch | Code::Starting)
        {
            return;
        }
        let status = failure.code.to_string();
        if let Err(error) = async { self.commit_as(&status, self.read().await?, &[]).await }.await {
            tracing::warn!(
                "request {} failed with {status} and has no audit record: {error}",
                self.request_id
            );
        }
    }

    async fn commit_as(&self, status: &str, tx: Tx, affected: &[NoteId]) -> Outcome<()> {
        tx.audit(AuditRecord {
            caller: &self.caller,
            request_id: &self.request_id,
            tool: &self.tool,
            arguments_hash: &self.arguments_hash,
            affected,
            duration: self.started.elapsed(),
            status,
        })
        .await?;
        tx.commit().await
    }
}
