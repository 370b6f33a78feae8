//! One call in progress. Committing through it is what ties every effect to its audit record.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_memory_api::tools::ShownVersion;
use agent_memory_models::client::Client as Models;
use agent_memory_models::config::ModelConfig;

use crate::domain::caller::Caller;
use crate::domain::failure::{Code, Failure, Outcome, Warnings};
use crate::domain::ids::{NoteId, RunId, SummaryId};
use crate::domain::random;
use crate::domain::review::Reviewers;
use crate::store::events::{AuditRecord, Recall, RecallKey};
use crate::store::{Access, Actor, Curator, Member, MemberTx, Store, Tx};

/// What calls work on, for one tenant.
#[derive(Clone)]
pub struct Backend {
    pub store: Store,
    pub models: Models,
    pub model_config: Arc<ModelConfig>,
    /// How long a session is idle before it is summarised. None when summaries are off.
    pub summarise_after: Option<Duration>,
    /// Whether a search that finds nothing leaves its text for the digest.
    pub keeps_queries: bool,
    pub reviewers: Reviewers,
}

pub type CuratorCall = Call<Curator>;

/// Its actor decides which kind of transaction it begins.
pub struct Call<A = Member> {
    actor: PhantomData<A>,
    pub backend: Backend,
    pub caller: Caller,
    pub request_id: String,
    pub arguments_hash: String,
    pub warnings: Warnings,
    /// A hook made the call, so what it finds does not count as recalled.
    pub is_automatic: bool,
    /// The session that the call has added a new note to, which a door ends when its client goes.
    pub session_added_to: Option<String>,
    /// The run that the versions which this call writes belong to.
    pub run: Option<RunId>,
    /// The notes as a person saw them, which a write must find unchanged.
    pub seen: Vec<ShownVersion>,
    tool: String,
    started: Instant,
}

impl<A: Actor> Call<A> {
    pub fn new(backend: Backend, caller: Caller, tool: &str) -> Self {
        Self {
            actor: PhantomData,
            backend,
            caller,
            request_id: random::digits::<16>(),
            arguments_hash: String::new(),
            warnings: Warnings::default(),
            is_automatic: false,
            session_added_to: None,
            run: None,
            seen: Vec::new(),
            tool: tool.into(),
            started: Instant::now(),
        }
    }

    /// The same caller and tool, with a record of its own.
    pub fn another(&self) -> Self {
        Self::new(self.backend.clone(), self.caller.clone(), &self.tool)
    }

    pub fn may_change_documentation(&self) -> bool {
        self.backend.reviewers.include(&self.caller.tenant, &self.caller.user)
    }

    pub async fn read(&self) -> Outcome<Tx<A>> {
        self.backend.store.begin(&self.caller.user, Access::Read).await
    }

    pub async fn write(&self) -> Outcome<Tx<A>> {
        self.backend.store.begin(&self.caller.user, Access::Write).await
    }

    /// `affected` are the notes that the call changed or showed.
    pub async fn commit(&self, tx: Tx<A>, affected: &[NoteId]) -> Outcome<()> {
        self.commit_as("OK", tx, affected.iter().map(NoteId::as_str).collect()).await
    }

    /// The same for a call that showed summaries.
    pub async fn commit_summaries(&self, tx: Tx<A>, shown: &[SummaryId]) -> Outcome<()> {
        self.commit_as("OK", tx, shown.iter().map(SummaryId::as_str).collect()).await
    }

    /// A failed call rolled back, so its record needs a transaction of its own.
    pub async fn record_failure(&self, failure: &Failure) {
        if matches!(failure.code, Code::DatabaseUnavailable | Code::SchemaMismatch | Code::Starting)
        {
            return;
        }
        let status = failure.code.to_string();
        if let Err(error) =
            async { self.commit_as(&status, self.read().await?, vec![]).await }.await
        {
            tracing::warn!(
                "request {} failed with {status} and has no audit record: {error}",
                self.request_id
            );
        }
    }

    async fn commit_as(&self, status: &str, tx: Tx<A>, affected: Vec<&str>) -> Outcome<()> {
        if let Some(name) = self.caller.readable_name.as_ref().filter(|_| tx.is_a_write()) {
            tx.set_name(&self.caller.user, name).await?;
        }
        tx.commit_with(AuditRecord {
            caller: &self.caller,
            request_id: &self.request_id,
            tool: &self.tool,
            arguments_hash: &self.arguments_hash,
            affected,
            duration: self.started.elapsed(),
            status,
        })
        .await
    }
}

impl Call {
    /// A hook's search counts neither as a recall nor as a miss, and its query is never kept, since
    /// that is a user's whole prompt.
    pub async fn record_recall(
        &self,
        tx: &MemberTx,
        mut recall: Recall<'_, impl AsRef<str> + Sync>,
    ) -> Outcome<RecallKey> {
        if self.is_automatic {
            recall = Recall { recalled: &[], missed: false, ..recall };
        }
        recall.query.take_if(|_| !(recall.missed && self.backend.keeps_queries));
        tx.record_recall(&self.caller, &self.request_id, recall).await
    }
}
