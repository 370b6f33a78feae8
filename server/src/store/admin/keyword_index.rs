//! Makes the keyword index anew from the stored texts, for a database whose terms were cut by
//! earlier rules. It runs after the last migration, so it reads and writes today's tables.

use anyhow::{Context, Result};
use tokio_postgres::{Row, Transaction};

use crate::domain::text::outline;
use crate::domain::text::terms::Terms;
use crate::store::index::{postings_for, postings_of};
use crate::store::{migrations, notes, sections};

/// How many texts are in memory at once.
const BATCH: i32 = 200;

/// The postings of one text.
struct Postings {
    terms: Vec<String>,
    frequencies: Vec<i32>,
    length: i32,
    revision: i32,
    private_to: Option<String>,
}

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
    fill(tx, "notes", "postings", |row| {
        let note = notes::read(row)?;
        let (terms, frequencies, length) = postings_for(&note);
        let (revision, private_to) = (note.version, row.get("private_to"));
        Ok(Postings { terms, frequencies, length, revision, private_to })
    })
    .await?;
    fill(tx, "sections", "section_postings", |row| {
        let section = sections::read(row)?;
        let all = outline::terms(&section.path, &section.part);
        let (terms, frequencies) = postings_of(&all);
        let (terms, revision) =
            (terms.into_iter().map(String::from).collect(), row.get("revision"));
        Ok(Postings { terms, frequencies, length: all.length, revision, private_to: None })
    })
    .await?;
    rewrite_summaries(tx).await
}

async fn fill(
    tx: &Transaction<'_>,
    texts: &str,
    postings: &str,
    read: fn(&Row) -> Result<Postings>,
) -> Result<()> {
    let insert = format!(
        "INSERT INTO {postings} (tenant, note, term, frequency, length, revision, private_to)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::int[], $5::int[], $6::int[],
                              $7::text[])"
    );
    let all = tx.bind(&format!("SELECT * FROM {texts}"), &[]).await?;
    while let rows @ [_, ..] = &tx.query_portal(&all, BATCH).await?[..] {
        let mut columns = (vec![], vec![], vec![], vec![], vec![], vec![], vec![]);
        for row in rows {
            let (tenant, id): (&str, &str) = (row.get("tenant"), row.get("id"));
            let Postings { terms, frequencies, length, revision, private_to } = read(row)?;
            columns.extend(terms.into_iter().zip(frequencies).map(|(term, frequency)| {
                (tenant, id, term, frequency, length, revision, private_to.clone())
            }));
        }
        let (tenants, ids, terms, frequencies, lengths, revisions, owners) = &columns;
        tx.execute(&insert, &[tenants, ids, terms, frequencies, lengths, revisions, owners])
            .await?;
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
