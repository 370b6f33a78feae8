//! A handoff is unfinished work on one branch. It opens that branch's brief, and no hook tells it
//! anywhere else. It is not held against the code, and is never similar to another note.

use jiff::{SignedDuration, Timestamp};

use super::attributes::Attributes;
use super::failure::{Code, Outcome};

const LIFETIME: SignedDuration = SignedDuration::from_hours(14 * 24);

/// Makes a note a handoff as of `now`. It keeps an earlier expiry.
pub fn begin(attributes: &mut Attributes, now: Timestamp) -> Outcome<()> {
    let Some(branch) = &attributes.branch else {
        return Err(Code::InvalidArgument
            .because("a handoff is for one branch; give `branch`, as `git branch` prints it"));
    };
    attributes.branch = Some(branch.trim_start_matches("refs/heads/").into());
    let end = now + LIFETIME;
    attributes.expires_at = Some(attributes.expires_at.map_or(end, |given| given.min(end)));
    (attributes.handoff, attributes.archived) = (true, false);
    Ok(())
}

/// Refuses a pin or a pattern on a handoff, since no hook would act on it.
pub fn check(Attributes { handoff, pinned, triggers, .. }: &Attributes) -> Outcome<()> {
    let has_patterns =
        [&triggers.globs, &triggers.commands, &triggers.errors].iter().any(|it| !it.is_empty());
    if *handoff && (*pinned || has_patterns) {
        return Err(Code::InvalidArgument.because(
            "a handoff is told only in its branch's brief, so it has no pin, globs, commands or \
             errors; save those in a note of their own",
        ));
    }
    Ok(())
}
