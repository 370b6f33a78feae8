//! Tells which of a document's new sections continue which stored ones, so that they keep their ids.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

/// What a section can be recognised by.
#[derive(Clone, Copy)]
pub struct Likeness<'a> {
    pub path: &'a str,
    pub trail: &'a [String],
    /// Of its trail and its text.
    pub digest: &'a str,
}

/// For each new section, the place in `old` of the one that it continues. An unchanged section is
/// matched first, then one that has moved to another file, then one whose text has changed under
/// the same heading. Among equals, the order in the file decides.
pub fn predecessors(old: &[Likeness], new: &[Likeness]) -> Vec<Option<usize>> {
    let mut matching =
        Matching { old, new, is_taken: vec![false; old.len()], found: vec![None; new.len()] };
    matching.pair_by(|it| (it.path, it.digest));
    matching.pair_by(|it| it.digest);
    matching.pair_by(|it| (it.path, it.trail));
    matching.found
}

struct Matching<'a> {
    old: &'a [Likeness<'a>],
    new: &'a [Likeness<'a>],
    is_taken: Vec<bool>,
    found: Vec<Option<usize>>,
}

impl<'a> Matching<'a> {
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&Likeness<'a>) -> K) {
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (place, old) in self.old.iter().enumerate().filter(|(place, _)| !self.is_taken[*place])
        {
            free.entry(key(old)).or_default().push_back(place);
        }
        for (new, found) in self.new.iter().zip(&mut self.found).filter(|(_, it)| it.is_none()) {
            *found = free.get_mut(&key(new)).and_then(VecDeque::pop_front);
            found.iter().for_each(|place| self.is_taken[*place] = true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A section is written as `path:heading:text`, and `expected` has `-` for one that is new.
    fn check(old: &str, new: &str, expected: &str) {
        let read = |sections: &str| -> Vec<(String, [String; 1], String)> {
            let read = |section: &str| {
                let (path, digest) = section.split_once(':').unwrap();
                (path.into(), [digest.split(':').next().unwrap().into()], digest.into())
            };
            sections.split(' ').map(read).collect()
        };
        let (old, new) = (read(old), read(new));
        let [old, new] = [&old, &new].map(|sections| {
            Vec::from_iter(sections.iter().map(|(path, trail, digest)| Likeness {
                path,
                trail,
                digest,
            }))
        });
        let show = |place: Option<usize>| place.map_or("-".into(), |place| place.to_string());
        let found: Vec<_> = predecessors(&old, &new).into_iter().map(show).collect();
        assert_eq!(found.join(" "), expected);
    }

    #[test]
    fn a_section_is_known_by_its_text_or_else_by_its_heading() {
        check("a:One:x a:Two:y", "a:Zero:w a:Two:y a:One:edited", "- 1 0");
        check("a:One:x", "b:One:x", "0");
        check("a:One:x", "b:One:edited", "-");
    }

    #[test]
    fn no_stored_section_is_continued_twice() {
        check("a:One:x", "b:One:x a:One:x", "- 0");
        check("a:One:x a:One:y", "a:One:new a:One:x a:One:z", "1 0 -");
    }
}
