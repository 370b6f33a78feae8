//! A command that has run, and what tests ask of it.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

#[derive(Debug)]
pub struct Ran {
    pub command: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A process that lives as long as this does.
pub struct Background(Child);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub trait Run {
    fn run_with(&mut self, input: impl AsRef<[u8]> + Send) -> Ran;

    fn run(&mut self) -> Ran {
        self.run_with("")
    }
}

impl Run for Command {
    fn run_with(&mut self, input: impl AsRef<[u8]> + Send) -> Ran {
        let mut child = self
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_ref()));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        let command = self.get_args().last().unwrap_or_default().display().to_string();
        Ran { command, code: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    /// Its output, trimmed.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}\n{}", self.command, self.stdout, self.stderr);
        self.stdout.trim().into()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn says(self, words: &str) {
        assert!(
            self.code == Some(0) && (self.stdout.contains(words) || self.stderr.contains(words)),
            "no {words:?} in {self:#?}"
        );
    }

    #[track_caller]
    pub fn fails(self, words: &str) {
        assert!(
            self.code != Some(0) && (self.stdout.contains(words) || self.stderr.contains(words)),
            "no failure with {words:?} in {self:#?}"
        );
    }

    /// One `FATAL` line, nothing on standard output, and status 2.
    #[track_caller]
    pub fn is_refused(self, words: &str) {
        let is_one_line = self.stderr.starts_with("FATAL") && self.stderr.lines().count() == 1;
        assert!(self.code == Some(2) && self.stdout.is_empty() && is_one_line, "{self:#?}");
        self.fails(words);
    }
}
