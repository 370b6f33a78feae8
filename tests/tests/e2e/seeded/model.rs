//! What a store should hold after each step, as a list of notes.
//!
//! Each step brings a word of its own, such as `w17z`, and puts it into whatever it writes. The model
//! knows who may see each word.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

/// The first two are colleagues in one tenant, and the others in a second.
pub const USERS: [&str; 4] = ["dev1", "dev2", "admin1", "admin2"];

pub type Words = BTreeSet<String>;

#[derive(Default)]
pub struct Note {
    pub id: String,
    author: usize,
    pub content: String,
    pub project: String,
    pub is_private: bool,
    pub status: &'static str,
    successor: Option<usize>,
    /// The words of all its versions, and of those that the team can read.
    words: Words,
    shared_words: Words,
}

/// Notes are named by their places in the model. A visibility of `None` is left out of the call.
#[derive(Clone, Debug)]
pub enum Step {
    Add { content: String, project: Option<String>, hides: Option<bool>, supersedes: Option<usize> },
    Import { content: String, hides: Option<bool>, supersedes: Option<usize>, is_forgotten: bool },
    Edit(usize, String),
    Show(usize, bool),
    Expire(usize, &'static str),
    Conflict(usize, usize),
    Rate(usize, &'static str),
    Forget(usize),
    Restore(usize),
    Purge(usize),
}

#[derive(Default)]
pub struct Model {
    pub notes: Vec<Note>,
    /// For each tenant, the words in reasons that were given on team notes.
    shared_reasons: [Words; 2],
}

pub fn words_in(value: &Value) -> Words {
    // Without the boundaries, a random id or a cursor could pass for a word.
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bw\d+z\b").unwrap());
    WORD.find_iter(&value.to_string().replace("\\n", " "))
        .map(|word| word.as_str().into())
        .collect()
}

pub fn visibility(is_private: bool) -> &'static str {
    if is_private { "private" } else { "team" }
}

impl Note {
    fn is_seen_by(&self, user: usize) -> bool {
        let is_a_colleagues = self.author / 2 == user / 2 && !self.is_private;
        self.status != "purged" && (self.author == user || is_a_colleagues)
    }
}

impl Model {
    /// The code that a step has to fail with, if it has to.
    pub fn refusal(&self, user: usize, step: &Step) -> Option<&'static str> {
        let at = match *step {
            Step::Add { supersedes, .. } | Step::Import { supersedes, .. } => supersedes?,
            Step::Purge(_) => return None,
            Step::Edit(at, _) | Step::Show(at, _) | Step::Expire(at, _) | Step::Conflict(at, _) => {
                at
            }
            Step::Rate(at, _) | Step::Forget(at) | Step::Restore(at) => at,
        };
        let note = &self.notes[at];
        Some(match *step {
            _ if !note.is_seen_by(user) => "NOT_FOUND",
            Step::Add { hides, .. } | Step::Import { hides, .. } => match hides {
                Some(true) if !note.is_private => "FORBIDDEN",
                _ if note.status != "active" => "CONFLICT",
                _ => return None,
            },
            Step::Rate(..) | Step::Forget(_) | Step::Restore(_) => return None,
            _ if note.status == "forgotten" => "CONFLICT",
            Step::Conflict(_, other) if other == at => "INVALID_ARGUMENT",
            Step::Conflict(_, other) if !self.notes[other].is_seen_by(user) => "NOT_FOUND",
            Step::Conflict(_, other) if self.notes[other].status != "active" => "CONFLICT",
            Step::Show(_, hides) if hides != note.is_private => {
                let hides_a_successor = match hides {
                    true => self.predecessors(at).any(|it| !it.is_private),
                    false => note.successor.is_some_and(|it| self.notes[it].is_private),
                };
                (note.author != user || hides_a_successor).then_some("FORBIDDEN")?
            }
            _ => return None,
        })
    }

