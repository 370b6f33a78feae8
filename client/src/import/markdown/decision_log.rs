//! Makes one note of each decision record, and ties it to the records that it names.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use agent_memory_api::Status;
use agent_memory_api::argument::{NoteText, Start};
use agent_memory_api::code::normal_path;
use agent_memory_api::limits::MAX_REPLACED;
use agent_memory_api::markdown_files::is_a_decision_log;
use agent_memory_api::record::{DECISION_ORIGIN, Record};
use jiff::Timestamp;
use regex::Regex;

use super::decision::{self, Decision, Reference, Standing};
use super::sections::{self, Origins};
use super::{Document, is_markdown, load};
use crate::import::totals::Place;
use crate::import::{Found, dates};

const TAG: &str = "decision";

#[derive(Default)]
pub struct DecisionLog {
    /// The records that name a successor. They are sent last, so that the server has that by then.
    waiting: Vec<(Place, Record)>,
    /// The last folder with its Markdown files, and whether its dates have the day first.
    folder: Option<(PathBuf, Vec<String>)>,
    has_the_day_first: HashMap<PathBuf, Option<bool>>,
}

/// One of the records in a file.
struct Entry {
    decision: Decision,
    range: Range<usize>,
    /// Its number, if the file has several.
    number: Option<u64>,
}

impl DecisionLog {
    /// Sends the records in a file. If it has any, this gives its text with those blanked.
    pub fn read(&mut self, document: &Document) -> io::Result<Option<String>> {
        let start = document.fields.body;
        let text = sections::blanked(document.text, sections::comments(document.text, start));
        let mut entries = numbered_entries(&text, start);
        if entries.is_empty() {
            entries.extend(whole_file(document, &text));
        }
        let fragments = fragments(document);
        for entry in &entries {
            let within = fragments.iter().filter(|(at, _)| entry.range.contains(at));
            self.send(
                document,
                entry,
                &entries,
                within.map(|(_, origin)| origin.clone()).collect(),
            )?;
        }
        let ranges = entries.iter().map(|entry| entry.range.clone());
        Ok(if entries.is_empty() { None } else { Some(sections::blanked(document.text, ranges)) })
    }

    pub fn finish(self, found: Found) -> io::Result<()> {
        for (place, record) in self.waiting.into_iter().rev() {
            found(place, Ok(serde_json::to_value(record)?))?;
        }
        Ok(())
    }

    /// `fragments` are the origins of the notes that an import of its sections would have made.
    fn send(
        &mut self,
        document: &Document,
        entry: &Entry,
        all: &[Entry],
        fragments: Vec<String>,
    ) -> io::Result<()> {
        let (decision, line) =
            (&entry.decision, Document::line_after(document.text, entry.range.start));
        let (standing, mut record) = (decision.standing(), document.template.clone());
        let mut origins_of = |references: Vec<Reference>| -> io::Result<Vec<String>> {
            let mut origins = Vec::new();
            for reference in references {
                match self.resolve(document, &reference, all) {
                    Some(origin) => origins.push(origin),
                    None => document.warn(
                        line,
                        format!("no record is found for {reference}, so that link stays text"),
                    )?,
                }
            }
            Ok(origins)
        };
        let is_in_force = matches!(
            standing,
            Standing::Proposed | Standing::Accepted | Standing::PartlySuperseded
        );
        if !is_in_force {
            record.replaced_by = origins_of(decision.successors())?.into_iter().next();
        }
        // A mere proposal has replaced nothing yet.
        if !matches!(standing, Standing::Proposed | Standing::Rejected) {
            record.replaces = origins_of(decision.predecessors())?;
        }
        record.replaces.extend(fragments);
        record.replaces.truncate(MAX_REPLACED);
        record.origin = Some(origin(&document.name, entry.number));
        if let Some(date) = decision.date.as_ref().filter(|_| record.occurred_at.is_none()) {
            record.occurred_at = self.date(document, date, line)?.map(Start);
        }
        let state = &mut record.state;
        state.tags.get_or_insert_default().extend([TAG.into(), standing.to_string()]);
        state.archived = Some(false);
        if !is_in_force {
            state.status = Some(if standing == Standing::Rejected {
                Status::Forgotten
            } else {
                Status::Superseded
            });
            state.reason = Some(format!("its record says that it is {standing}"));
        }
        let title = match standing {
            Standing::Accepted => decision.title.clone(),
            _ => format!("{} ({})", decision.title, standing.to_string().replace('-', " ")),
        };
        let text = document.cleaned(&decision.text);
        let mut parts = sections::within_the_limit(&text).into_iter();
        record.content = NoteText(format!("{title}\n\n{}", parts.next().unwrap_or_default()));
        let mut archived = Record {
            origin: Origins::of(&document.name).next(&title),
            ..document.template.clone()
        };
        archived.state.archived = Some(true);
        parts.try_for_each(|part| document.send_note(line, &archived, &title, part))?;
        if record.replaced_by.is_some() {
            self.waiting.push((document.place(line), record));
            return Ok(());
        }
        document.send(line, Ok(serde_json::to_value(record)?))
    }

