//! Turns Markdown files into notes: one for each section or rule, for each decision record, and for
//! each topic of Claude Code's memory.

mod decision;
mod decision_log;
mod includes;
mod lists;
mod scope;
mod sections;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use agent_memory_api::argument::{NoteText, Start};
use agent_memory_api::markdown_files::{folder_of_rules, holds_notes, scope_in_words};
use agent_memory_api::record::{Record, VersionState};
use agent_memory_api::{Visibility, data_uri};
use anyhow::{Context, Result, ensure};

use self::decision_log::DecisionLog;
use self::scope::Scope;
use self::sections::{Origins, Section};
use super::front_matter::{FrontMatter, Remark};
use super::rules_block;
use super::totals::Place;
use super::{Found, Item, Problem, claude};
use crate::user_files::decoded;
use crate::worktree::workspace::Workspace;

const MAX_FILE_BYTES: u64 = 32 << 20;

pub struct Reader<'a> {
    found: Found<'a>,
    /// The folder that is imported. Outside a repository, it stands for the top of one.
    top: PathBuf,
    /// For a source that keeps a team's rules in git, its project. Only its rules are read.
    source_project: Option<&'a str>,
    /// The last folder, since finding its repository takes three runs of git.
    workspace: Option<(PathBuf, Workspace)>,
    /// The real path of each file that has been read as rules, with the globs that it had.
    read_as_rules: HashSet<(PathBuf, Vec<String>)>,
    included: HashSet<PathBuf>,
    /// The commit of each work tree, by its top.
    commits: HashMap<PathBuf, Option<String>>,
    decisions: DecisionLog,
}

/// A file that is being read.
struct Document<'a> {
    path: &'a Path,
    /// From the top of its repository, which is the same in every clone, or else absolute.
    name: String,
    text: &'a str,
    /// True for a link, whose `text` is the path of its target.
    is_link: bool,
    fields: FrontMatter,
    /// What all of its notes have in common.
    template: Record,
    found: Found<'a>,
}

/// How a file came to be read.
#[derive(Clone, Default)]
struct Reason {
    is_private: bool,
    /// False for a file that a user has named.
    follows_no_link: bool,
    /// The scope of the rules file that includes it, and how many inclusions lead to it.
    included_by: Option<(Scope, usize)>,
}

