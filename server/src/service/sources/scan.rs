//! Walks the current folder, and reads the files that have changed.

mod walk;

use std::collections::HashMap;
use std::fs::{Metadata, OpenOptions};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use agent_memory_api::data_uri;
use agent_memory_code::symbols::{Definition, Symbols};
use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Readers;
use super::git::Git;
use super::promotion::BRANCHES;
use crate::domain::document::{Fingerprint, Part};
use crate::domain::text::masking;
use crate::domain::text::outline::{self, Format, RULES};

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_PATH_BYTES: usize = 1024;
/// Written by programs, and of no use to a reader.
const GENERATED: [&str; 9] =
    [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map", ".svg", ".snap"];

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub path: String,
    pub state: State,
}

#[derive(Serialize, Deserialize)]
pub enum State {
    /// It was indexed, and is no longer there. These come first, in the order of their paths.
    Vanished,
    Unchanged,
    /// The same text, with a new stamp.
    Touched(Fingerprint),
    Read {
        fingerprint: Fingerprint,
        parts: Vec<Part>,
        definitions: Vec<Definition>,
        had_secret: bool,
    },
    /// With the reason.
    Skipped(String),
}

pub(super) fn run(
    git: &Git,
    known: &HashMap<String, Fingerprint>,
    readers: &Readers,
    report: impl Fn(Finding) -> Result<()>,
) -> Result<()> {
    if let Some(branch) = git.repository()?.and_then(|repository| repository.branch) {
        ensure!(
            !branch.starts_with(BRANCHES),
            "{branch} is checked out, and a promotion is indexed only once it is merged"
        );
    }
    let top = std::env::current_dir()?;
    // A folder that cannot be listed must not pass for an empty one.
    top.read_dir().with_context(|| format!("cannot read {}", top.display()))?;
    let mut vanished: Vec<_> = known.keys().filter(|path| !top.join(path).is_file()).collect();
    vanished.sort();
    for path in vanished {
        report(Finding { path: path.clone(), state: State::Vanished })?;
    }
    walk::files(git, &top, |file| {
        let file = match file {
            Ok(file) => file,
            Err(error) => {
                return report(Finding {
                    path: ".".into(),
                    state: State::Skipped(error.to_string()),
                });
            }
        };
        let path = file.strip_prefix(&top)?.to_string_lossy().into_owned();
        if is_wanted(&path) {
            let state = examine(file, &path, known.get(&path), readers);
            let state = state.unwrap_or_else(|error| Some(State::Skipped(format!("{error:#}"))));
            state.map(|state| report(Finding { path, state })).transpose()?;
        }
        Ok(())
    })
}

/// Hidden files hold settings and secrets, but a hidden folder can hold guides.
fn is_wanted(path: &str) -> bool {
    let is_hidden = path.split('/').any(|name| name.starts_with('.'));
    Format::of(path) == Format::Markdown
        || !is_hidden && !GENERATED.iter().any(|ending| path.ends_with(ending))
}

/// None for a file that is not text for people and does not claim to be.
fn examine(
    file: &Path,
    path: &str,
    known: Option<&Fingerprint>,
    readers: &Readers,
) -> Result<Option<State>> {
    let (metadata, format) = (file.symlink_metadata()?, Format::of(path));
    let stamp = stamp(&metadata);
    if known.is_some_and(|known| known.stamp == stamp) {
        return Ok(Some(State::Unchanged));
    }
    ensure!(path.len() <= MAX_PATH_BYTES, "its path is longer than {MAX_PATH_BYTES} bytes");
    ensure!(!path.contains('\u{fffd}'), "its name is not UTF-8");
    let text = match read(file, &metadata) {
        Err(error) if format == Format::Other && !error.is::<std::io::Error>() => return Ok(None),
        text => text?,
    };
    ensure!(
        format != Format::Markdown || !(readers.is_private_file)(file, &text),
        "it is a personal file, or its front matter says that it is private"
    );
    let text = data_uri::omit(&text);
    if outline::is_minified(format, &text) {
        ensure!(format == Format::Other, "its lines are so long that it seems to be minified");
        return Ok(None);
    }
    let (text, secrets) = masking::mask_in_place(&text);
    let digest = hex::encode(&Sha256::digest(format!("{RULES} {text}"))[..16]);
    let fingerprint = Fingerprint { stamp, digest };
    Ok(Some(if known.is_some_and(|known| known.digest == fingerprint.digest) {
        State::Touched(fingerprint)
    } else {
        let (parts, had_secret) = (outline::parts(format, &text), !secrets.is_empty());
        let mut definitions = match format {
            Format::Code(_) => Symbols::of(path, &text).definitions,
            _ => Vec::new(),
        };
        definitions.sort_by_key(|definition| definition.line);
        State::Read { fingerprint, parts, definitions, had_secret }
    }))
}

fn stamp(file: &Metadata) -> String {
    format!("{RULES} {} {} {}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

fn read(path: &Path, metadata: &Metadata) -> Result<String> {
    ensure!(metadata.len() <= MAX_FILE_BYTES, "it is larger than 4 MiB");
    let file = OpenOptions::new().read(true).custom_flags(O_NOFOLLOW | O_NONBLOCK).open(path)?;
    ensure!(path.canonicalize()? == path, "a folder above it has become a link");
    let (mut decoder, mut bytes) = (DecodeReaderBytesBuilder::new(), Vec::new());
    let mut decoded = decoder.utf8_passthru(true).strip_bom(true).build(file.take(MAX_FILE_BYTES));
    decoded.read_to_end(&mut bytes)?;
    let text =
        String::from_utf8(bytes).ok().context("it is not UTF-8; save it in that encoding")?;
    ensure!(
        !text.contains('\0'),
        "it holds a NUL byte, so it is binary, or UTF-16 without its mark"
    );
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
