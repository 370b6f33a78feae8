//! What is known of particular programs: those that run another, and those that write a file.

use crate::shell::{Invocation, UNKNOWN};

pub const SHELLS: [&str; 6] = ["sh", "bash", "zsh", "dash", "ksh", "fish"];

/// A program that runs the rest of its arguments.
struct Launcher {
    /// The program, and its subcommand if it needs one.
    name: &'static str,
    /// Its options that take the next word as their value.
    options_with_a_value: &'static str,
}

/// These launchers have one operand of their own, such as a duration, a container or a host.
const HAVE_AN_OPERAND: [&str; 7] = [
    "timeout",
    "ssh",
    "docker exec",
    "docker compose exec",
    "docker compose run",
    "docker-compose exec",
    "docker-compose run",
];
/// These run what comes after `--`.
const RUN_AFTER_DASHES: [&str; 7] =
    ["aws-vault", "doppler", "dotenv", "infisical", "kubectl", "mise", "op"];
const OPTIONS_OF_DOCKER: &str =
    "-e -f -p -u -v -w --env --file --project-name --user --volume --workdir";
/// Programs that run a script, with its extension.
const INTERPRETERS: [(&str, &str); 6] = [
    ("python", ".py"),
    ("node", ".js"),
    ("node", ".mjs"),
    ("ruby", ".rb"),
    ("perl", ".pl"),
    ("php", ".php"),
];

const fn launcher(name: &'static str, options_with_a_value: &'static str) -> Launcher {
    Launcher { name, options_with_a_value }
}

const LAUNCHERS: [Launcher; 38] = [
    launcher("sudo", "-u -g -h -p -C -D -R -T -U --user --group --chdir"),
    launcher("doas", "-u -C"),
    launcher("env", "-u -C --unset --chdir"),
    launcher("timeout", "-s -k --signal --kill-after"),
    launcher("time", "-f -o"),
    launcher("nice", "-n --adjustment"),
    launcher("ionice", "-c -n"),
    launcher("nohup", ""),
    launcher("setsid", ""),
    launcher("stdbuf", "-i -o -e"),
    launcher("command", ""),
    launcher("builtin", ""),
    launcher("exec", "-a"),
    launcher("xargs", "-a -d -E -I -L -n -P -s"),
    launcher("watch", "-n --interval"),
    launcher("npx", "-p --package"),
    launcher("bunx", "-p --package"),
    launcher("uvx", "-p --python --from --with"),
    launcher("npm exec", "-w --workspace --package"),
    launcher("pnpm exec", ""),
    launcher("pnpm dlx", "--package"),
    launcher("yarn exec", ""),
    launcher("yarn dlx", "-p --package"),
    launcher("uv run", "-p --python --with --group --extra --project --directory --package"),
    launcher("poetry run", ""),
    launcher("pipenv run", ""),
    launcher("pdm run", ""),
    launcher("pipx run", "--spec"),
    launcher("conda run", "-n -p --name --prefix"),
    launcher("bundle exec", ""),
    // These also run a package's program by its name alone.
    launcher("pnpm", "-C -F --dir --filter"),
    launcher("yarn", "--cwd"),
    launcher("ssh", "-F -J -i -l -o -p"),
    launcher("docker exec", OPTIONS_OF_DOCKER),
    launcher("docker compose exec", OPTIONS_OF_DOCKER),
    launcher("docker compose run", OPTIONS_OF_DOCKER),
    launcher("docker-compose exec", OPTIONS_OF_DOCKER),
    launcher("docker-compose run", OPTIONS_OF_DOCKER),
];

pub enum Launched {
    Program(Invocation),
    /// Source for a shell.
    Script(String),
}

/// A program's name, without its folder.
pub fn file_name(program: &str) -> &str {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
    name.strip_suffix(".exe").unwrap_or(name)
}

/// `python` for `python3.12`, and `prisma` for `prisma@5`.
pub fn without_version(name: &str) -> &str {
    let name = name.split_once('@').map_or(name, |(name, _)| name);
    let plain = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if ["python", "pip", "pypy", "ruby", "php"].contains(&plain) { plain } else { name }
}

pub fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
}

