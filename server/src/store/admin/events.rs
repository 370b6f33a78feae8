//! Reads the audit trail, and drops events that are past their time.

use anyhow::Result;
use jiff::Timestamp;
use postgres_from_row::FromRow;
use serde::Serialize;

use super::Admin;

pub struct AuditFilter<'a> {
    pub tenant: Option<&'a str>,
    pub user: Option<&'a str>,
    pub tool: Option<&'a str>,
    pub note: Option<&'a str>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub limit: i64,
}

#[derive(Serialize, FromRow)]
pub struct AuditEvent {
    pub at: Timestamp,
    pub request_id: String,
    #[from_row(rename = "member")]
    pub user: String,
    pub tenant: String,
    pub door: String,
    pub address: String,
    pub tool: String,
    pub arguments_hash: String,
    pub affected: Vec<String>,
    pub duration_ms: f64,
    pub status: String,
}

#[derive(Clone, Copy, strum::Display)]
pub enum Series {
    #[strum(to_string = "audit_events")]
    Audit,
    #[strum(to_string = "recall_events")]
    Recall,
    #[strum(to_string = "told_events")]
    Told,
}

impl Admin {
    /// The newest records that pass the filter, oldest first.
    pub async fn audit(&self, filter: AuditFilter<'_>) -> Result<Vec<AuditEvent>> {
        let AuditFilter { tenant, user, tool, note, since, until, limit } = filter;
        let sql = "SELECT * FROM audit_events
                   WHERE ($1::text IS NULL OR tenant = $1) AND ($2::text IS NULL OR member = $2)
                     AND ($3::text IS NULL OR tool = $3)
                     AND ($4::text IS NULL OR lower($4) = ANY (affected))
                     AND ($5::timestamptz IS NULL OR at >= $5)
                     AND ($6::timestamptz IS NULL OR at <= $6)
                   ORDER BY at DESC LIMIT $7";
        let rows =
            self.client.query(sql, &[&tenant, &user, &tool, &note, &since, &until, &limit]).await?;
        Ok(rows.iter().rev().map(AuditEvent::from_row).collect())
    }

    pub async fn drop_query_text(&self) -> Result<()> {
        let sql = "UPDATE recall_events SET query = NULL WHERE query IS NOT NULL";
        Ok(self.client.batch_execute(sql).await?)
    }

    /// Gives the number of events that went.
    pub async fn drop_events(&mut self, series: Series, older_than_days: u16) -> Result<i64> {
        let tx = self.client.transaction().await?;
        let horizon = format!("now() - interval '{older_than_days} days'");
        let count = tx
            .query_one(&format!("SELECT count(*) FROM {series} WHERE at < {horizon}"), &[])
            .await?;
        // Whole chunks go at once, and give their space back.
        let statements = format!(
            "DO $$ BEGIN
                 IF EXISTS (SELECT FROM pg_inherits WHERE inhparent = '{series}'::regclass) THEN
                     PERFORM drop_chunks('{series}', older_than => {horizon});
                 END IF;
             END $$;
             DELETE FROM {series} WHERE at < {horizon}"
        );
        tx.batch_execute(&statements).await?;
        let counts = match series {
            Series::Audit => None,
            Series::Recall => Some("uses"),
            Series::Told => Some("effects"),
        };
        if let Some(table) = counts {
            tx.batch_execute(&format!("DELETE FROM {table} WHERE day < ({horizon})::date")).await?;
        }
        tx.commit().await?;
        Ok(count.get(0))
    }
}
