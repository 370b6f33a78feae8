//! The guides, from top to bottom: each command is run, and has to print what the guide shows.

use std::collections::HashMap;

use agent_memory_tests::{Database, Host, Team, eventually};
use regex::{Regex, escape};

use super::install::bring_the_release;

/// What differs from run to run: a key that the guide has shortened, a note's id, a commit, a date and a
/// backup's time.
const VARYING: &str =
    r"\w+…\w+|\bm[a-z]*\d[0-9a-z]*\b|\b[0-9a-f]{10}\b|\b20\d\d-\d\d-\d\d\b|\d{8}T\d{9}Z";

struct Step {
    /// What stands before the `$`.
    prompt: String,
    command: String,
    /// A line that is only `…` stands for any number of lines.
    output: Vec<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let text =
        std::fs::read_to_string(format!("{}/../docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let blocks = text.split("```console\n").skip(1).map(|block| block.split("```").next().unwrap());
    let (start, mut steps) = (Regex::new(r"^(\w*)\$ (.*)").unwrap(), Vec::<Step>::new());
    for line in blocks.flat_map(str::lines) {
        match (start.captures(line), steps.last_mut()) {
            (Some(parts), _) => steps.push(Step {
                prompt: parts[1].into(),
                command: parts[2].into(),
                output: Vec::new(),
            }),
            (None, Some(step)) if step.output.is_empty() && line.starts_with("    ") => {
                step.command += &format!("\n{line}")
            }
            (None, step) => step.unwrap().output.push(line.into()),
        }
    }
    steps
}

/// `accounts` has the user for each prompt. Each keeps their working folder from one command to the next.
fn follow(page: &str, host: &Host, accounts: &[(&str, &str)]) {
    let (varying, steps) = (Regex::new(VARYING).unwrap(), steps(page));
    assert!(steps.len() > 8, "only {} commands were found in {page}", steps.len());
    let mut real_values = HashMap::<String, String>::new();
    for Step { prompt, command, output } in steps {
        let user = accounts.iter().find(|(it, _)| *it == prompt).unwrap().1;
        let command =
            real_values.iter().fold(command, |line, (shown, real)| line.replace(shown, real));
        let line = format!(
            "PATH=~/.local/bin:$PATH; cd $(cat ~/.cwd 2> /dev/null); exec 2>&1\n{command}\npwd > ~/.cwd"
        );
        let pattern = |line: &String| match line.as_str() {
            "…" => r"(?:.*\n)*?".into(),
            _ => varying.split(line).map(escape).collect::<Vec<_>>().join(r"(\S+)") + r" *\n",
        };
        let expected =
            Regex::new(&format!("^{}$", String::from_iter(output.iter().map(pattern)))).unwrap();
        let run = || {
            let printed = host.run_as(user, &line).ok();
            if printed.is_empty() { printed } else { printed + "\n" }
        };
        let mut printed = run();
        // On a busy machine, a hook's first connection can take longer than the hook waits.
        if command.contains(" hook ") && printed.is_empty() {
            eventually("the hook answers", || {
                printed = run();
                !printed.is_empty()
            });
        }
        let found = expected.captures(&printed);
        let found = found.unwrap_or_else(|| panic!("{page}: `{command}` printed:\n{printed}"));
        let shown = output.iter().flat_map(|line| varying.find_iter(line));
        for (shown, real) in shown.zip(found.iter().skip(1).flatten()) {
            real_values.insert(shown.as_str().into(), real.as_str().into());
        }
    }
}

/// With the release folder, git's identity, and the folder by which Claude Code is found.
fn add_person(host: &Host, name: &str) {
    host.add_user(name);
    let line = "cd; ln -s /share/release; mkdir .claude
                git config --global user.name Dev; git config --global user.email dev@localhost";
    host.run_as(name, line).ok();
}

#[test]
fn the_guides_for_myself_and_to_notes_can_be_followed() {
    let host = Host::boot();
    bring_the_release(&host);
    host.run("rm -r /usr/lib/postgresql").ok();
    add_person(&host, "dev");
    follow("guide-for-myself.md", &host, &[("", "dev")]);
    host.run("rm ~dev/.cwd").ok();
    follow("guide-to-notes.md", &host, &[("", "dev")]);
}

#[test]
fn the_guide_for_my_team_can_be_followed() {
    let team = Team::bare(Database::Container);
    bring_the_release(&team);
    let accounts = [("server", "admin1"), ("dev1", "laptop1"), ("dev2", "laptop2")];
    for (_, name) in accounts {
        add_person(&team, name);
    }
    team.run(
        "rm /etc/ssh/ssh_config.d/keys.conf; echo 127.0.0.1 memory.example.com >> /etc/hosts
         echo 'admin1 ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/admin1",
    )
    .ok();
    follow("guide-for-my-team.md", &team, &accounts);
}
