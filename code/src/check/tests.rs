use std::process::Command;

use agent_memory_api::Basis;
use jiff::Timestamp;
use tempfile::TempDir;

use super::*;

const CONFIG: &str = "TIMEOUT = 30\n\ndef parse_config(path):\n    return open(path).read()\n\n\
                      class Loader:\n    def load(self):\n        pass\n";

/// A real repository, whose first commit has `CONFIG` in `src/config.py`.
struct Repository(TempDir);

impl Repository {
    fn new() -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        repository.run(&format!(
            "git init -qb main; git config user.name dev; git config user.email dev@host
             mkdir src; printf '{CONFIG}' > src/config.py; echo 'pool_size: 8' > app.yaml; commit"
        ));
        repository
    }

    /// In the script, `commit` commits everything.
    fn run(&self, script: &str) {
        let script =
            format!("commit() {{ git add -A; git commit -qm \"${{1:-change}}\"; }}; {script}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(&self.0).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn git(&self) -> Git {
        Git::around(self.0.path()).unwrap()
    }

    /// A note that is written now, where the repository stands.
    fn note(&self, text: &str) -> Subject {
        let Git { head, branch, .. } = self.git();
        let claim = Claim {
            asserted_at: Timestamp::now(),
            basis: Basis::Commit,
            commit: Some(head),
            branch,
            ..mentions::claim_of(text, None)
        };
        Subject { claim, anchoring: None, earlier_head: None }
    }

    fn check(&self, note: &Subject) -> Finding {
        check(&self.git(), Target::WorkTree, std::slice::from_ref(note)).unwrap().remove(0)
    }

    /// A note on a repository that has been given this content, and that content changed.
    fn after(content: &str, text: &str, change: &str) -> (Self, Finding) {
        let repository = Self::new();
        repository.run(&format!("{content}; commit"));
        let note = repository.note(text);
        let before = repository.check(&note);
        assert!(before.stale.is_empty() && before.drift.is_empty(), "{text}");
        repository.run(&format!("{change}; commit Edit"));
        let finding = repository.check(&note);
        (repository, finding)
    }

    fn drift(&self, note: &Subject) -> Vec<(String, Option<String>)> {
        self.check(note).drift.into_iter().map(|it| (it.anchor, it.commit)).collect()
    }

    fn marks(&self, note: &Subject) -> String {
        let marks = self.check(note).stale.into_iter();
        Vec::from_iter(marks.map(|it| format!("{} {}", it.anchor, it.reason))).join(", ")
    }
}

#[test]
fn a_change_gives_the_mark_that_fits_it_and_any_other_edit_gives_none() {
    let rename = "sed -i s/parse_config/read_config/ src/config.py";
    let move_out = "printf 'def parse_config(path): pass' > src/io.py; sed -i 3,4d src/config.py";
    for (text, change, marks) in [
        ("parse_config is slow", rename, "parse_config gone"),
        ("parse_config is slow", "echo '# parse_config' > src/config.py", "parse_config gone"),
        ("parse_config is slow", "mv src/config.py CHANGELOG.md", "parse_config gone"),
        ("parse_config is slow", "sed -i s/open/load/ src/config.py", ""),
        ("parse_config is slow", move_out, ""),
        ("parse_config is slow", "rm src/config.py; echo 'def parse_config()' > a.ex", ""),
        ("parse_config in src/config.py", move_out, "parse_config moved"),
        ("parse_config in src/config.py", "mv src/config.py src/cfg.py", "src/config.py moved"),
        ("See config.py", "mkdir lib; mv src/config.py lib", ""),
        ("See config.py", "rm src/config.py", "config.py gone"),
        ("All is in src/", "git mv src lib", "src moved"),
        ("`TIMEOUT = 30` is short", "sed -i s/30/60/ src/config.py", "TIMEOUT changed"),
        ("TIMEOUT is in seconds", "sed -i s/30/60/ src/config.py", ""),
        ("`TIMEOUT = 30` is short", "sed -i 's/ = 30/: int = 30.0/' src/config.py", ""),
        ("pool_size is 8", "echo 'pool_size: 16' > app.yaml", "pool_size changed"),
        ("pool_size is small", "echo '# pool_size' > app.yaml", "pool_size gone"),
        ("Loader.load is lazy", "sed -i s/Loader/Reader/ src/config.py", "Loader.load gone"),
        (
            "Loader.load is lazy",
            "sed -i s/Loader/Base/ src/config.py; echo 'class Loader(Base): pass' >> src/config.py",
            "",
        ),
        ("Use pandas.read_csv, and plan_ahead in lib/plan.py", "rm src/config.py", ""),
    ] {
        let repository = Repository::new();
        let note = repository.note(text);
        assert_eq!(repository.marks(&note), "", "{text}");
        repository.run(change);
        assert_eq!(repository.marks(&note), marks, "{text}, after {change}");
        assert!(repository.check(&note).stale.iter().all(|mark| mark.commit.is_none()));
        repository.run("commit");
        let culprit = Some(repository.git().head);
        repository.run("echo more > other.sh; commit");
        assert_eq!(repository.marks(&note), marks, "{text}, after committing {change}");
        assert!(repository.check(&note).stale.iter().all(|mark| mark.commit == culprit));
        repository.run("git revert --no-edit HEAD^");
        assert_eq!(repository.marks(&note), "", "{text}, after reverting {change}");
    }
}

