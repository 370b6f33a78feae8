//! The one rule for what derives from a private note: it is private too.
//!
//! A successor, a project's name and a captured turn all get their audience here. A summary needs no
//! choice, since a session's private notes are summarised apart from its team notes.

use crate::Visibility;

impl Visibility {
    /// Who may see something that is made from sources with these visibilities.
    pub fn derived_from(sources: impl IntoIterator<Item = Self>) -> Self {
        match sources.into_iter().any(|source| source == Self::Private) {
            true => Self::Private,
            false => Self::Team,
        }
    }

    /// Whether something with this visibility may take a name, a tag or a text from the source.
    pub fn may_draw_on(self, source: Self) -> bool {
        Self::derived_from([self, source]) == self
    }
}

#[cfg(test)]
mod tests {
    use crate::Visibility::{self, Private, Team};

    #[test]
    fn one_private_source_makes_the_result_private() {
        assert_eq!(Visibility::derived_from([]), Team);
        assert_eq!(Visibility::derived_from([Team, Private, Team]), Private);
        assert!(Private.may_draw_on(Team) && Private.may_draw_on(Private));
        assert!(Team.may_draw_on(Team) && !Team.may_draw_on(Private));
    }
}
