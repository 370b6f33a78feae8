//! Appends audit and recall events.

use std::time::Duration;

use jiff::Timestamp;

use super::{Actor, MemberTx, Tx};
use crate::domain::caller::Caller;
use crate::domain::failure::Outcome;

pub struct AuditRecord<'a> {
    pub caller: &'a Caller,
    pub request_id: &'a str,
    pub tool: &'a str,
    pub arguments_hash: &'a str,
    /// The ids of the notes or summaries that it changed or showed.
    pub affected: Vec<&'a str>,
    pub duration: Duration,
    /// `OK`, or the failure's code.
    pub status: &'a str,
}

/// One page of a search.
pub struct Recall<'a, Id> {
    /// The notes or sections on it that were not weak.
    pub recalled: &'a [Id],
    /// All of its results, and those of the pages before.
    pub shown: &'a [Id],
    /// It is the first, and has nothing but weak hits.
    pub missed: bool,
    pub query: Option<&'a str>,
}

/// Names one recall event.
#[derive(Clone, Debug, PartialEq)]
pub struct RecallKey {
    pub at: Timestamp,
    pub request_id: String,
}

impl<A: Actor> Tx<A> {
    pub async fn commit_with(self, record: AuditRecord<'_>) -> Outcome<()> {
        let AuditRecord { caller, request_id, tool, arguments_hash, affected, duration, status } =
            record;
        self.commit_after(Some((
            "INSERT INTO audit (tenant, request_id, member, door, address, tool, arguments_hash,
                                affected, duration_ms, status, key_id)
             VALUES (this_tenant(), $1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            &[
                &request_id,
                &caller.user,
                &caller.door.to_string(),
                &caller.address,
                &tool,
                &arguments_hash,
                &affected,
                &(duration.as_micros() as f64 / 1000.0),
                &status,
                &caller.key_id,
            ],
        )))
        .await
    }
}

impl MemberTx {
    /// Whether one of the member's calls in this last span of time gave or saved something private.
    pub async fn has_read_private(&self, within: Duration) -> Outcome<bool> {
        let sql = "SELECT EXISTS (SELECT FROM private_reads WHERE tenant = this_tenant()
                                    AND at >= (SELECT now() - make_interval(secs => $1)))";
        self.value(sql, &[&within.as_secs_f64()]).await
    }

    pub async fn record_recall(
        &self,
        caller: &Caller,
        request_id: &str,
        Recall { recalled, shown, missed, query }: Recall<'_, impl AsRef<str> + Sync>,
    ) -> Outcome<RecallKey> {
        let sql = "INSERT INTO recalls (tenant, request_id, member, recalled, shown, missed, query)
                   VALUES (this_tenant(), $1, $2, $3, $4, $5, $6) RETURNING at";
        let (recalled, shown) = (texts(recalled), texts(shown));
        let row =
            self.row(sql, &[&request_id, &caller.user, &recalled, &shown, &missed, &query]).await?;
        Ok(RecallKey { at: row.get("at"), request_id: request_id.into() })
    }

    /// What a search had shown by that event, if the event is this member's.
    pub async fn shown_by<Id: From<String>>(&self, key: &RecallKey) -> Outcome<Option<Vec<Id>>> {
        let sql = "SELECT shown FROM recalls WHERE tenant = this_tenant() AND at = $1 AND request_id = $2";
        let row = self.rows(sql, &[&key.at, &key.request_id]).await?.pop();
        Ok(row.map(|row| row.get::<_, Vec<String>>("shown").into_iter().map(Id::from).collect()))
    }
}

fn texts(ids: &[impl AsRef<str>]) -> Vec<&str> {
    ids.iter().map(AsRef::as_ref).collect()
}
