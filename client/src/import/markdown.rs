//! Turns a Markdown file into notes: one per section or rule, or one for a topic of Claude Code's memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use agent_memory_api::argument::{NoteText, Start};
use agent_memory_api::limits::MAX_FILE_BYTES as MAX_ORIGIN_BYTES;
use agent_memory_api::record::{Record, VersionState};
use agent_memory_api::split::{self, Limit};
use agent_memory_api::{Visibility, data_uri};
use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Parser, Tag};
use sha2::{Digest, Sha256};

use super::front_matter::{FrontMatter, Remark};
use super::{Problem, Sink, claude, decoded, rules};
use crate::workspace::Workspace;

const MAX_FILE_BYTES: u64 = 32 << 20;
/// A note has 64 KiB at most, with its headings.
const MAX_SECTION_BYTES: usize = 60_000;
const MAX_HEADING_CHARS: usize = 150;

/// Remembers the last folder, since finding its repository takes three runs of git.
#[derive(Default)]
pub struct Reader(Option<(PathBuf, Workspace)>);

struct Section<'a> {
    headings: Vec<String>,
    body: &'a str,
}

pub fn is_markdown(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["md", "markdown", "mdx", "mdc"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

impl Reader {
    pub fn read(&mut self, path: &Path, sink: Sink) -> io::Result<()> {
        let text = match load(path) {
            Ok(text) => text,
            Err(error) => return sink(1, Err(format!("{error:#}").into())),
        };
        let text = data_uri::omit(&text);
        let mut fields = match FrontMatter::read(&text) {
            Ok(fields) => fields,
            Err(Remark { line, message }) => return sink(line, Err(message.into())),
        };
        for Remark { line, message } in fields.warnings.drain(..) {
            sink(line, Err(Problem::Warning(message)))?;
        }
        let absolute = std::path::absolute(path)?;
        let Workspace { path: folder, repo, remotes, checkout } = self.workspace(&absolute).clone();
        // Every clone of a repository gives a file the same name.
        let name = checkout.and_then(|checkout| checkout.within(&absolute));
        let name =
            name.unwrap_or(absolute.canonicalize().unwrap_or(absolute).display().to_string());
        let template = Record {
            path: folder,
            repo,
            remotes,
            occurred_at: fields.occurred_at.map(Start),
            author: fields.author.clone(),
            source: Some(path.file_name().unwrap_or_default().to_string_lossy().into()),
            state: VersionState {
                project: fields.project.clone(),
                tags: Some([&fields.tags[..], &fields.types].concat()),
                visibility: fields.is_private.then_some(Visibility::Private),
                ..VersionState::default()
            },
            ..Record::default()
        };

        let (body, topic) = (&text[fields.body..], claude::topic_heading(&fields));
        // The server goes by the file's path, unless its text shows that it holds notes.
        let mut template = template;
        if topic.is_some() && !fields.types.is_empty() || is_a_decision_record(body) {
            template.state.archived = Some(false);
        }
        let sections = match topic.clone() {
            Some(heading) => vec![Section { headings: vec![heading], body }],
            None => sections(body, fields.markdown - fields.body, fields.title),
        };
        let (mut line, mut counted, mut namesakes) = (1, 0, HashMap::new());
        for Section { headings, body } in sections {
            let start = body.trim_start().as_ptr() as usize - text.as_ptr() as usize;
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            let body = claude::without_index_lines(path, &data_uri::close_up(body));
            let heading = headings.join(" > ");
            // A topic can be all in its description.
            let is_heading_alone = body.trim().is_empty() && topic.is_some();
            let body = body.trim_start_matches('\n').trim_end();
            let texts = if topic.is_some() { vec![body.into()] } else { rules::split(body) };
            let origin = origin(&name, if topic.is_some() { "" } else { &heading }, &mut namesakes);
            let template = Record { origin, ..template.clone() };
            for part in texts.iter().flat_map(|it| parts(it)).chain(is_heading_alone.then_some(""))
            {
                let content = NoteText(format!("{heading}\n\n{part}").trim_matches('\n').into());
                sink(line, Ok(serde_json::to_value(Record { content, ..template.clone() })?))?;
            }
        }
        Ok(())
    }

    fn workspace(&mut self, file: &Path) -> &Workspace {
        let folder = file.parent().unwrap_or(file);
        self.0.take_if(|(known, _)| known != folder);
        let find = || claude::workspace(folder).unwrap_or_else(|| Workspace::at(folder));
        &self.0.get_or_insert_with(|| (folder.into(), find())).1
    }
}

/// Both usual forms of a decision record have a section with one of these headings.
fn is_a_decision_record(text: &str) -> bool {
    let mut headings = text.lines().filter(|line| line.starts_with('#')).map(words);
    headings.any(|heading| ["decision", "decision outcome"].contains(&&*heading.to_lowercase()))
}

/// What a later import knows a section by. `namesakes` counts the sections under each heading so far.
fn origin(file: &str, heading: &str, namesakes: &mut HashMap<String, usize>) -> Option<String> {
    let number = namesakes.entry(heading.into()).and_modify(|count| *count += 1).or_insert(1);
    // The origin stays when the text is edited or erased, so it must not quote the heading.
    let heading = hex::encode(&Sha256::digest(heading)[..8]);
    Some(format!("{file}#{heading}#{number}")).filter(|origin| origin.len() <= MAX_ORIGIN_BYTES)
}

fn load(path: &Path) -> Result<String> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "a Markdown file can have 32 MiB at most");
    let mut text = String::new();
    decoded(file).read_to_string(&mut text).context("cannot read it; save it as UTF-8")?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Each with the headings that it stands under, so that its note can be read alone. Nothing before
/// the offset `markdown` is a heading.
fn sections(text: &str, markdown: usize, title: Option<String>) -> Vec<Section<'_>> {
    let (mut sections, mut last) = (Vec::new(), 0..0);
    let cut = |heading: &str| heading.chars().take(MAX_HEADING_CHARS).collect::<String>();
    let mut trail = Vec::from_iter(title.map(|title| (0, cut(&title))));
    let found = Parser::new(&text[markdown..]).into_offset_iter().filter_map(|(event, range)| {
        let Event::Start(Tag::Heading { level, .. }) = event else { return None };
        Some((level as usize, markdown + range.start..markdown + range.end))
    });
    // The end of the text closes the last section, as a heading above all others would.
    for (level, range) in found.chain([(0, text.len()..text.len())]) {
        let (heading, mut body) = (words(&text[last.clone()]), &text[last.end..range.start]);
        let mut headings: Vec<_> = trail.iter().map(|(_, heading)| heading.clone()).collect();
        let is_leaf = body.trim().is_empty() && trail.last().is_some_and(|last| last.0 >= level);
        if is_leaf && !last.is_empty() {
            // A heading with nothing under it is a note in itself.
            headings.pop();
            body = heading;
        } else if !last.is_empty() && headings.last().is_some_and(|short| short != heading) {
            // A heading that was cut is also kept whole, as text.
            body = &text[last.start..range.start];
        }
        headings.dedup();
        sections.push(Section { headings, body });
        trail.retain(|(above, _)| *above < level);
        trail.push((level, cut(words(&text[range.clone()]).lines().next().unwrap_or_default())));
        last = range;
    }
    sections
}

