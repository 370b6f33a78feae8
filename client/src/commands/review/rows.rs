//! The review queue as pages of one-line rows.

use crate::output::render::cut;
use crate::table;

const ROWS_PER_PAGE: usize = 40;
const CELL_CHARS: usize = 60;

pub struct Row {
    id: String,
    kind: String,
    project: String,
    note: String,
    /// Where a proposal leads, or why a note is in the queue.
    detail: String,
}

impl Row {
    pub fn new(id: &str, kind: &str, project: &str, note: &str, detail: &str) -> Self {
        let [note, detail] = [note, detail]
            .map(|text| cut(&Vec::from_iter(text.split_whitespace()).join(" "), CELL_CHARS));
        Self { id: id.into(), kind: kind.into(), project: project.into(), note, detail }
    }
}

pub fn table_of(rows: &[Row]) -> String {
    table!(rows, id, kind, project, note, detail)
}

/// Pages count from one, and one past the last gives the last.
pub fn page_of(rows: &[Row], number: usize) -> String {
    let pages = Vec::from_iter(rows.chunks(ROWS_PER_PAGE));
    let number = number.min(pages.len());
    let Some(page) = pages[..number].last() else { return "Nothing waits for review.".into() };
    let paging = match pages.len() {
        1 => String::new(),
        last => format!(" This is page {number} of {last}; `review list --page N` gives another."),
    };
    let (table, count) = (table_of(page), rows.len());
    format!(
        "{table}\n{count} to review, with `review show ID…`, `accept`, `reject` or `retag`.{paging}"
    )
}
