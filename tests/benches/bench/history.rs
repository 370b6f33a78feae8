//! Does `import --git` stream? It makes long histories of a real repository's messages.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_tests::Run;

use crate::stale::git;
use crate::store::Store;
use crate::timing::time;
use crate::transfer::watch;

pub fn run(repository: &Path) {
    let log = git(repository, &["log", "-z", "--no-merges", "--format=%B"]);
    // With only the long ones, most commits become notes, which is the slowest case.
    let messages: Vec<_> = log.split('\0').filter(|message| message.len() > 200).collect();
    for commits in [5000, 50_000] {
        let store = Store::empty("history", DEFAULT.name);
        let (tree, mut script) = (store.0.join("long"), String::new());
        git(&store.0, &["init", "-qb", "main", "long"]);
        for n in 0..commits {
            let message = messages[n % messages.len()].replacen('\n', &format!(", part {n}\n"), 1);
            let (when, length, file) = (1_500_000_000 + 600 * n, message.len(), n % 2000);
            writeln!(script, "commit refs/heads/main\ncommitter dev <dev@localhost> {when} +0000")
                .unwrap();
            writeln!(
                script,
                "data {length}\n{message}\nM 100644 inline src/{}/{file}.rs",
                file / 50
            )
            .unwrap();
            writeln!(script, "data <<END\n// {n}\nEND\n").unwrap();
        }
        Command::new("git")
            .args(["fast-import", "--quiet"])
            .current_dir(&tree)
            .run_with(script)
            .ok();
        for what in ["Import", "Again"] {
            let mut peaks = [0.0; 2];
            let took = time(|| peaks = watch(&store, &["import", "--git", tree.to_str().unwrap()]))
                / 1000.0;
            let ([client, server], notes) = (peaks, store.mcp().count());
            println!(
                "{what}, {commits} commits: {took:.1} s, {notes} notes; peak MB: client {client:.1}, server {server:.1}"
            );
        }
    }
}
