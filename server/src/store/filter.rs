//! The strict filters of a query, as a SQL condition with bound values.

use jiff::Timestamp;
use tokio_postgres::types::ToSql;

use crate::note::Status;
use crate::text::terms::tag_term;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub project: Option<String>,
    pub tags: Vec<String>,
    pub author: Option<String>,
    pub session_id: Option<String>,
    /// None admits every status.
    pub status: Option<Status>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub as_of: Option<Timestamp>,
    pub needs_review: bool,
    pub team_only: bool,
}

/// The values of a statement whose text is put together at run time.
#[derive(Default)]
pub(super) struct Bindings(Vec<Box<dyn ToSql + Send + Sync>>);

impl Bindings {
    /// Gives the placeholder that stands for `value`.
    pub fn add(&mut self, value: impl ToSql + Send + Sync + 'static) -> String {
        self.0.push(Box::new(value));
        format!("${}", self.0.len())
    }

    pub fn values(&self) -> Vec<&(dyn ToSql + Sync)> {
        self.0.iter().map(|value| value.as_ref() as _).collect()
    }
}

impl Filter {
    /// A condition on `notes n` that admits at most one version of each note.
    pub(super) fn condition(&self, bindings: &mut Bindings) -> String {
        let mut parts = vec![match self.as_of.map(|instant| bindings.add(instant)) {
            Some(then) => {
                format!("n.valid_from <= {then} AND (n.valid_to IS NULL OR n.valid_to > {then})")
            }
            None => "n.valid_to IS NULL".to_owned(),
        }];
        let texts = [
            ("project", &self.project),
            ("author", &self.author),
            ("session_id", &self.session_id),
        ];
        for (column, text) in texts {
            parts.extend(text.clone().map(|text| format!("n.{column} = {}", bindings.add(text))));
        }
        for (comparison, instant) in [(">=", self.since), ("<=", self.until)] {
            parts.extend(
                instant.map(|at| format!("n.occurred_at {comparison} {}", bindings.add(at))),
            );
        }
        for tag in &self.tags {
            parts.push(format!(
                "EXISTS (SELECT FROM postings t WHERE t.tenant = :tenant AND t.term = {}
                         AND t.note = n.id AND t.revision = n.revision)",
                bindings.add(tag_term(tag))
            ));
        }
        parts.extend(self.status.map(|status| format!("n.status = '{status}'")));
        parts.extend(self.needs_review.then(|| "n.review_reason IS NOT NULL".to_owned()));
        parts.extend(self.team_only.then(|| "n.private_to IS NULL".to_owned()));
        parts.join(" AND ")
    }
}
