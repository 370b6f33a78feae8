//! What a user and an agent said to each other, and which of it is worth keeping. The capture hook
//! and `import --transcripts` share all of this.

mod own_words;
mod rules;
mod speech;
mod subject;
mod worth;

pub use self::own_words::own_words;
pub use self::rules::lays_down_a_rule;
pub use self::speech::{Speech, speech};
pub use self::subject::{has_subject, is_a_follow_up};
pub use self::worth::gives_a_reason;
use crate::output::render::cut;

const PROMPT_CHARS: usize = 2000;
const ANSWER_CHARS: usize = 6000;
/// An answer of fewer words may be the right one to two different prompts.
const TELLING_WORDS: usize = 8;

/// A prompt and the last answer to it, each in its writer's own words.
pub struct Turn {
    pub prompt: Option<String>,
    pub answer: String,
}

impl Turn {
    /// None if it says nothing that could help later. The same turn always gives the same text, so
    /// to save it again adds nothing.
    pub fn as_note(&self) -> Option<String> {
        let answer = cut(&self.answer, ANSWER_CHARS);
        let prompt = self.prompt.as_ref().map(|prompt| cut(prompt, PROMPT_CHARS));
        worth::could_help(prompt.as_deref().unwrap_or_default(), &answer).then(|| match prompt {
            Some(prompt) => format!("User: {prompt}\n\nAgent: {answer}"),
            None => answer,
        })
    }

    /// It is equal for a turn and a repeat of it, whatever their letter case and punctuation.
    pub fn gist(&self) -> String {
        let words = |text: &str| {
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            Vec::from_iter(words.map(str::to_lowercase))
        };
        let mut gist = words(&self.answer);
        if gist.len() < TELLING_WORDS {
            gist.extend(words(self.prompt.as_deref().unwrap_or_default()));
        }
        gist.join(" ")
    }
}
