//! Reads one decision record, in Nygard's form or in MADR's.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::sections::{self, Heading};

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a valid pattern")
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Standing {
    Proposed,
    Accepted,
    PartlySuperseded,
    Superseded,
    Deprecated,
    Rejected,
}

pub struct Decision {
    pub title: String,
    /// The decision itself, and then the rest of the record.
    pub text: String,
    /// As the record has them.
    pub status: Option<String>,
    pub date: Option<String>,
    pub has_a_decision: bool,
    pub has_a_context: bool,
    /// The lines outside its status in which it may name other records.
    links: String,
}

/// How one record names another.
#[derive(Debug, PartialEq)]
pub enum Reference {
    Path(String),
    Number(u64),
}

impl Decision {
    /// `fields` are lines such as `Status: accepted`, which stand for the record's front matter.
    pub fn read(text: &str, title: Option<&str>, fields: &str) -> Option<Self> {
        let mut headings = sections::headings(text, 0);
        let is_a_section =
            |it: &Heading| ["status", "context", "decision"].contains(&&*name_of(it));
        let own = headings
            .first()
            .is_some_and(|it| !is_a_section(it) && (it.level == 1 || title.is_none()));
        let own = own.then(|| headings.remove(0));
        let title = own.as_ref().map(|it| it.words).or(title)?.to_owned();
        let section = |names: &[&str]| {
            let place = headings.iter().position(|it| names.contains(&&*name_of(it)))?;
            let next = headings[place + 1..].iter().find(|it| it.level <= headings[place].level);
            Some((headings[place].range.clone(), next.map_or(text.len(), |it| it.range.start)))
        };
        let body_of =
            |names: &[&str]| section(names).map(|(heading, end)| text[heading.end..end].trim());
        // A field is a line above the first section, a heading, or a line of a section of such lines.
        let preamble = &text[..headings.first().map_or(text.len(), |it| it.range.start)];
        let in_headings = String::from_iter(headings.iter().flat_map(|it| [it.words, "\n"]));
        let (status, details) = (body_of(&["status"]), body_of(&["metadata", "meta", "details"]));
        let lines = [
            fields,
            preamble,
            &in_headings,
            status.unwrap_or_default(),
            details.unwrap_or_default(),
        ]
        .join("\n");
        let decision = section(&["decision", "decision outcome", "decisions", "outcome"]);
        let cut_out = own
            .map(|it| it.range)
            .into_iter()
            .chain(decision.iter().map(|(heading, end)| heading.start..*end));
        let rest = without(text, cut_out.collect());
        let opening = decision.as_ref().map_or("", |(heading, end)| &text[heading.end..*end]);
        let parts = [opening.trim(), rest.trim(), fields.trim()];
        Some(Self {
            title,
            text: Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n\n"),
            status: field(&lines, "status")
                .or(status.filter(|it| !it.is_empty()).map(String::from)),
            date: field(&lines, "date")
                .or(body_of(&["date"]).and_then(|it| it.lines().next()).map(String::from)),
            has_a_decision: decision.is_some(),
            has_a_context: headings.iter().any(|it| name_of(it).starts_with("context")),
            links: [
                lines.as_str(),
                body_of(&["links", "more information", "related", "related decisions"])
                    .unwrap_or_default(),
            ]
            .join("\n"),
        })
    }

