//! A pattern in `commands`: a program and some of its words, such as `git push --force`.

use std::collections::{HashMap, HashSet};

use crate::Refusal;
use crate::launchers::{SHELLS, file_name, is_assignment, without_version};
use crate::shell::{Invocation, Script};

/// Their operands are a list of targets or files, and not a subcommand with its arguments.
const TAKE_A_LIST: [&str; 6] = ["make", "gradle", "gradlew", "mvn", "rake", "rm"];
/// An option of one dash and more letters than this, such as `-delete`, is a word of its own.
const MAX_BUNDLED_LETTERS: usize = 4;

#[derive(Debug)]
pub struct Pattern {
    assignments: Vec<String>,
    program: String,
    arguments: Vec<String>,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let is_operator = |word: &str| ["|", "||", "&&", "&", ">", ">>", "<"].contains(&word);
        if text.contains('\n') || text.split(' ').any(|it| is_operator(it) || it.ends_with(';')) {
            return Err(Refusal("is more than one command; give one program and its words"));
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
        if name.starts_with('-') || !name.contains(char::is_alphanumeric) {
            return Err(Refusal("names no program; begin with one, as in git push --force"));
        }
        if SHELLS.contains(&name) && arguments.iter().all(|word| word.starts_with('-')) {
            return Err(Refusal("would match nearly every command; name what the shell runs"));
        }
        Ok(Self { assignments, program: program.clone(), arguments: split_values(arguments) })
    }

    fn matches(&self, Invocation { assignments, words }: &Invocation) -> bool {
        let is_set = |wanted: &String| assignments.iter().any(|it| is_like(wanted, it));
        if !self.is_program(&words[0]) || !self.assignments.iter().all(is_set) {
            return false;
        }
        let given = split_values(&words[1..]);
        let options = &given[..given.iter().position(|it| it == "--").unwrap_or(given.len())];
        let (mut operands, mut wanted) = (Vec::new(), self.arguments.iter().peekable());
        while let Some(word) = wanted.next() {
            if !is_option(word) {
                operands.push(word);
            } else if !has_option(options, word) && !(word == "--" && given.contains(word)) {
                return false;
            } else if let Some(value) = wanted.peek().filter(|next| !is_option(next)) {
                // An option with its value may stand anywhere.
                let is_pair = |pair: &[String]| pair[0] == *word && is_like(value, &pair[1]);
                if given.windows(2).any(is_pair) {
                    wanted.next();
                }
            }
        }
        has_operands(&given, &operands, TAKE_A_LIST.contains(&file_name(&self.program)))
    }

    fn is_program(&self, given: &str) -> bool {
        let (own, name) = (file_name(&self.program), file_name(given));
        // `scripts/test` is not the shell's `test`.
        let is_script = self.program.contains('/') && !self.program.starts_with('/');
        (own == name || own == without_version(name)) && (!is_script || given.contains('/') || own.contains('.'))
    }
}

/// The places of those patterns that match a command which the script runs, in order.
pub fn matching(patterns: &[&str], source: &str) -> Vec<usize> {
    // Most scripts name none of the programs, and then nothing has to be parsed.
    let unquoted = source.replace(['"', '\'', '\\'], "");
    let names: HashSet<_> = [source, &unquoted].into_iter().flat_map(name_parts).collect();
    let is_named = |text: &str| {
        let program = text.split(' ').find(|word| *word != "$" && !is_assignment(word));
        name_parts(file_name(program.unwrap_or_default())).all(|part| names.contains(part))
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
            let matched = open.extract_if(.., |(_, pattern)| pattern.matches(invocation));
            found.extend(matched.map(|(place, _)| place));
        }
    }
    found.sort_unstable();
    found
}

fn name_parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|part| !part.is_empty())
}

/// `--env=prod` becomes `--env` and `prod`, so that both spellings are one.
fn split_values(arguments: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    for word in arguments {
        match word.split_once('=').filter(|_| word.starts_with('-')) {
            Some((option, value)) => words.extend([option.into(), value.into()]),
            None => words.push(word.clone()),
        }
    }
    words
}

/// `cargo +nightly` chooses a toolchain in the way of an option.
fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with(['-', '+'])
}

/// `-rf` is there if `-fr` is, or `-r` and `-f`.
fn has_option(given: &[String], option: &str) -> bool {
    fn letters(word: &str) -> Option<&str> {
        word.strip_prefix('-').filter(|letters| {
            (1..=MAX_BUNDLED_LETTERS).contains(&letters.len())
                && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
        })
    }
    let has_letter = |letter| given.iter().filter_map(|it| letters(it)).any(|it| it.contains(letter));
    given.iter().any(|word| is_like(option, word))
        || letters(option).is_some_and(|letters| letters.chars().all(has_letter))
}

/// Whether the wanted words come in order, with only options and their values between them. A path
/// may also come after other operands, and so may any word in a list.
fn has_operands(given: &[String], wanted: &[&String], is_a_list: bool) -> bool {
    let (mut wanted, mut follows_an_option) = (wanted.iter().peekable(), false);
    for word in given {
        let Some(next) = wanted.peek() else { break };
        if !is_option(word) {
            if is_like(next, word) {
                wanted.next();
            } else if !follows_an_option && !is_a_list && !next.contains(['/', '.']) {
                return false;
            }
        }
        follows_an_option = is_option(word);
    }
    wanted.peek().is_none()
}

/// A folder stands for all that is in it, and `*` for any characters.
fn is_like(wanted: &str, given: &str) -> bool {
    fn plain(path: &str) -> &str {
        let inner = path.trim_start_matches("./").trim_end_matches('/');
        if inner.is_empty() { path } else { inner }
    }
    let (is_path, wanted, given) = (wanted.contains('/'), plain(wanted), plain(given));
    // The server has put this in the place of a secret.
    if wanted.contains("[masked:") {
        return true;
    }
    let mut parts = wanted.split('*');
    let Some(mut rest) = given.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else {
        return rest.is_empty() || is_path && wanted != "/" && rest.starts_with(['/', ':']);
    };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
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
            &["git -C a push origin main --force", "git push --force=true"],
            &["git push", "git push --force-with-lease", "git stash push --force", "git push -- --force"],
        );
        check("rm -rf build", &["rm -fr ./build/", "rm -r -f a b build"], &["rm -r build", "rm -rf builds"]);
        check(
            "kubectl --context prod delete",
            &["kubectl delete pod a --context=prod"],
            &["kubectl --context dev delete pod prod"],
        );
        check("cargo publish", &["cargo +nightly publish"], &["cargo run publish"]);
        check("make deploy", &["make clean deploy"], &["make deploy-docs"]);
        check("DEBUG=1 npm start", &["env DEBUG=1 npm start"], &["npm start"]);
        check("git push origin release-*", &["git push -u origin release-2"], &["git push origin a"]);
    }

    #[test]
    fn a_program_is_known_behind_its_runner_and_a_script_by_its_path() {
        check(
            "pytest test/slow",
            &["python3.12 -m pytest a.py test/slow/b.py::c", "uv run --with x pytest test/slow"],
            &["pip install pytest test/slow", "pytest test/slower"],
        );
        check("prisma migrate reset", &["npx -y prisma@5 migrate reset"], &["npx prisma migrate dev"]);
        check("scripts/test", &["./scripts/test", "bash scripts/test"], &["test -f a", "cat scripts/test"]);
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
        ] {
            let refusal = Pattern::parse(pattern).unwrap_err().to_string();
            assert!(refusal.contains(reason), "{pattern}: {refusal}");
        }
    }
}
