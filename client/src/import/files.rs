//! Finds the files of an import, and hands each to the reader of its format.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::personal::{self, Ignored};
use super::totals::Place;
use super::{Found, Item, Problem, decoded, json, markdown};

/// Other people's packages, which are no knowledge of this team's even where git tracks them.
const DEPENDENCIES: [&str; 2] = ["node_modules", "site-packages"];
const PERSONAL: &str =
    "this file is personal, so its notes are private; `--visibility team` shares them";

/// With `is_for_the_team`, the user has said so, and a personal file's name no longer counts.
pub fn read(path: &Path, is_for_the_team: bool, found: Found) -> Result<()> {
    let sink = |file: &Path| {
        let file = file.display().to_string();
        move |line, item| found(Place { file: file.clone(), line }, item)
    };
    let cannot_read = || format!("cannot read {}", path.display());
    if path == "-" {
        return json::read(decoded(io::stdin()), &mut sink(Path::new("standard input")));
    }
    if !path.is_dir() && !markdown::is_markdown(path) {
        let file = File::open(path).with_context(cannot_read)?;
        return json::read(decoded(file), &mut sink(path)).with_context(cannot_read);
    }

    let is_all_personal = personal::is_personal(path)?;
    let (real, mut reader) = (path.canonicalize()?, markdown::Reader::default());
    let (mut ignored, mut files, mut skipped) = (Ignored::around(&real)?, 0, 0);
    // Hidden files are left out, and links are not followed.
    let mut walk = WalkDir::new(path).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.depth() == 0 => return Err(error).with_context(cannot_read),
            Err(error) => {
                sink(error.path().unwrap_or(path))(1, Err(error.to_string().into()))?;
                continue;
            }
        };
        let (file, name) = (entry.path(), entry.file_name().to_string_lossy());
        let is_markdown = markdown::is_markdown(file) && !file.is_dir();
        if entry.depth() > 0 {
            let real = real.join(file.strip_prefix(path)?);
            let is_ignored = ignored.contains(&real) || DEPENDENCIES.contains(&&*name);
            let is_left_out = is_ignored || name.starts_with('.');
            if entry.file_type().is_dir() {
                if is_left_out {
                    walk.skip_current_dir();
                } else if real.join(".git").exists() {
                    ignored.add_repository(&real)?;
                }
            }
            skipped += usize::from(is_ignored && is_markdown);
            if is_left_out || !entry.file_type().is_file() {
                continue;
            }
        }
        if is_markdown {
            files += 1;
            let is_private =
                !is_for_the_team && (is_all_personal || personal::has_personal_name(file));
            let sink = sink(file);
            if is_private {
                sink(1, Err(Problem::Warning(PERSONAL.into())))?;
            }
            reader.read(file, &mut |line, item| {
                sink(line, if is_private { hide(item) } else { item })
            })?;
        }
    }
    ensure!(
        files > 0 || skipped == 0,
        "git ignores every Markdown file in {}; name the one to import",
        path.display()
    );
    ensure!(
        files > 0,
        "{} holds no Markdown file; give a JSON file by its own name",
        path.display()
    );
    if skipped > 0 {
        let warning = format!("{skipped} Markdown file(s) that git ignores were skipped");
        sink(path)(1, Err(Problem::Warning(warning)))?;
    }
    Ok(())
}

fn hide(item: Item) -> Item {
    let mut record = item?;
    record["visibility"] = "private".into();
    Ok(record)
}