#[test]
fn a_mark_follows_a_symbol_to_the_commit_that_finally_renamed_it() {
    let repository = Repository::new();
    let note = repository.note("parse_config is slow");
    repository.run("git mv src/config.py src/cfg.py; commit Move");
    repository.run("sed -i s/parse_config/read_config/ src/cfg.py; commit Rename");
    let Stale { detail, commit, .. } = repository.check(&note).stale.remove(0);
    assert_eq!(commit, Some(repository.git().head));
    assert_eq!(
        detail,
        "parse_config is no longer in src/cfg.py, and seems to be read_config now (\"Rename\")"
    );
}

#[test]
fn work_that_was_uncommitted_is_anchored_by_its_commit_and_a_plan_is_not() {
    let repository = Repository::new();
    let plan = repository.note("parse_config becomes read_config");
    let report =
        Subject { claim: Claim { basis: Basis::WorkTree, ..plan.claim.clone() }, ..plan.clone() };
    assert!(repository.check(&report).anchoring.is_provisional);
    repository.run("sed -i s/parse_config/read_config/ src/config.py; commit");
    assert_eq!(repository.marks(&report), "");
    repository.run("sed -i s/read_config/get_config/ src/config.py; commit");
    assert_eq!(repository.marks(&report), "read_config gone");
    assert_eq!(repository.marks(&plan), "parse_config gone");
}

#[test]
fn a_confirmation_beside_uncommitted_work_accepts_that_work_and_no_later_change() {
    let repository = Repository::new();
    repository.run("sed -i s/parse_config/read_config/ src/config.py");
    let mut note = repository.note("parse_config and Loader.load are slow, as pool_size is 8");
    (note.claim.basis, note.claim.is_renewed) = (Basis::WorkTree, true);
    assert_eq!(repository.marks(&note), "");
    repository.run("commit");
    assert_eq!(repository.marks(&note), "");
    repository.run("echo 'pool_size: 16' > app.yaml; touch -d '1 second' app.yaml");
    assert_eq!(repository.marks(&note), "pool_size changed");
}

#[test]
fn a_note_without_a_commit_is_anchored_by_its_date() {
    let repository = Repository::new();
    let mut note = repository.note("parse_config is slow");
    (note.claim.basis, note.claim.commit) = (Basis::Date, None);
    repository.run("sed -i s/parse_config/read_config/ src/config.py; commit");
    assert_eq!(repository.marks(&note), "parse_config gone");
    (note.claim.asserted_at, note.claim.is_renewed) = (Timestamp::now(), true);
    assert_eq!(repository.marks(&note), "");
}

#[test]
fn a_branch_is_unmerged_until_its_work_arrives_in_any_way() {
    for merge in [
        "git merge -q work",
        "git merge -q --no-ff -m Done work",
        "git merge -q --squash work; commit Add; git branch -qD work",
        "echo 1 > other.sh; commit; git cherry-pick work; echo 'def retry_later(): 2' > src/retry.py; commit",
    ] {
        let repository = Repository::new();
        repository
            .run("git switch -qc work; echo 'def retry_later(): pass' > src/retry.py; commit");
        let note = repository.note("retry_later backs off");
        assert!(repository.check(&note).is_merged);
        repository.run("git switch -q main");
        let finding = repository.check(&note);
        assert!(!finding.is_merged && finding.stale.is_empty() && finding.anchors.len() == 1);
        repository.run(merge);
        assert!(repository.check(&note).is_merged, "{merge}");
        repository.run("rm src/retry.py; commit");
        assert_eq!(repository.marks(&note), "retry_later gone", "{merge}");
    }
}

#[test]
fn uncommitted_work_on_a_new_branch_is_not_merged() {
    let repository = Repository::new();
    let mut note = repository.note("retry_later backs off");
    (note.claim.branch, note.claim.basis) = (Some("work".into()), Basis::WorkTree);
    note.claim.asserted_at = Timestamp::now();
    assert!(!repository.check(&note).is_merged);
}

