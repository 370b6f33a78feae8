//! Tests of the built programs, in the tiers that `docs/testing.md` describes.

mod on_a_host;
mod protocol;
mod seeded;
mod service;
mod slow_writes;
