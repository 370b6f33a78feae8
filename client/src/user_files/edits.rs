//! Changes to the user's own files. All are worked out before the first is written.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{create_private_folder, read_if_present};

#[derive(Default)]
pub struct Edits(Vec<(PathBuf, String)>);

impl Edits {
    /// `change` sees plain text, with the changes that are planned so far. The file keeps its byte
    /// order mark and its line endings. One that has nothing left is deleted. Says whether this
    /// step has changed it.
    pub fn plan(
        &mut self,
        file: &Path,
        change: impl FnOnce(&str) -> Result<String>,
    ) -> Result<bool> {
        let stored = read_if_present(file)?;
        let planned = self.0.extract_if(.., |(other, _)| other == file).last();
        let before = planned.map_or(stored.clone(), |(_, text)| text);
        let text = before.trim_start_matches('\u{feff}');
        let changed = change(&text.replace("\r\n", "\n"));
        let changed = changed.with_context(|| {
            format!("cannot merge into {}, so nothing was changed", file.display())
        })?;
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let after =
            before[..before.len() - text.len()].to_owned() + &changed.replace('\n', line_end);
        // A file with mixed line endings is not rewritten for those alone.
        let after = if changed == text.replace("\r\n", "\n") { before.clone() } else { after };
        let has_changed = after != before;
        self.0.extend((after != stored).then(|| (file.into(), after)));
        Ok(has_changed)
    }

    /// Gives the files that changed.
    pub fn write(self) -> Result<Vec<PathBuf>> {
        let write = |(file, text): (PathBuf, String)| {
            replace(&file, &text)
                .with_context(|| format!("cannot write {}", file.display()))
                .map(|()| file)
        };
        self.0.into_iter().map(write).collect()
    }

    /// The same for the files of a repository. A new one gets the usual mode, and is not private.
    pub fn write_shared(self) -> Result<Vec<PathBuf>> {
        for (file, _) in &self.0 {
            let created = fs::OpenOptions::new().create(true).append(true).open(file);
            created.with_context(|| format!("cannot write {}", file.display()))?;
        }
        self.write()
    }
}

/// Whole or not at all, through a link, and with the mode that the file had.
fn replace(file: &Path, text: &str) -> Result<()> {
    let is_empty = text.trim_start_matches('\u{feff}').trim().is_empty();
    if is_empty && !file.is_symlink() {
        return Ok(fs::remove_file(file)?);
    }
    let is_json = file.extension().is_some_and(|it| it == "json" || it == "jsonc");
    let text = if is_empty && is_json { "{}\n" } else { text };
    // A link may lead to a file that does not exist yet.
    let missing_target = || file.read_link().map(|target| file.with_file_name("").join(target));
    let file = file.canonicalize().or_else(|_| missing_target()).unwrap_or(file.into());
    let folder = file.parent().context("it has no folder")?;
    create_private_folder(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(text.as_bytes())?;
    if let Ok(old) = file.metadata() {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    Ok(new.persist(file).map(drop)?)
}
