//! The functions that every byte of stored text passes through. They are a crate of their own so
//! that tests can run them optimised while the server is not.

pub mod language;
pub mod masking;
pub mod passages;
pub mod terms;

/// True for a control character, and for one that can hide or reorder text for a person who reads it.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}
