//! `hook prompt`: the notes and sections that clearly bear on a prompt. The server judges which do.

use std::fmt::Write;
use std::time::Instant;

use agent_memory_api::id::NoteId;
use agent_memory_api::limits::MAX_QUERY_BYTES;
use agent_memory_api::tools::{
    Claimed, PromptCandidate, RecallForPrompt, Recalled, RecalledText, Reply,
};
use agent_memory_api::{Offer, Reason};
use anyhow::Result;

use super::block::{self, Block, Record, Usual};
use super::own_rules::OwnRules;
use super::told::Told;
use crate::agents::input::Input;
use crate::conversation::{has_subject, is_a_follow_up, own_words};
use crate::output::render::cut;
use crate::output::terminal::word;
use crate::worktree::examiner;
use crate::worktree::workspace::Workspace;

const PURPOSE: &str = "Notes that may bear on this prompt.";
const CHARS: usize = 1000;
/// A note of which the brief gave the opening is given whole from this confidence on.
const CONFIDENCE_TO_COMPLETE: f64 = 0.8;
const CHARS_IN_AN_EXPLANATION: usize = 100;

/// Why a prompt is not searched for.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unsearched {
    #[error("the prompt has no words of the user's own")]
    Inserted,
    #[error("the prompt names no subject")]
    NoSubject,
}

/// `nearby` gives the notes that a follow-up leans on.
pub fn request(
    prompt: &str,
    workspace: &Workspace,
    session_id: Option<&str>,
    nearby: impl FnOnce() -> Vec<NoteId>,
) -> Result<RecallForPrompt, Unsearched> {
    let prompt = own_words(prompt).ok_or(Unsearched::Inserted)?;
    if !has_subject(&prompt) {
        return Err(Unsearched::NoSubject);
    }
    let earlier = if is_a_follow_up(&prompt) { nearby() } else { Vec::new() };
    let (workplace, session_id) = (workspace.workplace(), session_id.map(String::from));
    Ok(RecallForPrompt { prompt: both_ends(prompt), workplace, session_id, earlier })
}

/// Holds the notes that are offered against the work tree.
pub async fn examine(found: &mut Recalled, workspace: &Workspace, deadline: Instant) {
    let (mut offered, mut notes) = (Vec::new(), Vec::new());
    for PromptCandidate { text, offer, code, .. } in &mut found.candidates {
        if let (RecalledText::Memory(memory), true) = (text, *offer == Offer::Offered) {
            notes.push(Claimed { memory: (**memory).clone(), code: code.take() });
            offered.push(memory);
        }
    }
    examiner::examine(workspace.checkout.as_ref(), &mut notes, deadline).await;
    offered.into_iter().zip(notes).for_each(|(memory, examined)| **memory = examined.memory);
}

pub(super) fn tell(found: &Recalled, input: &Input, own_rules: &OwnRules) -> Result<Block> {
    let (told, session_id) = (input.told(), input.session_id.as_deref());
    let is_new = |it: &&PromptCandidate| why_not_again(it, &told, own_rules).is_none();
    let records = offered(found).filter(is_new).map(|it| record(it, found));
    block::tell(|_| PURPOSE.into(), records, session_id, &told)
}

/// What [`tell`] would print for a new session.
pub fn preview(found: &Recalled) -> String {
    block::compose(|_| PURPOSE.into(), offered(found).map(|it| record(it, found))).0
}

fn offered(found: &Recalled) -> impl Iterator<Item = &PromptCandidate> + Clone {
    found.candidates.iter().filter(|it| it.offer == Offer::Offered)
}

/// None unless the agent has this text already.
fn why_not_again(
    candidate: &PromptCandidate,
    told: &Told,
    own_rules: &OwnRules,
) -> Option<&'static str> {
    let is_told = match &candidate.text {
        RecalledText::Memory(note) if own_rules.has(note) => {
            return Some("in the agent's own rules");
        }
        RecalledText::Memory(note) => {
            let has_the_opening = told.has(&Record::identity_of_an_opening(note));
            told.has(&block::identity_of(note))
                || has_the_opening && candidate.confidence < CONFIDENCE_TO_COMPLETE
        }
        RecalledText::Passage(passage) => told.has(&Record::section(passage, CHARS).identity),
    };
    if is_told { Some("already told") } else { None }
}

