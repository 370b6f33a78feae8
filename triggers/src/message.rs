//! Cuts a line of output into the words that make it the message that it is, and the values that
//! differ each time: numbers, addresses, hashes, times and paths.

/// The names of days and months, and other words that are part of a time or an address.
const VALUE_WORDS: &str = "mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov \
    dec am pm utc gmt localhost";
const DOMAINS: [&str; 9] = ["com", "org", "net", "io", "dev", "local", "internal", "lan", "cloud"];

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// In lower case.
    Word(String),
    Value,
}

/// The lines of a program's output. A progress bar ends its lines with a carriage return.
pub fn lines(output: &str) -> impl Iterator<Item = &str> {
    output.split(['\n', '\r']).filter(|line| !line.is_empty())
}

pub fn tokens(line: &str) -> Vec<Token> {
    let (line, mut tokens) = (without_colours(line), Vec::new());
    let is_separator = |c: char| c.is_whitespace() || "\"'`‘’“”()[]{}<>,;=|".contains(c);
    let mut opening = None;
    for ending in line.split_inclusive(is_separator) {
        let field = ending.strip_suffix(is_separator).unwrap_or(ending);
        let closing = ending[field.len()..].chars().next();
        let is_quote = |mark: Option<char>| mark.is_some_and(|it| "\"'`‘’“”".contains(it));
        let is_quoted = is_quote(std::mem::replace(&mut opening, closing)) && is_quote(closing);
        if is_package(field, is_quoted) {
            tokens.extend(words(field).map(token));
            continue;
        }
        let mut parts = field.split(':').peekable();
        while let Some(part) = parts.next() {
            let next = parts.peek().copied().unwrap_or_default();
            // As in `app.py:12`, `db.corp:5432`, `https://…` and `C:\…`.
            let begins_a_place = part.contains('.')
                && next.starts_with(|c: char| c.is_ascii_digit())
                || next.starts_with("//")
                || part.len() == 1 && next.starts_with('\\');
            if begins_a_place || is_value(part) {
                tokens.push(Token::Value);
            } else {
                tokens.extend(words(part).map(token));
            }
        }
    }
    tokens
}

/// A line's words, each between spaces, so that a run of words is found as a substring.
pub fn wording(line: &str) -> String {
    let mut text = String::from(" ");
    for token in tokens(line) {
        if let Token::Word(word) = token {
            text += &word;
            text.push(' ');
        }
    }
    text
}

/// The runs of words between values, each in the form of [`wording`].
pub fn runs(tokens: &[Token]) -> Vec<String> {
    let run = |tokens: &[Token]| {
        let words = tokens.iter().filter_map(Token::word);
        words.fold(String::from(" "), |text, word| text + word + " ")
    };
    tokens.split(|token| *token == Token::Value).filter(|it| !it.is_empty()).map(run).collect()
}

pub fn has_in_order(mut wording: &str, runs: &[String]) -> bool {
    runs.iter().all(|run| match wording.find(run.as_str()) {
        Some(start) => {
            // The space after one run is also the space before the next.
            wording = &wording[start + run.trim_end().len()..];
            true
        }
        None => false,
    })
}

pub fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

impl Token {
    pub fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }
}

fn without_colours(line: &str) -> String {
    let mut parts = line.split("\u{1b}[");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        text + part.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest)
    })
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.is_empty())
}

/// `yaml_include` and `node-sass` are one word each.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    words.map(|word| word.trim_matches(['_', '-'])).filter(|word| !word.is_empty())
}

/// True for a name that only looks like a path or a host: `@scope/package`, `github.com/lib/pq`, and in
/// quotes `socket.io` or `react-dom/client`.
fn is_package(text: &str, is_quoted: bool) -> bool {
    let is_plain = text.starts_with(|c: char| c == '@' || c.is_ascii_lowercase())
        && !text.contains([':', '\\']);
    is_plain
        && match text.split_once('/') {
            Some((first, _)) if first.starts_with('@') || has_a_domain(first) => true,
            Some((first, rest)) => is_quoted && first.contains('-') && !rest.contains(['.', '/']),
            None => is_quoted && text.ends_with(".io") && text.matches('.').count() == 1,
        }
}

fn has_a_domain(text: &str) -> bool {
    text.trim_end_matches('.').rsplit_once('.').is_some_and(|(_, last)| DOMAINS.contains(&last))
}

/// True for a path, a host, or an id with a hash in it.
fn is_value(text: &str) -> bool {
    text.contains(['/', '\\']) || has_a_domain(text) || pieces(text).any(is_hash)
}

fn is_hash(piece: &str) -> bool {
    let numbers = piece.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).count();
    let is_hex = piece.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_number = piece.bytes().all(|byte| byte.is_ascii_digit());
    piece.len() >= 6 && !is_number && (numbers > 1 || is_hex && (numbers > 0 || piece.len() > 6))
}

fn token(word: &str) -> Token {
    let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = word.len() - letters.len();
    let letters = letters.strip_suffix('-').unwrap_or(letters);
    // As in `E0502`, `TS2345` and `ORA-00942`.
    let is_code = (3..=5).contains(&digits)
        && (1..=5).contains(&letters.len())
        && letters.bytes().all(|byte| byte.is_ascii_uppercase());
    // As in `h2` and `s3`.
    let is_short_name = word.len() == 2 && letters.len() == 1;
    let word = word.to_lowercase();
    if is_code || is_short_name {
        return Token::Word(word);
    }
    // `psycopg2` is not `numpy`, but `worker3` is `worker7`, and `node-3` is `node-12`.
    let is_a_value = |piece: &&str| {
        piece.starts_with(|c: char| c.is_ascii_digit())
            || piece.len() <= 9 && is_listed(VALUE_WORDS, piece)
    };
    let mut name = Vec::from_iter(pieces(&word).filter(|piece| !is_a_value(piece))).join("_");
    name.retain(|c| !c.is_ascii_digit());
    if name.is_empty() { Token::Value } else { Token::Word(name) }
}

/// Without the label before a message, such as `error:`, which differs with who prints it.
pub fn without_labels(tokens: &[Token]) -> &[Token] {
    let is_label = |word| ["e", "error", "fatal", "warning"].contains(&word);
    &tokens[tokens.iter().take_while(|it| it.word().is_some_and(is_label)).count()..]
}
