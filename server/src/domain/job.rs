//! The kinds of work that the worker does, and how often each is tried.

use std::time::Duration;

/// To add a kind, add a variant here and give it a function in `jobs::lease::perform`. A worker
/// runs one job of each kind at a time for each tenant, so no kind waits for another.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum JobKind {
    /// Summarises one part of a session.
    Summary,
    /// Makes the vectors of everything in a tenant's backlog.
    Vectors,
    /// Finds the reversals among all of a tenant's notes. The metrics know it as `twins`.
    #[strum(to_string = "twins")]
    Reversals,
}

/// Where an unfinished job stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Failed,
}

/// How a job is tried again after a failure.
pub struct RetryPolicy {
    /// The seconds to wait after each failed attempt. The last one repeats.
    pauses: &'static [u64],
    max_attempts: Option<i32>,
}

impl JobKind {
    pub fn retry_policy(self) -> RetryPolicy {
        match self {
            // A note must get its vectors however long the model was down. The longest pause is
            // shorter than the 10 s for which `doctor` watches the backlog.
            Self::Vectors => RetryPolicy { pauses: &[1, 2, 4, 8], max_attempts: None },
            Self::Reversals => RetryPolicy { pauses: &[1, 5, 30, 300], max_attempts: None },
            // Five attempts leave room for two retries and for workers that were killed.
            _ => RetryPolicy { pauses: &[3, 20], max_attempts: Some(5) },
        }
    }
}

impl RetryPolicy {
    /// Attempts count from one.
    pub fn allows(&self, attempt: i32) -> bool {
        self.max_attempts.is_none_or(|most| attempt <= most)
    }

    pub fn pause_after(&self, attempt: i32) -> Duration {
        let place = usize::try_from(attempt - 1).unwrap_or(0).min(self.pauses.len() - 1);
        Duration::from_secs(self.pauses[place])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_is_given_up_on_and_vectors_never_are() {
        let (summary, vectors) = (JobKind::Summary.retry_policy(), JobKind::Vectors.retry_policy());
        assert_eq!([1, 2, 3].map(|attempt| summary.pause_after(attempt).as_secs()), [3, 20, 20]);
        assert!(summary.allows(5) && !summary.allows(6));
        assert_eq!([1, 4, i32::MAX].map(|it| vectors.pause_after(it).as_secs()), [1, 8, 8]);
        assert!(vectors.allows(i32::MAX));
    }
}
