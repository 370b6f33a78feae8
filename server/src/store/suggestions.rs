//! The values that a filter or a review can take, among what the member can see.

use agent_memory_api::Suggested;

use super::MemberTx;
use super::filter::CLAIMED_AUTHOR;
use crate::domain::failure::Outcome;

/// Each gives a value and its label, and takes the typed text.
fn statement(kind: Suggested) -> String {
    let terms_of_active_notes = |from: char, to: char| {
        format!(
            "SELECT substr(term, 2) AS value FROM postings JOIN active_notes n ON n.id = note
             WHERE postings.tenant = this_tenant() AND term > '{from}' AND term < '{to}'"
        )
    };
    let containing = |values: String| {
        format!(
            "SELECT value, value FROM ({values}) v WHERE strpos(lower(value COLLATE \"default\"), lower($1)) > 0
             GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 30"
        )
    };
    match kind {
        Suggested::Tag => containing(terms_of_active_notes('#', '$')),
        Suggested::File => containing(format!(
            "{} UNION ALL SELECT a.path FROM anchors a JOIN active_notes n ON n.id = a.note
                          WHERE a.tenant = this_tenant()",
            terms_of_active_notes('@', 'A')
        )),
        Suggested::Author => format!(
            "SELECT * FROM (
                 SELECT author, coalesce(name, author) COLLATE \"default\" AS label
                 FROM (SELECT DISTINCT author FROM notes WHERE tenant = this_tenant()) n
                 LEFT JOIN people p ON (p.tenant, p.member) = (this_tenant(), author)
                 UNION ALL
                 SELECT DISTINCT '{CLAIMED_AUTHOR}' || (provenance ->> 'author'), provenance ->> 'author'
                 FROM notes WHERE tenant = this_tenant() AND provenance IS NOT NULL) a
             WHERE strpos(lower(label), lower($1)) > 0
             ORDER BY lower(label) <> lower($1), author <> label, label LIMIT 30"
        ),
        Suggested::Destination => r"
            SELECT file, file FROM documents d JOIN sources s ON (s.tenant, s.name) = (d.tenant, d.source),
            concat(source, '/', path) file
            WHERE d.tenant = this_tenant() AND base_branch IS NOT NULL AND path ~* '\.(md|markdown|mdx)$'
              AND strpos(file, $1) > 0
            ORDER BY regexp_count(path, '/'), file LIMIT 500"
            .into(),
        Suggested::Heading => "
            SELECT heading, heading FROM sections, array_to_string(trail, ' > ') heading
            WHERE tenant = this_tenant() AND source = split_part($1, '/', 1)
              AND path = substr($1, strpos($1, '/') + 1) AND trail <> '{}'
            GROUP BY 1 ORDER BY min(place) LIMIT 500"
            .into(),
    }
}

impl MemberTx {
    /// Each value with its label, the likeliest first.
    pub async fn suggestions(&self, kind: Suggested, text: &str) -> Outcome<Vec<(String, String)>> {
        self.pairs(&statement(kind), &[&text]).await
    }
}