    /// A record that says nothing of it counts as accepted.
    pub fn standing(&self) -> Standing {
        static NOT_ITS_OWN: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"~~[^~]*~~|\[[^\]]*\]\([^)]*\)"));
        static WORDS: LazyLock<[(Regex, Standing); 6]> = LazyLock::new(|| {
            [
                (r"(partly|partially) super[sc]ee?ded|super[sc]ee?ded in part", Standing::PartlySuperseded),
                (r"super[sc]ee?ded|replaced|obsoleted by", Standing::Superseded),
                (r"deprecated|obsolete|retired|reverted", Standing::Deprecated),
                (r"rejected|declined|withdrawn|abandoned|not accepted", Standing::Rejected),
                (r"proposed|proposal|draft|pending|incomplete|on hold|(in|under) (review|discussion)", Standing::Proposed),
                (r"accepted|approved|adopted|implemented|decided", Standing::Accepted),
            ]
            .map(|(words, standing)| (pattern(&format!(r"\b(?:{words})\b")), standing))
        });
        let status = NOT_ITS_OWN.replace_all(self.status.as_deref().unwrap_or_default(), "");
        let first_in = |text: &str| {
            let found =
                WORDS.iter().filter_map(|(words, it)| Some((words.find(text)?.start(), *it)));
            found.min_by_key(|(at, _)| *at)
        };
        // Some records list each status that they have had, the latest last.
        let opens_with = |part: &str| {
            first_in(part).filter(|(at, _)| !part[..*at].contains(char::is_alphabetic))
        };
        let latest = status.rsplit(['\n', ',', ';', '.', '→', '>']).find_map(opens_with);
        match latest.or_else(|| first_in(&status)).map(|(_, standing)| standing) {
            Some(Standing::Accepted | Standing::Proposed) | None
                if !self.successors().is_empty() =>
            {
                Standing::Superseded
            }
            standing => standing.unwrap_or(Standing::Accepted),
        }
    }

    pub fn successors(&self) -> Vec<Reference> {
        static BY: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"\b(super[sc]ee?ded[ _-]?(by)?|(replaced|obsoleted) by|in favou?r of)\b")
        });
        self.named_after(&BY)
    }

    pub fn predecessors(&self) -> Vec<Reference> {
        static OF: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\b(super[sc]ee?des|replaces|obsoletes)\b"));
        self.named_after(&OF)
    }

    /// The records that follow a phrase, on its line or in a list below it. A part is not the whole.
    fn named_after(&self, phrase: &Regex) -> Vec<Reference> {
        static END: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(^|[\s(])(super[sc]ee?de[sd]|amend(s|ed)|relate[sd]|see also|refine[sd]|which|date:)|\. [^\[]*$",
            )
        });
        static IN_PART: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\b(partly|partially|in part|parts? of|not)\b"));
        let (mut found, mut lines) =
            (Vec::new(), self.links.lines().filter(|it| !it.trim().is_empty()).peekable());
        while let Some(line) = lines.next() {
            let Some(at) =
                phrase.find(line).filter(|_| !IN_PART.is_match(&without_link_texts(line)))
            else {
                continue;
            };
            let mut rest = without_link_texts(&line[at.end()..]);
            if !rest.contains(char::is_alphanumeric) {
                while let Some(item) =
                    lines.next_if(|it| it.trim_start().starts_with(['-', '*', '[']))
                {
                    rest += &without_link_texts(item);
                }
            }
            rest.truncate(END.find(&rest).map_or(rest.len(), |end| end.start()));
            for reference in references(&rest) {
                found.extend(Some(reference).filter(|it| !found.contains(it)));
            }
        }
        found
    }
}

/// A link's text is another record's title, and its words say nothing of this one.
fn without_link_texts(line: &str) -> String {
    static TEXT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[[^\]]*\]\("));
    TEXT.replace_all(line, "[](").into()
}