/// Says what [`tell`] would do, and why.
pub(super) fn explain(
    found: &Reply<Recalled>,
    told: &Told,
    own_rules: &OwnRules,
) -> Result<String> {
    let why_not = |it: &PromptCandidate| {
        why_not_again(it, told, own_rules).filter(|_| it.offer == Offer::Offered)
    };
    let offered = offered(found);
    let threshold = found.threshold;
    let mut text =
        match (offered.clone().count(), offered.filter(|it| why_not(it).is_none()).count()) {
            _ if found.candidates.is_empty() => "Silent: the search found nothing.".into(),
            (0, _) => format!("Silent: nothing reaches a confidence of {threshold:.2}."),
            (_, 0) => "Silent: this session was already told all that bears on the prompt.".into(),
            (_, new) => format!(
                "Speaks: it offers {new}, as the best has a confidence of {threshold:.2} or more."
            ),
        };
    match found.projects.is_empty() {
        true => write!(text, "\nSearched: all notes, since this folder is in no project.")?,
        false => write!(text, "\nSearched: {}.", word(&found.projects.join(", ")))?,
    }
    if found.by_terms_only {
        write!(text, "\nOnly shared terms counted, since the model does not read this language.")?;
    }
    for warning in &found.warnings {
        write!(text, "\nWarning: {}.", word(&warning.message))?;
    }
    for candidate in &found.candidates {
        let offer = why_not(candidate).map_or(candidate.offer.to_string(), String::from);
        let (name, content) = match &candidate.text {
            RecalledText::Memory(note) => {
                let archive = if note.archived { "the archive of " } else { "" };
                (format!("{} in {archive}{}", note.id, note.project), &note.content)
            }
            RecalledText::Passage(it) => {
                (format!("{}:{}", it.section.path, it.section.start_line), &it.excerpt)
            }
        };
        let PromptCandidate { confidence, explanation, .. } = candidate;
        let cosine = explanation.cosine.map_or("no vector".into(), |it| format!("cosine {it:.2}"));
        let terms = cut(&explanation.terms.join(" "), CHARS_IN_AN_EXPLANATION);
        let opening = cut(content, CHARS_IN_AN_EXPLANATION);
        let [offer, name, terms, opening] = [offer, name, terms, opening].map(|it| word(&it));
        write!(text, "\n\n{confidence:.2} {offer}: {name}, {cosine}, terms [{terms}]")?;
        write!(text, "\n  │ {opening}")?;
    }
    Ok(text)
}

fn record(candidate: &PromptCandidate, found: &Recalled) -> Record {
    let usual = Usual { project: found.projects.first().map(String::as_str), author: None };
    match &candidate.text {
        RecalledText::Memory(note) => Record::note(note, Reason::Prompt, CHARS, usual),
        RecalledText::Passage(passage) => Record::section(passage, CHARS),
    }
}

/// Of a prompt that is too long to search, the start and the end, where people put their question.
fn both_ends(prompt: String) -> String {
    if prompt.len() <= MAX_QUERY_BYTES {
        return prompt;
    }
    let half = MAX_QUERY_BYTES / 2 - 1;
    let start = &prompt[..prompt.floor_char_boundary(half)];
    let end = &prompt[prompt.ceil_char_boundary(prompt.len() - half)..];
    // The server would not know a part of a secret for one.
    let is_in_word = |c: char| c.is_ascii_graphic();
    format!("{}\n{}", start.trim_end_matches(is_in_word), end.trim_start_matches(is_in_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn searched(prompt: &str) -> Result<String, Unsearched> {
        request(prompt, &Workspace::default(), None, Vec::new).map(|request| request.prompt)
    }

    #[test]
    fn only_a_prompt_with_a_subject_is_searched() {
        assert_eq!(searched("go on"), Err(Unsearched::NoSubject));
        assert_eq!(searched(" "), Err(Unsearched::Inserted));
        assert_eq!(searched(" how to deploy\n").unwrap(), "how to deploy");
    }

    #[test]
    fn a_huge_prompt_keeps_its_start_and_its_end() {
        let query = searched(&format!("see this: {} why?", "é log ".repeat(100_000))).unwrap();
        assert!(query.len() <= MAX_QUERY_BYTES);
        assert!(query.starts_with("see this:") && query.ends_with("why?"));
    }
}