    pub fn predecessors(&self, at: usize) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |it| it.successor == Some(at))
    }

    /// Takes a step that has worked. `memory` is the note that the server has answered with. Of that,
    /// the model believes only the id and the project.
    pub fn take(&mut self, user: usize, step: &Step, word: &str, memory: &Value) {
        let mut allowed = self.words_of_the_team(user);
        allowed.insert(word.into());
        let at = match step.clone() {
            Step::Add { content, hides, supersedes, .. } => {
                self.add(user, content, (hides, supersedes), "active", memory)
            }
            Step::Import { content, hides, supersedes, is_forgotten } => {
                let status = if is_forgotten { "forgotten" } else { "active" };
                self.add(user, content, (hides, supersedes), status, memory)
            }
            Step::Edit(at, content) => self.change(at, |it| it.content = content),
            Step::Show(at, hides) => {
                // Sharing a note is the one way in which a private word becomes the team's.
                allowed.extend(own_words(memory));
                self.change(at, |it| it.is_private = hides)
            }
            Step::Expire(at, _) | Step::Conflict(at, _) => at,
            Step::Rate(at, _) => {
                self.notes[at].words.insert(word.into());
                if !self.notes[at].is_private {
                    self.shared_reasons[user / 2].insert(word.into());
                }
                at
            }
            Step::Forget(at) => self.change(at, |it| it.status = "forgotten"),
            Step::Restore(at) => self.change(at, |it| (it.status, it.successor) = ("active", None)),
            Step::Purge(at) => {
                self.notes[at] =
                    Note { id: self.notes[at].id.clone(), status: "purged", ..Note::default() };
                return self
                    .notes
                    .iter_mut()
                    .for_each(|it| it.successor = it.successor.filter(|it| *it != at));
            }
        };
        let (note, words) = (&mut self.notes[at], own_words(memory));
        assert_eq!(
            [&memory["id"], &memory["visibility"]],
            [&*note.id, visibility(note.is_private)]
        );
        note.words.extend(words.clone());
        if note.is_private {
            note.shared_words.clear();
        } else {
            assert!(words.is_subset(&allowed), "a team note has taken a private word: {memory}");
            note.shared_words.extend(words);
        }
    }

    fn change(&mut self, at: usize, change: impl FnOnce(&mut Note)) -> usize {
        change(&mut self.notes[at]);
        at
    }

    fn add(
        &mut self,
        author: usize,
        content: String,
        (hides, supersedes): (Option<bool>, Option<usize>),
        status: &'static str,
        memory: &Value,
    ) -> usize {
        let is_private = hides.or(supersedes.map(|at| self.notes[at].is_private)) == Some(true);
        let [id, project] = ["id", "project"].map(|it| memory[it].as_str().unwrap().to_owned());
        let is_same = |it: &Note| {
            it.is_seen_by(author)
                && (&it.content, &it.project, it.is_private, it.status)
                    == (&content, &project, is_private, "active")
        };
        let at = self.notes.iter().position(is_same).unwrap_or(self.notes.len());
        if at == self.notes.len() {
            assert!(self.notes.iter().all(|it| it.id != id), "{id} is no duplicate");
            self.notes.push(Note {
                id,
                author,
                content,
                project,
                is_private,
                status,
                ..Note::default()
            });
        }
        if let Some(old) = supersedes {
            (self.notes[old].status, self.notes[old].successor) = ("superseded", Some(at));
        }
        at
    }

    fn words_of_the_team(&self, user: usize) -> Words {
        let notes = self.notes.iter().filter(|it| it.author / 2 == user / 2);
        notes
            .flat_map(|it| &it.shared_words)
            .chain(&self.shared_reasons[user / 2])
            .cloned()
            .collect()
    }

    pub fn words_seen_by(&self, user: usize) -> Words {
        let own = self.notes.iter().filter(|it| it.author == user).flat_map(|it| &it.words);
        own.cloned().chain(self.words_of_the_team(user)).collect()
    }

    pub fn notes_seen_by(&self, user: usize) -> BTreeSet<String> {
        let line = |it: &Note| {
            json!([it.id, USERS[it.author], it.content, visibility(it.is_private), it.status])
                .to_string()
        };
        self.notes.iter().filter(|note| note.is_seen_by(user)).map(line).collect()
    }
}

fn own_words(memory: &Value) -> Words {
    words_in(&json!(["content", "project", "tags", "files"].map(|field| &memory[field])))
}
