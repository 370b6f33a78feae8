//! The behaviour suite, through the HTTP door.

#[allow(clippy::duplicate_mod, reason = "the same tests have to pass through both doors")]
#[path = "behaviour/mod.rs"]
mod behaviour;

fn store() -> agent_memory_tests::Private {
    agent_memory_tests::Private::behind_http("requests_per_second = 10000")
}
