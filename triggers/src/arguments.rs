//! Compares the words of a pattern with the arguments that a program is given.

use crate::shell::UNKNOWN;

/// Their operands are a list of targets or files, and not a subcommand with its arguments.
const TAKE_A_LIST: [&str; 6] = ["make", "gradle", "gradlew", "mvn", "rake", "rm"];
/// After one of these options comes its value, in nearly any program that has it.
const TAKE_A_VALUE: [&str; 9] = [
    "-C",
    "-n",
    "--context",
    "--cwd",
    "--directory",
    "--filter",
    "--namespace",
    "--prefix",
    "--profile",
];
/// An option of one dash and more letters than this, such as `-delete`, is a word of its own.
const MAX_BUNDLED_LETTERS: usize = 4;
/// A program, a word of it, and a shorter word that means the same.
const SYNONYMS: [(&str, &str, &str); 6] = [
    ("git", "--force", "-f"),
    ("rm", "--force", "-f"),
    ("rm", "--recursive", "-r"),
    ("rm", "-R", "-r"),
    ("npm", "install", "i"),
    ("pnpm", "install", "i"),
];

/// A program's arguments, in one spelling. `--env=prod` becomes `--env` and `prod`.
#[derive(Debug)]
pub struct Arguments {
    words: Vec<String>,
    is_a_list: bool,
}

impl Arguments {
    pub fn of(program: &str, arguments: &[String]) -> Self {
        let shortest = |word: &str| {
            let synonym = SYNONYMS.iter().find(|it| (it.0, it.1) == (program, word));
            synonym.map_or(word, |it| it.2).to_owned()
        };
        let mut words = Vec::new();
        for word in arguments {
            match word.split_once('=').filter(|_| word.starts_with('-')) {
                Some((option, value)) => words.extend([shortest(option), value.into()]),
                None => words.push(shortest(word)),
            }
        }
        Self { words, is_a_list: TAKE_A_LIST.contains(&program) }
    }

    /// Whether these have all that a pattern asks for.
    pub fn have(&self, wanted: &Self) -> bool {
        // A trial must not use up a guard.
        if self.is_a_trial() && !wanted.is_a_trial() {
            return false;
        }
        let given = &self.words;
        let options = &given[..given.iter().position(|it| it == "--").unwrap_or(given.len())];
        let (mut operands, mut wanted) = (Vec::new(), wanted.words.iter().peekable());
        while let Some(word) = wanted.next() {
            if !is_option(word) {
                operands.push((word.as_str(), false));
                continue;
            }
            let is_the_separator = word == "--" && given.contains(word);
            if !is_the_separator && !has_option(options, word) {
                return false;
            }
            // An option with its value may stand anywhere. If the option has another value, the
            // wanted word can only be an operand, as `build` is in `rm -rf dist build`.
            let Some(value) = wanted.next_if(|next| !is_option(next)) else { continue };
            let values = given.windows(2).filter(|pair| pair[0] == *word && !is_option(&pair[1]));
            if !values.clone().any(|pair| is_like(value, &pair[1])) {
                operands.push((value.as_str(), values.count() > 0));
            }
        }
        self.have_operands(&operands)
    }

    fn is_a_trial(&self) -> bool {
        let is_off = |place: usize| {
            self.words.get(place + 1).is_some_and(|it| it == "none" || it == "false")
        };
        let is_trial = |word: &str| ["--help", "-help", "--dry-run"].contains(&word);
        self.words.iter().enumerate().any(|(place, word)| is_trial(word) && !is_off(place))
    }

    /// Whether the wanted words come in order, with only options and their values between them. A path
    /// may also come after other operands, and so may any word in a list. Each wanted word comes with
    /// whether it must not follow an option.
    fn have_operands(&self, wanted: &[(&str, bool)]) -> bool {
        let (mut wanted, mut before) = (wanted.iter().peekable(), "");
        for word in &self.words {
            let Some((next, stands_alone)) = wanted.peek() else { break };
            let follows_an_option = is_option(before);
            let is_a_value = TAKE_A_VALUE.contains(&before) || *stands_alone && follows_an_option;
            let is_within =
                self.is_a_list && word.strip_prefix(next).is_some_and(|it| it.starts_with('/'));
            // A variable of unknown value may hold options, or nothing.
            let is_skipped = follows_an_option || self.is_a_list || word == UNKNOWN;
            if !is_option(word) && !is_a_value && (is_like(next, word) || is_within) {
                wanted.next();
            } else if !is_option(word) && !is_skipped && !next.contains(['/', '.']) {
                return false;
            }
            before = word;
        }
        wanted.peek().is_none()
    }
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
    let has_letter =
        |letter| given.iter().filter_map(|it| letters(it)).any(|it| it.contains(letter));
    given.iter().any(|word| is_like(option, word))
        || letters(option).is_some_and(|letters| letters.chars().all(has_letter))
}

/// A folder stands for all that is in it, and `*` for any characters.
pub fn is_like(wanted: &str, given: &str) -> bool {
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
