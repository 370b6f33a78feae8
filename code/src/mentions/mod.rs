//! Finds the paths, names and values in a note's text. Most are only candidates: one becomes an
//! anchor if the project's code turns out to have it.

mod paths;
mod phrases;

use agent_memory_api::code::{Claim, normal_path};

use crate::language::has_known_ending;
use crate::{values, words};

/// How many of each kind are taken from one note.
const MAX_MENTIONS: usize = 32;
const MAX_MENTION_BYTES: usize = 200;
/// A capitalised word beside one of these is a name.
const KINDS_OF_NAME: [&str; 7] =
    ["class", "struct", "trait", "interface", "enum", "type", "module"];
/// These are too common in code to be about any part of it.
const KEYWORDS: &str = "true false none null nil self this main new init test string str int bool \
    todo note fixme";

/// A claim with what `text` mentions. `folder` is where its author worked, if that is known.
pub fn claim_of(text: &str, folder: Option<&str>) -> Claim {
    let mut claim = Claim::default();
    let (unusual_paths, members) = (paths::unusual(text), phrases::members(text));
    for Token { text: token, before, after } in tokens(text) {
        let start = before.len();
        if let Some(name) = members.get(&start) {
            add(&mut claim.names, Some(name.clone()));
            continue;
        }
        // The `app/` of `app/[id]/page.tsx` is no mention of that folder.
        let is_a_piece = token.ends_with('/') || before.ends_with(['+', '$']);
        if is_a_piece && paths::is_within(&unusual_paths, start) {
            continue;
        }
        let token = below(folder, token);
        // What follows a path and a colon is a line's number, or a name as in `a.py::test_b`.
        let (first, rest) = token.split_once([':', '#']).unwrap_or((token, ""));
        if is_path(first) {
            add(&mut claim.paths, normal_path(first).filter(|path| !path.is_empty()));
            let name = rest.trim_start_matches(':');
            add(&mut claim.names, is_name(name, "`", "`").then(|| name.into()));
        } else {
            // PHP separates namespaces with a backslash.
            let name =
                token.rsplit('\\').next().unwrap_or(token).trim_start_matches(['@', '.', ':']);
            if is_name(name, before, after) {
                add(&mut claim.names, Some(name.into()));
            }
        }
        if before.trim_end_matches(' ').ends_with(['=', ':']) {
            add(&mut claim.values, values::normal(token));
        }
    }
    for path in unusual_paths.into_iter().flat_map(|range| paths::readings(text, range)) {
        add(&mut claim.paths, normal_path(below(folder, path)));
    }
    phrases::tasks(text).for_each(|task| add(&mut claim.tasks, Some(task)));
    phrases::pins(text).for_each(|pin| add(&mut claim.pins, Some(pin)));
    phrases::quotes(text).for_each(|quote| add(&mut claim.quotes, Some(quote.into())));
    if claim.names.is_empty() {
        claim.values.clear();
        return claim;
    }
    values::literals(text).into_iter().for_each(|value| add(&mut claim.values, Some(value)));
    claim
}

/// The words whose coming or going in the code can bear on a name.
pub fn words_of(name: &str) -> impl Iterator<Item = &str> {
    let (owner, last) = words::split(name);
    [last].into_iter().chain(owner)
}

fn below<'a>(folder: Option<&str>, path: &'a str) -> &'a str {
    folder.and_then(|folder| path.strip_prefix(folder)?.strip_prefix('/')).unwrap_or(path)
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: Option<T>) {
    let is_wanted = |item: &T| list.len() < MAX_MENTIONS && !list.contains(item);
    if let Some(item) = item.filter(is_wanted) {
        list.push(item);
    }
}

/// A run of the characters that paths and names consist of, with the text around it.
struct Token<'a> {
    text: &'a str,
    before: &'a str,
    after: &'a str,
}

fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    // Chinese and Japanese put no space before a name, so their characters end a token.
    let is_in_token = |c: char| c.is_alphanumeric() && c < '\u{2e80}' || "_./\\:#@~-".contains(c);
    let runs = text.split(move |c| !is_in_token(c));
    let runs = runs.map(|run| run.trim_end_matches(['.', ':', '-']));
    runs.filter(|run| (1..=MAX_MENTION_BYTES).contains(&run.len())).map(|run| {
        let start = run.as_ptr().addr() - text.as_ptr().addr();
        Token { text: run, before: &text[..start], after: &text[start + run.len()..] }
    })
}

fn is_path(token: &str) -> bool {
    let has_folder = token.contains('/') && token.contains(char::is_alphabetic);
    has_folder || has_known_ending(token)
}

