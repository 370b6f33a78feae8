//! Tells whether one state of a file has what a note is tied to.

use std::io;

use agent_memory_api::code::{Hold, Tie};

use super::codebase::{At, Codebase};
use crate::symbols::{Definition, Symbols};
use crate::{manifests, words};

/// Something that a file has or lacks.
#[derive(Clone, Copy)]
pub enum Feature<'a> {
    /// An anchor, in the way that it was first found.
    Presence(&'a Tie),
    /// An assignment of this value to an anchor, or a pin of this version.
    Value(&'a Tie, &'a str),
    /// Definitions of an anchor with all of these fingerprints.
    Body(&'a Tie, &'a [u64]),
}

impl Feature<'_> {
    /// A file that cannot be read gets the benefit of the doubt.
    pub fn is_in(self, code: &mut Codebase, at: At, path: &str) -> io::Result<bool> {
        let (Self::Presence(tie) | Self::Value(tie, _) | Self::Body(tie, _)) = self;
        let is_own = tie.paths.iter().any(|own| own == path);
        if matches!(tie.hold, Hold::Path | Hold::Task | Hold::Pin) {
            return Ok(match code.read(at, path)? {
                None => false,
                Some(_) if tie.hold == Hold::Path => true,
                Some(file) => {
                    file.text.map_or(is_own, |text| self.is_in_manifest(tie, path, &text))
                }
            });
        }
        let (owner, word) =
            if tie.hold == Hold::Quote { (None, "") } else { words::split(&tie.name) };
        // A class that has lost a parameter has lost the word too, and may now inherit it.
        let telling_word = if tie.hold == Hold::Parameter { owner.unwrap_or(word) } else { word };
        let Some(symbols) = code.symbols(at, path, telling_word)? else { return Ok(is_own) };
        let mut definitions = definitions(&symbols, tie);
        Ok(match (self, tie.hold) {
            (Self::Value(_, value), _) => {
                symbols.assignments(word).any(|it| it.values().any(|it| it == value))
            }
            (Self::Body(_, wanted), _) => {
                let found = Vec::from_iter(definitions.map(|it| it.body.fingerprint));
                wanted.iter().all(|fingerprint| found.contains(fingerprint))
            }
            (_, Hold::Member) => definitions.next().is_some() || is_own && symbols.may_define(word),
            // A plain word in a script is most likely something else.
            (_, Hold::Defined) => {
                definitions.next().is_some()
                    || (is_own || words::is_compound(word)) && symbols.may_define(word)
            }
            (_, Hold::Parameter) => {
                let may_inherit_it =
                    is_own && symbols.definitions_of(telling_word).next().is_some();
                symbols.has_parameter(telling_word, word).unwrap_or(may_inherit_it)
            }
            (_, Hold::Quote) => symbols.has_code(&tie.name),
            _ => symbols.names(word),
        })
    }

    fn is_in_manifest(self, tie: &Tie, path: &str, text: &str) -> bool {
        match self {
            _ if tie.hold == Hold::Task => manifests::has_task(path, text, &tie.name),
            Self::Value(_, version) => {
                let pinned = manifests::versions(text, &tie.name);
                pinned.iter().any(|pinned| manifests::is_version(pinned, version))
            }
            _ => !manifests::versions(text, &tie.name).is_empty(),
        }
    }
}

/// The definitions in a file that a tie can mean.
pub fn definitions<'a>(symbols: &'a Symbols, tie: &'a Tie) -> impl Iterator<Item = &'a Definition> {
    let (owner, word) = words::split(&tie.name);
    let is_meant = move |it: &&Definition| tie.hold != Hold::Member || it.owner.as_deref() == owner;
    symbols.definitions_of(word).filter(is_meant)
}

/// Those of the files that have a feature.
pub fn having(
    code: &mut Codebase,
    wanted: Feature,
    at: At,
    paths: &[String],
) -> io::Result<Vec<String>> {
    let mut found = Vec::new();
    for path in paths {
        if wanted.is_in(code, at, path)? {
            found.push(path.clone());
        }
    }
    Ok(found)
}
