//! A pattern in `commands`: a program and some of its words, such as `git push --force`.

use std::collections::{HashMap, HashSet};

use crate::Refusal;
use crate::arguments::{Arguments, is_like};
use crate::launchers::{SHELLS, file_name, is_assignment, is_run_by, without_version};
use crate::shell::{Invocation, Script};

/// An agent runs these all the time.
const EVERYDAY: [&str; 12] =
    ["cat", "cd", "echo", "env", "find", "git", "grep", "head", "ls", "rg", "sed", "tail"];

#[derive(Debug)]
pub struct Pattern {
    assignments: Vec<String>,
    program: String,
    arguments: Arguments,
    is_everyday: bool,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let is_operator = |word: &str| ["|", "||", "&&", "&", ">", ">>", "<"].contains(&word);
        if text.contains('\n')
            || text.split(' ').any(|it| is_operator(it) || it.ends_with([';', ',']))
        {
            return Err(Refusal("is more than one command; give one program and its words"));
        }
        if text.starts_with('^') || text.ends_with('$') || text.contains(".*-") {
            return Err(Refusal(
                "is a regular expression; give plain words, as in git push --force",
            ));
        }
        let mut words = shlex::split(text).ok_or(Refusal("has a quote that is not closed"))?;
        // The prompt, in a command that was copied from a terminal.
        words.retain(|word| word != "$");
        let count = words.iter().take_while(|word| is_assignment(word)).count();
        let assignments = words.drain(..count).collect();
        // Any words may follow a pattern anyway.
        while words.len() > 1 && words.pop_if(|word| word == "*").is_some() {}
        let Some((program, arguments)) = words.split_first() else {
            return Err(Refusal("names no program; begin with one, as in git push --force"));
        };
        let name = file_name(program);
        if name.contains(['*', '?']) {
            return Err(Refusal("would match too many commands; begin with a program's name"));
        }
        // Such as the `DROP` of a statement in SQL.
        let is_shouted = name.len() > 2 && name.bytes().all(|byte| byte.is_ascii_uppercase());
        if name.starts_with('-') || !name.contains(char::is_alphanumeric) || is_shouted {
            return Err(Refusal("names no program; begin with one, as in git push --force"));
        }
        if SHELLS.contains(&name) && arguments.iter().all(|word| word.starts_with('-')) {
            return Err(Refusal("would match nearly every command; name what the shell runs"));
        }
        // `python manage.py` runs the same as `./manage.py`.
        let start = usize::from(arguments.first().is_some_and(|it| is_run_by(name, it)));
        let (program, arguments) = (words[start].clone(), &words[start + 1..]);
        let is_everyday = arguments.is_empty() && EVERYDAY.contains(&name);
        Ok(Self {
            assignments,
            arguments: Arguments::of(file_name(&program), arguments),
            program,
            is_everyday,
        })
    }

    /// True for a pattern such as `cd`, with which a guard would stop the start of every session.
    pub fn is_everyday(&self) -> bool {
        self.is_everyday
    }

    /// For an invocation of a program with this pattern's name.
    fn matches(
        &self,
        Invocation { assignments, words }: &Invocation,
        arguments: &Arguments,
    ) -> bool {
        let is_set = |wanted: &String| assignments.iter().any(|it| is_like(wanted, it));
        // `scripts/test` is not the shell's `test`.
        let needs_a_path = self.program.contains('/')
            && !self.program.starts_with('/')
            && !file_name(&self.program).contains('.');
        (words[0].contains('/') || !needs_a_path)
            && self.assignments.iter().all(is_set)
            && arguments.have(&self.arguments)
    }
}

