//! One journal line per decision, and the refusal that the caller sees.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};
use std::net::IpAddr;
use std::process::{self, ExitCode};

use syslog::{Facility, Formatter3164};

const MAX_VALUE_CHARS: usize = 300;

/// The facts about one request, gathered as they become known and written with the verdict.
pub struct Decision {
    tag: String,
    facts: String,
}

impl Decision {
    pub fn new(tag: impl Into<String>) -> Self {
        Self { tag: tag.into(), facts: String::new() }
    }

    pub fn retag(&mut self, tag: String) {
        self.tag = tag;
    }

    pub fn note(&mut self, key: &str, value: impl Display) {
        let _ = write!(self.facts, " {key}={}", quoted(&value.to_string()));
    }

    pub fn accept(&self) {
        if let Err(error) = self.logger().and_then(|mut log| log.info(self.line("ACCEPT"))) {
            let _ =
                writeln!(io::stderr(), "warning: {} cannot reach the journal: {error}", self.tag);
        }
    }

    /// Logs the refusal, tells the caller in one line, and gives the exit status.
    pub fn reject(mut self, reason: &dyn Display) -> ExitCode {
        self.note("reason", reason);
        // The refusal stands whether or not the journal or the caller is listening.
        let _ = self.logger().and_then(|mut log| log.warning(self.line("REJECT")));
        let reason = reason.to_string().replace(char::is_control, " ");
        let _ = writeln!(io::stderr(), "FATAL {}: {reason}", self.tag);
        ExitCode::from(2)
    }

    fn line(&self, verdict: &str) -> String {
        format!("{verdict}{}", self.facts)
    }

    fn logger(&self) -> syslog::Result<syslog::Logger<syslog::LoggerBackend, Formatter3164>> {
        // `unix` never falls back to the network, and journald finds the tag only without a host.
        syslog::unix(Formatter3164 {
            facility: Facility::LOG_AUTH,
            hostname: None,
            process: self.tag.clone(),
            pid: process::id(),
        })
    }
}

/// The client's address as sshd reports it. A member with a shell can set it, so it is a hint.
pub fn peer_address() -> Option<IpAddr> {
    std::env::var("SSH_CONNECTION").ok()?.split([' ', '%']).next()?.parse().ok()
}

/// A value as one bounded word, so that it can neither end the line nor pose as another field.
fn quoted(value: &str) -> String {
    let mut shown: String = value.chars().take(MAX_VALUE_CHARS).collect();
    if shown.len() < value.len() {
        shown.push('…');
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:@/".contains(c);
    if !shown.is_empty() && shown.chars().all(is_plain) { shown } else { format!("{shown:?}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_bounded_word() {
        assert_eq!(quoted("dev1@10.0.0.7"), "dev1@10.0.0.7");
        assert_eq!(quoted("x\nACCEPT user=\"root\"\x1b"), r#""x\nACCEPT user=\"root\"\u{1b}""#);
        assert_eq!(quoted(&"é".repeat(9999)).chars().count(), MAX_VALUE_CHARS + 3);
    }
}
