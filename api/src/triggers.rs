//! When a note applies. `docs/triggers.md` has the rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_false;
use crate::limits::*;

/// The moments at which the hooks tell a note.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Triggers {
    #[schemars(length(max = MAX_WHEN), inner(length(max = MAX_WHEN_BYTES)))]
    #[schemars(extend("x-rule" = "lines"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<String>,
    #[schemars(length(max = MAX_GLOBS), inner(length(max = MAX_PATTERN_BYTES)))]
    #[schemars(extend("x-rule" = "lines"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub globs: Vec<String>,
    #[schemars(length(max = MAX_COMMANDS), inner(length(max = MAX_PATTERN_BYTES)))]
    #[schemars(extend("x-rule" = "lines"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    #[schemars(length(max = MAX_ERRORS), inner(length(max = MAX_ERROR_BYTES)))]
    #[schemars(extend("x-rule" = "lines"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub guard: bool,
}

/// The arguments that set a note's triggers. An empty list takes that kind off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GivenTriggers {
    /// About four short tasks that need this note, as someone who does not know of it would type
    /// them, such as "add a webhook handler".
    #[schemars(length(max = MAX_WHEN), inner(length(max = MAX_WHEN_BYTES)))]
    #[schemars(extend("x-rule" = "lines"))]
    pub when: Option<Vec<String>>,
    /// Files whose reader or editor needs it, such as db/migrations/*.sql. Keep them narrow.
    #[schemars(length(max = MAX_GLOBS), inner(length(max = MAX_PATTERN_BYTES)))]
    #[schemars(extend("x-rule" = "lines"))]
    pub globs: Option<Vec<String>>,
    /// Commands that it warns of, by their first words, such as git push --force. Not everyday ones.
    #[schemars(length(max = MAX_COMMANDS), inner(length(max = MAX_PATTERN_BYTES)))]
    #[schemars(extend("x-rule" = "lines"))]
    pub commands: Option<Vec<String>>,
    /// Error lines that it explains, as printed. * stands for anything.
    #[schemars(length(max = MAX_ERRORS), inner(length(max = MAX_ERROR_BYTES)))]
    #[schemars(extend("x-rule" = "lines"))]
    pub errors: Option<Vec<String>>,
    /// Stops a matching command or edit once, to show the note. Only for what does harm.
    pub guard: Option<bool>,
}

impl Triggers {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Each list, with the name of its argument.
    pub fn lists(&self) -> [(&'static str, &Vec<String>); 4] {
        let Self { when, globs, commands, errors, .. } = self;
        [("when", when), ("globs", globs), ("commands", commands), ("errors", errors)]
    }

    /// The same lists, in the same order.
    pub fn lists_mut(&mut self) -> [&mut Vec<String>; 4] {
        [&mut self.when, &mut self.globs, &mut self.commands, &mut self.errors]
    }
}

impl GivenTriggers {
    /// In the order of [`Triggers::lists`].
    pub fn lists(&self) -> [&Option<Vec<String>>; 4] {
        [&self.when, &self.globs, &self.commands, &self.errors]
    }
}

impl From<Triggers> for GivenTriggers {
    fn from(Triggers { when, globs, commands, errors, guard }: Triggers) -> Self {
        let [when, globs, commands, errors] = [when, globs, commands, errors].map(Some);
        Self { when, globs, commands, errors, guard: Some(guard) }
    }
}
