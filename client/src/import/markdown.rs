//! Turns a Markdown file into notes: one per section, or one for a topic of Claude Code's memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;
use text_splitter::TextSplitter;

use super::front_matter::FrontMatter;
use super::{Sink, claude, decoded};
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
            Err(error) => return sink(1, Err(format!("{error:#}"))),
        };
        let (fields, body) = FrontMatter::split(&text);
        // Said in any of these ways, it is personal.
        let marks =
            [("type", "user"), ("visibility", "private"), ("private", "true"), ("private", "yes")];
        let is_private = marks.iter().any(|(key, value)| fields.is(key, value));
        let Workspace { path: place, repo, .. } = self.workspace(&std::path::absolute(path)?);
        let template = json!({
            "project": fields.text("project"),
            "path": place,
            "repo": repo,
            "tags": ([fields.list("tags"), fields.list("type")].concat()),
            "visibility": if is_private { Some("private".into()) } else { fields.text("visibility") },
            "occurred_at": fields.text("occurred_at").or(fields.text("date")),
            "author": fields.text("author"),
            "source": path.file_name().unwrap_or_default().to_string_lossy(),
        });

        let sections = match claude::topic_heading(&fields) {
            Some(heading) => vec![Section { headings: vec![heading], body }],
            None => sections(body, fields.text("title")),
        };
        let (mut line, mut counted) = (1, 0);
        for Section { headings, body } in sections {
            let start = body.trim_start().as_ptr() as usize - text.as_ptr() as usize;
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            let body = claude::without_index_lines(path, body);
            let heading = headings.join(" > ");
            // A topic can be all in its description.
            let is_heading_alone =
                body.trim().is_empty() && claude::topic_heading(&fields).is_some();
            for part in parts(body.trim_start_matches('\n').trim_end())
                .into_iter()
                .chain(is_heading_alone.then_some(""))
            {
                let mut record = template.clone();
                record["content"] = format!("{heading}\n\n{part}").trim_matches('\n').into();
                sink(line, Ok(record))?;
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

fn load(path: &Path) -> Result<String> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "a Markdown file can have 32 MiB at most");
    let mut text = String::new();
    decoded(file).read_to_string(&mut text).context("cannot read it; save it as UTF-8")?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Each with the headings that it stands under, so that its note can be read alone.
fn sections(text: &str, title: Option<String>) -> Vec<Section<'_>> {
    let (mut sections, mut start) = (Vec::new(), 0);
    let mut trail = Vec::from_iter(title.map(|title| (0, title)));
    let headings = |trail: &[(usize, String)]| {
        let cut = |(_, heading): &(_, String)| heading.chars().take(MAX_HEADING_CHARS).collect();
        let mut headings: Vec<String> = trail.iter().map(cut).collect();
        headings.dedup();
        headings
    };
    for (event, range) in Parser::new(text).into_offset_iter() {
        let Event::Start(Tag::Heading { level, .. }) = event else { continue };
        let (level, body) = (level as usize, &text[start..range.start]);
        // A heading with nothing under it can be a note in itself.
        let is_leaf = body.trim().is_empty() && trail.last().is_some_and(|last| last.0 >= level);
        sections.push(section(headings(&trail), body, is_leaf.then(|| &text[..start])));
        trail.retain(|(above, _)| *above < level);
        let words = text[range.clone()].lines().next().unwrap_or_default();
        trail.push((level, words.trim_start_matches('#').trim_end_matches(" #").trim().into()));
        start = range.end;
    }
    let is_leaf = text[start..].trim().is_empty() && start > 0;
    sections.push(section(headings(&trail), &text[start..], is_leaf.then(|| &text[..start])));
    sections
}

/// `before` ends with the heading of a section that has no text, which then stands in for it.
fn section<'a>(mut headings: Vec<String>, body: &'a str, before: Option<&'a str>) -> Section<'a> {
    let heading = before.and_then(|before| before.trim_end().rsplit('\n').next());
    match heading.filter(|heading| heading.starts_with('#')) {
        Some(heading) => {
            headings.pop();
            Section { headings, body: heading.trim_start_matches(['#', ' ']) }
        }
        None => Section { headings, body },
    }
}

fn parts(body: &str) -> Vec<&str> {
    match body.len() {
        0 => Vec::new(),
        1..=MAX_SECTION_BYTES => vec![body],
        _ => TextSplitter::new(MAX_SECTION_BYTES / char::MAX_LEN_UTF8).chunks(body).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_a_note_under_its_headings() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("notes.md");
        let text = "\u{feff}# Ops\r\n\r\n## Deploy\r\nRun:\r\n```\r\n# no heading\r\n```\r\n\
                    ## Never on Fridays\r\n## C#\r\n\r\nOld.\r\n";
        std::fs::write(&file, text).unwrap();
        let mut notes = Vec::new();
        let mut sink = |line, item: super::super::Item| {
            notes.push((line, item.unwrap()["content"].as_str().unwrap().to_owned()));
            Ok(())
        };
        Reader::default().read(&file, &mut sink).unwrap();
        let expected = [
            (4, "Ops > Deploy\n\nRun:\n```\n# no heading\n```"),
            (8, "Ops\n\nNever on Fridays"),
            (11, "Ops > C#\n\nOld."),
        ];
        assert_eq!(notes, expected.map(|(line, text)| (line, text.to_owned())));
    }
}
