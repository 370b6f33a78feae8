//! Matches the name that a caller gives to the projects that exist.

use agent_memory_api::project;

use super::failure::{Code, Outcome};
use super::note::MAX_PROJECT_BYTES;

pub fn shortened(name: &str) -> String {
    name[..name.floor_char_boundary(MAX_PROJECT_BYTES)].trim_end().into()
}

/// A name as a new project gets it.
pub fn new_name(name: &str) -> Outcome<String> {
    let spelling = project::spelling(name);
    if spelling.is_empty() {
        return Err(Code::InvalidArgument.because("project has no visible character"));
    }
    // A few characters stand for many in the normal form.
    Ok(if spelling.len() > name.len() { shortened(&spelling) } else { spelling })
}

/// Among these keys, the one of this name, or else the only one with this short name.
pub fn resolve<'a>(known: &'a [String], name: &str) -> Option<&'a str> {
    let key = project::key(name);
    let same = known.iter().find(|project| **project == key);
    let mut short = known.iter().filter(|project| project.ends_with(&format!("/{key}")));
    same.or_else(|| short.next().filter(|_| short.next().is_none())).map(String::as_str)
}

/// Up to five keys that `name` may be a misspelling or a part of, the likeliest first.
pub fn near_matches<'a>(known: &'a [String], name: &str) -> Vec<&'a str> {
    let name = project::key(name);
    let likeness = |project: &str| {
        let short = project::short_name(project);
        let spelling = |other| strsim::normalized_damerau_levenshtein(&name, other);
        spelling(project).max(spelling(short)).max(if project.contains(&name) { 0.7 } else { 0.0 })
    };
    let mut near: Vec<_> =
        known.iter().map(|project| (likeness(project), project.as_str())).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter()
        .take_while(|(likeness, _)| *likeness >= 0.5)
        .take(5)
        .map(|(_, name)| name)
        .collect()
}

/// The project of the notes for which nothing names one.
pub const GENERAL: &str = "general";

/// Names of projects that are also everyday words for a part of any project.
const PARTS: &str = "admin api app auth backend cli client common config core data docs frontend \
    infra lib main mobile scripts server service shared site test tests tools ui utils web worker";

/// The keys of the known projects that a text names, in full or by their last part. A name such as
/// `api`, or the last part of the `own` project's, counts only as in "the api repo".
pub fn named_in(text: &str, own: &str, known: &[String]) -> Vec<String> {
    // With a space before and after each word, a name matches only whole words, and no part of a path.
    let spaced = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"-_/".contains(c));
        let words = words.filter(|word| !word.is_empty());
        words.fold(" ".to_owned(), |spaced, word| spaced + word + " ")
    };
    let text = spaced(&project::key(text));
    let is_named = |key: &&String| {
        let short = project::short_name(key);
        let is_vague = short == project::short_name(own) || PARTS.split(' ').any(|it| it == short);
        let cues: &[&str] = if is_vague { &["repo ", "repository ", "project "] } else { &[""] };
        let has = |name: String| name.len() > 1 && text.contains(&name);
        cues.iter().any(|cue| has(spaced(short) + cue)) || short != *key && has(spaced(key))
    };
    known.iter().filter(is_named).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_names_a_project_by_a_whole_word_that_can_mean_nothing_else() {
        let known = ["acme/api", "acme/billing", "other/shop"].map(String::from);
        for (text, expected) in [
            ("how does Billing's retry work?", "acme/billing"),
            ("see billing-ui and src/billing/x.ts", ""),
            ("add a test for the api of the shop", ""),
            ("as in the API repo, or in other/shop.", "acme/api other/shop"),
        ] {
            assert_eq!(named_in(text, "acme/shop", &known).join(" "), expected, "{text}");
        }
    }

    fn known() -> Vec<String> {
        let keys = ["api", "github.com/acme/api", "github.com/acme/billing", "github.com/acme/web"];
        keys.into_iter().chain(["gitlab.com/other/web"]).map(String::from).collect()
    }

    #[test]
    fn a_full_name_wins_over_a_short_one_in_any_letter_case() {
        assert_eq!(resolve(&known(), " API "), Some("api"));
        assert_eq!(resolve(&known(), "GitHub.com/Acme/API"), Some("github.com/acme/api"));
    }

    #[test]
    fn a_short_name_resolves_only_if_one_project_has_it() {
        assert_eq!(resolve(&known(), "Billing"), Some("github.com/acme/billing"));
        assert_eq!(resolve(&known(), "acme/web"), Some("github.com/acme/web"));
        assert_eq!(resolve(&known(), "web"), None);
        assert_eq!(resolve(&known(), "ling"), None);
    }

    #[test]
    fn a_misspelt_or_ambiguous_name_has_near_matches() {
        assert_eq!(near_matches(&known(), "biling"), ["github.com/acme/billing"]);
        assert_eq!(near_matches(&known(), "web"), ["github.com/acme/web", "gitlab.com/other/web"]);
        assert_eq!(near_matches(&known(), "kubernetes"), [""; 0]);
    }

    #[test]
    fn a_new_name_needs_a_visible_character() {
        assert_eq!(new_name(" Billing ").unwrap(), "Billing");
        assert_eq!(new_name("\u{200b} ").unwrap_err().code, Code::InvalidArgument);
    }

    #[test]
    fn a_long_name_is_cut_between_characters() {
        assert_eq!(shortened(&"語".repeat(100)), "語".repeat(MAX_PROJECT_BYTES / 3));
    }
}