#[test]
fn a_branch_that_was_never_pushed_is_merged_once_its_names_arrive() {
    let repository = Repository::new();
    let mut note = repository.note("retry_later backs off");
    (note.claim.branch, note.claim.commit) = (Some("work".into()), Some("abc123".repeat(4)));
    assert!(!repository.check(&note).is_merged);
    repository.run("echo 'def retry_later(): pass' > src/retry.py; commit");
    let finding = repository.check(&note);
    assert!(!finding.is_waiting() && finding.paths == ["src/retry.py"]);
    repository.run("rm src/retry.py; commit 'Merge work'");
    assert_eq!(repository.marks(&note), "retry_later gone");
}

#[test]
fn a_note_from_a_branch_that_never_comes_is_held_against_the_code_of_its_date() {
    let repository = Repository::new();
    repository.run("GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -q --amend --no-edit");
    let mut note = repository.note("parse_config is slow");
    (note.claim.branch, note.claim.commit) = (Some("work".into()), Some("abc123".repeat(4)));
    note.claim.asserted_at = "2020-02-01T00:00:00Z".parse().unwrap();
    repository.run("sed -i s/parse_config/read_config/ src/config.py; commit");
    assert_eq!(repository.marks(&note), "parse_config gone");
}

#[test]
fn an_unknown_commit_a_shallow_clone_and_an_older_checkout_give_no_marks() {
    let repository = Repository::new();
    let note = repository.note("parse_config is slow");
    repository.run("sed -i s/parse_config/read_config/ src/config.py; commit");
    let mut unknown = note.clone();
    unknown.claim.commit = Some("abc123".repeat(4));
    assert_eq!(repository.marks(&unknown), "");

    let later = repository.note("read_config is fast");
    repository.run("git switch -q --detach HEAD^");
    assert_eq!(repository.marks(&later), "");

    repository.run("git switch -q main; git rev-parse HEAD > .git/shallow");
    assert_eq!(repository.marks(&note), "");
}

#[test]
fn a_change_is_told_by_its_paths_and_the_words_on_its_lines() {
    let repository = Repository::new();
    let first = repository.git().head;
    repository.run("sed -i s/30/LIMIT/ src/config.py; commit");
    let changes = changes::since(&repository.git(), &first).unwrap().unwrap();
    assert_eq!(Vec::from_iter(changes.paths), ["src/config.py"]);
    assert_eq!(Vec::from_iter(changes.words), ["LIMIT", "TIMEOUT"]);
    assert!(changes::since(&repository.git(), "abc123").unwrap().is_none());
}

#[test]
fn each_kind_of_anchor_is_marked_with_a_sentence_that_says_what_happened() {
    let client = r"printf 'class Client:\n  def __init__(self, app=None, proxies=None):\n    self.app = f(proxies=proxies)\n' > c.py; echo 'app = 1' > wsgi.py";
    let notebook = r#"printf '%s' '{"cells": [{"cell_type": "code", "source": ["%time\n", "def load_rows(): pass"], "outputs": [{"text": ["in load_rows"]}]}]}' > a.ipynb"#;
    for (content, text, change, detail) in [
        (
            r"printf 'class Basket {\n fun addVoucher() {}\n}\n' > B.kt; echo 'fun addVoucher() {}' > C.kt",
            "Basket.addVoucher rounds down",
            "sed -i s/addVoucher/redeem/ B.kt",
            "Basket.addVoucher is no longer in B.kt, and seems to be redeem now",
        ),
        (
            "echo 'extension Basket { func addVoucher() {} }' > B.swift",
            "Basket.addVoucher rounds down",
            "sed -i s/addVoucher/redeem/ B.swift",
            "Basket.addVoucher is no longer in B.swift, and seems to be redeem now",
        ),
        (
            "echo '<?php class Basket { function addVoucher() {} }' > B.php",
            "Basket::addVoucher rounds down",
            "sed -i s/addVoucher/redeem/ B.php",
            "Basket::addVoucher is no longer in B.php, and seems to be redeem now",
        ),
        (
            r"printf '.PHONY: lint-all\nlint-all:\n' > Makefile",
            "Before a push, make lint-all",
            "sed -i 2d Makefile",
            "Makefile no longer defines make lint-all",
        ),
        ("echo 'lint:' > Makefile", "Run `make lint`", "mv Makefile rules.mk", ""),
        ("echo 'clean:' > Makefile", "We make clean commits", "rm Makefile", ""),
        (
            r#"echo '{"scripts": {"test:e2e": "a"}}' > package.json"#,
            "`npm run test:e2e` needs Docker",
            "sed -i s/e2e/unit/ package.json",
            "package.json no longer defines npm run test:e2e",
        ),
        (
            "mkdir -p 'app/[id]'; touch 'app/[id]/page.tsx' app/page.tsx",
            "app/[id]/page.tsx is cached",
            "rm -r 'app/[id]'",
            "app/[id]/page.tsx was deleted",
        ),
        (
            "touch src/+page.svelte",
            "See `+page.svelte`",
            "rm src/+*",
            "src/+page.svelte was deleted",
        ),
        (
            "mkdir 文档; touch 文档/部署.md",
            "请看文档/部署.md里的步骤",
            "rm -r 文档",
            "文档/部署.md was deleted",
        ),
        (
            notebook,
            "load_rows is slow",
            "sed -i 's/def load_rows/def read_rows/' a.ipynb",
            "load_rows is no longer in a.ipynb, and seems to be read_rows now",
        ),
        (
            "echo 'twine==5.1.0' > requirements.txt",
            "twine==5.1.0 rejects our metadata",
            "sed -i s/5.1/6.1/ requirements.txt",
            "requirements.txt now has twine 6.1.0, and not 5.1.0",
        ),
        (
            "echo 'twine==5.1.0' > requirements.txt",
            "twine 5.1 is slow",
            "sed -i s/0/1/ requirements.txt",
            "",
        ),
        (
            client,
            "`Client`'s `app=` argument skips the network",
            "sed -i 's/app=None, //' c.py",
            "Client in c.py no longer has the parameter app",
        ),
        (client, "`Client`'s `app=` argument skips the network", "rm wsgi.py", ""),
        (client, "The `app=` argument skips the network", "rm wsgi.py", ""),
        (client, "Never pass `proxies` by position", "sed -i s/=proxies/=p/ c.py", ""),
        (
            "touch a",
            "parse_config is slow",
            "sed -i 3,4d src/config.py; echo 'def _parse_config(): pass' > src/io.py",
            "parse_config is no longer in src/config.py, and seems to be _parse_config in src/io.py now",
        ),
        (
            "touch a",
            "parse_config is slow",
            "sed -i 3,4d src/config.py; commit; echo 'from yaml import parse_config' >> src/config.py",
            "",
        ),
    ] {
        let (_, finding) = Repository::after(content, text, change);
        let details =
            Vec::from_iter(finding.stale.iter().map(|it| it.detail.replace(" (\"Edit\")", "")));
        assert_eq!(details.join("; "), detail, "{text}, after {change}");
    }
}

