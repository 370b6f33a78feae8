//! Guesses what a symbol that has gone is called now, and in which file it is.

use std::io;

use super::blame::{Cause, Commit};
use super::codebase::{At, Codebase};
use crate::symbols::{Definition, Symbols};

/// A respelling that more files have is not looked into.
const MAX_FILES_PARSED: usize = 50;

/// The name with one leading underscore more or less, which is how it becomes private or public.
pub fn respellings(name: &str) -> impl Iterator<Item = String> {
    [format!("_{name}")].into_iter().chain(name.strip_prefix('_').map(String::from))
}

/// The new name and the file of a symbol that `cause` took out of `path`.
pub fn successor(
    code: &mut Codebase,
    now: At,
    cause: &Cause,
    (path, old): (&str, &str),
) -> io::Result<Option<(String, String)>> {
    let (parent, after) = match cause {
        Cause::Commit(Commit { id, .. }) => (format!("{id}^"), At::Commit(id)),
        Cause::Uncommitted => (code.git.head.clone(), At::WorkTree),
    };
    let before = At::Commit(&parent);
    for name in respellings(old) {
        let holders = code.holders(now, &name)?;
        for path in holders.iter().filter(|_| holders.len() <= MAX_FILES_PARSED) {
            if defines(code, now, path, &name)? && !defines(code, before, path, &name)? {
                return Ok(Some((name, path.clone())));
            }
        }
    }
    let before = code.symbols(before, path, "")?.unwrap_or_default();
    let after = code.symbols(after, path, "")?.unwrap_or_default();
    Ok(renamed_within(&before, &after, old).map(|name| (name, path.into())))
}

fn defines(code: &mut Codebase, at: At, path: &str, name: &str) -> io::Result<bool> {
    Ok(code.symbols(at, path, name)?.is_some_and(|it| it.definitions_of(name).next().is_some()))
}

/// The one new definition with the old one's body, or the only new one if only `old` has gone.
fn renamed_within(before: &Symbols, after: &Symbols, old: &str) -> Option<String> {
    let (gone, new) = (only_in(before, after), only_in(after, before));
    let old = gone.iter().find(|it| it.name == old)?;
    let has_its_body = |it: &&&Definition| {
        old.body.has_block && (&it.owner, it.body.fingerprint) == (&old.owner, old.body.fingerprint)
    };
    match (&Vec::from_iter(new.iter().filter(has_its_body))[..], &gone[..], &new[..]) {
        ([same], ..) => Some(same.name.clone()),
        (_, [_], [only]) if only.owner == old.owner => Some(only.name.clone()),
        _ => None,
    }
}

fn only_in<'a>(one: &'a Symbols, other: &Symbols) -> Vec<&'a Definition> {
    let names =
        std::collections::HashSet::<_>::from_iter(other.definitions.iter().map(|it| &it.name));
    one.definitions.iter().filter(|it| !names.contains(&it.name)).collect()
}
