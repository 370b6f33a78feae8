//! Chooses which notes a brief has beside the pinned ones, and how much of each.
//!
//! A small team's notes are all there, the long ones by their openings. Notes that have triggers give
//! way first. Where even the others do not fit, the brief is short and has the most useful.

use agent_memory_api::Memory;

use crate::output::render::cut;

const BYTES: usize = 6000;
const BYTES_OF_A_SHORT_BRIEF: usize = 2500;
/// The lengths of an opening, in characters. Fewer than the least would not say what a note is about.
const LEAST_CHARS: usize = 80;
const MOST_CHARS: usize = 600;
const CHARS_IN_A_LARGE_TEAM: usize = 300;
/// Notes that have triggers stay only if this share of all notes then fits.
const LEAST_SHARE: f64 = 0.7;
/// A note is not cut to save fewer characters than this.
const SLACK: usize = 20;
const MAX_HEADING_BYTES: usize = 200;

pub struct Candidates<'a> {
    /// Those on the changed files, the most useful and those for everyday tasks.
    pub leading: Vec<&'a Memory>,
    pub others: Vec<&'a Memory>,
    /// Whether those are all of the project's notes, and whether they have all that lack triggers.
    pub is_whole: bool,
    pub has_all_without_triggers: bool,
}

pub struct Contents<'a> {
    pub notes: Vec<&'a Memory>,
    /// The length of an opening.
    pub chars: usize,
}

/// `room` is what the pinned rules have left, and `bytes_of` a note's size with an opening of a length.
pub fn choose<'a>(
    Candidates { leading, others, is_whole, has_all_without_triggers }: Candidates<'a>,
    room: usize,
    bytes_of: impl Fn(&Memory, usize) -> usize,
) -> Contents<'a> {
    let budget = BYTES.min(room);
    let count_that_fits = |notes: &[&Memory], chars, budget| {
        let mut bytes = 0;
        let fits = |note: &&&Memory| {
            bytes += bytes_of(note, chars);
            bytes <= budget
        };
        notes.iter().take_while(fits).count()
    };
    let without_triggers = others.iter().filter(|note| note.triggers.is_empty()).count();
    let (needed, mut others) = (leading.len() + without_triggers, others);
    others.sort_by_key(|note| how_well_it_can_wait(note));
    let mut notes = [leading, others].concat();

    let fitting = count_that_fits(&notes, LEAST_CHARS, budget);
    if fitting < needed || !has_all_without_triggers {
        notes.truncate(needed);
        let (chars, budget) = (CHARS_IN_A_LARGE_TEAM, BYTES_OF_A_SHORT_BRIEF.min(room));
        notes.truncate(count_that_fits(&notes, chars, budget));
        return Contents { notes, chars };
    }
    let is_small = is_whole && fitting as f64 >= LEAST_SHARE * notes.len() as f64;
    notes.truncate(if is_small { fitting } else { needed });
    let lengths =
        Vec::from_iter(LEAST_CHARS..=if is_small { MOST_CHARS } else { CHARS_IN_A_LARGE_TEAM });
    let count =
        lengths.partition_point(|chars| count_that_fits(&notes, *chars, budget) == notes.len());
    Contents { chars: lengths[count.saturating_sub(1)], notes }
}

/// The more ways a note has of being told later, the higher.
fn how_well_it_can_wait(note: &Memory) -> (bool, usize) {
    let kinds = note.triggers.lists().into_iter().filter(|(_, list)| !list.is_empty()).count();
    (note.triggers.guard, kinds)
}

/// All of a short note. Of a longer one, its heading if it has one, and about so many characters.
pub fn opening(text: &str, chars: usize) -> String {
    let heading = text.split_once("\n\n").map_or("", |(heading, _)| heading);
    let is_heading =
        heading.len() <= MAX_HEADING_BYTES && !heading.contains('\n') && !heading.ends_with('.');
    let chars = chars + if is_heading { heading.chars().count() } else { 0 };
    if text.chars().nth(chars + SLACK).is_none() {
        return text.into();
    }
    // A whole sentence reads better than a few more words.
    let end = text.char_indices().nth(chars + SLACK).map_or(text.len(), |(end, _)| end);
    match text[..end]
        .rmatch_indices(". ")
        .chain(text[..end].rmatch_indices(".\n"))
        .map(|it| it.0)
        .max()
    {
        Some(stop) if 4 * stop >= 3 * end => format!("{} …", &text[..=stop]),
        _ => cut(text, chars),
    }
}

#[cfg(test)]
mod tests {
    use super::opening;

    #[test]
    fn an_opening_ends_with_a_sentence_or_a_word_and_goes_past_a_heading() {
        let rest = "more words ".repeat(9);
        assert_eq!(opening("Short enough as it is", 10), "Short enough as it is");
        assert_eq!(
            opening(&format!("The cache is shared by all workers. {rest}"), 20),
            "The cache is shared by all workers. …"
        );
        assert_eq!(
            opening(&format!("Ops > Deploys > Fridays\n\n{rest}"), 14),
            "Ops > Deploys > Fridays\n\nmore words …"
        );
    }
}
