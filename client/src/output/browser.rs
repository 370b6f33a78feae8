//! Opens an address in the user's browser.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Other users can read a program's arguments, so the address goes by a file that only this one can.
/// The caller keeps the file until the browser has had time to read it.
pub fn open(url: &str) -> Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("agent-memory-").suffix(".html").tempfile()?;
    let url = url.replace('&', "&amp;").replace('"', "&quot;");
    write!(file, r#"<!doctype html><meta http-equiv="refresh" content="0;url={url}">"#)?;
    let opener = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let mut command = Command::new(opener);
    command.arg(file.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().with_context(|| format!("cannot start {opener}"))?;
    std::thread::spawn(move || child.wait());
    Ok(file)
}
