//! Finds ids by their first characters.

use super::{Actor, Tx};
use crate::domain::failure::Outcome;

impl<A: Actor> Tx<A> {
    /// A few, of the notes, summaries and decisions that this transaction can see.
    pub async fn ids_beginning(&self, prefix: &str) -> Outcome<Vec<String>> {
        let of = |table| {
            format!(
                "(SELECT DISTINCT id FROM {table} WHERE tenant = :tenant AND id >= $1 AND id < $2
                  ORDER BY id LIMIT 5)"
            )
        };
        let (sql, prefix) = (
            ["notes", "summaries", "decisions"].map(of).join(" UNION ALL "),
            prefix.to_lowercase(),
        );
        let rows = self.rows(&sql, &[&prefix, &format!("{prefix}~")]).await?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }
}
