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
use serde_json::Value;

use super::totals::Place;
use super::{Found, Item, decoded};
use crate::conversation::Turn;
use crate::conversation::entries::{self, Speech};
use crate::workspace::Workspace;

/// A longer line is a tool's result or a picture.
const MAX_LINE_BYTES: u64 = 16 << 20;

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

/// Reads one file, or every `.jsonl` file below a folder.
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
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"))
}

impl Reader<'_> {
    fn read(&mut self, file: &Path) -> io::Result<()> {
        let (mut input, mut talk) =
            (BufReader::new(decoded(File::open(file)?)), Conversation::default());
        for number in 1.. {
            let mut line = Vec::new();
            match input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? {
                0 => break,
                length if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") => {
                    input.skip_until(b'\n')?;
                }
                _ if line.trim_ascii().is_empty() => {}
                _ => match serde_json::from_slice(&line) {
                    Ok(entry) if entries::begins_a_subagent(&entry) => {
                        self.has_met_a_turn = true;
                        break;
                    }
                    Ok(entry) => self.take(file, number, &entry, &mut talk)?,
                    Err(error) => {
                        let cause = format!("invalid JSON at column {}", error.column());
                        self.send(file, number, Err(cause.into()))?;
                    }
                },
            }
        }
        self.end_turn(file, &mut talk)
    }

    fn take(
        &mut self,
        file: &Path,
        line: u64,
        entry: &Value,
        talk: &mut Conversation,
    ) -> io::Result<()> {
        match entries::speech(entry) {
            Some(Speech::User(prompt)) => {
                self.end_turn(file, talk)?;
                talk.prompt = Some(prompt);
            }
            Some(Speech::Agent(answer)) => {
                let time = entry["timestamp"].as_str().and_then(|time| time.parse().ok());
                talk.answer = Some((answer, line, time.map(Start)));
            }
            None => {}
        }
        let session = entries::session(entry).filter(|id| id.len() <= MAX_NAME_BYTES);
        let told = [session, entries::folder(entry), entries::remote(entry)];
        for (known, told) in
            [&mut talk.session_id, &mut talk.folder, &mut talk.remote].into_iter().zip(told)
        {
            *known = told.map(String::from).or(known.take());
        }
        Ok(())
    }

    fn end_turn(&mut self, file: &Path, talk: &mut Conversation) -> io::Result<()> {
        let Some((answer, line, occurred_at)) = talk.answer.take() else { return Ok(()) };
        self.has_met_a_turn = true;
        let turn = Turn { prompt: talk.prompt.take(), answer };
        let Some(content) = turn.as_note().filter(|_| talk.gists.insert(turn.gist())) else {
            return Ok(());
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
        self.send(file, line, Ok(serde_json::to_value(record)?))
    }

    fn send(&self, file: &Path, line: u64, item: Item) -> io::Result<()> {
        (self.found)(Place { file: file.display().to_string(), line }, item)
    }
}
