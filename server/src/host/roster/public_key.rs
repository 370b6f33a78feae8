//! SSH public keys, as an operator hands them to `member add`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::unix;

const MAX_KEY_BYTES: u64 = 64 * 1024;

/// A key's type and its base64 text, which `ssh-keygen` has accepted.
pub struct PublicKey(String);

/// Reads the keys from a file, from standard input, or from `source` itself.
pub fn read_all(source: &str) -> Result<Vec<PublicKey>> {
    let mut text = String::new();
    match source {
        "-" => io::stdin().take(MAX_KEY_BYTES).read_to_string(&mut text),
        key if key.contains(" AAAA") => key.as_bytes().read_to_string(&mut text),
        path => {
            File::open(path).and_then(|file| file.take(MAX_KEY_BYTES).read_to_string(&mut text))
        }
    }
    .with_context(|| format!("cannot read {source} as a public key in UTF-8 text"))?;
    ensure!((text.len() as u64) < MAX_KEY_BYTES, "that is too long for a public key");
    ensure!(
        !text.contains("PRIVATE KEY") && !text.contains("PuTTY-User"),
        "that is a private key; give the public one, which ends in .pub"
    );
    let mut text =
        text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n").replace('\r', "\n");
    if text.starts_with("---- BEGIN SSH2") {
        text = keygen("-if", &text)?;
    }

    let read = |line: &str| {
        let key = line.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        let is_plain = key.contains(" AAAA")
            && key.chars().all(|c| c.is_ascii_alphanumeric() || " +/=-@.".contains(c));
        ensure!(
            is_plain && keygen("-lf", &key).is_ok(),
            "that is not an SSH public key, which is one line such as `ssh-ed25519 AAAA…`"
        );
        Ok(PublicKey(key))
    };
    let lines =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let keys = lines.map(read).collect::<Result<Vec<_>>>()?;
    ensure!(!keys.is_empty(), "there is no key in {source}");
    Ok(keys)
}

impl PublicKey {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn keygen(action: &str, text: &str) -> Result<String> {
    let mut file = tempfile::NamedTempFile::new()?;
    writeln!(file, "{text}")?;
    unix::run(Command::new("ssh-keygen").arg(action).arg(file.path()))
}
