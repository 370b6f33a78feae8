//! Tests of the built programs, in the tiers that `docs/testing.md` describes.

mod in_a_browser;
mod in_an_agent;
mod old_schemas;
mod on_a_host;
mod protocol;
mod seeded;
mod service;
mod slow_writes;
