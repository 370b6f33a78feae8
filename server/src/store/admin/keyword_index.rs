//! Makes the keyword index anew from the stored texts, for a database whose terms were cut by
//! earlier rules. It runs after the last migration, so it reads and writes today's tables.

use anyhow::{Context, Result};
use serde_json::Value;
use tokio_postgres::Transaction;

use super::work_for;
use crate::domain::text::outline;
use crate::domain::text::terms::Terms;
use crate::store::index::{INDEX_VERSIONS, index_entry, postings_of};
use crate::store::{migrations, note_rows, sections};

/// How many texts are in memory at once.
const BATCH: i32 = 200;

/// Applies every missing migration, and fills the index if one of them has emptied it. Gives the
/// version that was there.
pub(super) async fn migrate_and_rebuild(tx: &Transaction<'_>) -> Result<i32> {
    let found = migrations::apply(tx, migrations::VERSION).await?;
    if found < migrations::EMPTIES_KEYWORD_INDEX {
        rebuild(tx).await.context("cannot rebuild the keyword index")?;
    }
    Ok(found)
}

async fn rebuild(tx: &Transaction<'_>) -> Result<()> {
    for row in tx.query("SELECT name FROM tenants", &[]).await? {
        work_for(tx, row.get("name")).await?;
        index_notes(tx).await?;
        index_sections(tx).await?;
    }
    rewrite_summaries(tx).await
}

async fn index_notes(tx: &Transaction<'_>) -> Result<()> {
    let all = tx.bind("SELECT * FROM note_versions WHERE tenant = this_tenant()", &[]).await?;
    while let rows @ [_, ..] = &tx.query_portal(&all, BATCH).await?[..] {
        let notes = rows.iter().map(note_rows::read).collect::<Result<Vec<_>, _>>()?;
        let entries: Value = notes.iter().filter_map(index_entry).collect();
        tx.execute(INDEX_VERSIONS, &[&entries, &false]).await?;
    }
    Ok(())
}

async fn index_sections(tx: &Transaction<'_>) -> Result<()> {
    let insert = "INSERT INTO section_postings (tenant, term, frequency, note, revision, length)
                  SELECT this_tenant(), *, $3, $4, $5 FROM unnest($1::text[], $2::int[])";
    let insert = tx.prepare(insert).await?;
    let all = tx.bind("SELECT * FROM sections WHERE tenant = this_tenant()", &[]).await?;
    while let rows @ [_, ..] = &tx.query_portal(&all, BATCH).await?[..] {
        for row in rows {
            let (section, revision): (_, i32) = (sections::read(row)?, row.get("revision"));
            let all = outline::terms(&section.path, &section.part);
            let (terms, frequencies) = postings_of(&all);
            tx.execute(&insert, &[&terms, &frequencies, &section.id, &revision, &all.length])
                .await?;
        }
    }
    Ok(())
}

async fn rewrite_summaries(tx: &Transaction<'_>) -> Result<()> {
    let select = r"SELECT tenant, author, session_id, visibility, title || E'\n' || text
                   FROM summaries";
    let update = "UPDATE summaries SET terms = $5
                  WHERE (tenant, author, session_id, visibility) = ($1, $2, $3, $4)";
    let (all, update) = (tx.bind(select, &[]).await?, tx.prepare(update).await?);
    while let rows @ [_, ..] = &tx.query_portal(&all, BATCH).await?[..] {
        for row in rows {
            let [tenant, author, session, visibility, text] =
                [0, 1, 2, 3, 4].map(|column| row.get::<usize, &str>(column));
            let terms: Vec<_> = Terms::of(text).frequencies.into_keys().collect();
            tx.execute(&update, &[&tenant, &author, &session, &visibility, &terms]).await?;
        }
    }
    Ok(())
}
