//! Finds notes by the files and the symbols that they are about.

use agent_memory_api::code::{endings, folders};

use super::MemberTx;
use super::bindings::Bindings;
use super::corpus::Corpus;
use super::filter::Filter;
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
            "SELECT n.id, n.version FROM (
                 SELECT note, min(rank) AS rank FROM (
                     SELECT note, 0 AS rank FROM unnest({files}::text[]) q (path),
                     LATERAL (SELECT note FROM anchors WHERE tenant = this_tenant() AND path = q.path
                              LIMIT {MAX_NOTES_OF_A_PLACE}) a
                     UNION ALL
                     SELECT note, CASE WHEN term = ANY ({whole}) THEN 1 ELSE 2 END
                     FROM unnest({terms}::text[]) q (term),
                     LATERAL (SELECT note FROM postings WHERE tenant = this_tenant() AND term = q.term
                              LIMIT {MAX_NOTES_OF_A_PLACE}) p) hits
                 GROUP BY note) found
             JOIN notes n ON (n.tenant, n.id) = (this_tenant(), found.note)
             WHERE {} ORDER BY rank, n.occurred_at DESC LIMIT {limit}",
            filter.condition(&mut bindings),
        );
        self.versions(&self.pairs(&sql, &bindings.values()).await?).await
    }
}
