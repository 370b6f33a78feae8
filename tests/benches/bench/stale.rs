//! Are the right notes marked when a real repository moves from one commit to another, and how fast?
//!
//! What went is told by a pattern for definitions, which shares no code with the product's parsers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_tests::{Run, each};
use regex::Regex;
use serde_json::{Value, json};

use crate::drift;
use crate::quality::{mean, row};
use crate::store::Store;
use crate::timing::{compare, contest, median, time};

const DEFINITION: &str = r"^\s*(?:(?:@\w+|pub(?:\(\w+\))?|async|unsafe|const|export|default|public|private|protected|internal|fileprivate|open|final|static|abstract|override|mutating|actual|expect|inline|operator|data|sealed)\s+)*(?:def|class|fn|struct|enum|trait|func|fun|function|interface|protocol|object)\s+(?:<[^>]*> )?(?:\w+\.)?([A-Za-z_]\w{3,})(?:[^\w.]|$)";
const SOURCES: [&str; 9] =
    ["*.py", "*.rs", "*.go", "*.js", "*.ts", "*.rb", "*.kt", "*.swift", "*.php"];

/// A note, with its kind and whether the code that it names has gone.
struct Case {
    kind: &'static str,
    content: String,
    has_gone: bool,
}

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=bench", "-c", "user.email=bench@localhost"];
    Command::new("git").args(identity).args(arguments).current_dir(folder).run().ok()
}

pub fn run(repository: &Path, old: &str, new: &str) {
    let [old, new] =
        [old, new].map(|name| git(repository, &["rev-parse", &format!("{name}^{{commit}}")]));
    let (store, clone) = with_a_clone(repository, &old);
    let cases = cases(&clone, &old, &new);
    store.load(
        cases.iter().map(|it| json!({ "content": it.content, "project": "clone", "commit": old })),
    );
    store.cli(&["docs", "add", clone.to_str().unwrap(), "--project", "clone"]).ok();
    git(&clone, &["reset", "-q", "--hard", &new]);
    let took = time(|| store.cli(&["docs", "sync"]).ok());

    let export = store.cli(&["export"]).ok();
    let records = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let records = Vec::from_iter(records);
    let [marked, drifted] = ["stale", "drift"].map(|mark| {
        let having = records.iter().filter(|it| it[mark].is_array());
        BTreeSet::from_iter(having.map(|it| it["content"].as_str().unwrap().to_owned()))
    });
    println!("| measure | {old:.8} to {new:.8} |\n|---|---|");
    for (has_gone, what) in [(true, "went"), (false, "is still there")] {
        for kind in ["file", "symbol", "symbol in its file", "code"] {
            let among = cases
                .iter()
                .filter(|it| it.has_gone == has_gone && [it.kind, "code"].contains(&kind));
            let outcomes: Vec<_> = among.map(|it| marked.contains(&it.content)).collect();
            let figure = format!("{:.3} of {}", mean(outcomes.clone()), outcomes.len());
            row(&format!("Notes whose {kind} {what}, and are marked"), figure);
        }
    }
    drift::report(&clone, [&old, &new], &drifted);
    let check =
        store.command().args(["check", "--json", "--project", "clone"]).current_dir(&clone).run();
    let listed = each(&serde_json::from_str::<Value>(&check.stdout).unwrap()["results"], "content");
    row(
        "Notes on which `check` and the server differ",
        (&BTreeSet::from_iter(listed) ^ &marked).len().to_string(),
    );
    row("The sync, with its documents", format!("{:.1} s", took / 1000.0));
    for case in cases.iter().filter(|it| it.has_gone != marked.contains(&it.content)).take(40) {
        eprintln!("{}: {}", if case.has_gone { "missed" } else { "false alarm" }, case.content);
    }
}

/// An empty store, with a clone at `commit` in its folder.
fn with_a_clone(repository: &Path, commit: &str) -> (Store, PathBuf) {
    let store = Store::empty("stale", DEFAULT.name);
    git(&store.0, &["clone", "-q", "--no-checkout", repository.to_str().unwrap(), "clone"]);
    let clone = store.0.join("clone");
    git(&clone, &["checkout", "-q", "-B", "main", commit]);
    (store, clone)
}

