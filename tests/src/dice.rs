//! Chance that can be repeated. `scripts/soak` sets another seed, and asks for the long runs.

use fastrand::Rng;

/// Bytes that parsers trip over.
const SPLINTERS: [&str; 30] = [
    "\"",
    "'",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\0",
    "\r",
    "\t",
    " ",
    "-",
    "---",
    "#",
    "```",
    "/",
    "null",
    "-1",
    "1e999",
    "99999999999999999999",
    "\\ud83d",
    "\\u0000",
    "é",
    "İ",
    "备",
    "\u{feff}",
    "9999-12-31",
    "ghp_",
];

pub fn soak_seed() -> Option<u64> {
    std::env::var("SOAK_SEED").ok().map(|seed| seed.parse().expect("a number"))
}

/// How many cases to try, where an ordinary run tries `usual`.
pub fn effort(usual: usize) -> usize {
    soak_seed().map_or(usual, |_| 20 * usual)
}

pub fn dice() -> Rng {
    Rng::with_seed(soak_seed().unwrap_or(1))
}

/// The sample, with a few bytes changed, cut, repeated or put in.
pub fn mutate(dice: &mut Rng, sample: &str) -> Vec<u8> {
    let mut bytes = sample.as_bytes().to_vec();
    for _ in 0..dice.usize(1..4) {
        let start = dice.usize(..=bytes.len());
        let end = (start + dice.usize(..12)).min(bytes.len());
        let (range, replacement) = match dice.u8(..8) {
            0 => (start..end, vec![dice.u8(..)]),
            1 => (start..end, Vec::new()),
            2 => (start..end, bytes[start..end].repeat(dice.usize(2..200))),
            _ => (start..start, SPLINTERS[dice.usize(..SPLINTERS.len())].into()),
        };
        bytes.splice(range, replacement);
    }
    bytes
}