#[test]
fn a_note_for_a_folder_is_anchored_there_first() {
    let repository = Repository::new();
    repository.run("mkdir api; cp -r src api; commit");
    let mut note = repository.note("See src/config.py, and Loader.load");
    note.claim.folder = Some("api".into());
    assert_eq!(repository.check(&note).paths, ["api/src/config.py"]);
}

#[test]
fn a_changed_body_or_quoted_line_drifts_and_names_the_commit_that_did_it() {
    let (change, quote) = ("sed -i s/open/load/ src/config.py", "return open(path).read()");
    for (text, anchor) in
        [("parse_config is slow", "parse_config"), (&format!("It does `{quote}`"), quote)]
    {
        let repository = Repository::new();
        let note = repository.note(text);
        repository.run(
            "sed -i 's/(path)/( path ) /; s/read()/read()  # why/; s/pass/return 1/' src/config.py",
        );
        repository.run("commit; git mv src/config.py src/cfg.py; commit; git mv src/cfg.py src/config.py; commit");
        assert_eq!(repository.drift(&note), [], "{text}");
        repository.run(change);
        assert_eq!(repository.drift(&note), [(anchor.into(), None)]);
        repository.run("commit");
        let culprit = repository.git().head;
        repository.run("for n in 1 2 3; do echo \"A$n = 1\" >> src/config.py; commit; done");
        assert_eq!(repository.drift(&note), [(anchor.into(), Some(culprit))]);
        assert_eq!(repository.marks(&note), "");
        repository.run("sed -i 's/load( path/open( path/' src/config.py; commit");
        assert_eq!(repository.drift(&note), [], "{text}");
    }
}

#[test]
fn a_class_drifts_only_for_a_note_that_names_none_of_its_members() {
    let change = r"printf '    def save(self): pass\n' >> src/config.py";
    let drift = |text| Repository::after("touch a", text, change).1.drift.len();
    assert_eq!((drift("The Loader class is lazy"), drift("`Loader` is lazy in `load`")), (1, 0));
}

#[test]
fn the_work_that_was_uncommitted_beside_a_note_is_no_drift() {
    let repository = Repository::new();
    repository.run("sed -i s/open/load/ src/config.py");
    let mut note = repository.note("parse_config is fast now");
    note.claim.basis = Basis::WorkTree;
    assert_eq!(repository.drift(&note), []);
    repository.run("commit");
    assert_eq!(repository.drift(&note), []);
    repository.run("sed -i s/read/lines/ src/config.py; commit");
    assert_eq!(repository.drift(&note), [("parse_config".into(), Some(repository.git().head))]);
}
