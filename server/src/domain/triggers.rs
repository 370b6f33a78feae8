//! Checks the triggers that a note is given, and passes them on to its successor.

use std::sync::LazyLock;

use agent_memory_api::limits::{MAX_COMMANDS, MAX_ERRORS, MAX_GLOBS, MAX_WHEN};
use agent_memory_api::{GivenTriggers, Triggers};
use agent_memory_triggers::{Refusal, commands, errors, globs};

use super::failure::{Code, Failure, Notice, Outcome, Warnings};
use super::text::terms::Terms;

/// In the order of [`Triggers::lists`].
const LIMITS: [usize; 4] = [MAX_WHEN, MAX_GLOBS, MAX_COMMANDS, MAX_ERRORS];

/// Replaces each list that is given. A guard ends when nothing is left for it to stop.
pub fn apply(triggers: &mut Triggers, given: &GivenTriggers) -> Outcome<()> {
    for (list, given) in triggers.lists_mut().into_iter().zip(checked(given)?.lists()) {
        if let Some(given) = given {
            list.clear();
            add_distinct(list, given);
        }
    }
    set_guard(triggers, given.guard)?;
    check_lengths(triggers)
}

/// Adds to each list, for a note that is saved a second time.
pub fn extend(triggers: &mut Triggers, more: &Triggers, guard: Option<bool>) -> Outcome<()> {
    for (list, (_, more)) in triggers.lists_mut().into_iter().zip(more.lists()) {
        add_distinct(list, more);
    }
    set_guard(triggers, guard)?;
    check_lengths(triggers)
}

/// Fills each list that is empty and was not given from those of the superseded notes. A successor
/// may be a reversal, so it takes no guard. Nor does its own guard grow to cover what they only advised on.
pub fn inherit(
    triggers: &mut Triggers,
    given: &GivenTriggers,
    predecessors: &[&Triggers],
    warnings: &mut Warnings,
) {
    let has_patterns =
        |it: &GivenTriggers| it.commands.iter().chain(&it.globs).any(|list| !list.is_empty());
    let has_its_own_guard = triggers.guard || given.guard == Some(true) && has_patterns(given);
    let can_stop =
        Triggers::default().lists().map(|(name, _)| ["globs", "commands"].contains(&name));
    for (kind, list) in triggers.lists_mut().into_iter().enumerate() {
        if has_its_own_guard && can_stop[kind] || !list.is_empty() || given.lists()[kind].is_some()
        {
            continue;
        }
        predecessors.iter().for_each(|old| add_distinct(list, old.lists()[kind].1));
        let limit = LIMITS[kind];
        if list.len() > limit {
            let (name, left_out) = (predecessors[0].lists()[kind].0, list.split_off(limit));
            let message =
                format!("{name} can have {limit} entries, so it did not take {left_out:?}");
            warnings.add(Notice::NotApplied, message);
        }
    }
}

/// Whether a successor leaves some call unguarded that its predecessor stopped.
pub fn ends_guard(old: &Triggers, new: &Triggers) -> bool {
    let is_kept = |old: &[String], new: &[String]| old.iter().all(|pattern| new.contains(pattern));
    old.guard
        && !(new.guard && is_kept(&old.commands, &new.commands) && is_kept(&old.globs, &new.globs))
}

/// For a private note that is being shared. Takes out what it has from the private notes that it
/// superseded, and says whether there was any.
pub fn drop_inherited(triggers: &mut Triggers, predecessor: &Triggers) -> bool {
    let before = triggers.clone();
    for (list, (_, theirs)) in triggers.lists_mut().into_iter().zip(predecessor.lists()) {
        list.retain(|entry| !theirs.contains(entry));
    }
    drop_invalid(triggers);
    *triggers != before
}

/// For triggers from which something has been erased. What is left has to pass an import's checks.
pub fn drop_invalid(triggers: &mut Triggers) {
    triggers.commands.retain(|text| commands::Pattern::parse(text).is_ok());
    triggers.errors.retain(|text| errors::Pattern::parse(text).is_ok());
    triggers.globs.retain(|text| globs::parse(text).is_ok());
    if set_guard(triggers, None).is_err() {
        triggers.guard = false;
    }
}

/// The same lists, with several globs in one entry taken apart.
fn checked(given: &GivenTriggers) -> Outcome<GivenTriggers> {
    for command in given.commands.iter().flatten() {
        commands::Pattern::parse(command).map_err(|why| refused("commands", command, why))?;
    }
    for error in given.errors.iter().flatten() {
        errors::Pattern::parse(error).map_err(|why| refused("errors", error, why))?;
    }
    let mut patterns = Vec::new();
    for text in given.globs.iter().flatten() {
        patterns.extend(globs::parse(text).map_err(|why| refused("globs", text, why))?);
    }
    Ok(GivenTriggers { globs: given.globs.as_ref().and(Some(patterns)), ..given.clone() })
}

fn refused(argument: &str, pattern: &str, why: Refusal) -> Failure {
    Code::InvalidArgument.because(format!("{argument}: {pattern:?} {why}"))
}

fn set_guard(triggers: &mut Triggers, guard: Option<bool>) -> Outcome<()> {
    let can_stop = !triggers.commands.is_empty() || !triggers.globs.is_empty();
    if guard == Some(true) && !can_stop {
        return Err(
            Code::InvalidArgument.because("guard has nothing to stop; give commands or globs")
        );
    }
    triggers.guard = can_stop && guard.unwrap_or(triggers.guard);
    let is_everyday =
        |text: &&String| commands::Pattern::parse(text).is_ok_and(|it| it.is_everyday());
    if let Some(command) = triggers.commands.iter().find(is_everyday).filter(|_| triggers.guard) {
        return Err(Code::InvalidArgument.because(format!(
            "commands: a guard on {command:?} would stop nearly every session; add the words that do harm"
        )));
    }
    Ok(())
}

fn check_lengths(triggers: &Triggers) -> Outcome<()> {
    for ((name, list), limit) in triggers.lists().into_iter().zip(LIMITS) {
        if list.len() > limit {
            let message = format!("{name}: the note would have more than {limit}; give fewer");
            return Err(Code::LimitExceeded.because(message));
        }
    }
    Ok(())
}

fn add_distinct(list: &mut Vec<String>, entries: &[String]) {
    for entry in entries {
        if !list.contains(entry) {
            list.push(entry.clone());
        }
    }
}

/// How many of a note's tasks are part of nearly any change, such as "write a new test". Nobody types
/// those as a prompt, so such a note has to be in the brief.
pub fn everyday_tasks(when: &[String]) -> usize {
    static EVERYDAY: LazyLock<Terms> = LazyLock::new(|| {
        Terms::of(
            "add any before branch bug build change check class code comment commit create \
             dependency dev development docs documentation edit environment feature file fix format \
             function helper implement lint locally make merge method module new one open pr prepare \
             project pull push refactor rename repo request review run set single some submit suite \
             test type unit up update write",
        )
    });
    let is_everyday = |task: &&String| {
        let terms = Terms::of(task).frequencies;
        !terms.is_empty() && terms.keys().all(|term| EVERYDAY.frequencies.contains_key(term))
    };
    when.iter().filter(is_everyday).count()
}
