//! Rows as aligned text.

use serde::Serialize;
use serde_json::Value;

use super::terminal::word;

/// Renders these fields of each row under their names, as in `table!(rows, id, note.author)`.
/// The compiler checks the fields.
#[macro_export]
macro_rules! table {
    ($rows:expr, $($($field:ident).+),+ $(,)?) => {
        $crate::output::table::align(
            &[$([$(stringify!($field)),+].last().copied().unwrap_or_default()),+],
            $rows.iter().map(|row| vec![$($crate::output::table::Cell::of(&row.$($field).+)),+]),
        )
    };
}

/// One value of a table, escaped so that it stays within its line.
pub struct Cell(String);

impl Cell {
    /// Spells the value as `--json` does, with `-` for none and commas between a list's items.
    pub fn of(value: &impl Serialize) -> Self {
        fn spell(value: &Value) -> String {
            match value {
                Value::Null => "-".into(),
                Value::String(text) => word(text),
                Value::Array(items) => items.iter().map(spell).collect::<Vec<_>>().join(","),
                other => other.to_string(),
            }
        }
        Self(spell(&serde_json::to_value(value).unwrap_or_default()))
    }
}

/// Aligns the rows under the headings. Each row has one cell for each heading.
pub fn align(headings: &[&str], rows: impl Iterator<Item = Vec<Cell>>) -> String {
    let heading = headings.iter().map(|heading| Cell(heading.to_uppercase())).collect();
    let rows: Vec<Vec<Cell>> = [heading].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].0.chars().count()).max();
    let widths: Vec<_> = (0..headings.len()).filter_map(width).collect();
    let line = |row: &Vec<Cell>| {
        let padded: Vec<_> =
            row.iter().zip(&widths).map(|(Cell(text), &width)| format!("{text:width$}")).collect();
        padded.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn fields_are_aligned_under_their_names_and_stay_within_their_line() {
        struct Note {
            tags: Vec<&'static str>,
        }
        struct Row {
            id: Option<u32>,
            note: Note,
        }
        let rows = [
            Row { id: Some(1234), note: Note { tags: vec!["a", "b\nc"] } },
            Row { id: None, note: Note { tags: vec![] } },
        ];
        assert_eq!(table!(rows, id, note.tags), "ID    TAGS\n1234  a,b\\nc\n-\n");
    }
}
