//! When each SSH key last opened a connection. Only sshd knows, and it tells the journal.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;

/// A user's name and a key's fingerprint.
pub type Holder = (String, String);

/// It reads back from now, for 90 days at most, until each of `wanted` is found.
pub fn latest(mut wanted: HashSet<Holder>) -> Result<HashMap<Holder, Timestamp>> {
    let mut journalctl = Command::new("journalctl");
    // Anyone can log under sshd's name, and only root under root's uid.
    journalctl.args(["_UID=0", "SYSLOG_IDENTIFIER=sshd", "SYSLOG_IDENTIFIER=sshd-session"]);
    journalctl.args(["--since=-90d", "--reverse", "--output=json", "--output-fields=MESSAGE"]);
    let spawned = journalctl.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = spawned.context("cannot run journalctl")?;
    let entries = BufReader::new(child.stdout.take().context("no output")?).lines();
    let mut found = HashMap::new();
    for (holder, at) in entries.map_while(Result::ok).filter_map(|entry| login_in(&entry)) {
        found.extend(wanted.take(&holder).map(|holder| (holder, at)));
        if wanted.is_empty() {
            break;
        }
    }
    let _ = child.kill();
    child.wait()?;
    Ok(found)
}

/// Reads `Accepted publickey for USER from ADDRESS port PORT ssh2: TYPE FINGERPRINT`.
fn login_in(entry: &str) -> Option<(Holder, Timestamp)> {
    let entry: Value = serde_json::from_str(entry).ok()?;
    let mut words = entry["MESSAGE"].as_str()?.strip_prefix("Accepted publickey for ")?.split(' ');
    let holder = (words.next()?.into(), words.find(|word| word.starts_with("SHA256:"))?.into());
    let microseconds: i64 = entry["__REALTIME_TIMESTAMP"].as_str()?.parse().ok()?;
    Some((holder, Timestamp::from_second(microseconds / 1_000_000).ok()?))
}
