//! Finds the files of an import, and hands each to the reader of its format.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use agent_memory_api::markdown_files::{Rules, folder_of_rules, is_an_agents_folder};
use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::personal::{self, Ignored};
use super::totals::Place;
use super::{Found, Item, Problem, json, markdown};
use crate::user_files::decoded;

/// Other people's packages, which are no knowledge of this team's even where git tracks them.
const DEPENDENCIES: [&str; 2] = ["node_modules", "site-packages"];
const PERSONAL: &str =
    "this file is personal, so its notes are private; `--visibility team` shares them";

/// What a folder has to import.
#[derive(Default)]
struct Listing {
    /// The rules files come first, those near the top before those below them.
    files: Vec<PathBuf>,
    ignored: usize,
}

/// With `is_for_the_team`, the user has said so, and a personal file's name no longer counts.
pub fn read(path: &Path, is_for_the_team: bool, found: Found) -> Result<()> {
    let cannot_read = || format!("cannot read {}", path.display());
    if path == "-" {
        return json::read(decoded(io::stdin()), &mut sink("standard input".as_ref(), found));
    }
    if !path.is_dir() && !markdown::is_markdown(path) && !is_rules(&std::path::absolute(path)?) {
        let file = File::open(path).with_context(cannot_read)?;
        return json::read(decoded(file), &mut sink(path, found)).with_context(cannot_read);
    }
    let is_all_personal = personal::is_personal(path)?;
    let Listing { files, ignored } = list(path, found).with_context(cannot_read)?;
    let shown = path.display();
    ensure!(
        !files.is_empty() || ignored == 0,
        "git ignores every Markdown file in {shown}; name the one to import"
    );
    ensure!(
        !files.is_empty(),
        "{shown} holds no Markdown file, so there is nothing to import; a JSON file has to be named"
    );

    let is_private =
        |file: &PathBuf| !is_for_the_team && (is_all_personal || personal::has_personal_name(file));
    let (private, shared): (Vec<_>, Vec<_>) = files.into_iter().partition(is_private);
    let mut reader = markdown::Reader::new(top_of(path)?, None, found);
    let read = if path.is_dir() { markdown::Reader::read } else { markdown::Reader::read_named };
    shared.iter().try_for_each(|file| read(&mut reader, file, false))?;
    for file in &private {
        sink(file, found)(1, Err(Problem::Warning(PERSONAL.into())))?;
        read(&mut reader, file, true)?;
    }
    reader.finish()?;
    if ignored > 0 {
        let warning = format!("{ignored} Markdown file(s) that git ignores were skipped");
        sink(path, found)(1, Err(Problem::Warning(warning)))?;
    }
    Ok(())
}

/// The rules of a source, whose folder is absolute and free of links. Personal ones are left out.
pub fn rules_of_a_source(folder: &Path, project: &str) -> Result<Rules> {
    let rules = RefCell::new(Rules::default());
    let found = |Place { file, line }, item: Item| {
        let file =
            Path::new(&file).strip_prefix(folder).unwrap_or(file.as_ref()).display().to_string();
        let mut rules = rules.borrow_mut();
        match item {
            Ok(record) if record["visibility"] == "private" => {}
            Ok(record) => rules.records.push((file, line, record)),
            Err(Problem::Rejection(cause)) => rules.faults.push((file, line, cause)),
            Err(Problem::Warning(remark)) => rules.warnings.push((file, line, remark)),
        }
        Ok(())
    };
    let mut reader = markdown::Reader::new(folder.into(), Some(project), &found);
    for file in list(folder, &found)?.files.iter().filter(|it| !personal::has_personal_name(it)) {
        reader.read(file, false)?;
    }
    drop(reader);
    Ok(rules.into_inner())
}

fn sink<'a>(file: &Path, found: Found<'a>) -> impl Fn(u64, Item) -> io::Result<()> + use<'a> {
    let file = file.display().to_string();
    move |line, item| found(Place { file: file.clone(), line }, item)
}

fn is_rules(file: &Path) -> bool {
    folder_of_rules(&file.to_string_lossy()).is_some()
}

/// The folder itself, or that to which a file belongs.
fn top_of(path: &Path) -> io::Result<PathBuf> {
    if path.is_dir() {
        return path.canonicalize();
    }
    let file = std::path::absolute(path)?;
    let own = folder_of_rules(&file.to_string_lossy()).filter(|it| !it.is_empty());
    own.map_or(file.with_file_name(""), PathBuf::from).canonicalize()
}

/// Of hidden files and of links, only rules files are taken.
fn list(path: &Path, found: Found) -> Result<Listing> {
    let real = path.canonicalize()?;
    let (mut ignored, mut listing) = (Ignored::around(&real)?, Listing::default());
    let (mut walk, mut ranked) = (WalkDir::new(path).sort_by_file_name().into_iter(), Vec::new());
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) if entry.depth() > 0 => entry,
            Ok(_) if path.is_dir() => continue,
            Ok(_) => return Ok(Listing { files: vec![path.into()], ignored: 0 }),
            Err(error) if error.depth() == 0 => return Err(error.into()),
            Err(error) => {
                sink(error.path().unwrap_or(path), found)(1, Err(error.to_string().into()))?;
                continue;
            }
        };
        let (below, name) = (entry.path().strip_prefix(path)?, entry.file_name().to_string_lossy());
        let (real, is_hidden) =
            (real.join(below), below.iter().any(|it| it.as_encoded_bytes()[0] == b'.'));
        let is_ignored = ignored.contains(&real) || DEPENDENCIES.contains(&&*name);
        if entry.file_type().is_dir() {
            let is_a_repository = real.join(".git").exists();
            // Claude Code keeps copies of the whole repository in `.claude/worktrees`.
            if is_ignored
                || name.starts_with('.') && !is_an_agents_folder(&name)
                || is_hidden && is_a_repository
            {
                walk.skip_current_dir();
            } else if is_a_repository {
                ignored.add_repository(&real)?;
            }
            continue;
        }
        // The folder that is imported may itself be one of rules.
        let is_a_rule = is_rules(below) || !markdown::is_markdown(below) && is_rules(&real);
        let is_wanted =
            is_a_rule || markdown::is_markdown(below) && !is_hidden && entry.file_type().is_file();
        listing.ignored += usize::from(is_wanted && is_ignored);
        if is_wanted && !is_ignored && (entry.file_type().is_file() || entry.path_is_symlink()) {
            ranked.push((if is_a_rule { entry.depth() } else { usize::MAX }, entry.into_path()));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    listing.files.extend(ranked.into_iter().map(|(_, file)| file));
    Ok(listing)
}
