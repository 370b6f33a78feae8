//! The result of a whole import, added up from its pages.

use std::collections::BTreeMap;
use std::path::PathBuf;

use agent_memory_api::Warning;
use agent_memory_api::id::RunId;
use agent_memory_api::tools::{Imported, Reply};
use serde::Serialize;

use crate::output::terminal::{self, Progress, word};

/// How many rejections the result lists. Standard error gets them all.
const MAX_LISTED: usize = 100;

/// The line that a record starts on.
#[derive(Clone, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u64,
}

#[derive(Default, Serialize)]
pub struct Totals {
    dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    imported: usize,
    private: usize,
    archived: usize,
    updated: usize,
    duplicates: usize,
    pub failed: usize,
    projects: BTreeMap<String, usize>,
    rejected: Vec<Rejected>,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct Rejected {
    #[serde(flatten)]
    place: Place,
    error: String,
}

impl Totals {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    pub fn add(&mut self, page: &Reply<Imported>) {
        self.run.clone_from(&page.run);
        self.imported += page.imported;
        self.private += page.private;
        self.archived += page.archived;
        self.updated += page.updated;
        self.duplicates += page.duplicates;
        for (name, notes) in &page.projects {
            *self.projects.entry(name.clone()).or_default() += notes;
        }
        for warning in &page.warnings {
            // Warnings about files can fill only the first half, so they crowd out none of these.
            if self.warnings.len() < 2 * MAX_LISTED && !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }

    pub fn warn(&mut self, place: &Place, message: &str, progress: &Progress) {
        let message = place.before(message);
        if self.warnings.len() < MAX_LISTED {
            self.warnings.push(Warning { code: agent_memory_api::Notice::FileWarning, message });
        } else {
            progress.aside(|| terminal::complain("warning:", &message));
        }
    }

    pub fn reject(&mut self, place: &Place, error: &str, progress: &Progress) {
        self.failed += 1;
        progress.aside(|| terminal::complain("error:", &place.before(error)));
        if self.rejected.len() < MAX_LISTED {
            self.rejected.push(Rejected { place: place.clone(), error: error.into() });
        }
    }

    /// Puts the rejections in the files' order. The server's arrive later than the reader's.
    pub fn sort(&mut self) {
        self.rejected.sort_by_cached_key(|it| (PathBuf::from(&it.place.file), it.place.line));
    }

    pub fn so_far(&self) -> String {
        format!("{} imported, {} skipped", self.imported, self.duplicates)
    }

    pub fn as_text(&self) -> String {
        let Self { imported, private, updated, duplicates, failed, .. } = self;
        let verb = if self.dry_run { "Would import" } else { "Imported" };
        let mut lines = vec![format!(
            "{verb} {imported} note(s), {private} of them private. {updated} updated, \
             {duplicates} already there, {failed} failed."
        )];
        lines.extend(
            self.projects.iter().map(|(name, count)| format!("{count:>7}  {}", word(name))),
        );
        if self.archived != 0 {
            let (count, verb) = (self.archived, if self.dry_run { "would go" } else { "went" });
            lines.push(format!(
                "{count} {verb} to the archive, which is searched and seldom told unasked."
            ));
        }
        if *imported != 0 && !self.dry_run {
            lines.push(
                "Keywords find them now. `agent-memory status --wait` waits for their vectors."
                    .into(),
            );
        }
        if let Some(run) = self.run.as_ref().filter(|_| imported + updated != 0) {
            lines.push(format!("`agent-memory import --undo {run}` takes this import back."));
        }
        lines.join("\n")
    }
}

impl Place {
    fn before(&self, message: &str) -> String {
        format!("{}, line {}: {message}", word(&self.file), self.line)
    }
}
