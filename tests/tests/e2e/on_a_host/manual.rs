//! The commands of the README and the docs, as they are written.

use agent_memory_tests::{Database, Team};

/// The lines of a page's shell blocks that run this product.
fn commands(page: &str) -> Vec<String> {
    let text =
        std::fs::read_to_string(format!("{}/../{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let blocks = text.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    let is_ours = |line: &&str| line.trim_start_matches("sudo ").starts_with("agent-memory ");
    blocks
        .flat_map(str::lines)
        .filter(is_ours)
        .map(|line| line.split("  #").next().unwrap().into())
        .collect()
}

/// What the pages take for granted.
const PROPS: &str = r#"
    agent-memory --local add --project api "The API is versioned by date"
    mkdir -p ~/docs/decisions ~/.claude/projects/-w-api/memory; cp /keys/dev1.pub ~
    echo We use tabs | tee ~/preferences.md ~/docs/decisions/a.md ~/.claude/projects/-w-api/memory/b.md
    echo '{"type": "user", "message": {"role": "user", "content": "Why is the pool so small?"}}
        {"type": "assistant", "message": {"role": "assistant", "content": "The licence allows ten."}}' \
        > ~/.claude/projects/-w-api/session.jsonl
    echo '{"results": [{"memory": "From elsewhere"}]}' > ~/mem0.json"#;

#[test]
fn every_command_in_the_manual_runs() {
    let team = Team::bare(Database::Plain);
    team.install_package();
    team.set_up();
    team.run(
        "echo 'dev2 ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/dev2; \
         install -o dev2 -d /srv/{handbook,origin,api}",
    )
    .ok();
    team.run(
        "echo 127.0.0.1 memory.example.com >> /etc/hosts; chown dev2 /keys/dev2; \
         agent-memory setup --http",
    )
    .ok();
    for folder in ["/srv/handbook", "/srv/origin"] {
        team.commit("dev2", folder, &[("a.md", "# Deploys\n\nRoll back with `shipit revert`.")]);
    }
    team.run_as("dev2", &format!("git clone -q /srv/origin /srv/api; {PROPS}")).ok();
    let let_in = || {
        team.run(
            "agent-memory key rotate --role developer; \
             agent-memory key new --role developer --user dev2 > /token",
        )
        .ok()
    };
    let run = |line: &str| {
        team.run_as("dev2", &format!("cd; export AGENT_MEMORY_TOKEN=$(cat /token); {line}"))
    };
    let_in();
    let mut serial = 0;

    // Each page with what its reader types before the commands.
    for (page, prefix) in [
        ("README.md", ""),
        ("docs/commands.md", ""),
        ("docs/sessions.md", ""),
        ("docs/moving.md", ""),
        ("docs/agents.md", ""),
        ("docs/operations.md", "sudo "),
        ("docs/backups.md", "sudo "),
        ("docs/knowledge-base.md", "sudo "),
        ("docs/reconciler.md", "sudo "),
        ("docs/http.md", "sudo "),
    ] {
        for line in commands(page) {
            serial += 1;
            let is_a_members =
                ["--url", "agent-memory ask"].iter().any(|words| line.contains(words));
            let field = |command: &str, pointer: &str| {
                run(command).json().pointer(pointer).unwrap().as_str().unwrap().to_owned()
            };
            let note = |options: &str| {
                field(&format!("agent-memory {options} add --json Fact {serial}"), "/memory/id")
            };
            let id = match line.split(' ').nth(1).unwrap() {
                _ if !line.contains(" ID") => String::new(),
                "undo" => field("sudo agent-memory review log --json", "/decisions/0/id"),
                "purge" => note("--ssh dev2@localhost") + " --yes",
                _ => note(if prefix.is_empty() { "" } else { "--ssh dev2@localhost" }),
            };
            let backup = || field("sudo agent-memory backup --json", "/file") + " --replace";
            let line = (line.replace(" ID", &format!(" {id}")).replace("HOST", "dev2@localhost"))
                .replace("https://memory.example.com", "http://127.0.0.1:3102")
                .replace(
                    "dev1@memory.example.com client-config",
                    "dev2@localhost client-config --identity /keys/dev2",
                )
                .replace("FILE", &line.contains("FILE").then(backup).unwrap_or_default());
            run(&format!("{}{line}", if is_a_members { "" } else { prefix })).ok();
            if line.contains("key revoke") {
                let_in();
            }
        }
    }
    assert!(serial > 60, "only {serial} commands were found");
}