/// The places of those patterns that match a command which the script runs, in order.
pub fn matching(patterns: &[&str], source: &str) -> Vec<usize> {
    // Most scripts name none of the programs, and then nothing has to be parsed.
    let unquoted = source.replace(['"', '\'', '\\'], "");
    let names: HashSet<_> = [source, &unquoted].into_iter().flat_map(name_parts).collect();
    let is_named = |text: &str| {
        let mut words = text.split(' ').filter(|word| *word != "$" && !is_assignment(word));
        let program = file_name(words.next().unwrap_or_default());
        let script = words.next().filter(|word| is_run_by(program, word));
        name_parts(script.map_or(program, file_name)).all(|part| names.contains(part))
    };
    let mut by_program: HashMap<String, Vec<(usize, Pattern)>> = HashMap::new();
    for (place, text) in patterns.iter().enumerate().filter(|(_, text)| is_named(text)) {
        if let Ok(pattern) = Pattern::parse(text) {
            let program = without_version(file_name(&pattern.program)).to_owned();
            by_program.entry(program).or_default().push((place, pattern));
        }
    }
    if by_program.is_empty() {
        return Vec::new();
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for invocation in &Script::parse(source).invocations {
        let program = without_version(file_name(&invocation.words[0]));
        if let Some(open) = by_program.get_mut(program)
            && seen.insert((&invocation.assignments, &invocation.words))
        {
            let arguments = Arguments::of(program, &invocation.words[1..]);
            let matched =
                open.extract_if(.., |(_, pattern)| pattern.matches(invocation, &arguments));
            found.extend(matched.map(|(place, _)| place));
        }
    }
    found.sort_unstable();
    found
}

fn name_parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|part| !part.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(pattern: &str, matched: &[&str], unmatched: &[&str]) {
        for (sources, expected) in [(matched, true), (unmatched, false)] {
            for source in sources {
                assert_eq!(matching(&[pattern], source) == [0], expected, "{pattern} on {source}");
            }
        }
    }

    #[test]
    fn a_command_matches_wherever_it_really_runs() {
        let matched = [
            "terraform apply",
            "cd infra && terraform -chdir=prod apply -auto-approve | tee log",
            "for d in a b; do\n  (cd $d; terraform \\\n apply)\ndone",
            "if ! terraform apply; then exit 1; fi",
            "echo \"$(terraform apply)\"",
            "x=`terraform apply`",
            "diff <(terraform apply) b",
            "bash -lc 'cd a; terraform apply'",
            "sh -c \"echo a\nterraform apply\"",
            "bash -euo pipefail -c \"bash -c 'terraform apply'\"",
            "eval terraform apply",
            "sudo -iu ops bash -xeuo pipefail -c 'terraform $OPTS apply'",
            "$SUDO ${TF:-terraform} 2>&1 apply",
            "aws-vault exec prod -- docker compose exec -u me web terraform apply",
            "ssh -p 22 ops 'cd infra; terraform apply'",
            "sudo -u ops env -u X A=1 timeout -s KILL 5m nice terraform apply",
            "TF_LOG=debug /usr/local/bin/terraform apply",
            "TF=terraform; $TF apply",
            "export RUN='terraform apply'; ${RUN}",
            "\"terra\"form 'apply'",
            "\\terraform apply",
            "ls | xargs -n 1 terraform apply",
            "find . -name x -exec terraform apply {} \\;",
            "cat <<EOF | terraform apply\nyes\nEOF",
            "cat <<EOF\n$(terraform apply)\nEOF",
            "terraform.exe apply > out 2>&1 &",
            "terraform apply\r\necho done\r\n",
        ];
        let unmatched = [
            "terraform plan",
            "terraform plan -out apply",
            "terraform help apply",
            "terraform apply -help",
            "terraform -C apply plan",
            "echo terraform apply",
            "git commit -m 'terraform apply; done'",
            "grep -r \"terraform apply\" docs",
            "ls # then terraform apply",
            "cat > run.sh <<'EOF'\nterraform apply\n$(terraform apply)\nEOF",
            "git commit -m \"$(cat <<'EOF'\nterraform apply\nEOF\n)\"",
            "echo '$(terraform apply)'",
            "RUN='terraform apply'",
            "command -v terraform apply",
            "bash -n terraform apply",
            "my-terraform apply",
            "terraform apply-all",
        ];
        check("terraform apply", &matched, &unmatched);
    }

    #[test]
    fn options_may_stand_anywhere_and_in_any_spelling() {
        check(
            "git push --force",
            &["git -C a push origin main --force", "git push -uf origin", "git push >log --force"],
            &[
                "git push",
                "git push --force-with-lease",
                "git push --force --dry-run",
                "git stash push --force",
                "git push -- --force",
            ],
        );
        check(
            "rm -rf build",
            &["rm -fr ./build/", "rm --recursive -f a b build/*"],
            &["rm -r build", "rm -rf builds"],
        );
        check(
            "kubectl --context prod delete",
            &["kubectl delete pod a --context=prod"],
            &["kubectl --context dev delete pod prod", "kubectl --context dev -s prod delete"],
        );
        check("cargo publish", &["cargo +nightly publish"], &["cargo run publish"]);
        check("make deploy", &["make clean deploy"], &["make deploy-docs"]);
        check("DEBUG=1 npm start", &["env DEBUG=1 npm start"], &["npm start"]);
        check(
            "git push origin release-*",
            &["git push -u origin release-2"],
            &["git push origin a"],
        );
    }

    #[test]
    fn a_program_is_known_behind_its_runner_and_a_script_by_its_path() {
        for pattern in ["manage.py migrate", "python3 manage.py migrate"] {
            let matched = [
                "python -u manage.py migrate",
                "./manage.py migrate",
                "uv --directory a run manage.py migrate",
            ];
            check(pattern, &matched, &["python manage.py test", "vim manage.py migrate"]);
        }
        check(
            "pytest test/slow",
            &["python3.12 -m pytest a.py test/slow/b.py::c", "uv run --with x pytest test/slow"],
            &["pip install pytest test/slow", "pytest test/slower"],
        );
        check(
            "prisma migrate reset",
            &["npx -y prisma@5 migrate reset", "pnpm --filter api prisma migrate reset"],
            &["npx prisma migrate dev"],
        );
        check(
            "scripts/test",
            &["./scripts/test", "bash scripts/test"],
            &["test -f a", "cat scripts/test"],
        );
    }

    #[test]
    fn a_pattern_that_is_no_command_or_matches_all_is_refused_with_the_reason() {
        for (pattern, reason) in [
            ("*", "too many"),
            ("* push", "too many"),
            ("bash -c", "nearly every"),
            ("--force", "no program"),
            ("A=1", "no program"),
            ("curl x | sh", "more than one"),
            ("cd a; make", "more than one"),
            ("echo 'a", "quote"),
            ("npm ci, npm install", "more than one"),
            ("^git push.*--force$", "regular expression"),
            ("DROP TABLE", "no program"),
        ] {
            let refusal = Pattern::parse(pattern).unwrap_err().to_string();
            assert!(refusal.contains(reason), "{pattern}: {refusal}");
        }
    }
}