fn is_name(token: &str, before: &str, after: &str) -> bool {
    let (owner, last) = words::split(token);
    let mut parts = token.split(['.', ':', '#']).filter(|part| !part.is_empty());
    let is_keyword = || KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(last));
    if last.len() < 3 || !parts.all(words::is_identifier) {
        return false;
    }
    if owner.is_some() || words::is_compound(last) {
        return true;
    }
    let is_quoted = before.ends_with('`') && after.starts_with(['`', ':']);
    let is_used = after.starts_with('(') || after.trim_start_matches(' ').starts_with('=');
    let is_constant = last.len() > 3 && !last.contains(char::is_lowercase);
    let is_introduced = || {
        let has_kind = |kind: &&str| {
            before.strip_suffix(' ').is_some_and(|it| it.ends_with(kind))
                || after.strip_prefix(' ').is_some_and(|it| it.starts_with(kind))
        };
        let is_article = ["The", "This", "That", "Each", "Every", "Our"].contains(&last);
        last.starts_with(char::is_uppercase) && !is_article && KINDS_OF_NAME.iter().any(has_kind)
    };
    (is_quoted || is_used || is_constant || is_introduced()) && !is_keyword()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_code_shaped_names_are_mentions_and_prose_is_not() {
        for (text, paths, names) in [
            ("parse_config() in src/config.py:12 reads it.", "src/config.py", "parse_config"),
            ("See `echo`, Walk::new and the Parser class.", "", "echo Walk::new Parser"),
            (r"Run tests\a.py::test_it from the Makefile", "tests/a.py Makefile", "test_it"),
            ("It is in /home/dev/shop/lib/cart.rb, not /etc/hosts", "lib/cart.rb", ""),
            ("请先调用loadUser再看README.md", "README.md", "loadUser"),
            ("We deploy on Fridays, e.g. from https://example.com/a_b/c.py at 10:30.", "", ""),
            ("(See app/[id]/page.tsx.)", "app/[id]/page.tsx", ""),
            ("Edit app/(shop)/cart/page.tsx", "app/(shop)/cart/page.tsx", ""),
            (
                "It is `routes/+page.svelte` or `文档/部署.md`",
                "routes/+page.svelte 文档/部署.md",
                "",
            ),
            ("See [the guide](docs/a.md) and (b.py)", "docs/a.md b.py", ""),
            ("看文档/部署.md里的", "看文档/部署.md 文档/部署.md 档/部署.md", ""),
            (r"Call App\Basket::addVoucher first", "", "Basket::addVoucher"),
            ("`Client`'s `app=` argument is slow", "", "Client Client(app=)"),
            ("Pass the `verify` parameter of `connect()`", "", "connect(verify=) connect"),
            ("Use `Client(base, app=x)`", "", "Client Client(app=)"),
            ("Its `app=` argument, and `Pool`'s `size` field", "", "(app=) Pool Pool.size"),
            ("It returns `true`, and ../secret.py is elsewhere.", "", ""),
        ] {
            let claim = claim_of(text, Some("/home/dev/shop"));
            assert_eq!([claim.paths.join(" "), claim.names.join(" ")], [paths, names], "{text}");
        }
    }

    #[test]
    fn quoted_values_are_kept_beside_names() {
        let claim = claim_of("`TIMEOUT = 30_000` and it's REGION: eu-west or \"us east\".", None);
        for value in ["30000", "eu-west", "us east"] {
            assert!(claim.values.iter().any(|it| it == value), "{value} in {:?}", claim.values);
        }
    }

    #[test]
    fn tasks_versions_and_lines_of_code_are_mentions_and_prose_is_not() {
        let claim = claim_of(
            "Run make lint, `make -j4 docs` or npm run test:e2e, and make clean commits. We use \
             twine==5.1.0, `@scope/ui@2.1` and Node 20.11 on 3 hosts. `sleep(2 ** attempt)` beats `git pull`.",
            None,
        );
        assert_eq!(claim.tasks, ["make lint", "make docs", "npm run test:e2e"]);
        let pins = Vec::from_iter(claim.pins.iter().map(|it| format!("{} {}", it.0, it.1)));
        assert_eq!(pins, ["twine 5.1.0", "@scope/ui 2.1", "Node 20.11"]);
        assert_eq!(claim.quotes, ["sleep(2 ** attempt)"]);
    }

    #[test]
    fn a_long_note_has_a_bounded_claim() {
        let text: String = (0..5000).map(|number| format!("name_{number} = {number} ")).collect();
        let claim = claim_of(&text, None);
        assert_eq!([claim.names.len(), claim.values.len()], [MAX_MENTIONS; 2]);
    }
}