    /// The origin of the record that is meant. A link that is broken still has its number.
    fn resolve(
        &mut self,
        document: &Document,
        reference: &Reference,
        entries: &[Entry],
    ) -> Option<String> {
        let (folder, _) =
            document.name.split_at(document.name.rfind(['/', '\\']).map_or(0, |at| at + 1));
        let (link, number) = match reference {
            Reference::Path(link) => {
                let name = link.trim_end_matches('/').rsplit('/').next()?;
                (Some((link, name)), number_of(name))
            }
            Reference::Number(number) => (None, Some(*number)),
        };
        if number.is_some() && entries.iter().any(|entry| entry.number == number) {
            return Some(origin(&document.name, number));
        }
        if let Some((link, _)) = link.filter(|(link, _)| {
            link.contains('/') && document.path.with_file_name("").join(link).is_file()
        }) {
            let absolute =
                || Some(Path::new(folder).join(link).canonicalize().ok()?.display().to_string());
            return normal_path(&format!("{folder}{link}"))
                .or_else(absolute)
                .map(|it| origin(&it, None));
        }
        let stem = |name: &str| name.to_lowercase().trim_end_matches(".md").to_owned();
        let names = self.files_beside(document.path);
        let named = names.iter().find(|it| link.is_some_and(|(_, name)| stem(it) == stem(name)));
        let numbered =
            Vec::from_iter(names.iter().filter(|it| number.is_some() && number_of(it) == number));
        let name = named.or(if let [only] = numbered[..] { Some(only) } else { None })?;
        Some(origin(&format!("{folder}{name}"), None))
            .filter(|it| *it != origin(&document.name, None))
    }

    fn files_beside(&mut self, file: &Path) -> &[String] {
        let folder = Path::new(".").join(file).with_file_name("");
        self.folder.take_if(|(known, _)| *known != folder);
        let list = || {
            let names =
                fs::read_dir(&folder).into_iter().flatten().flatten().map(|it| it.file_name());
            names
                .filter(|it| is_markdown(it.as_ref()))
                .filter_map(|it| it.into_string().ok())
                .collect()
        };
        &self.folder.get_or_insert_with(|| (folder.clone(), list())).1
    }

    /// A date that cannot be read gives a warning, and the record goes in without it.
    fn date(
        &mut self,
        document: &Document,
        date: &str,
        line: u64,
    ) -> io::Result<Option<Timestamp>> {
        let mut date = date
            .split([',', '('])
            .next()
            .filter(|it| it.len() >= 8 && !it.contains(char::is_alphabetic))
            .unwrap_or(date)
            .trim()
            .to_owned();
        if let Some([first, second, year]) = year_last(&date)
            && first.max(second) <= 12
            && let Some(has_the_day_first) = self.has_the_day_first(document.path)
        {
            let (month, day) = if has_the_day_first { (second, first) } else { (first, second) };
            date = format!("{year}-{month}-{day}");
        }
        let mut remark = None;
        let read = dates::read("the date", &date, |message| remark = Some(message));
        let read = read
            .map_err(|message| remark = Some(format!("{message}; the record has none for now")));
        remark.map_or(Ok(()), |message| document.warn(line, message))?;
        Ok(read.ok().flatten())
    }

    /// A log's other dates tell what `03/04/2018` means, if all that have only one reading agree.
    fn has_the_day_first(&mut self, file: &Path) -> Option<bool> {
        let folder = file.with_file_name("");
        if !self.has_the_day_first.contains_key(&folder) {
            let date_of = |name: &String| {
                year_last(&decision::field(&load(&folder.join(name)).ok()?, "date")?)
            };
            let dates = Vec::from_iter(self.files_beside(file).iter().filter_map(date_of));
            let [day_first, month_first] =
                [0, 1].map(|part| dates.iter().any(|date| date[part] > 12));
            self.has_the_day_first
                .insert(folder.clone(), Some(day_first).filter(|_| day_first != month_first));
        }
        self.has_the_day_first[&folder]
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Path(path) => write!(f, "{path:.200}"),
            Self::Number(number) => write!(f, "number {number}"),
        }
    }
}