/// One note for each source file, and two for each name that only one file defines.
fn cases(clone: &Path, old: &str, new: &str) -> Vec<Case> {
    let (before, after) = (definitions(clone, old), definitions(clone, new));
    let files = git(clone, &["ls-tree", "-r", "--name-only", new]);
    let mut cases = Vec::new();
    for path in BTreeSet::from_iter(before.values().flatten()) {
        let content = format!("Changes to {path} need a second review");
        cases.push(Case { kind: "file", content, has_gone: files.lines().all(|it| it != path) });
    }
    for (name, paths) in before.iter().filter(|(_, paths)| paths.len() == 1) {
        let (path, now) = (paths.first().unwrap(), after.get(name));
        let content = note_on(name);
        cases.push(Case { kind: "symbol", content, has_gone: now.is_none() });
        let content = format!("`{name}` in {path} must not be called twice");
        cases.push(Case {
            kind: "symbol in its file",
            content,
            has_gone: now.is_none_or(|it| !it.contains(path)),
        });
    }
    cases
}

pub fn note_on(name: &str) -> String {
    format!("`{name}` is slow on large inputs")
}

/// The files that define each name.
pub fn definitions(clone: &Path, commit: &str) -> BTreeMap<String, BTreeSet<String>> {
    let (pattern, mut found) = (Regex::new(DEFINITION).unwrap(), BTreeMap::<_, BTreeSet<_>>::new());
    for line in
        git(clone, &[&["grep", "-Iz", "-e", "", commit, "--"][..], &SOURCES].concat()).lines()
    {
        let Some((path, text)) = line[commit.len() + 1..].split_once('\0') else { continue };
        if let Some(name) = pattern.captures(text) {
            found.entry(name[1].to_owned()).or_default().insert(path.to_owned());
        }
    }
    found
}

pub fn speed(repository: &Path) {
    hooks();
    for notes in [1000, 100_000] {
        let (store, clone) = with_a_clone(repository, "HEAD");
        let names = Vec::from_iter(definitions(&clone, "HEAD").into_keys());
        let note = |n: usize| json!({ "content": format!("`{}` was slow in run {n}", names[n % names.len()]), "project": "clone" });
        store.command().arg("import").arg(store.file_of((0..notes).map(note))).run().ok();
        // The vectors play no part here, and making them would keep a core busy.
        store.sql("DELETE FROM backlog");
        let first = time(|| {
            store.cli(&["docs", "add", clone.to_str().unwrap(), "--project", "clone"]).ok()
        });
        store.sql("DELETE FROM section_backlog; ANALYZE");
        let sync = |round| {
            fs::write(clone.join("added.py"), format!("def added_{round}():\n    pass\n")).unwrap();
            git(&clone, &["add", "--all"]);
            git(&clone, &["commit", "-qm", "Change one file"]);
            time(|| store.cli(&["docs", "sync"]).ok())
        };
        let later = median((0..9).map(sync).collect());
        println!(
            "At {notes} notes, the first sync takes {:.1} s, and one with a changed file {later:.0} ms",
            first / 1000.0
        );
    }
}

/// In a repository of 50,000 files that the server has never seen.
fn hooks() {
    let store = Store::empty("stale", DEFAULT.name);
    let (tree, path) =
        (store.0.join("large"), |n: usize| format!("src/part{}/module{n}.py", n / 100));
    for n in 0..50_000 {
        let body: String = (0..20)
            .map(|k| format!("def step_{n}_{k}(job):\n    return job.run({k})\n\n"))
            .collect();
        fs::create_dir_all(tree.join(path(n)).parent().unwrap()).unwrap();
        fs::write(tree.join(path(n)), body).unwrap();
    }
    for arguments in [&["init", "-qb", "main"][..], &["add", "--all"], &["commit", "-qm", "All"]] {
        git(&tree, arguments);
    }
    let (commit, noted) =
        (git(&tree, &["rev-parse", "HEAD"]), Vec::from_iter((0..50_000).step_by(50)));
    store.load(noted.iter().map(|n| json!({ "content": format!("step_{n}_3 is slow on large jobs"), "project": "large", "commit": commit })));

    let hook = |event: &str, n: &usize| {
        let (prompt, file) = (format!("why is step_{n}_3 slow?"), tree.join(path(*n)));
        let input = json!({ "cwd": tree, "prompt": prompt, "tool_input": { "file_path": file } });
        let mut command = store.command();
        command
            .args(["hook", event])
            .env("XDG_STATE_HOME", store.0.join("hooks"))
            .run_with(input.to_string())
            .ok()
    };
    let sample = &noted[..15];
    let first = time(|| sample.iter().for_each(|n| while hook("file", n).is_empty() {}))
        / sample.len() as f64;
    println!("Until `hook file` first has a file's notes: {first:.0} ms");
    let told = |event, n: &usize| assert!(hook(event, n).contains(&format!("step_{n}_3")));
    let [file, prompt] =
        contest(&sample.repeat(4), [&mut |n| told("file", n), &mut |n| told("prompt", n)]);
    compare("`hook file`, warm", file, "`hook prompt`", prompt);
}
