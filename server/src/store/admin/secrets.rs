//! Finds and masks the secrets that were stored before a masking rule knew them.

use std::collections::BTreeSet;
use std::pin::pin;

use anyhow::Result;
use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::Value;
use tokio_postgres::{Row, Transaction};

use super::{Admin, rewrite};
use crate::domain::caller::Tenant;
use crate::domain::note::{Content, Note};
use crate::domain::text::masking;
use crate::domain::text::terms::Terms;
use crate::domain::triggers;
use crate::store::note_rows;

/// A stored text that today's rules would mask. It never holds the secret.
#[derive(Serialize)]
pub struct Finding {
    pub tenant: Tenant,
    pub kind: Holder,
    /// For a section, its source, path and lines.
    pub id: String,
    pub version: Option<i32>,
    /// The kinds of secret, as their marks name them.
    pub secrets: BTreeSet<&'static str>,
    /// True if it is in a note's text, which may have been promoted, and not only beside it.
    #[serde(skip)]
    pub is_in_content: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    Note,
    Summary,
    Section,
    /// A judge's reason, or the section as it stood then.
    Decision,
    /// A search that found nothing.
    Query,
    /// The reason that came with a rating.
    Rating,
    /// What a stale mark quotes of the code.
    Mark,
    /// Any other table that hangs on a note.
    Other,
}

/// Masks texts in place, and keeps the kinds of secret that it has met.
#[derive(Default)]
struct Masker(BTreeSet<&'static str>);

impl Masker {
    fn mask(&mut self, text: &mut String) {
        let (masked, kinds) = masking::mask(text);
        self.0.extend(kinds);
        *text = masked;
    }

    fn mask_json(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            _ => {}
        }
    }

    fn note(&mut self, mut note: Note) -> Note {
        let mut content = note.content.as_str().to_owned();
        let Note {
            project,
            tags,
            path,
            repo,
            change_reason,
            review_reason,
            provenance,
            origin,
            attributes,
            ..
        } = &mut note;
        let claims = provenance.iter_mut().flat_map(|it| {
            let names = [&mut it.author, &mut it.changed_by, &mut it.confirmed_by];
            let optional = names.into_iter().chain([&mut it.id, &mut it.source, &mut it.metadata]);
            optional.flatten().chain(it.rating_reasons.iter_mut().map(|it| &mut it.reason))
        });
        let optional = [path, repo, change_reason, review_reason, origin, &mut attributes.branch];
        let optional = optional.into_iter().flatten().chain(claims);
        let patterns = attributes.triggers.lists_mut().into_iter().flatten();
        let lists = tags.iter_mut().chain(&mut attributes.files).chain(patterns);
        let texts = [&mut content, project].into_iter().chain(lists);
        texts.chain(optional).for_each(|text| self.mask(text));
        if !self.0.is_empty() {
            triggers::drop_invalid(&mut attributes.triggers);
        }
        // Two tags that differed only in their secrets are now one.
        let mut seen = BTreeSet::new();
        tags.retain(|tag| seen.insert(tag.to_lowercase()));
        Note { content: Content::from_store(content), ..note }
    }
}

/// The texts that one table has beside the notes, as a JSON object for each row.
struct Texts {
    holder: Holder,
    /// Takes the tenant. Gives each row's `id` for people, its `key` and its `texts`.
    select: String,
    /// Takes the tenant, the key and the texts.
    update: String,
}

/// The tables that hang on a note, each with its columns of free text. Names and ids have the collation C.
const TABLES_ON_NOTES: &str = "
    SELECT relname::text AS name, string_agg(DISTINCT quote_ident(attname), ', ') AS columns
    FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_attribute ON attrelid = conrelid
    WHERE confrelid IN ('notes'::regclass, 'note_versions'::regclass) AND NOT relispartition
      AND relname <> 'note_versions' AND NOT attisdropped
      AND (atttypid = 'jsonb'::regtype OR attcollation = '\"default\"'::regcollation)
    GROUP BY relname";

async fn other_texts(tx: &Transaction<'_>) -> Result<Vec<Texts>> {
    let of_a_table = |row: &Row| {
        let (name, columns): (&str, &str) = (row.get("name"), row.get("columns"));
        let holder = match name {
            "ratings" => Holder::Rating,
            "checks" => Holder::Mark,
            "decisions" => Holder::Decision,
            _ => Holder::Other,
        };
        let select = format!(
            "SELECT coalesce(row ->> 'id', concat_ws(' by ', row ->> 'note', row ->> 'member')) AS id,
                    t.ctid::text AS key, (SELECT to_jsonb(c) FROM (SELECT {columns}) c) AS texts
             FROM {name} t, to_jsonb(t) row WHERE tenant = $1"
        );
        let update = format!(
            "UPDATE {name} SET ({columns}) = (SELECT {columns} FROM jsonb_populate_record(NULL::{name}, $3))
             WHERE tenant = $1 AND ctid = $2::text::tid"
        );
        Texts { holder, select, update }
    };
    let summaries = Texts {
        holder: Holder::Summary,
        select: "SELECT id, id AS key, jsonb_build_object('title', title, 'text', text) AS texts
                 FROM summaries WHERE tenant = $1"
            .into(),
        update: "UPDATE summaries SET (title, text, terms)
                   = (SELECT title, text, terms FROM jsonb_populate_record(NULL::summaries, $3))
                 WHERE tenant = $1 AND id = $2"
            .into(),
    };
    let queries = Texts {
        holder: Holder::Query,
        select: "SELECT request_id AS id, request_id AS key, to_jsonb(query) AS texts FROM recall_events
                 WHERE tenant = $1 AND query IS NOT NULL".into(),
        update: "UPDATE recall_events SET query = $3::jsonb #>> '{}' WHERE tenant = $1 AND request_id = $2".into(),
    };
    let tables = tx.query(TABLES_ON_NOTES, &[]).await?;
    Ok([summaries].into_iter().chain(tables.iter().map(of_a_table)).chain([queries]).collect())
}

