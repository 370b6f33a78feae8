//! What ties a note or a section to something else.

use super::ids::SectionId;

/// A link, as seen from the note or section that it starts at.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Link {
    /// The section says what the note says.
    DocumentedIn(SectionId),
    /// The section contradicts the note.
    SupersededBy(SectionId),
    /// The note was committed to the document as a bullet.
    PromotedTo(DocumentPath),
    /// The section has a Markdown link to the document.
    LinksTo(DocumentPath),
    /// The section defines a symbol of this name.
    Defines(String),
    /// The section defines a class that extends another.
    Inherits { base: String, class: String },
}

/// Where a document is. The document need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentPath {
    pub source: String,
    pub path: String,
}

impl Link {
    /// The inverse of [`relation`](Self::relation) and [`target`](Self::target).
    pub fn parse(relation: &str, target: &str) -> Option<Self> {
        // A source's name has no slash.
        let document = || {
            let (source, path) = target.split_once('/')?;
            Some(DocumentPath { source: source.into(), path: path.into() })
        };
        match relation {
            "documented_in" => Some(Self::DocumentedIn(target.to_owned().into())),
            "superseded_by" => Some(Self::SupersededBy(target.to_owned().into())),
            "promoted_to" => document().map(Self::PromotedTo),
            "links_to" => document().map(Self::LinksTo),
            "defines" => Some(Self::Defines(target.into())),
            "inherits" => {
                let (base, class) = target.split_once(' ')?;
                Some(Self::Inherits { base: base.into(), class: class.into() })
            }
            _ => None,
        }
    }

    pub fn relation(&self) -> &'static str {
        self.into()
    }

    pub fn target(&self) -> String {
        match self {
            Self::DocumentedIn(id) | Self::SupersededBy(id) => id.to_string(),
            Self::PromotedTo(it) | Self::LinksTo(it) => format!("{}/{}", it.source, it.path),
            Self::Defines(name) => name.clone(),
            // The base comes first, so that an index finds its subclasses.
            Self::Inherits { base, class } => format!("{base} {class}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_link_is_read_back_as_it_was_written() {
        let section = SectionId::with_digits("1");
        let document = DocumentPath { source: "handbook".into(), path: "ops/deploy.md".into() };
        for link in [
            Link::DocumentedIn(section.clone()),
            Link::SupersededBy(section),
            Link::PromotedTo(document.clone()),
            Link::LinksTo(document),
        ] {
            assert_eq!(Link::parse(link.relation(), &link.target()), Some(link));
        }
    }
}