/// Whether a program is the interpreter of a script with this name.
pub fn is_run_by(program: &str, script: &str) -> bool {
    INTERPRETERS.iter().any(|it| it.0 == without_version(program) && script.ends_with(it.1))
}

pub fn launched_by(Invocation { assignments, words }: &Invocation) -> Option<Launched> {
    let (program, arguments) = (without_version(file_name(&words[0])), &words[1..]);
    let launch = |words: &[String]| {
        let count = words.iter().take_while(|word| is_assignment(word)).count();
        let assignments = [assignments, &words[..count]].concat();
        Some(Launched::Program(Invocation { assignments, words: words[count..].to_vec() }))
    };
    let has_letter = |word: &String, letter| !word.starts_with("--") && word.contains(letter);
    if SHELLS.contains(&program) {
        let operands = after_options(arguments, "-o -O");
        let options = &arguments[..arguments.len() - operands.len()];
        let mut options = options.iter().filter(|word| word.starts_with('-'));
        return match options.find(|option| has_letter(option, 'c') || has_letter(option, 'n')) {
            Some(option) if has_letter(option, 'c') => {
                operands.first().cloned().map(Launched::Script)
            }
            // `-n` only checks the syntax.
            Some(_) => None,
            None => launch(operands),
        };
    }
    match program {
        "eval" => return Some(Launched::Script(arguments.join(" "))),
        "source" | "." => return launch(arguments),
        "find" => {
            let place = arguments.iter().position(|it| it == "-exec" || it == "-execdir")?;
            return launch(&arguments[place + 1..]);
        }
        // These only look a program up.
        "command" if arguments.first().is_some_and(|it| it == "-v" || it == "-V") => return None,
        UNKNOWN => return launch(arguments),
        _ if RUN_AFTER_DASHES.contains(&program) => {
            return launch(&arguments[arguments.iter().position(|it| it == "--")? + 1..]);
        }
        _ if INTERPRETERS.iter().any(|it| it.0 == program) => {
            let operands = after_options(arguments, "-W -X");
            let is_a_module =
                arguments[..arguments.len() - operands.len()].last().is_some_and(|it| it == "-m");
            return launch(operands).filter(|_| {
                is_a_module || operands.first().is_some_and(|it| is_run_by(program, it))
            });
        }
        _ => {}
    }
    let (name, rest) = LAUNCHERS.iter().find_map(|Launcher { name, options_with_a_value }| {
        let (mut parts, mut rest) =
            (name.split(' '), after_options(arguments, options_with_a_value));
        parts.next().filter(|first| *first == program)?;
        for subcommand in parts {
            rest = rest.split_first().filter(|(first, _)| *first == subcommand)?.1;
            rest = after_options(rest, options_with_a_value);
        }
        Some((*name, rest.get(usize::from(HAVE_AN_OPERAND.contains(name))..)?))
    })?;
    if name == "ssh" { Some(Launched::Script(rest.join(" "))) } else { launch(rest) }
}

/// The arguments that name a file which this command writes.
pub fn written_files(words: &[String]) -> impl Iterator<Item = &String> {
    let is_in_place = |word: &String| {
        let letters = word.strip_prefix('-').unwrap_or_default().split('.').next();
        let letters = letters.unwrap_or_default();
        word.starts_with("--in-place") || letters.len() <= 3 && letters.contains('i')
    };
    let skipped = match file_name(&words[0]) {
        "tee" => 0,
        // Their first operand is their script.
        "sed" | "perl" if words.iter().any(is_in_place) => 1,
        _ => usize::MAX,
    };
    words[1..].iter().filter(|word| !word.starts_with('-') && !word.is_empty()).skip(skipped)
}

fn after_options<'a>(mut words: &'a [String], options_with_a_value: &str) -> &'a [String] {
    while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
        if option == "--" {
            return &words[1..];
        }
        // Of a bundle such as `-iu`, only the last letter can have a value.
        let ends_it = |it: &str| {
            it.len() == 2
                && !option.starts_with("--")
                && option.len() <= 6
                && option.ends_with(&it[1..])
        };
        let has_value = options_with_a_value.split(' ').any(|it| it == option || ends_it(it));
        words = words.get(1 + usize::from(has_value)..).unwrap_or_default();
    }
    words
}
