//! The optional fields of a request. Servers differ in which they take, even under one name, so each
//! is sent until the server has refused it.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hint {
    KeepAlive,
    Temperature,
    /// Without it, the limit is sent as `max_completion_tokens`.
    MaxTokens,
    /// It turns thinking off, which would spend the answer's tokens.
    NoThinking,
    /// For a model that cannot do without.
    LittleThinking,
}

/// The hints that a server does not take.
#[derive(Clone, Default)]
pub struct Refused {
    hints: BTreeSet<Hint>,
    /// True once a request without them has worked.
    pub is_proven: bool,
}

impl Refused {
    pub fn allows(&self, hint: Hint) -> bool {
        !self.hints.contains(&hint)
    }

    /// Learns from the server's complaint about a request. False if no hint can be the cause.
    pub fn learn(&mut self, request: &str, complaint: &str) -> bool {
        let complaint = complaint.to_lowercase();
        let fields = [
            (Hint::MaxTokens, "max_tokens", "max_tokens"),
            (Hint::Temperature, "temperature", "temperature"),
            (Hint::NoThinking, "think", "think"),
            (Hint::NoThinking, "thinkingBudget", "think"),
            (Hint::LittleThinking, "thinkingLevel", "think"),
            (Hint::LittleThinking, "reasoning_effort", "reasoning"),
            // Some servers do not say which field they do not know.
            (Hint::KeepAlive, "keep_alive", if self.is_proven { "keep_alive" } else { "" }),
        ];
        let is_blamed = |(_, field, word): &(Hint, &str, &str)| {
            request.contains(&format!("\"{field}\":")) && complaint.contains(word)
        };
        fields.into_iter().find(is_blamed).is_some_and(|(hint, ..)| self.hints.insert(hint))
    }
}
