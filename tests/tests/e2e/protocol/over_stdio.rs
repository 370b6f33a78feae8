//! The behaviour suite, through the stdio door.

#[path = "behaviour/mod.rs"]
mod behaviour;

fn store() -> agent_memory_tests::Private {
    agent_memory_tests::Private::start()
}
