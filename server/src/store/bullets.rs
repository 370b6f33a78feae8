//! Where promoted notes were committed. These statements need the operator's login.

use tokio_postgres::Row;
use tokio_postgres::types::Json;

use super::note_rows::json;
use super::{CuratorTx, WorkerTx};
use crate::domain::decision::{CommittedLine, Decision};
use crate::domain::document::Folder;
use crate::domain::failure::Outcome;
use crate::domain::ids::{DecisionId, NoteId, RunId};
use crate::domain::text::bullet::Spelling;

/// Flags the bullets of the notes `$1` at the versions `$2`.
pub(super) const MARK_ERASED: &str = "UPDATE bullets SET is_erased = true
    WHERE tenant = this_tenant() AND (note, version) IN (SELECT * FROM unnest($1::text[], $2::int[]))";

/// A note's version that was committed to a source's repository.
pub struct PromotedBullet {
    pub decision: DecisionId,
    pub run: RunId,
    pub note: NoteId,
    pub version: i32,
    /// The source's name, which may have been removed or given to another folder since.
    pub source: String,
    pub folder: Option<Folder>,
    pub base: Option<String>,
    /// What that version says now. After an erasure, it is no longer what was committed.
    pub content: Option<String>,
    pub spelling: Spelling,
    pub location: Option<CommittedLine>,
    pub is_applied: bool,
    /// None while the text is still the team's.
    pub withdrawn: Option<Withdrawn>,
}

/// Why a bullet has to go.
#[derive(Clone, Copy, PartialEq)]
pub enum Withdrawn {
    Erased,
    Private,
    Forgotten,
}

/// A bullet has to be taken back after its note has become private, which a curator cannot see.
impl WorkerTx {
    /// The text of the version that a decision promotes.
    pub async fn promoted_text(&self, decision: &Decision) -> Outcome<Option<String>> {
        let note = self.version(&decision.note, decision.version).await?;
        Ok(note.map(|note| note.content.as_str().into()))
    }

    /// A version that was made private stays so when its note is shared again. Its text is private
    /// unless the shared note still says the same.
    pub async fn bullets(&self) -> Outcome<Vec<PromotedBullet>> {
        let sql = "SELECT b.*, promoted.content,
                          d.promotion -> 'spelling' AS spelling,
                          (d.state = 'applied') IS TRUE AS is_applied,
                          (latest.audience <> '' OR promoted.audience <> ''
                             AND promoted.content <> latest.content) IS TRUE AS is_private,
                          (latest.status = 'forgotten') IS TRUE AS is_forgotten
                   FROM bullets b LEFT JOIN decisions d ON d.tenant = this_tenant() AND d.id = b.decision
                   LEFT JOIN note_versions promoted
                     ON (promoted.tenant, promoted.id, promoted.version) = (this_tenant(), b.note, b.version)
                   LEFT JOIN notes latest ON (latest.tenant, latest.id) = (this_tenant(), b.note)
                   WHERE b.tenant = this_tenant() ORDER BY b.note, b.decision";
        self.rows(sql, &[]).await?.iter().map(read).collect()
    }
}

impl CuratorTx {
    /// Records where a decision that is being applied is about to commit its bullet.
    pub async fn record_bullet(&self, decision: &DecisionId) -> Outcome<()> {
        let sql =
            "INSERT INTO bullets (tenant, decision, run, note, version, source, folder, owner,
                                        base_branch)
                   SELECT d.tenant, d.id, d.run, d.note, d.version, s.name, s.folder, s.owner,
                          s.base_branch
                   FROM decisions d JOIN sources s
                     ON s.tenant = this_tenant() AND s.name = d.promotion ->> 'source'
                   WHERE d.tenant = this_tenant() AND d.id = $1 AND d.state = 'applying'
                     AND d.action = 'new' AND s.base_branch IS NOT NULL
                   ON CONFLICT (tenant, decision) DO UPDATE
                   SET (run, version, source, folder, owner, base_branch) = (excluded.run, excluded.version,
                        excluded.source, excluded.folder, excluded.owner, excluded.base_branch)";
        self.run(sql, &[&decision]).await
    }

    pub async fn mark_bullets_erased(&self, versions: &[(NoteId, i32)]) -> Outcome<()> {
        let (ids, versions) = columns_of(versions);
        self.run(MARK_ERASED, &[&ids, &versions]).await
    }

    pub async fn set_bullet_location(
        &self,
        decision: &DecisionId,
        location: &CommittedLine,
    ) -> Outcome<()> {
        let sql = "UPDATE bullets SET location = $2 WHERE tenant = this_tenant() AND decision = $1";
        self.run(sql, &[&decision, &Json(location)]).await
    }

    /// The row stays while its decision is being applied, since the commit may be yet to come.
    pub async fn drop_bullet(&self, decision: &DecisionId) -> Outcome<()> {
        let sql =
            "DELETE FROM bullets WHERE tenant = this_tenant() AND decision = $1 AND NOT EXISTS (
                       SELECT FROM decisions
                       WHERE tenant = this_tenant() AND id = $1 AND state = 'applying')";
        self.run(sql, &[&decision]).await
    }

    /// Gives a decision the id that its commit has after the branch was rewritten.
    pub async fn set_promotion_commit(&self, decision: &DecisionId, commit: &str) -> Outcome<()> {
        let sql = "UPDATE decisions
                   SET promotion = promotion || jsonb_build_object('commit', $2::text)
                   WHERE tenant = this_tenant() AND id = $1";
        self.run(sql, &[&decision, &commit]).await
    }
}

/// The parameters of [`MARK_ERASED`].
pub(super) fn columns_of(versions: &[(NoteId, i32)]) -> (Vec<&str>, Vec<i32>) {
    versions.iter().map(|(id, version)| (id.as_str(), *version)).unzip()
}

fn read(row: &Row) -> Outcome<PromotedBullet> {
    let folder = row.get::<_, Option<&str>>("folder").zip(row.get::<_, Option<i64>>("owner"));
    let causes = [
        ("is_erased", Withdrawn::Erased),
        ("is_private", Withdrawn::Private),
        ("is_forgotten", Withdrawn::Forgotten),
    ];
    Ok(PromotedBullet {
        decision: row.get("decision"),
        run: row.get("run"),
        note: row.get("note"),
        version: row.get("version"),
        source: row.get("source"),
        folder: folder.map(|(path, owner)| Folder { path: path.into(), owner: owner as u32 }),
        base: row.get("base_branch"),
        content: row.get("content"),
        spelling: json(row, "spelling")?.unwrap_or_default(),
        location: json(row, "location")?,
        is_applied: row.get("is_applied"),
        withdrawn: causes.into_iter().find(|(column, _)| row.get(column)).map(|(_, cause)| cause),
    })
}
