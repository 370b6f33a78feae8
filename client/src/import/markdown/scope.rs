//! Where and when the rules of a file apply, by its place and by each agent's front matter.

use agent_memory_api::Triggers;
use agent_memory_api::limits::{MAX_GLOBS, MAX_PATTERN_BYTES, MAX_WHEN_BYTES};
use agent_memory_triggers::globs;

use super::Document;
use crate::import::front_matter::{FrontMatter, Remark, Scalar};
use crate::output::render::cut;

/// Cursor and Windsurf have the first, Claude Code and Cline the second, and Copilot the third.
const GLOB_KEYS: [&str; 3] = ["globs", "paths", "applyto"];

#[derive(Clone, Default)]
pub struct Scope {
    pub pinned: bool,
    pub triggers: Triggers,
    /// True if the file says that agents are not to load it by themselves.
    is_on_request: bool,
}

/// Whether a file of any name is a rule, by its front matter. Other kinds of page have `paths` too.
pub fn is_stated(fields: &FrontMatter) -> bool {
    let keys = ["globs", "applyto", "alwaysapply", "when", "commands", "errors", "guard"];
    keys.iter().any(|key| !fields.texts(key).is_empty())
}

/// The heading of a rule that stands under none. A name such as `AGENTS.md` says nothing of a subject.
pub fn heading_of(document: &Document) -> Option<String> {
    let FrontMatter { name, description, .. } = &document.fields;
    let stem = document.path.file_stem()?.to_str()?.trim_end_matches(".instructions");
    let is_a_subject = !stem.starts_with('.')
        && !stem.contains("instructions")
        && !["agent", "claude", "gemini", "index", "rule"]
            .iter()
            .any(|it| stem.to_lowercase().starts_with(it));
    let stem = Some(stem.replace(['-', '_'], " ")).filter(|_| is_a_subject);
    name.clone().or(stem).or(description.as_ref().map(|it| cut(it, 120)))
}

impl Scope {
    /// `folder` is the one that the file belongs to by its place. `inherited` is the scope of a file
    /// that includes it, which counts unless it has one of its own.
    pub fn read(
        document: &Document,
        folder: Option<&str>,
        inherited: Option<&Self>,
        warnings: &mut Vec<Remark>,
    ) -> Result<Self, Remark> {
        let fields = &document.fields;
        if let Some(inherited) = inherited.filter(|_| !is_stated(fields)) {
            return Ok(inherited.clone());
        }
        let texts =
            |key| Vec::from_iter(fields.texts(key).into_iter().map(|it| it.text.trim().to_owned()));
        let (folder, activation) =
            (folder.unwrap_or_default(), texts("trigger").join("").to_lowercase());
        let (mut patterns, has_every_file) = patterns(fields, folder, warnings)?;
        let (always_apply, pinned) = (fields.flag("alwaysapply")?, fields.flag("pinned")?);
        let is_always = always_apply == Some(true) || activation == "always_on" || has_every_file;
        let is_on_request = !is_always
            && (always_apply == Some(false)
                || ["manual", "model_decision"].contains(&&*activation));
        let has_no_patterns = patterns.is_empty();
        if has_every_file || activation == "manual" {
            patterns.clear();
        }
        if !folder.is_empty() && (is_always || has_no_patterns) {
            patterns = vec![format!("{folder}/**")];
        }
        let mut when = texts("when");
        // An agent picks such a rule by its description, which so says what it is for.
        if when.is_empty() && has_no_patterns && !is_always {
            when.extend(
                fields
                    .description
                    .as_ref()
                    .map(|it| it[..it.floor_char_boundary(MAX_WHEN_BYTES)].to_owned()),
            );
        }
        let triggers = Triggers {
            when,
            globs: packed(patterns),
            commands: texts("commands"),
            errors: texts("errors"),
            guard: fields.flag("guard")?.unwrap_or(false),
        };
        let is_on_request = is_on_request || pinned == Some(false);
        Ok(Self {
            pinned: pinned.unwrap_or(is_always && folder.is_empty()),
            triggers,
            is_on_request,
        })
    }

    /// What is told for a command or an error has to be the whole file, and must stop a call only once.
    pub fn is_one_note(&self) -> bool {
        let Triggers { commands, errors, guard, .. } = &self.triggers;
        *guard || !commands.is_empty() || !errors.is_empty()
    }

    pub fn is_for_every_session(&self) -> bool {
        self.triggers.is_empty() && !self.is_on_request
    }
}

/// The patterns from the top of the repository, and whether one of them stands for every file.
fn patterns(
    fields: &FrontMatter,
    folder: &str,
    warnings: &mut Vec<Remark>,
) -> Result<(Vec<String>, bool), Remark> {
    let (mut patterns, mut has_every_file) = (Vec::new(), false);
    for Scalar { text, line } in GLOB_KEYS.iter().flat_map(|key| fields.texts(key)) {
        let text = text.trim().replace('\\', "/").replace('\n', ",");
        // A list whose items lack their quotation marks is no valid YAML, and arrives as one text.
        let list = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(&text);
        let refused = |why| Remark { line, message: format!("the pattern {list:.100} {why}") };
        for pattern in globs::split(list).map_err(refused)? {
            let pattern = pattern.trim_matches(['"', '\'']);
            if pattern.starts_with('!') {
                let message =
                    format!("{pattern:.100} is not used, since a note cannot leave files out");
                warnings.push(Remark { line, message });
            } else if globs::matches_every_file(pattern) {
                has_every_file = true;
            } else {
                let pattern = from_the_top(pattern, folder);
                patterns.extend(globs::parse(&pattern).map_err(refused)?);
            }
        }
    }
    Ok((patterns, has_every_file))
}

fn from_the_top(pattern: &str, folder: &str) -> String {
    let bare = pattern.trim_start_matches("./").trim_start_matches('/');
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    match folder {
        "" if is_anchored && !bare.trim_end_matches('/').contains('/') => format!("./{bare}"),
        "" => bare.into(),
        _ if bare.starts_with(&format!("{folder}/")) => bare.into(),
        _ if is_anchored => format!("{folder}/{bare}"),
        _ => format!("{folder}/**/{bare}"),
    }
}

/// Puts several patterns into one pair of braces, where there are more than a note can have.
fn packed(patterns: Vec<String>) -> Vec<String> {
    if patterns.len() <= MAX_GLOBS {
        return patterns;
    }
    // The name of a folder stands for all that is in it only when it is a pattern by itself.
    let can_be_packed = |pattern: &String| {
        let name = pattern.rsplit('/').next().unwrap_or_default();
        name.contains(['*', '.']) && !pattern.contains('{') && !pattern.starts_with("./")
    };
    let (packable, mut packed): (Vec<_>, Vec<_>) = patterns.into_iter().partition(can_be_packed);
    let mut groups = Vec::<String>::new();
    for pattern in packable {
        let pattern = if pattern.contains('/') { pattern } else { format!("**/{pattern}") };
        match groups.last_mut().filter(|group| group.len() + pattern.len() + 3 <= MAX_PATTERN_BYTES)
        {
            Some(group) => *group += &format!(",{pattern}"),
            None => groups.push(pattern),
        }
    }
    packed.extend(groups.iter().map(|group| format!("{{{group}}}")));
    packed
}
