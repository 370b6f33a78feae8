//! The restricted lines in a member's `authorized_keys`. Every other line is theirs, and stays.

use std::fs::{DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use agent_memory_client::user_files::read_if_present;
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use nix::libc::O_NONBLOCK;
use sha2::{Digest, Sha256};

use super::Member;
use super::public_key::PublicKey;
use crate::host::installer::{Installer, PUBLIC_FILE, PUBLIC_FOLDER};
use crate::unix::{self, ActingAs};

/// This has room for hundreds of keys.
const MAX_FILE_BYTES: u64 = 256 * 1024;

pub fn add(
    installer: &mut Installer,
    member: &Member,
    keys: &[PublicKey],
    dispatcher: &Path,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    edit(installer, member, |mut text| {
        for key in keys.iter().map(PublicKey::as_str) {
            let mut holders = text
                .lines()
                .filter(|line| line.contains(key) && !line.trim_start().starts_with('#'));
            // sshd goes by the first line with the key, so a second one would restrict nothing.
            ensure!(
                holders.clone().all(is_ours),
                "this key already opens a shell for {}; make a separate one with `agent-memory \
                 client-config`",
                member.user.name
            );
            if holders.next().is_none() {
                text += if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
                text += &format!("{} {key} agent-memory\n", options(dispatcher));
            }
        }
        Ok(text)
    })
}

/// Rewrites our lines to name the dispatcher where it is installed now.
pub fn point_at(installer: &mut Installer, member: &Member, dispatcher: &Path) -> Result<()> {
    let mend = |line: &str| match line.split_once("\" ").filter(|_| is_ours(line)) {
        Some((_, key)) => format!("{} {key}", options(dispatcher)),
        None => line.into(),
    };
    if count(member) == 0 {
        return Ok(());
    }
    edit(installer, member, |text| Ok(text.split_inclusive('\n').map(mend).collect()))
}

/// Takes out the key with the fingerprint `only`, or else all of ours.
pub fn remove(installer: &mut Installer, member: &Member, only: Option<&str>) -> Result<()> {
    let goes =
        |line: &str| is_ours(line) && (only.is_none() || fingerprint(line).as_deref() == only);
    edit(installer, member, |text| {
        Ok(text.split_inclusive('\n').filter(|line| !goes(line)).collect())
    })
}

pub fn count(member: &Member) -> usize {
    our_lines(member).unwrap_or_default().len()
}

pub fn fingerprints(member: &Member) -> Vec<String> {
    our_lines(member).unwrap_or_default().iter().filter_map(|line| fingerprint(line)).collect()
}

/// Each as its type and its base64 text.
pub fn public_keys(member: &Member) -> Result<Vec<String>> {
    let key = |line: &String| {
        let mut words = line.split_once("\" ")?.1.split_whitespace();
        Some(format!("{} {}", words.next()?, words.next()?))
    };
    Ok(our_lines(member)?.iter().filter_map(key).collect())
}

/// A member with a shell decides what this file is. It must not hang or swell the nightly backup.
fn our_lines(member: &Member) -> Result<Vec<String>> {
    let _acting = ActingAs::user(&member.user)?;
    let opened = match File::options().read(true).custom_flags(O_NONBLOCK).open(file(member)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened?,
    };
    ensure!(opened.metadata()?.is_file(), "it is not a file");
    let text = io::read_to_string(opened.take(MAX_FILE_BYTES))?;
    ensure!((text.len() as u64) < MAX_FILE_BYTES, "it is too long");
    Ok(text.lines().filter(|line| is_ours(line)).map(String::from).collect())
}

/// As sshd and `ssh-keygen -l` print it.
fn fingerprint(line: &str) -> Option<String> {
    let key = line.split_whitespace().find(|word| word.starts_with("AAAA"))?;
    let hash = Sha256::digest(BASE64_STANDARD.decode(key).ok()?);
    Some(format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(hash)))
}

fn options(dispatcher: &Path) -> String {
    format!("restrict,command=\"{}\"", dispatcher.display())
}

fn is_ours(line: &str) -> bool {
    line.starts_with("restrict,command=\"/") && line.contains("/mcp-dispatcher\" ")
}

fn file(member: &Member) -> PathBuf {
    member.user.dir.join(".ssh/authorized_keys")
}

fn edit(
    installer: &mut Installer,
    member: &Member,
    change: impl FnOnce(String) -> Result<String>,
) -> Result<()> {
    let (file, folder) = (file(member), member.user.dir.join(".ssh"));
    if member.is_mcp_only() {
        installer.folder(folder, PUBLIC_FOLDER)?;
        return installer.file(&file, change(read_if_present(&file)?)?, PUBLIC_FILE).map(drop);
    }
    // This runs with the member's own rights, since they decide where links in their home lead.
    let _acting = ActingAs::user(&member.user)?;
    let before = read_if_present(&file)?;
    let after = change(before.clone())?;
    if after != before && installer.will(format!("write {}", file.display())) {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        created.with_context(|| format!("cannot create {}", folder.display()))?;
        let mode = file.metadata().map_or(0o600, |found| found.mode() & 0o777);
        unix::replace_file(&file.canonicalize().unwrap_or(file), after.as_bytes(), mode, None)?;
    }
    Ok(())
}