pub fn is_markdown(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["md", "markdown", "mdx", "mdc"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

impl<'a> Reader<'a> {
    pub fn new(top: PathBuf, source_project: Option<&'a str>, found: Found<'a>) -> Self {
        let (workspace, read_as_rules, included, commits, decisions) = Default::default();
        Self { found, top, source_project, workspace, read_as_rules, included, commits, decisions }
    }

    /// Rules files have to come first, so that what they include is not read again as prose.
    pub fn read(&mut self, path: &Path, is_private: bool) -> io::Result<()> {
        self.read_because(path, Reason { is_private, follows_no_link: true, included_by: None })
    }

    /// The same for a file that a user has named, which may be a link to anywhere.
    pub fn read_named(&mut self, path: &Path, is_private: bool) -> io::Result<()> {
        self.read_because(path, Reason { is_private, follows_no_link: false, included_by: None })
    }

    /// Sends what had to wait for the other files.
    pub fn finish(self) -> io::Result<()> {
        self.decisions.finish(self.found)
    }

    fn read_because(&mut self, path: &Path, reason: Reason) -> io::Result<()> {
        let found = self.found;
        let send = |line, item| found(Place { file: path.display().to_string(), line }, item);
        // A link in a folder is read as a file that includes its target, which may be anywhere.
        let link = path.read_link().ok().filter(|_| reason.follows_no_link);
        let is_link = link.is_some();
        let text = match link.map_or_else(|| load(path), |it| Ok(it.to_string_lossy().into())) {
            Ok(text) => rules_block::blanked(&data_uri::omit(&text)),
            Err(error) => return send(1, Err(format!("{error:#}").into())),
        };
        let fields = match FrontMatter::read(&text) {
            Ok(fields) => fields,
            Err(Remark { line, message }) => return send(line, Err(message.into())),
        };
        let mut document =
            Document { is_link, ..self.document(path, &text, fields, reason.is_private)? };
        let own_folder = self.folder_of_rules(&document.name);
        let is_rules = own_folder.is_some()
            || reason.included_by.is_some()
            || scope::is_stated(&document.fields);
        if !is_rules
            && (self.source_project.is_some() || self.included.contains(&real_place(path)?))
        {
            return Ok(());
        }
        for Remark { line, message } in std::mem::take(&mut document.fields.warnings) {
            document.warn(line, message)?;
        }
        if is_rules {
            return self.read_rules(document, own_folder, reason);
        }
        if let Some(heading) = claude::topic_heading(&document.fields) {
            return document.send_topic(&heading);
        }
        let rest = self.decisions.read(&document)?;
        if holds_notes(&document.name) {
            document.template.state.pinned =
                matches!(document.fields.flag("pinned"), Ok(Some(true)));
        }
        document.send_sections(rest.as_deref().unwrap_or(&text), &Origins::of(&document.name), None)
    }

    fn read_rules(
        &mut self,
        mut document: Document,
        own_folder: Option<String>,
        reason: Reason,
    ) -> io::Result<()> {
        let (inherited, depth) = reason.included_by.unzip();
        let inherited = inherited.filter(|_| own_folder.is_none());
        let mut warnings = Vec::new();
        let scope = match Scope::read(
            &document,
            own_folder.as_deref(),
            inherited.as_ref(),
            &mut warnings,
        ) {
            Ok(scope) => scope,
            Err(Remark { line, message }) => return document.send(line, Err(message.into())),
        };
        let (real, globs) = (real_place(document.path)?, &scope.triggers.globs);
        let was_read =
            |globs: &[String]| self.read_as_rules.contains(&(real.clone(), globs.into()));
        let is_included_already =
            inherited.is_none() && own_folder.is_none() && self.included.contains(&real);
        if was_read(globs) || was_read(&[]) || is_included_already {
            return Ok(());
        }
        self.read_as_rules.insert((real.clone(), globs.clone()));
        warnings.into_iter().try_for_each(|it| document.warn(it.line, it.message))?;
        let is_private = document.is_private();
        if inherited.is_some() {
            self.included.insert(real);
        }
        let state = &mut document.template.state;
        (state.pinned, state.triggers, state.archived) =
            (scope.pinned, scope.triggers.clone(), Some(false));
        state.commit = self.commit();
        // No brief has the unpinned notes of `general`, and these are meant for every session.
        let project = state.project.as_deref().or(self.source_project).map(str::to_lowercase);
        state.pinned |= self.source_project.is_some()
            && project.as_deref() == Some("general")
            && scope.is_for_every_session();

        let boundary = self.boundary(document.path);
        let (text, included) = includes::take_out(&document, &boundary, depth.unwrap_or(0))?;
        // Two folders may include one file, and each gets notes of its own.
        let origins =
            Origins::of(&document.name).apart_from(inherited.map(|it| it.triggers.globs.join(",")));
        let heading = scope::heading_of(&document);
        match scope.is_one_note() {
            true => document.send_whole(&text, &origins, heading)?,
            false => document.send_sections(&text, &origins, heading)?,
        }
        let included_by = Some((scope, depth.unwrap_or(0) + 1));
        let reason = Reason { is_private, follows_no_link: true, included_by };
        included.iter().try_for_each(|file| self.read_because(file, reason.clone()))
    }

    fn document<'d>(
        &mut self,
        path: &'d Path,
        text: &'d str,
        fields: FrontMatter,
        is_private: bool,
    ) -> io::Result<Document<'d>>
    where
        'a: 'd,
    {
        let absolute = std::path::absolute(path)?;
        let Workspace { path: folder, repo, remotes, checkout, .. } =
            self.workspace(&absolute).clone();
        let name = checkout.and_then(|checkout| checkout.within(&absolute));
        let name = name.unwrap_or(real_place(path)?.display().to_string());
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
                visibility: (fields.is_private || is_private).then_some(Visibility::Private),
                ..VersionState::default()
            },
            ..Record::default()
        };
        Ok(Document { path, name, text, is_link: false, fields, template, found: self.found })
    }

    /// From the top of the repository, or outside one from the folder that is imported.
    fn folder_of_rules(&self, name: &str) -> Option<String> {
        let is_in_rules = || name.rsplit('/').nth(1) == Some("rules") && !name.contains("docs/");
        let Some(folder) = folder_of_rules(name) else {
            // A repository of rules needs no agent's folder for them.
            let is_a_rule = self.source_project.is_some() && is_in_rules() && holds_notes(name);
            return is_a_rule.then(String::new);
        };
        if Path::new(name).is_relative() {
            return Some(folder);
        }
        let below = Path::new(&folder).strip_prefix(&self.top).unwrap_or("".as_ref());
        Some(below.to_string_lossy().replace('\\', "/"))
    }

    /// That of the file which is being read. Its rules are about the code as it is now.
    fn commit(&mut self) -> Option<String> {
        let checkout = self.workspace.as_ref()?.1.checkout.as_ref()?;
        self.commits
            .entry(checkout.root.clone())
            .or_insert_with(|| checkout.position().commit)
            .clone()
    }

    /// The folder within which a file may include others.
    fn boundary(&mut self, file: &Path) -> PathBuf {
        let (top, is_a_source) = (self.top.clone(), self.source_project.is_some());
        let checkout =
            self.workspace(&std::path::absolute(file).unwrap_or(file.into())).checkout.as_ref();
        checkout.filter(|_| !is_a_source).map_or(top, |checkout| checkout.root.clone())
    }

    fn workspace(&mut self, file: &Path) -> &Workspace {
        let folder = file.parent().unwrap_or(file);
        self.workspace.take_if(|(known, _)| known != folder);
        let find = || claude::workspace(folder).unwrap_or_else(|| Workspace::at(folder));
        &self.workspace.get_or_insert_with(|| (folder.into(), find())).1
    }
}

