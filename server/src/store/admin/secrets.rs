//! Finds and masks the secrets that were stored before a masking rule knew them.

use std::collections::BTreeSet;
use std::pin::pin;

use anyhow::Result;
use futures_util::TryStreamExt;
use serde::Serialize;
use tokio_postgres::Transaction;

use super::{Admin, rewrite};
use crate::domain::caller::Tenant;
use crate::domain::note::{Content, Note};
use crate::domain::text::masking;
use crate::domain::text::terms::Terms;
use crate::domain::triggers;
use crate::store::notes;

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

/// Two texts of each row of a table, and how to put them back.
struct Texts {
    holder: Holder,
    /// Gives the row's id and the texts.
    select: &'static str,
    /// Takes the tenant, the id, the texts and their search terms.
    update: &'static str,
}

const OTHER_TEXTS: [Texts; 5] = [
    Texts {
        holder: Holder::Rating,
        select: "SELECT note || ' by ' || member, reason, '' FROM ratings
                 WHERE tenant = $1 AND reason IS NOT NULL",
        update: "UPDATE ratings SET reason = $3::text || $4::text
                 WHERE tenant = $1 AND note || ' by ' || member = $2 AND $5::text[] IS NOT NULL",
    },
    // The next sync makes the mark again, under today's rules.
    Texts {
        holder: Holder::Mark,
        select: "SELECT note, string_agg(detail #>> '{}', E'\\n'), ''
                 FROM checks, jsonb_path_query(jsonb_build_array(stale, drift, set_aside),
                                               'strict $.**.detail', '{}', true) detail
                 WHERE tenant = $1 GROUP BY note",
        update:
            "UPDATE checks SET (is_due, stale, drift, set_aside) = (source <> '', NULL, NULL, NULL)
                 WHERE tenant = $1 AND note = $2 AND ($3::text, $4::text, $5::text[]) IS NOT NULL",
    },
    Texts {
        holder: Holder::Summary,
        select: "SELECT id, title, text FROM summaries WHERE tenant = $1",
        update: "UPDATE summaries SET (title, text, terms) = ($3, $4, $5)
                 WHERE tenant = $1 AND id = $2",
    },
    Texts {
        holder: Holder::Decision,
        select:
            "SELECT id, coalesce(evidence ->> 'reason', ''), coalesce(section ->> 'content', '')
                 FROM decisions WHERE tenant = $1",
        update:
            "UPDATE decisions SET evidence = evidence || jsonb_build_object('reason', $3::text),
                                      section = section || jsonb_build_object('content', $4::text)
                 WHERE tenant = $1 AND id = $2 AND $5::text[] IS NOT NULL",
    },
    Texts {
        holder: Holder::Query,
        select: "SELECT request_id, query, '' FROM recall_events
                 WHERE tenant = $1 AND query IS NOT NULL",
        update: "UPDATE recall_events SET query = $3::text || $4::text
                 WHERE tenant = $1 AND request_id = $2 AND $5::text[] IS NOT NULL",
    },
];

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
        let sql = "SELECT * FROM notes WHERE tenant = $1 ORDER BY id, version";
        let mut rows = pin!(tx.query_raw(sql, [tenant.as_str()]).await?);
        while let Some(row) = rows.try_next().await? {
            let mut masker = Masker::default();
            let note = notes::read(&row)?;
            let is_in_content = masker.note(note.clone()).content != note.content;
            add(Holder::Note, note.id.to_string(), Some(note.version), masker, is_in_content);
        }
        for table in &OTHER_TEXTS {
            for (id, _, masker) in table.masked_rows(&tx, tenant).await? {
                add(table.holder, id, None, masker, false);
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
        for table in &OTHER_TEXTS {
            for (id, [first, second], _) in table.masked_rows(&tx, tenant).await? {
                let terms = Terms::of(&format!("{first}\n{second}")).frequencies;
                let terms: Vec<_> = terms.into_keys().collect();
                tx.execute(table.update, &[&name, &id, &first, &second, &terms]).await?;
            }
        }
        rewrite::announce_erasure(&tx, name).await?;
        rewrite::record(&tx, name, (operator, "mask"), &ids, None).await?;
        Ok(tx.commit().await?)
    }
}

impl Texts {
    /// The rows that have a secret, with their texts as they would be without it.
    async fn masked_rows(
        &self,
        tx: &Transaction<'_>,
        tenant: &Tenant,
    ) -> Result<Vec<(String, [String; 2], Masker)>> {
        let (mut rows, mut found) =
            (pin!(tx.query_raw(self.select, [tenant.as_str()]).await?), vec![]);
        while let Some(row) = rows.try_next().await? {
            let (mut texts, mut masker) = ([row.get(1), row.get(2)], Masker::default());
            texts.iter_mut().for_each(|text| masker.mask(text));
            if !masker.0.is_empty() {
                found.push((row.get(0), texts, masker));
            }
        }
        Ok(found)
    }
}
