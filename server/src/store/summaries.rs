//! Reads and replaces summaries.

use agent_memory_api::project;
use jiff::Timestamp;
use serde_json::json;
use tokio_postgres::types::Json;

use super::bindings::Bindings;
use super::filter::{IS_CURRENT, SummaryFilter};
use super::sessions::IN_PART;
use super::{MemberTx, WorkerTx};
use crate::domain::failure::Outcome;
use crate::domain::ids::SummaryId;
use crate::domain::note::{Note, Visibility};
use crate::domain::summary::{SessionPart, Summary};
use crate::domain::text::terms::Terms;

impl MemberTx {
    pub async fn summary(&self, id: &SummaryId) -> Outcome<Option<Summary>> {
        let mut bindings = Bindings::default();
        let condition =
            format!("s.tenant = this_tenant() AND s.id = {}", bindings.add(id.to_string()));
        Ok(self.summaries(&condition, bindings).await?.pop())
    }

    pub async fn summary_of(&self, note: &Note) -> Outcome<Option<Summary>> {
        let mut bindings = Bindings::default();
        SessionPart::of(note)
            .key()
            .into_iter()
            .for_each(|part| drop(bindings.add(part.to_owned())));
        let condition =
            format!("{IN_PART} AND {} = ANY (notes)", bindings.add(note.id.to_string()));
        Ok(self.summaries(&condition, bindings).await?.pop())
    }

    pub async fn newest_summaries(
        &self,
        filter: &SummaryFilter,
        after: Option<(Timestamp, SummaryId)>,
        limit: usize,
    ) -> Outcome<Vec<Summary>> {
        let mut bindings = Bindings::default();
        let mut condition = filter.condition(&mut bindings);
        if let Some((at, id)) = after {
            let (at, id) = (bindings.add(at), bindings.add(id.to_string()));
            condition += &format!(" AND (ended_at, id) < ({at}, {id})");
        }
        let limit = bindings.add(limit as i64);
        self.summaries(
            &format!("{condition} ORDER BY ended_at DESC, id DESC LIMIT {limit}"),
            bindings,
        )
        .await
    }

    /// Those whose own words have the most weight of these terms.
    pub async fn summaries_with(
        &self,
        (terms, weights): (Vec<String>, Vec<f64>),
        filter: &SummaryFilter,
        limit: usize,
    ) -> Outcome<Vec<Summary>> {
        let mut bindings = Bindings::default();
        let (terms, weights) = (bindings.add(terms), bindings.add(weights));
        let condition = format!(
            "{} AND terms && {terms}::text[]
             ORDER BY (SELECT sum(weight) FROM unnest({terms}, {weights}::float8[]) q (term, weight)
                       WHERE term = ANY (s.terms)) DESC, ended_at DESC
             LIMIT {}",
            filter.condition(&mut bindings),
            bindings.add(limit as i64)
        );
        self.summaries(&condition, bindings).await
    }

    async fn summaries(&self, condition: &str, bindings: Bindings) -> Outcome<Vec<Summary>> {
        let sql = format!(
            "SELECT to_jsonb(s) - 'terms' - 'expires_at' || jsonb_build_object(
                 'author_names', ARRAY(
                     SELECT coalesce((SELECT name FROM people p WHERE (p.tenant, p.member) = (this_tenant(), a.member)
                                        AND a.member ^@ 'oidc:'), a.member)
                     FROM unnest(s.authors) a (member)),
                 'stale', ARRAY(SELECT DISTINCT note FROM stale_checks WHERE note = ANY (s.notes)),
                 'disputed', ARRAY(SELECT DISTINCT note FROM concerns
                                   WHERE concern IN ('wrong', 'conflict') AND note = ANY (s.notes)))
             FROM (SELECT * FROM summaries s WHERE {IS_CURRENT} AND {condition}) s"
        );
        let rows = self.rows(&sql, &bindings.values()).await?;
        rows.iter().map(|row| Ok(row.try_get::<_, Json<_>>(0)?.0)).collect()
    }
}

impl WorkerTx {
    /// `expires_at` is when the first of its notes expires.
    pub async fn replace_summary(
        &self,
        part: &SessionPart,
        summary: Option<&Summary>,
        expires_at: Option<Timestamp>,
    ) -> Outcome<()> {
        let [author, session_id, visibility] = part.key();
        let sql = format!("DELETE FROM summaries WHERE {IN_PART}");
        self.run(&sql, &[&author, &session_id, &visibility]).await?;
        let Some(summary) = summary else { return Ok(()) };
        let terms = Terms::of(&format!("{}\n{}", summary.prose.title, summary.prose.text));
        let mut row = json!(summary);
        row["tenant"] = json!(self.tenant());
        row["audience"] = json!(if part.visibility == Visibility::Private { author } else { "" });
        row["project_keys"] = summary.projects.iter().map(|name| project::key(name)).collect();
        row["expires_at"] = json!(expires_at);
        row["terms"] = terms.frequencies.into_keys().collect();
        let sql = "INSERT INTO summaries SELECT * FROM jsonb_populate_record(NULL::summaries, $1)";
        self.run(sql, &[&row]).await
    }
}
