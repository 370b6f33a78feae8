//! Identifiers and secrets, from the operating system's generator.

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::SecretString;

/// Crockford's digits, in byte order. No two look alike.
pub const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

pub fn digits<const N: usize>() -> String {
    spell(&bytes::<N>())
}

pub fn spell(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| char::from(DIGITS[usize::from(byte % 32)])).collect()
}

/// 32 random bytes in base64: a role's key or a database password.
pub fn secret() -> SecretString {
    BASE64_STANDARD.encode(bytes::<32>()).into()
}

fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a random generator");
    bytes
}
