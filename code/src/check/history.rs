//! The commits that lead up to `HEAD`, held in memory so that a question about them costs no process.

use std::collections::{HashMap, HashSet};
use std::io;

use crate::git::Git;

pub struct History {
    /// When each commit was made, in seconds.
    times: HashMap<String, i64>,
    /// The commit after each, on the way to `HEAD`.
    successors: HashMap<String, String>,
    /// The first parents from `HEAD` back: the states that the branch itself has been in.
    mainline: Vec<String>,
    is_on_mainline: HashSet<String>,
}

impl History {
    pub fn read(git: &Git) -> io::Result<Self> {
        let listed = git.run(&["rev-list", "--timestamp", "--parents", &git.head, "--"])?;
        let (mut times, mut successors, mut first_parents) =
            (HashMap::new(), HashMap::new(), HashMap::new());
        for line in listed.lines() {
            let [time, commit, parents @ ..] = &Vec::from_iter(line.split(' '))[..] else {
                continue;
            };
            times.insert(commit.to_string(), time.parse().unwrap_or_default());
            first_parents.extend(parents.first().map(|parent| (*commit, *parent)));
            // The list begins with the latest, so a commit's earliest child comes last.
            successors.extend(parents.iter().map(|it| (it.to_string(), commit.to_string())));
        }
        let mainline = std::iter::successors(Some(&*git.head), |it| first_parents.get(it).copied());
        let mainline: Vec<_> = mainline.map(String::from).collect();
        Ok(Self { times, successors, is_on_mainline: mainline.iter().cloned().collect(), mainline })
    }

    /// None for a commit that does not lead to `HEAD`.
    pub fn time_of(&self, commit: &str) -> Option<i64> {
        self.times.get(commit).copied()
    }

    pub fn is_on_mainline(&self, commit: &str) -> bool {
        self.is_on_mainline.contains(commit)
    }

    /// The state that the branch was in when this second began. `known` is a commit that it had
    /// reached by then, whatever the date on that says.
    pub fn before(&self, second: i64, known: Option<&str>) -> Option<&str> {
        let is_before = |it: &&String| self.times[*it] < second || Some(it.as_str()) == known;
        self.mainline.iter().find(is_before).map(String::as_str)
    }

    pub fn first(&self) -> &str {
        self.mainline.last().expect("HEAD is on it")
    }

    /// The commits that follow one, with their times.
    pub fn after<'a>(&'a self, commit: &str) -> impl Iterator<Item = (&'a str, i64)> + use<'a> {
        let commits =
            std::iter::successors(self.successors.get(commit), |it| self.successors.get(*it));
        commits.map(|commit| (commit.as_str(), self.times[commit]))
    }
}