fn origin(file: &str, number: Option<u64>) -> String {
    format!("{file}{DECISION_ORIGIN}#{}", number.unwrap_or(0))
}

/// The number that a record's name or title begins with, as in `0012-a.md` or `ADR 12: A`.
fn number_of(name: &str) -> Option<u64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\W*(?:(?:adr|dr|decision)[ _#-]*)?(\d{1,12})(?:\D|$)")
            .expect("a valid pattern")
    });
    NUMBER.captures(name)?[1].parse().ok()
}

fn year_last(date: &str) -> Option<[u32; 3]> {
    let parts = date.split(['/', '.', '-']).map(|part| part.trim().parse().ok());
    <[u32; 3]>::try_from(parts.collect::<Option<Vec<_>>>()?).ok().filter(|[.., year]| *year >= 1000)
}

/// The file as one record, if it is one. A template and the log's index are none.
fn whole_file(document: &Document, text: &str) -> Option<Entry> {
    let (fields, range) = (&document.fields, document.fields.body..text.len());
    let line = |(label, key)| {
        let values = Vec::from_iter(fields.texts(key).into_iter().map(|it| it.text));
        if values.is_empty() { String::new() } else { format!("{label}: {}\n", values.join(", ")) }
    };
    let by = ["superseded_by", "superseded-by", "supersededby"].map(|key| ("Superseded by", key));
    let lines = String::from_iter(
        [("Status", "status"), ("Supersedes", "supersedes")].into_iter().chain(by).map(line),
    );
    let decision = Decision::read(&text[range.clone()], fields.title.as_deref(), &lines)?;
    let mut names = document.name.rsplit(['/', '\\']);
    let (name, is_in_a_log) = (names.next()?.to_lowercase(), names.take(2).any(is_a_decision_log));
    let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
    let is_a_template = stem.split(['-', '_']).all(|word| {
        word == "template"
            || word == "adr"
            || number_of(word) == Some(0)
            || word.starts_with("xx")
            || word.starts_with("nn")
    });
    if ["index", "readme"].contains(&stem) || is_a_template && stem.contains("template") {
        return None;
    }
    let (has_a_status, is_numbered) = (decision.status.is_some(), number_of(stem).is_some());
    let is_a_record = decision.has_a_decision
        && (has_a_status || decision.has_a_context || is_in_a_log || is_numbered)
        || is_in_a_log && (has_a_status || is_numbered);
    is_a_record.then_some(Entry { decision, range, number: None })
}

/// The records of a log that is all one file, such as `DECISIONS.md`. There are none or several.
fn numbered_entries(text: &str, start: usize) -> Vec<Entry> {
    let (headings, mut entries) = (sections::headings(text, start), Vec::<Entry>::new());
    for (place, heading) in headings.iter().enumerate() {
        let is_within_one =
            entries.last().is_some_and(|last| last.range.contains(&heading.range.start));
        let Some(number) = number_of(heading.words).filter(|_| !is_within_one) else { continue };
        let next = headings[place + 1..].iter().find(|next| next.level <= heading.level);
        let range = heading.range.start..next.map_or(text.len(), |next| next.range.start);
        let decision = Decision::read(&text[range.clone()], None, "");
        let is_a_record = |it: &Decision| {
            it.has_a_decision && (it.status.is_some() || it.has_a_context)
                || it.status.is_some() && heading.words.to_lowercase().contains("adr")
        };
        let is_new = entries.iter().all(|entry| entry.number != Some(number));
        entries.extend(decision.filter(|it| is_new && is_a_record(it)).map(|decision| Entry {
            decision,
            range,
            number: Some(number),
        }));
    }
    if entries.len() < 2 { Vec::new() } else { entries }
}

/// The offset and the origin of each of the file's sections.
fn fragments(document: &Document) -> Vec<(usize, String)> {
    let (fields, origins) = (&document.fields, Origins::of(&document.name));
    let all = sections::of(
        &document.text[fields.body..],
        fields.markdown - fields.body,
        fields.title.clone(),
        &origins,
    );
    all.into_iter()
        .filter_map(|(it, heading)| Some((fields.body + heading.range.start, it.origin?)))
        .collect()
}
