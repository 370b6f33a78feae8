//! agent-memory: one shared memory for a team's AI coding agents. `docs/architecture.md` is the
//! map.

mod call;
mod caller;
mod cli;
mod decision;
mod document;
mod doors;
mod embedding;
mod failure;
mod keys;
mod knowledge;
mod local;
#[cfg(test)]
mod manual;
mod memory;
mod note;
mod operator;
mod owner;
mod random;
mod recall;
mod reconcile;
mod sessions;
mod site;
mod store;
mod summary;
mod text;
mod tools;
mod unix;
mod worker;

fn main() -> std::process::ExitCode {
    cli::run()
}
