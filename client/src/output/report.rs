//! What `doctor` found.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::terminal::{Output, word};

#[derive(Default)]
pub struct Report(Vec<Check>);

/// A report as `--json` prints it.
#[derive(Serialize)]
struct Summary<'a> {
    ok: bool,
    checks: &'a [Check],
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    status: Status,
    cause: String,
    fix: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Warning,
    Fault,
}

impl Finding {
    pub fn fault(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Fault, cause: cause.into(), fix: fix.into() }
    }

    pub fn warning(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, ..Self::fault(cause, fix) }
    }

    /// An optional part that is not configured. It is neither a fault nor a warning.
    pub fn unset(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Ok, ..Self::fault(cause, fix) }
    }
}

impl Report {
    /// A check that could not run is a fault too.
    pub fn add(&mut self, name: &'static str, findings: Result<Vec<Finding>>) {
        let unchecked = |error| {
            vec![Finding::fault(
                format!("cannot check: {error:#}"),
                "mend that, and run doctor again",
            )]
        };
        let findings = findings.unwrap_or_else(unchecked);
        let status = findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Ok);
        self.0.push(Check { name, status, findings });
    }

    pub fn show(&self, output: Output) -> Result<ExitCode> {
        let is_sound = self.0.iter().all(|check| check.status != Status::Fault);
        output.show(&Summary { ok: is_sound, checks: &self.0 }, || {
            self.0.iter().map(Check::as_text).collect()
        })?;
        Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl Check {
    fn as_text(&self) -> String {
        let label = match self.status {
            Status::Ok if self.findings.is_empty() => "ok",
            Status::Ok => "unset",
            Status::Warning => "warning",
            Status::Fault => "FAULT",
        };
        let finding = |Finding { cause, fix, .. }: &Finding| {
            format!("           {}\n           fix: {}\n", word(cause), word(fix))
        };
        format!(
            "{label:<8} {}\n{}",
            self.name,
            self.findings.iter().map(finding).collect::<String>()
        )
    }
}
