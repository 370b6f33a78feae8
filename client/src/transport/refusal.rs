//! Keeps the hooks and `connect` from dialling again at once when sshd has refused the key. OpenSSH
//! 9.8 counts each refusal against the address, and then shuts out everyone who shares it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use super::connection::Connection;
use crate::user_files;

/// sshd forgives a refusal in 5 s, so at this pace they never add up.
const REST: Duration = Duration::from_secs(10);
const PAUSED: &str = "ssh was just refused";
const SIGNS: [&str; 3] =
    ["Permission denied (", "Too many authentication failures", "Host key verification failed"];

/// Takes note of a refusal, if a line of ssh's standard error tells of one.
pub fn notice(connection: &Connection, line: &str) {
    // To note our own pause as a refusal would prolong it.
    if let Some(file) = file(connection).filter(|_| is_in(line) && !line.contains(PAUSED)) {
        let _ = fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(file, line));
    }
}

/// Whether ssh's words say that the server or the key was refused.
pub fn is_in(text: &str) -> bool {
    SIGNS.iter().any(|sign| text.contains(sign))
}

/// Fails with ssh's own words while it is too soon to dial.
pub fn check(connection: &Connection) -> Result<()> {
    let recent = || {
        let file = file(connection)?;
        if user_files::age_of(&file)? < REST { fs::read_to_string(file).ok() } else { None }
    };
    match recent() {
        Some(line) => bail!("{PAUSED}: {line}"),
        None => Ok(()),
    }
}

/// For a connection that has worked.
pub fn forget(connection: &Connection) -> Option<()> {
    fs::remove_file(file(connection)?).ok()
}

fn file(connection: &Connection) -> Option<PathBuf> {
    let name = hex::encode(&Sha256::digest(connection.identity())[..8]);
    Some(user_files::state_folder().ok()?.join(format!("refused-{name}")))
}
