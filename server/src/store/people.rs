//! The readable names of authors who come from an OIDC issuer.

use super::{Actor, Tx};
use crate::domain::failure::Outcome;

impl<A: Actor> Tx<A> {
    pub async fn set_name(&self, member: &str, name: &str) -> Outcome<()> {
        let sql = "INSERT INTO people SELECT this_tenant(), $1::text, $2::text WHERE NOT EXISTS (
                       SELECT FROM people WHERE tenant = this_tenant() AND member = $1 AND name = $2)
                   ON CONFLICT (tenant, member) DO UPDATE SET name = $2";
        self.run(sql, &[&member, &name]).await
    }
}