impl Admin {
    /// Everywhere but in the knowledge base. Members can work meanwhile.
    pub async fn find_secrets(&mut self, tenant: &Tenant) -> Result<Vec<Finding>> {
        let (tx, mut found) = (self.client.transaction().await?, Vec::new());
        let mut add = |kind, id, version, Masker(secrets), is_in_content| {
            if !secrets.is_empty() {
                found.push(Finding {
                    tenant: tenant.clone(),
                    kind,
                    id,
                    version,
                    secrets,
                    is_in_content,
                });
            }
        };
        let sql = "SELECT * FROM note_versions WHERE tenant = $1 ORDER BY id, version";
        let mut rows = pin!(tx.query_raw(sql, [tenant.as_str()]).await?);
        while let Some(row) = rows.try_next().await? {
            let mut masker = Masker::default();
            let note = note_rows::read(&row)?;
            let is_in_content = masker.note(note.clone()).content != note.content;
            add(Holder::Note, note.id.to_string(), Some(note.version), masker, is_in_content);
        }
        for table in other_texts(&tx).await? {
            for (row, _, masker) in masked_rows(&tx, &table.select, tenant).await? {
                add(table.holder, row.get("id"), None, masker, false);
            }
        }
        Ok(found)
    }

    /// Masks every version of these notes and the other tables' texts, on the record.
    pub async fn mask_secrets(
        &mut self,
        tenant: &Tenant,
        found: &[Finding],
        operator: &str,
    ) -> Result<()> {
        let (tx, name) = (self.client.transaction().await?, tenant.as_str());
        rewrite::lock_notes(&tx, tenant).await?;
        let of_notes = found.iter().filter(|it| it.kind == Holder::Note);
        let mut ids: Vec<_> = of_notes.map(|it| it.id.clone()).collect();
        ids.dedup();
        for id in &ids {
            for stored in rewrite::versions(&tx, name, id).await? {
                let masked = Masker::default().note(stored.clone());
                if masked != stored {
                    rewrite::replace(&tx, name, &stored, &masked).await?;
                }
            }
        }
        // A summary or a judge may have quoted a secret without what gives it away.
        rewrite::withdraw_summaries(&tx, name, &ids, None).await?;
        super::vectors::queue_jobs(&tx, Some(name)).await?;
        let sql = r#"UPDATE decisions SET evidence = evidence || '{"reason": ""}'
                     WHERE tenant = $1 AND note = ANY ($2)"#;
        tx.execute(sql, &[&name, &ids]).await?;
        for table in other_texts(&tx).await? {
            // A row's place is its key only while it is locked.
            let lock = if table.holder == Holder::Query { "" } else { "FOR UPDATE" };
            let select = format!("{} {lock}", table.select);
            for (row, mut texts, _) in masked_rows(&tx, &select, tenant).await? {
                if let (Some(title), Some(text)) = (texts["title"].as_str(), texts["text"].as_str())
                {
                    texts["terms"] =
                        Terms::of(&format!("{title}\n{text}")).frequencies.into_keys().collect();
                }
                tx.execute(&table.update, &[&name, &row.get::<_, &str>("key"), &texts]).await?;
            }
        }
        rewrite::announce_erasure(&tx, name).await?;
        rewrite::record(&tx, name, (operator, "mask"), &ids, None).await?;
        Ok(tx.commit().await?)
    }
}

/// The rows that have a secret, with their texts as they would be without it.
async fn masked_rows(
    tx: &Transaction<'_>,
    select: &str,
    tenant: &Tenant,
) -> Result<Vec<(Row, Value, Masker)>> {
    let (mut rows, mut found) = (pin!(tx.query_raw(select, [tenant.as_str()]).await?), vec![]);
    while let Some(row) = rows.try_next().await? {
        let (mut texts, mut masker) = (row.get("texts"), Masker::default());
        masker.mask_json(&mut texts);
        if !masker.0.is_empty() {
            found.push((row, texts, masker));
        }
    }
    Ok(found)
}