/// A heading without its hashes, or without the line that underlines it.
fn words(heading: &str) -> &str {
    match heading.trim_end().rsplit_once('\n') {
        Some((words, _underline)) => words.trim(),
        None => heading.trim_end().trim_start_matches('#').trim_end_matches(" #").trim(),
    }
}

fn parts(body: &str) -> Vec<&str> {
    match body.len() {
        0 => Vec::new(),
        1..=MAX_SECTION_BYTES => vec![body],
        _ => {
            let limit = Limit::Chars(MAX_SECTION_BYTES / char::MAX_LEN_UTF8);
            split::ranges(body, limit).into_iter().map(|range| &body[range]).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `expected` has the line and the content of each note. A warning has the content `warning`.
    #[track_caller]
    fn check(text: &str, expected: &[(u64, &str)]) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("notes.md");
        std::fs::write(&file, text).unwrap();
        let mut notes = Vec::new();
        let mut sink = |line, item: super::super::Item| {
            notes.push(match item {
                Err(Problem::Warning(_)) => (line, "warning".to_owned()),
                item => (line, item.unwrap()["content"].as_str().unwrap().to_owned()),
            });
            Ok(())
        };
        Reader::default().read(&file, &mut sink).unwrap();
        assert_eq!(Vec::from_iter(notes.iter().map(|(line, text)| (*line, &**text))), expected);
    }

    #[test]
    fn a_section_is_a_note_under_its_headings() {
        let text = "\u{feff}# Ops\r\n\r\n## Deploy\r\nRun:\r\n```\r\n# no heading\r\n```\r\n\
                    ## Never on Fridays\r\n## C#\r\n\r\nOld.\r\n";
        let expected = [
            (4, "Ops > Deploy\n\nRun:\n```\n# no heading\n```"),
            (8, "Ops\n\nNever on Fridays"),
            (11, "Ops > C#\n\nOld."),
        ];
        check(text, &expected);
    }

    #[test]
    fn no_text_is_lost_to_a_heading() {
        check("One\ntwo\n---\nText", &[(1, "One\n\nOne\ntwo\n---\nText")]);
        check("Alone\n---\n# A\nText", &[(1, "Alone"), (4, "A\n\nText")]);
        let broken = "---\ntitle: 'T\n# why\nowner: me\n---";
        let expected = [(2, "warning"), (1, broken), (7, "A\n\nText")];
        check(&format!("{broken}\n# A\nText"), &expected);
    }

    #[test]
    fn a_picture_leaves_its_alt_text_and_the_lines_keep_their_numbers() {
        let data = format!("{}\n", "AAAA".repeat(19)).repeat(3000);
        let text = format!("![chart](data:image/png;base64,{data}==)\n# A\nText");
        check(&text, &[(1, "![chart]([omitted:image/png])"), (3003, "A\n\nText")]);
    }
}
