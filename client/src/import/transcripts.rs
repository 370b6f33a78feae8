//! Turns the conversations that Claude Code and Codex have saved into private notes, one for each
//! turn that the capture hook would keep.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use agent_memory_api::argument::{NoteText, Start};
use agent_memory_api::limits::MAX_NAME_BYTES;
use agent_memory_api::record::{Record, VersionState};
use agent_memory_api::{CAPTURED_TAG, Visibility};
use anyhow::{Context, Result, ensure};
use ruzstd::decoding::StreamingDecoder;
use serde_json::Value;

use super::totals::Place;
use super::{Found, Item};
use crate::agents::read_transcript_entry;
use crate::conversation::Turn;
use crate::conversation::{Speech, speech};
use crate::user_files::decoded;
use crate::worktree::workspace::Workspace;

/// A longer line is a tool's result or a picture.
const MAX_LINE_BYTES: usize = 16 << 20;

/// One file, as far as it has been read.
#[derive(Default)]
struct Conversation {
    session_id: Option<String>,
    folder: Option<String>,
    remote: Option<String>,
    prompt: Option<String>,
    /// The latest answer to that prompt, with its line and its time.
    answer: Option<(String, u64, Option<Start>)>,
    gists: HashSet<String>,
}

struct Reader<'a> {
    found: Found<'a>,
    workspaces: HashMap<String, Workspace>,
    has_met_a_turn: bool,
}

/// Reads one file, or every `.jsonl` and `.jsonl.zst` file below a folder.
pub fn read(path: &Path, found: Found) -> Result<()> {
    let mut reader = Reader { found, workspaces: HashMap::new(), has_met_a_turn: false };
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let file: PathBuf = match entry {
            Ok(entry) if entry.depth() == 0 && !path.is_dir() => entry.into_path(),
            Ok(entry) if entry.file_type().is_file() && is_json_lines(entry.path()) => {
                entry.into_path()
            }
            Ok(_) => continue,
            Err(error) if error.depth() > 0 => {
                reader.send(error.path().unwrap_or(path), 1, Err(error.to_string().into()))?;
                continue;
            }
            Err(error) => {
                return Err(error).with_context(|| format!("cannot read {}", path.display()));
            }
        };
        if let Err(error) = reader.read(&file) {
            reader.send(&file, 1, Err(error.to_string().into()))?;
        }
    }
    ensure!(
        reader.has_met_a_turn,
        "{} holds no conversation of Claude Code or Codex",
        path.display()
    );
    Ok(())
}

fn is_json_lines(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".zst").ends_with(".jsonl")
}

/// Codex compresses its older files.
fn open(file: &Path) -> io::Result<impl BufRead> {
    let mut bytes: Box<dyn Read> = Box::new(File::open(file)?);
    if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zst")) {
        bytes = Box::new(StreamingDecoder::new(BufReader::new(bytes)).map_err(io::Error::other)?);
    }
    Ok(BufReader::new(decoded(bytes)))
}

/// The next line, which ends with CR, LF or both. One that is too long is empty.
fn next_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let (mut line, mut length) = (Vec::new(), 0);
    loop {
        let buffer = input.fill_buf()?;
        if buffer.is_empty() && length == 0 {
            return Ok(None);
        }
        let end = buffer.iter().position(|byte| b"\r\n".contains(byte));
        let (part, is_last) =
            (&buffer[..end.map_or(buffer.len(), |end| end + 1)], buffer.is_empty());
        let (read, ends_with_cr) = (part.len(), part.ends_with(b"\r"));
        length += read;
        if length <= MAX_LINE_BYTES {
            line.extend(part)
        } else {
            line.clear()
        }
        input.consume(read);
        if ends_with_cr && input.fill_buf()?.starts_with(b"\n") {
            input.consume(1);
        }
        if end.is_some() || is_last {
            return Ok(Some(line));
        }
    }
}

impl Reader<'_> {
    fn read(&mut self, file: &Path) -> io::Result<()> {
        let (mut input, mut talk) = (open(file)?, Conversation::default());
        for number in 1.. {
            let Some(line) = next_line(&mut input)? else { break };
            if line.trim_ascii().is_empty() {
                continue;
            }
            match serde_json::from_slice(&line) {
                Ok(entry) if read_transcript_entry(&entry).begins_a_subagent => {
                    self.has_met_a_turn = true;
                    break;
                }
                Ok(entry) => self.take(file, number, &entry, &mut talk)?,
                Err(error) => {
                    let cause = format!("invalid JSON at column {}", error.column());
                    self.send(file, number, Err(cause.into()))?;
                }
            }
        }
        self.end_turn(file, &mut talk).map(drop)
    }

    fn take(
        &mut self,
        file: &Path,
        line: u64,
        entry: &Value,
        talk: &mut Conversation,
    ) -> io::Result<()> {
        let logged = read_transcript_entry(entry);
        match speech(&logged) {
            Some(Speech::User(prompt)) => {
                self.end_turn(file, talk)?;
                talk.prompt = Some(prompt);
            }
            Some(Speech::Interjection(words)) => {
                // Unless what the agent has said so far is a turn, its next answer is to both.
                let earlier = talk.prompt.clone();
                let earlier = if self.end_turn(file, talk)? { None } else { earlier };
                talk.prompt = Some(earlier.map_or(words.clone(), |it| format!("{it}\n\n{words}")));
            }
            Some(Speech::Event) => drop(self.end_turn(file, talk)?),
            Some(Speech::Agent(answer)) => {
                let time = entry["timestamp"].as_str().and_then(|time| time.parse().ok());
                talk.answer = Some((answer, line, time.map(Start)));
            }
            None => {}
        }
        let session = logged.session_id.filter(|id| id.len() <= MAX_NAME_BYTES);
        let told = [session, logged.folder, logged.remote];
        for (known, told) in
            [&mut talk.session_id, &mut talk.folder, &mut talk.remote].into_iter().zip(told)
        {
            *known = told.map(String::from).or(known.take());
        }
        Ok(())
    }

    /// Says whether the turn was worth a note.
    fn end_turn(&mut self, file: &Path, talk: &mut Conversation) -> io::Result<bool> {
        let Some((answer, line, occurred_at)) = talk.answer.take() else { return Ok(false) };
        self.has_met_a_turn = true;
        let turn = Turn { prompt: talk.prompt.take(), answer };
        let Some(content) = turn.as_note().filter(|_| talk.gists.insert(turn.gist())) else {
            return Ok(false);
        };
        let find = |folder: &String| Workspace::even_without_git(folder.as_ref());
        let workspace = talk
            .folder
            .clone()
            .map(|it| self.workspaces.entry(it).or_insert_with_key(find).clone());
        let Workspace { path, repo, remotes, .. } = workspace.unwrap_or_default();
        let record = Record {
            content: NoteText(content),
            session_id: talk.session_id.clone(),
            source: file.file_name().map(|name| name.to_string_lossy().into()),
            path,
            repo: repo.or(talk.remote.clone()),
            remotes,
            occurred_at,
            state: VersionState {
                tags: Some(vec![CAPTURED_TAG.into()]),
                visibility: Some(Visibility::Private),
                ..VersionState::default()
            },
            ..Record::default()
        };
        self.send(file, line, Ok(serde_json::to_value(record)?)).map(|()| true)
    }

    fn send(&self, file: &Path, line: u64, item: Item) -> io::Result<()> {
        (self.found)(Place { file: file.display().to_string(), line }, item)
    }
}
