//! Documentation: where it comes from, and the sections that it is searched by.

use std::ops::Range;
use std::path::PathBuf;

pub use agent_memory_api::DocumentKind;
use agent_memory_code::symbols::Definition;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::ids::SectionId;

/// A git work tree or a folder, as one tenant has it.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub name: String,
    #[serde(flatten)]
    pub folder: Folder,
    pub project: String,
    pub fetch: bool,
    /// If it takes promotions, the branch that they are for.
    pub promote: Option<String>,
    /// True if its rules files are notes.
    #[serde(rename = "rules")]
    pub has_rules: bool,
    pub synced_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    /// Absolute, and free of links.
    pub path: PathBuf,
    /// The uid that owned it when it was added.
    pub owner: u32,
}

/// What tells that a file has changed: cheaply, and for sure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprint {
    pub stamp: String,
    pub digest: String,
}

/// A file of a source, as it was read.
pub struct Document {
    pub path: String,
    pub fingerprint: Fingerprint,
    pub parts: Vec<Part>,
    /// In the order of their lines.
    pub definitions: Vec<Definition>,
}

impl Document {
    pub fn definitions_in(&self, part: &Part) -> &[Definition] {
        let (first, last) = part.lines();
        let before = |line: i32| self.definitions.partition_point(|it| (it.line as i32) < line);
        // A part can begin with the line break that ends the one before it.
        let first = first + i32::from(part.content.starts_with('\n'));
        &self.definitions[before(first).min(before(last + 1))..before(last + 1)]
    }
}

/// A run of lines that belong together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub kind: DocumentKind,
    /// Its heading or item, after those that it stands under.
    pub trail: Vec<String>,
    pub start_line: i32,
    pub content: String,
}

/// A part, with the document that it is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub id: SectionId,
    pub source: String,
    pub path: String,
    #[serde(flatten)]
    pub part: Part,
}

impl Part {
    pub fn heading(&self) -> &str {
        self.trail.last().map_or("", String::as_str)
    }

    /// Equal for two parts exactly when they can have the same vectors.
    pub fn digest(&self) -> String {
        let text = format!("{}\0{}\0{}", self.kind, self.trail.join("\0"), self.content.trim_end());
        hex::encode(&Sha256::digest(text)[..16])
    }

    /// The first and last line of the document that these bytes of the content are on.
    pub fn lines_of(&self, bytes: Range<usize>) -> (i32, i32) {
        let breaks = |text: &str| text.matches('\n').count() as i32;
        let first = self.start_line + breaks(&self.content[..bytes.start]);
        (first, first + breaks(self.content[bytes].trim_end()))
    }

    pub fn lines(&self) -> (i32, i32) {
        self.lines_of(0..self.content.len())
    }
}

impl Section {
    /// Where these of its lines are, as results give that.
    pub fn place(&self, (start_line, end_line): (i32, i32)) -> agent_memory_api::Section {
        agent_memory_api::Section {
            source: self.source.clone(),
            path: self.path.clone(),
            kind: self.part.kind,
            heading: self.part.heading().into(),
            trail: self.part.trail.clone(),
            start_line,
            end_line,
        }
    }

    /// As in `handbook/deploy.md:12-20`.
    pub fn citation(&self) -> String {
        let (first, last) = self.part.lines();
        format!("{}/{}:{first}-{last}", self.source, self.path)
    }
}

/// Equal for two lists of sections only if they have the same text.
pub fn digest_of(sections: &[Section]) -> String {
    let hash = |hasher: Sha256, section: &Section| hasher.chain_update(&section.part.content);
    hex::encode(&sections.iter().fold(Sha256::new(), hash).finalize()[..8])
}
