//! Turns the commit messages that explain something into notes. Git lists the newest first, so a
//! revert is known by the time that its commit comes, and only the ids of those are held.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::process::Stdio;

use agent_memory_api::argument::{NoteText, Start};
use agent_memory_api::code::normal_path;
use agent_memory_api::limits::{MAX_FILE_BYTES, MAX_FILES};
use agent_memory_api::record::{COMMIT_ORIGIN, Record, VersionState};
use agent_memory_api::{COMMIT_TAG, REVERTED_TAG};
use anyhow::{Context, Result, ensure};

use super::message::Message;
use super::totals::Place;
use super::{Found, Problem};
use crate::output::render::cut;
use crate::worktree::checkout;
use crate::worktree::workspace::Workspace;
use agent_memory_code::git;

/// Every field ends with a NUL, and so does each status and path of the files that follow.
const FORMAT: &str = "--format=%x00%H%x00%aN%x00%aE%x00%aI%x00%B";
/// Most of these override what the user may have configured.
const LOG: &str = "log -z --no-merges --date-order --name-status --no-renames --no-relative \
    --no-show-signature --no-notes --no-color --encoding=UTF-8";
const MAX_FIELD_BYTES: u64 = 256 << 10;
const MAX_CHARS: usize = 12_000;
const MAX_AUTHOR_CHARS: usize = 200;

struct Commit {
    id: String,
    author: String,
    email: String,
    date: String,
    message: Message,
    /// The first few that it adds or changes.
    files: Vec<String>,
}

/// The fields of git's output.
struct Fields<R>(R);

pub fn read(repository: &Path, found: Found) -> Result<()> {
    let cannot_read = || format!("cannot read the history of {}", repository.display());
    let folder = repository.canonicalize().with_context(cannot_read)?;
    let mut complaints = tempfile::tempfile()?;
    let mut command = git::command(&folder, None);
    // The oldest commit of a shallow clone seems to have added every file.
    command.args(["-c", &format!("log.showRoot={}", !is_shallow(&folder))]);
    command.args(LOG.split(' ')).args([FORMAT, "HEAD", "--"]);
    command.stdout(Stdio::piped()).stderr(complaints.try_clone()?);
    let mut git = command.spawn().context("cannot run git").with_context(cannot_read)?;
    let fields = Fields(BufReader::new(git.stdout.take().expect("it is piped")));
    let outcome = send_all(fields, &template(&folder), found);
    let status = git.wait()?;
    outcome?;
    complaints.rewind()?;
    ensure!(status.success(), "{}: {}", cannot_read(), io::read_to_string(complaints)?.trim());
    Ok(())
}

fn is_shallow(folder: &Path) -> bool {
    checkout::git(folder, &["rev-parse", "--is-shallow-repository"])
        .is_some_and(|it| it.trim() == "true")
}

/// A bare repository has no work tree to tell its project, so its folder does.
fn template(folder: &Path) -> Record {
    let Workspace { path, repo, remotes, .. } = Workspace::at(folder);
    Record { path, repo: repo.or(folder.to_str().map(String::from)), remotes, ..Record::default() }
}

fn send_all(mut fields: Fields<impl BufRead>, template: &Record, found: Found) -> Result<()> {
    let mut reverts: HashMap<String, String> = HashMap::new();
    fields.next()?;
    while let Some(commit) = fields.commit()? {
        let (id, subject) = (&commit.id, commit.message.subject());
        let reverted_by = (7..=id.len()).find_map(|length| reverts.remove(&id[..length]));
        let reverted_by = reverted_by.or_else(|| reverts.remove(subject));
        // A revert that was itself reverted has come to nothing.
        if reverted_by.is_none() {
            reverts.extend(commit.message.reverts().map(|target| (target.into(), id.clone())));
        }
        if commit.message.explains_something() && !commit.is_by_a_bot() {
            let place = Place { file: format!("commit {id:.12}"), line: 1 };
            found(place, commit.into_record(template, reverted_by))?;
        }
    }
    Ok(())
}

impl Commit {
    fn is_by_a_bot(&self) -> bool {
        let (name, email) = (self.author.to_lowercase(), self.email.to_lowercase());
        let account = email.split('@').next().unwrap_or_default();
        let mut words =
            name.split(|c: char| !c.is_alphanumeric()).chain(account.split(['-', '[', ']']));
        let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
        // Some of the programs have the names of people, so those count only as a whole name.
        words.any(|word| is_among("bot robot dependabot renovate greenkeeper weblate", word))
            || is_among(
                "agent-memory github-actions jenkins bors travis ci",
                &name.replace(' ', "-"),
            )
    }

    fn into_record(self, template: &Record, reverted_by: Option<String>) -> super::Item {
        let Self { id, author, date, message, files, .. } = self;
        let date =
            date.parse().map_err(|_| Problem::from(format!("its date {date:?} is no time")))?;
        let warning =
            reverted_by.as_ref().map(|by| format!("Reverted later, by commit {by:.10}: "));
        let tags =
            [COMMIT_TAG.to_owned()].into_iter().chain(reverted_by.map(|_| REVERTED_TAG.into()));
        let record = Record {
            content: NoteText(warning.unwrap_or_default() + &cut(&message.text(), MAX_CHARS)),
            author: Some(cut(&author, MAX_AUTHOR_CHARS)),
            source: Some("git".into()),
            occurred_at: Some(Start(date)),
            origin: Some(format!("{COMMIT_ORIGIN}{id}")),
            state: VersionState {
                tags: Some(tags.collect()),
                files,
                commit: Some(id),
                ..Default::default()
            },
            ..template.clone()
        };
        Ok(serde_json::to_value(record).expect("a record is JSON"))
    }
}

impl<R: BufRead> Fields<R> {
    /// Reads up to the empty field that opens the next commit.
    fn commit(&mut self) -> Result<Option<Commit>> {
        let Some(id) = self.next()? else { return Ok(None) };
        let mut field = || self.next()?.context("git's log ended early");
        let (author, email, date, message) =
            (field()?, field()?, field()?, Message::read(&field()?));
        let mut files = Vec::new();
        while let Some(status) = self.next()?.filter(|status| !status.trim().is_empty()) {
            let path = self.next()?.context("git's log ended early")?;
            let is_kept =
                status.trim() != "D" && files.len() < MAX_FILES && path.len() <= MAX_FILE_BYTES;
            files.extend(normal_path(&path).filter(|_| is_kept));
        }
        Ok(Some(Commit { id, author, email, date, message, files }))
    }

    fn next(&mut self) -> io::Result<Option<String>> {
        let mut bytes = Vec::new();
        if self.0.by_ref().take(MAX_FIELD_BYTES).read_until(0, &mut bytes)? == 0 {
            return Ok(None);
        }
        if bytes.pop_if(|last| *last == 0).is_none() {
            self.0.skip_until(0)?;
        }
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }
}
