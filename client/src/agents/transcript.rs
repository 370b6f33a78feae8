//! Reads the log that an agent keeps of a session, one JSON object to a line.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

/// Enough for the entries of the latest call, with its output.
const LATEST_BYTES: u64 = 256 << 10;

/// What one entry tells.
#[derive(Default)]
pub struct Logged<'a> {
    /// A text, or a list of blocks with `text`. None for a tool's call or result, and for reasoning.
    pub message: Option<(Speaker, &'a Value)>,
    pub session_id: Option<&'a str>,
    /// Where the agent worked.
    pub folder: Option<&'a str>,
    pub remote: Option<&'a str>,
    /// True if it begins the file of a subagent, whose prompts are another agent's.
    pub begins_a_subagent: bool,
}

#[derive(Clone, Copy)]
pub enum Speaker {
    User,
    /// The user, while the agent was at work.
    InterruptingUser,
    /// The agent's program, in the user's place.
    Program,
    Model,
}

impl Logged<'_> {
    pub fn or(self, other: Self) -> Self {
        Self {
            message: self.message.or(other.message),
            session_id: self.session_id.or(other.session_id),
            folder: self.folder.or(other.folder),
            remote: self.remote.or(other.remote),
            begins_a_subagent: self.begins_a_subagent || other.begins_a_subagent,
        }
    }
}

/// The last bytes of a file. Its first line may be cut.
pub fn tail(transcript: &Path, bytes: u64) -> Option<String> {
    let length = transcript.metadata().ok().filter(|file| file.is_file())?.len();
    let (mut file, mut read) = (File::open(transcript).ok()?, Vec::new());
    file.seek(SeekFrom::Start(length.saturating_sub(bytes))).ok()?;
    file.take(bytes).read_to_end(&mut read).ok()?;
    Some(String::from_utf8_lossy(&read).into())
}

/// What `read` makes of the last entry that it can read. Only the lines with `sign` are parsed.
pub fn latest<T>(transcript: &Path, sign: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let lines = tail(transcript, LATEST_BYTES)?;
    let mut entries = lines.rsplit('\n').filter(|line| line.contains(sign));
    entries.find_map(|line| read(&serde_json::from_str(line).ok()?))
}

/// The number after the last occurrence of `words` in a tool's output.
pub fn number_after(words: &str, output: &str) -> Option<i64> {
    output.rsplit_once(words)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
