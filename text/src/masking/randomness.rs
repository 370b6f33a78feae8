//! Tells generated text, such as `Zr8vNq31Lm`, from text made of words, such as `oauth2Token`.

/// The letters that commonly follow each of `a` to `z` in English and in identifiers.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxyz",
    "aeijlorsuy",
    "acehiklortuy",
    "adegilmorsuy",
    "abcdefgilmnpqrstvwxy",
    "aefilortuy",
    "aeghilnorsu",
    "aeiortuy",
    "abcdefglmnoprstvxz",
    "aeosu",
    "aeinsu",
    "adefilostuvy",
    "abeimopsuy",
    "acdefgiknostuvy",
    "abcdfgijklmnoprstuvwx",
    "aehiloprstuy",
    "u",
    "acdegiklmnorstuvy",
    "acehiklmopqstuwy",
    "acehiloprstuy",
    "abcdegilmnprst",
    "aeio",
    "aehinors",
    "aceipt",
    "eilmnopst",
    "aeio",
];

/// Abbreviations that are common in names, though they are not spelled like words.
const ABBREVIATIONS: &str = "db id is to of my in by api aws gcp jwt sql ssh ssl tls url http \
    https cfg ctx pwd tmp xml kms csrf smtp ldap mysql oauth pgsql nginx mgmt svc src msg rds";

/// True if the word is in a list of words that are separated by spaces. Case is ignored.
pub fn is_among(word: &str, list: &str) -> bool {
    let (word, list) = (word.as_bytes(), list.as_bytes());
    let is_border = |at: usize| list.get(at).is_none_or(|byte| *byte == b' ');
    let is_at = |at: usize| {
        list[at].eq_ignore_ascii_case(&word[0])
            && is_border(at + word.len())
            && is_border(at.wrapping_sub(1))
            && list[at..at + word.len()].eq_ignore_ascii_case(word)
    };
    !word.is_empty()
        && !word.contains(&b' ')
        && (0..(list.len() + 1).saturating_sub(word.len())).any(is_at)
}

/// The words and numbers of a name: `DBPassword_v2` has `DB`, `Password`, `v` and `2`.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let mut characters = rest.char_indices().peekable();
        let (mut previous, mut end) = (characters.next()?.1, rest.len());
        while let Some((at, c)) = characters.next() {
            let starts_word = c.is_uppercase()
                && (previous.is_lowercase()
                    || characters.peek().is_some_and(|it| it.1.is_lowercase()));
            if !c.is_alphanumeric() || c.is_numeric() != previous.is_numeric() || starts_word {
                end = at;
                break;
            }
            previous = c;
        }
        let word;
        (word, rest) = rest.split_at(end);
        Some(word)
    })
}

pub fn is_pronounceable(word: &str) -> bool {
    if !word.is_ascii() {
        return true;
    }
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let is_rare = |pair: &&[u8]| {
        let followers = FOLLOWERS[usize::from(pair[0].to_ascii_lowercase() - b'a')];
        !followers.as_bytes().contains(&pair[1].to_ascii_lowercase())
    };
    (word.len() >= 3 && word.as_bytes().windows(2).filter(is_rare).count() <= word.len() / 6)
        || ((2..=5).contains(&word.len()) && is_among(word, ABBREVIATIONS))
}

/// True if letters and digits are jumbled, or if most of the letters spell no word.
fn is_jumbled(text: &str) -> bool {
    let (mut letters, mut spelled, mut numbers, mut pieces, mut scraps) = (0, 0, 0, 0, 0);
    for word in words(text) {
        pieces += 1;
        if word.starts_with(char::is_numeric) {
            numbers += 1;
        } else {
            letters += word.len();
            if is_pronounceable(word) {
                spelled += word.len();
            } else {
                scraps += 1;
            }
        }
    }
    let has_enough_pieces = pieces >= 3 || letters >= 12 || (numbers == 1 && text.len() >= 12);
    // Chance spells a short word now and then, but leaves many scraps around it.
    let is_scrappy = scraps >= 2 && scraps + numbers >= 4 && (scraps + numbers) * 3 >= pieces * 2;
    let tenths_needed = if numbers >= 3 { 9 } else { 6 };
    is_scrappy || (has_enough_pieces && spelled * 10 < letters * tenths_needed)
}

/// True for a value that has a generated part, or is jumbled as a whole.
pub fn looks_random(value: &str) -> bool {
    let parts = || value.split(|c: char| !c.is_alphanumeric());
    let mixes = |part: &&str| words(part).nth(1).is_some();
    // Short parts, as in `k8s-db-v2`, are abbreviations, unless symbols stand between them.
    let is_mixed_throughout = if has_symbol(value) {
        parts().any(|part| mixes(&part))
    } else {
        parts().filter(|part| part.len() >= 4).filter(mixes).count() >= 2
    };
    !is_timestamp(value)
        && (parts().any(|part| part.len() >= 6 && is_jumbled(part))
            || (is_mixed_throughout && is_jumbled(value)))
}

/// True for long random text that mixes cases, as base64 does and hashes and UUIDs do not.
pub fn is_opaque(value: &str) -> bool {
    value.len() >= 16
        && value.contains(char::is_lowercase)
        && value.contains(char::is_uppercase)
        && is_jumbled(value)
        && looks_random(value)
}

/// True if the value has a character that names, paths and sentences lack.
pub fn has_symbol(value: &str) -> bool {
    value.contains(['!', '@', '#', '$', '%', '^', '&', '*', '+', '=', '?', '~', '€', '£', '§'])
}

pub fn is_hexadecimal(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

fn is_timestamp(value: &str) -> bool {
    value.starts_with("20") && value.bytes().all(|byte| b"0123456789-:.+TZ".contains(&byte))
}