/// The links in a text, or else the numbers that are no dates.
fn references(text: &str) -> Vec<Reference> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\]\(<?([^)#>]+)|\[\[([^\]|#]+)|([\w./-]+\.md)\b"));
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b(on|in|since) \d.*|\d{4}-\d\d-\d\d|\d+[./]\d+[./]\d+|(?:^|and|[,&:(\[]|adr|decision|record|see)[\s*_#-]*(?<number>\d{1,8})\b",
        )
    });
    let target = |link: regex::Captures| {
        Some(link.iter().skip(1).flatten().next()?.as_str().trim().replace("%20", " "))
    };
    let links = Vec::from_iter(LINK.captures_iter(text).filter_map(target));
    if !links.is_empty() {
        let is_a_record =
            |link: &String| !link.contains("://") || link.to_lowercase().ends_with(".md");
        return links.into_iter().filter(is_a_record).map(Reference::Path).collect();
    }
    let numbers =
        NUMBER.captures_iter(text).filter_map(|it| it.name("number")?.as_str().parse().ok());
    numbers.map(Reference::Number).collect()
}

/// The value of a line such as `* **Status:** accepted` or `| Date | 2024-03-05 |`.
pub fn field(lines: &str, name: &str) -> Option<String> {
    lines.lines().find_map(|line| {
        let line = line.trim_start_matches(|c: char| !c.is_alphanumeric());
        let rest =
            line.get(name.len()..).filter(|_| line[..name.len()].eq_ignore_ascii_case(name))?;
        let rest = rest.trim_start_matches(['*', '_', ' ']);
        let is_a_value =
            rest.starts_with([':', '|', '：']) || rest.starts_with(|c: char| c.is_ascii_digit());
        let value =
            rest.split("<!--").next()?.trim_matches([':', '：', '|', '*', '_', ' ', '\t', '\\']);
        if is_a_value && !value.is_empty() { Some(value.into()) } else { None }
    })
}

/// A heading in lower case, without its number, its signs and any remark.
fn name_of(heading: &Heading) -> String {
    let words = heading.words.split(['<', '(']).next().unwrap_or_default();
    words.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase()
}

/// The ranges are in order.
fn without(text: &str, ranges: Vec<Range<usize>>) -> String {
    let (mut rest, mut from) = (String::new(), 0);
    for range in ranges {
        rest += &text[from..range.start];
        from = range.end;
    }
    rest + &text[from..]
}

#[cfg(test)]
mod tests {
    use super::Reference::{Number, Path};
    use super::Standing::*;
    use super::*;

    #[test]
    fn a_status_and_a_successor_are_read_as_teams_write_them() {
        let link = || Some(Path("0015-dns.md".into()));
        for (opening, standing, successor) in [
            ("## Status\n\nSuperseded by [15. Rejected mail](0015-dns.md)", Superseded, link()),
            ("## Status\n\n⌛️ Superceded [0015](0015-dns.md#top)", Superseded, link()),
            ("## Status\n\nAccepted\n\nSuperseded by:\n\n- [DNS](0015-dns.md)", Superseded, link()),
            ("* **Status:** superseded by ADR-0015 on 2024-03-05", Superseded, Some(Number(15))),
            ("| Status | ~~Accepted~~ Replaced by 15 |", Superseded, Some(Number(15))),
            (
                "- Status: accepted\n## Links\n- Superseded by [DNS](0015-dns.md)",
                Superseded,
                link(),
            ),
            ("## Status\n\nDeprecated in favour of ADR 15", Deprecated, Some(Number(15))),
            ("## Status\n\nPartly superseded by [DNS](0015-dns.md)", PartlySuperseded, None),
            ("## Status\n\nAccepted\n\nSupersedes [3. Rejected mail](0003-a.md)", Accepted, None),
            ("## STATUS\n\nProposed 2023-01-05\n\nAccepted (Redis was rejected)", Accepted, None),
            ("## Status: ❌ Rejected (see [19](0019-a.md))", Rejected, None),
            ("Status: on hold", Proposed, None),
        ] {
            let record = format!("# 4. Names\n\n{opening}\n\n## Decision\n\nWe use one zone.");
            let decision = Decision::read(&record, None, "").unwrap();
            assert_eq!(decision.standing(), standing, "{opening}");
            assert_eq!(decision.successors().pop(), successor, "{opening}");
            assert!(
                decision.text.starts_with("We use one zone.") && decision.text.contains(opening)
            );
        }
    }
}
