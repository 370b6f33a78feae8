//! `import` and `export`. Both stream, a page at a time.

mod claude;
mod dates;
mod foreign;
mod front_matter;
mod json;
mod markdown;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::render;
use crate::session::Session;
use crate::terminal::{self, Output, Progress, word};
use agent_memory_api::parts::{self, MAX_RECORD_BYTES, Size};

const PAGE_RECORDS: usize = 500;
const PAGE_BYTES: usize = 1 << 20;
const TOO_LONG: &str = "a record can have 4 MB and 150,000 JSON values at most";
/// In the result. Standard error gets them all.
const MAX_LISTED: usize = 100;
const FILE_WARNING: &str = "FILE_WARNING";

#[derive(Args, Clone)]
pub struct Import {
    /// JSON Lines, another memory tool's export, a Markdown file or folder, or - for standard input
    path: PathBuf,
    /// Say what would be imported, and import nothing
    #[arg(long)]
    dry_run: bool,
    /// private hides every note. A note that its file marks as private always stays so
    #[arg(long, value_parser = ["team", "private"], ignore_case = true)]
    visibility: Option<String>,
    /// Put every note in this project
    #[arg(long, short)]
    project: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Export {
    /// Only this project
    #[arg(long, short)]
    project: Option<String>,
    /// Only team notes, or only your private ones
    #[arg(long, value_parser = ["team", "private"], ignore_case = true)]
    visibility: Option<String>,
}

#[derive(Clone, Serialize)]
struct Place {
    file: String,
    line: u64,
}

/// A record, or something to tell the user about the file.
type Item = Result<Value, Problem>;

#[derive(Debug, PartialEq)]
enum Problem {
    /// Why a record, or a whole file, is not imported.
    Rejection(String),
    /// Something that was not taken as written. It stops no record.
    Warning(String),
}

impl<T: Into<String>> From<T> for Problem {
    fn from(error: T) -> Self {
        Self::Rejection(error.into())
    }
}

/// Takes each item with its line, and fails once nobody wants more.
type Sink<'a> = &'a mut dyn FnMut(u64, Item) -> io::Result<()>;

#[derive(Default, Serialize)]
struct Totals {
    dry_run: bool,
    imported: u64,
    private: u64,
    updated: u64,
    duplicates: u64,
    failed: u64,
    projects: BTreeMap<String, u64>,
    rejected: Vec<Value>,
    warnings: Vec<Value>,
}

impl Import {
    pub async fn run(self, session: &Session, output: Output) -> Result<ExitCode> {
        let (found, mut items) = mpsc::channel(16);
        let path = self.path.clone();
        let reader = tokio::task::spawn_blocking(move || read(&path, &found));
        let mut totals = Totals { dry_run: self.dry_run, ..Totals::default() };
        let (mut page, mut total, mut progress) =
            (Vec::new(), Size::default(), Progress::default());
        while let Some((place, item)) = items.recv().await {
            let records = item.and_then(|record| Ok(sized_parts(self.adjust(record))?));
            match &records {
                Ok(_) => {}
                Err(Problem::Rejection(error)) => totals.reject(&place, error, &progress),
                Err(Problem::Warning(message)) => totals.warn(&place, message, &progress),
            }
            for (record, size) in records.unwrap_or_default() {
                let is_full = page.len() == PAGE_RECORDS || total.bytes + size.bytes > PAGE_BYTES;
                if is_full || !(total + size).fits_a_request() {
                    let began = Instant::now();
                    self.send(session, std::mem::take(&mut page), &mut totals, &progress).await?;
                    // Pausing as long as it has worked leaves the server time for searches.
                    tokio::time::sleep(began.elapsed()).await;
                    let Totals { imported, duplicates, .. } = totals;
                    progress.show(&format!("{imported} imported, {duplicates} skipped"));
                    total = Size::default();
                }
                total = total + size;
                page.push((place.clone(), record));
            }
        }
        self.send(session, page, &mut totals, &progress).await?;
        drop(progress);
        reader.await??;

        // The server's rejections arrive later than those that the reader finds.
        let place = |it: &Value| (it["file"].as_str().map(PathBuf::from), it["line"].as_u64());
        totals.rejected.sort_by_cached_key(place);
        let result = json!(totals);
        output.show(&result, || render::imported(&result))?;
        output.warn(&result);
        Ok(if totals.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn adjust(&self, mut record: Value) -> Value {
        if let (Some(project), Some(fields)) = (&self.project, record.as_object_mut()) {
            fields.retain(|name, _| !["scope_source", "review_reason"].contains(&name.as_str()));
            fields.insert("project".into(), project.as_str().into());
        }
        record
    }

    async fn send(
        &self,
        session: &Session,
        page: Vec<(Place, Value)>,
        totals: &mut Totals,
        progress: &Progress,
    ) -> Result<()> {
        let (places, records): (Vec<_>, Vec<_>) = page.into_iter().unzip();
        let Some(Place { file, line }) = places.first() else { return Ok(()) };
        let arguments =
            json!({ "records": records, "visibility": self.visibility, "dry_run": self.dry_run });
        let result = session.call("import_database", arguments).await.with_context(|| {
            format!("the import stopped at {file}:{line}, and running it again is safe")
        })?;
        totals.add(&result);
        for rejection in render::items(&result["rejected"]) {
            let place = rejection["index"].as_u64().and_then(|index| places.get(index as usize));
            let error = rejection["error"].as_str().unwrap_or_default();
            totals.reject(
                place.context("the server rejected a record that was not sent")?,
                error,
                progress,
            );
        }
        Ok(())
    }
}

impl Totals {
    fn add(&mut self, page: &Value) {
        let count = |value: &Value| value.as_u64().unwrap_or_default();
        self.imported += count(&page["imported"]);
        self.private += count(&page["private"]);
        self.updated += count(&page["updated"]);
        self.duplicates += count(&page["duplicates"]);
        for (name, notes) in page["projects"].as_object().into_iter().flatten() {
            *self.projects.entry(name.clone()).or_default() += count(notes);
        }
        for warning in render::items(&page["warnings"]) {
            // Warnings about files can fill only the first half, so they crowd out none of these.
            if self.warnings.len() < 2 * MAX_LISTED && !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }

    fn warn(&mut self, Place { file, line }: &Place, message: &str, progress: &Progress) {
        let message = format!("{}, line {line}: {message}", word(file));
        if self.warnings.len() < MAX_LISTED {
            self.warnings.push(json!({ "code": FILE_WARNING, "message": message }));
        } else {
            progress.aside(|| terminal::complain("warning:", &message));
        }
    }

    fn reject(&mut self, Place { file, line }: &Place, error: &str, progress: &Progress) {
        self.failed += 1;
        progress.aside(|| {
            terminal::complain("error:", &format!("{}, line {line}: {error}", word(file)))
        });
        if self.rejected.len() < MAX_LISTED {
            self.rejected.push(json!({ "file": file, "line": line, "error": error }));
        }
    }
}

/// The record, or the parts of an exported one that is too long for a request.
fn sized_parts(record: Value) -> Result<Vec<(Value, Size)>, String> {
    if parts::expanded_sizes(&record).iter().sum::<usize>() > parts::MAX_EXPANDED_BYTES {
        return Err(format!("LIMIT_EXCEEDED: {}", parts::TOO_LARGE));
    }
    let sized = |part| match Size::of(&part) {
        size if size.fits_a_request() => Ok((part, size)),
        _ => Err(TOO_LONG.to_owned()),
    };
    let parts = if record["format"].is_null() { vec![record] } else { parts::split(record) };
    parts.into_iter().map(sized).collect()
}

/// Whether a file's front matter keeps it from the team. If that cannot be read, the word counts.
pub fn is_marked_private(file: &str) -> bool {
    let read = front_matter::FrontMatter::read(file);
    read.map_or_else(|_| file.to_lowercase().contains("private"), |fields| fields.is_private)
}

/// A folder gives its Markdown files. Hidden ones are left out, and links are not followed.
fn read(path: &Path, found: &mpsc::Sender<(Place, Item)>) -> Result<()> {
    let sink = |file: &Path| {
        let file = file.display().to_string();
        move |line, item| {
            let place = Place { file: file.clone(), line };
            found.blocking_send((place, item)).map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    };
    let cannot_read = || format!("cannot read {}", path.display());
    if path == "-" {
        return json::read(decoded(io::stdin()), &mut sink(Path::new("standard input")));
    }
    if !path.is_dir() && !markdown::is_markdown(path) {
        let file = File::open(path).with_context(cannot_read)?;
        return json::read(decoded(file), &mut sink(path)).with_context(cannot_read);
    }
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let (mut reader, mut files) = (markdown::Reader::default(), 0);
    for entry in walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        match entry {
            Ok(entry) if entry.depth() > 0 && !entry.file_type().is_file() => {}
            Ok(entry) if markdown::is_markdown(entry.path()) && !entry.path().is_dir() => {
                files += 1;
                reader.read(entry.path(), &mut sink(entry.path()))?;
            }
            Ok(_) => {}
            Err(error) if error.depth() == 0 => return Err(error).with_context(cannot_read),
            Err(error) => sink(error.path().unwrap_or(path))(1, Err(error.to_string().into()))?,
        }
    }
    ensure!(
        files > 0,
        "{} holds no Markdown file; give a JSON file by its own name",
        path.display()
    );
    Ok(())
}

/// UTF-8, or what a byte order mark says.
pub fn decoded(input: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

impl Export {
    pub async fn run(self, session: &Session) -> Result<ExitCode> {
        let (mut arguments, mut progress) = (json!(self), Progress::default());
        let (mut count, mut private) = (0, 0);
        loop {
            let mut page = session.call("export_database", arguments.clone()).await?;
            if let Some(warning) = render::items(&page["warnings"]).next() {
                let message = warning["message"].as_str().unwrap_or_default();
                ensure!(warning["code"] != "UNKNOWN_PROJECT", "{message}");
            }
            for record in render::items(&page["records"]) {
                if !progress.aside(|| terminal::print_record(record))? {
                    return Ok(ExitCode::SUCCESS);
                }
                let mut versions = render::items(&record["history"]).chain([record]);
                private += u64::from(versions.any(|version| version["visibility"] == "private"));
                count += u64::from(record["continues"].is_null());
            }
            arguments["cursor"] = page["next_cursor"].take();
            if arguments["cursor"].is_null() {
                break;
            }
            progress.show(&format!("{count} exported"));
        }
        drop(progress);
        if private > 0 && self.visibility.is_none() {
            let advice = "--visibility team leaves that out";
            terminal::complain(
                "warning:",
                &format!("{private} of these notes are or were private; {advice}"),
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}
