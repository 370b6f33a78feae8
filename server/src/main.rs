//! agent-memory: one shared memory for a team's AI coding agents.

fn main() -> std::process::ExitCode {
    agent_memory::cli::run()
}
