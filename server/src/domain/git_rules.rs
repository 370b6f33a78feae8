//! Notes that follow a rules file in a source. A pull request changes one, and no member can.

use super::failure::{Code, Outcome};
use super::note::Note;

/// What such a note has as its `source`, where any other has the door that it came through.
pub const SOURCE: &str = "git";

/// What members may still say of a rule, since none of it changes what agents are told.
const OPEN_FIELDS: [&str; 5] =
    ["commit", "confirmed_by", "confirmed_at", "conflicts_with", "distinct_from"];

pub fn author(source: &str) -> String {
    format!("{SOURCE}:{source}")
}

/// Its file, after the name of its source.
pub fn file_of(note: &Note) -> &str {
    note.provenance.as_ref().and_then(|it| it.source.as_deref()).unwrap_or_default()
}

/// Refuses a member's or a reviewer's change to such a note.
pub fn check_change(before: &Note, after: &Note) -> Outcome<()> {
    let is_open = |field: &String| OPEN_FIELDS.contains(&field.as_str());
    if before.source != SOURCE || after.changed_since(before).iter().all(is_open) {
        return Ok(());
    }
    let (id, file) = (&before.id, file_of(before));
    Err(Code::Forbidden.because(format!(
        "{id} follows the file {file} in git; change it there with a pull request, or rate it wrong here"
    )))
}
