//! Finds notes by the files and the symbols that they are about.

use agent_memory_api::code::{endings, folders};

use super::MemberTx;
use super::bindings::Bindings;
use super::corpus::Corpus;
use super::filter::Filter;
use super::notes::{COLUMNS, read};
use super::signals::SIGNALS;
use crate::domain::failure::Outcome;
use crate::domain::note::Note;
use crate::domain::text::terms::{name_term, path_term};

/// How many notes are considered for one path or name. Most of a busy file's are in the archive.
const MAX_NOTES_OF_A_PLACE: usize = 2000;

impl MemberTx {
    /// The notes that are anchored to one of these files, or mention one of them, or mention one of
    /// these names. They come in that order, and then the newest first.
    pub async fn notes_about(
        &self,
        files: &[String],
        names: &[String],
        filter: &Filter,
        limit: usize,
    ) -> Outcome<Vec<Note>> {
        let paths = files.iter().flat_map(|file| endings(file).chain(folders(file))).map(path_term);
        let terms: Vec<_> = paths.chain(names.iter().map(|name| name_term(name))).collect();
        let whole: Vec<_> = files.iter().flat_map(|it| endings(it)).map(path_term).collect();
        let mut bindings = Bindings::default();
        let (files, terms) = (bindings.add(files.to_vec()), bindings.add(terms));
        let (whole, limit) = (bindings.add(whole), bindings.add(limit as i64));
        let sql = format!(
            "SELECT {COLUMNS}, {} FROM (
                 SELECT n.id, n.version, n.occurred_at, found.rank
                 FROM (
                     SELECT note, min(rank) AS rank, array_agg(revision) AS revisions FROM (
                         SELECT note, 0 AS rank, 0 AS revision FROM unnest({files}::text[]) q (path),
                         LATERAL (SELECT note FROM anchors WHERE tenant = :tenant AND path = q.path
                                  LIMIT {MAX_NOTES_OF_A_PLACE}) a
                         UNION ALL
                         SELECT note, CASE WHEN term = ANY ({whole}) THEN 1 ELSE 2 END, revision
                         FROM unnest({terms}::text[]) q (term),
                         LATERAL (SELECT note, revision FROM postings
                                  WHERE tenant = :tenant AND term = q.term
                                  LIMIT {MAX_NOTES_OF_A_PLACE}) p) hits
                     GROUP BY note) found,
                 LATERAL (SELECT * FROM (SELECT * FROM notes WHERE tenant = :tenant
                                           AND id = found.note OFFSET 0) n
                          WHERE (found.rank = 0 OR n.revision = ANY (found.revisions)) AND {}
                          OFFSET 0) n
                 ORDER BY 4, n.occurred_at DESC LIMIT {limit}) best,
             LATERAL (SELECT * FROM notes WHERE tenant = :tenant AND id = best.id
                        AND version = best.version OFFSET 0) n
             ORDER BY best.rank, best.occurred_at DESC",
            *SIGNALS,
            filter.condition(&mut bindings),
        );
        self.rows(&sql, &bindings.values()).await?.iter().map(read).collect()
    }
}
