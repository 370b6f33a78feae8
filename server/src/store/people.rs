//! The readable names of authors who come from an OIDC issuer.

use super::{Actor, Tx};
use crate::domain::caller::OIDC_USER;
use crate::domain::failure::Outcome;

/// An expression for the readable name of `member`, or null. Nobody can name a member this way.
pub(super) fn name_of(member: &str) -> String {
    format!(
        "CASE WHEN {member} ^@ '{OIDC_USER}' THEN
             (SELECT name FROM people p WHERE p.tenant = :tenant AND p.member = {member}) END"
    )
}

impl<A: Actor> Tx<A> {
    pub async fn set_name(&self, member: &str, name: &str) -> Outcome<()> {
        let sql = "INSERT INTO people SELECT :tenant, $1::text, $2::text WHERE NOT EXISTS (
                       SELECT FROM people WHERE tenant = :tenant AND member = $1 AND name = $2)
                   ON CONFLICT (tenant, member) DO UPDATE SET name = $2";
        self.run(sql, &[&member, &name]).await
    }
}
