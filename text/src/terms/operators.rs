//! Finds operators, such as `?.` and `<=>`, among the punctuation of prose.

const SYMBOLS: &str = "!$%&*+-./:<=>?@^|~";
const MAX_LENGTH: usize = 4;

pub struct Operator<'a> {
    pub text: &'a str,
    /// The text speaks of the operator itself, and does not merely use it between two names.
    pub stands_alone: bool,
}

pub fn find(text: &str) -> Vec<Operator<'_>> {
    let is_symbol = |c: char| SYMBOLS.contains(c);
    let is_operand = |c: char| c.is_alphanumeric() || c == '_';
    let (mut found, mut end, whole) = (Vec::new(), 0, text.trim());
    while let Some(gap) = text[end..].find(is_symbol) {
        let start = end + gap;
        end = text[start..].find(|c| !is_symbol(c)).map_or(text.len(), |length| start + length);
        let (before, run, after) = (&text[..start], &text[start..end], &text[end..]);
        let is_code = before.ends_with('`') && after.starts_with('`') || run == whole;
        let follows_operand = before.ends_with(|c| is_operand(c) || ")]}".contains(c));
        let precedes_operand = after.starts_with(|c| is_operand(c) || "([".contains(c));
        // What hangs on the end of a word, as in "why??", is punctuation.
        let is_punctuation = run.len() == 1 || follows_operand && !precedes_operand;
        if run.len() > MAX_LENGTH || is_punctuation && !is_code {
            continue;
        }
        let stands_alone = !follows_operand && !precedes_operand;
        found.push(Operator { text: run, stands_alone });
        // A sentence may end right after an operator, as in "when do we use ?.?".
        let shorter = run.strip_suffix(['.', '?', '!', ':']).filter(|rest| rest.len() > 1);
        if let Some(text) = shorter.filter(|_| stands_alone && !is_code && run != "...") {
            found.push(Operator { text, stands_alone });
        }
    }
    found
}