impl Document<'_> {
    fn is_private(&self) -> bool {
        self.template.state.visibility == Some(Visibility::Private)
    }

    fn send(&self, line: u64, item: Item) -> io::Result<()> {
        (self.found)(self.place(line), item)
    }

    fn place(&self, line: u64) -> Place {
        Place { file: self.path.display().to_string(), line }
    }

    fn warn(&self, line: u64, message: String) -> io::Result<()> {
        self.send(line, Err(Problem::Warning(message)))
    }

    /// The line on which the text begins that follows an offset.
    fn line_after(text: &str, offset: usize) -> u64 {
        1 + text[..text.len() - text[offset..].trim_start().len()].matches('\n').count() as u64
    }

    /// A topic of Claude Code's memory is one note. It can be all in its description.
    fn send_topic(&self, heading: &str) -> io::Result<()> {
        let mut record =
            Record { origin: Origins::of(&self.name).next(""), ..self.template.clone() };
        record.state.archived = Some(false).filter(|_| !self.fields.types.is_empty());
        let (line, body) = (
            Self::line_after(self.text, self.fields.body),
            self.cleaned(&self.text[self.fields.body..]),
        );
        match body.is_empty() {
            true => self.send_note(line, &record, "", heading),
            false => self.send_note(line, &record, heading, &body),
        }
    }

    /// Here and below, `text` is the file's with some parts blanked. `heading` is for text under none.
    fn send_whole(&self, text: &str, origins: &Origins, heading: Option<String>) -> io::Result<()> {
        let (title, body) = sections::split_off_title(&text[self.fields.body..]);
        let heading = self.fields.title.clone().or(title).or(heading).unwrap_or_default();
        let record = Record { origin: origins.next(""), ..self.template.clone() };
        let (line, body) = (Self::line_after(text, self.fields.body), self.cleaned(body));
        match body.is_empty() {
            true => self.send_note(line, &record, "", &heading),
            false => self.send_note(line, &record, &heading, &body),
        }
    }

    fn send_sections(
        &self,
        text: &str,
        origins: &Origins,
        heading: Option<String>,
    ) -> io::Result<()> {
        let FrontMatter { body, markdown, title, .. } = &self.fields;
        let all = sections::of(&text[*body..], markdown - body, title.clone(), origins);
        let (mut line, mut counted) = (1, 0);
        for Section { headings, range, origin, parts } in sections::joined(all, &text[*body..]) {
            let section = &text[*body..][range.clone()];
            let start = body + range.end - section.trim_start().len();
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            let trail = if headings.is_empty() {
                heading.clone().unwrap_or_default()
            } else {
                headings.join(" > ")
            };
            let section = self.cleaned(section);
            let texts = match parts.is_empty() {
                true => lists::split(&section, headings.last().map_or("", String::as_str)),
                false => vec![section],
            };
            let record = Record { origin, replaces: parts, ..self.template.clone() };
            texts.iter().try_for_each(|text| self.send_note(line, &record, &trail, text))?;
        }
        Ok(())
    }

    fn cleaned(&self, section: &str) -> String {
        let section = data_uri::close_up(section);
        match holds_notes(&self.name) {
            true => sections::trimmed(&claude::without_index_lines(self.path, &section)),
            false => sections::trimmed(&section),
        }
    }

    /// A text that is too long for one note becomes several.
    fn send_note(&self, line: u64, record: &Record, heading: &str, text: &str) -> io::Result<()> {
        let heading = format!("{heading} {}", scope_in_words(&record.state.triggers.globs));
        for part in sections::within_the_limit(text) {
            let content =
                NoteText(format!("{}\n\n{part}", heading.trim()).trim_matches('\n').into());
            self.send(line, Ok(serde_json::to_value(Record { content, ..record.clone() })?))?;
        }
        Ok(())
    }
}

fn load(path: &Path) -> Result<String> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "a Markdown file can have 32 MiB at most");
    let mut text = String::new();
    decoded(file).read_to_string(&mut text).context("cannot read it; save it as UTF-8")?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The path with the links among its folders resolved. The file itself may be one.
fn real_place(file: &Path) -> io::Result<PathBuf> {
    let folder = std::path::absolute(file)?.with_file_name("").canonicalize()?;
    Ok(folder.join(file.file_name().unwrap_or_default()))
}
