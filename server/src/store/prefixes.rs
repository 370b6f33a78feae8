//! Finds ids by their first characters.

use super::{Actor, Tx};
use crate::domain::failure::Outcome;

impl<A: Actor> Tx<A> {
    /// A few, of the notes, summaries and decisions that this transaction can see.
    pub async fn ids_beginning(&self, prefix: &str) -> Outcome<Vec<String>> {
        let sql = "SELECT id FROM (SELECT tenant, id FROM notes UNION ALL SELECT tenant, id FROM summaries
                                   UNION ALL SELECT tenant, id FROM decisions) ids
                   WHERE tenant = this_tenant() AND id >= $1 AND id < $1 || '~' LIMIT 15";
        self.column(sql, &[&prefix.to_lowercase()]).await
    }
}
