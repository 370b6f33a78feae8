//! Finds secrets in formats that span lines or hold several values.

use super::Span;
use super::judgement::{self, Context};
use super::names::{self, Class};
use super::randomness::{is_among, is_opaque, looks_random, words};
use super::rule::Text;
use super::values::{self, Value};

/// PEM blocks, and the private lines of PuTTY's files. A key whose end was cut off is masked as
/// far as its base64 lines go.
pub fn private_keys(text: &Text) -> Vec<Span> {
    let (text, mut spans, mut open) = (text.all, Vec::new(), None::<Span>);
    let cut_off = |begin: Span| {
        let end = base64_end(text, begin.end);
        (end > begin.end).then_some(begin.start..end)
    };
    for (at, phrase) in text.match_indices("PRIVATE KEY") {
        let is_in_label = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ';
        let before = &text[text.ceil_char_boundary(at.saturating_sub(60))..at];
        let label = &before[before.trim_end_matches(is_in_label).len()..];
        let after = values::window(text, at + phrase.len());
        let rest = after.trim_start_matches(is_in_label);
        if !before[..before.len() - label.len()].ends_with("----") || !rest.starts_with("----") {
            continue;
        }
        let dashes = |run: &str| values::length_of(run, |c| c == '-').min(5);
        let start = at - label.len();
        let start = start - if text[..start].ends_with("-----") { 5 } else { 4 };
        let end = at + phrase.len() + after.len() - rest.len() + dashes(rest);
        if label.trim_start().starts_with("BEGIN ") {
            spans.extend(open.replace(start..end).and_then(cut_off));
        } else if label.trim_start().starts_with("END ") {
            // A sentence may quote both labels, with no key between them.
            let has_body = |begin: &Span| {
                let body = text.get(begin.end..start).unwrap_or("");
                body.contains(['\n', '\\']) || body.split(' ').any(|word| word.len() >= 16)
            };
            spans.extend(open.take().filter(has_body).map(|begin| begin.start..end));
        }
    }
    spans.extend(open.and_then(cut_off));
    for (at, label) in text.match_indices("Private-Lines: ") {
        let rest = text[at + label.len()..].trim_start_matches(char::is_numeric).trim_start();
        let start = text.len() - rest.len();
        spans.push(start..base64_end(text, start));
    }
    spans
}

/// Where the lines of base64 that follow `end` stop. Their breaks may be escaped.
fn base64_end(text: &str, mut end: usize) -> usize {
    loop {
        let mut rest = text[end..].trim_start();
        while let Some(more) = rest.strip_prefix("\\n").or_else(|| rest.strip_prefix("\\r")) {
            rest = more.trim_start();
        }
        let length = values::length_of(rest, |c| c.is_ascii_alphanumeric() || "+/=".contains(c));
        if length < 16 {
            return end;
        }
        end = text.len() - rest.len() + length;
    }
}

/// The text of the YAML block whose `|` or `>` is at `indicator`, if that text is a secret.
pub fn block_scalar(text: &str, name: usize, indicator: usize, class: Class) -> Option<Span> {
    let (header, _) = values::window(text, indicator).split_once('\n')?;
    let before = text[..name].trim_end_matches([' ', '-', '"']);
    if header.trim_end().len() > 3 || !(before.is_empty() || before.ends_with('\n')) {
        return None;
    }
    let (body, depth) = (indicator + header.len() + 1, name - before.len());
    let mut lines = values::lines(&text[body..])
        .take_while(|(_, line)| indentation(line) > depth)
        .map(|(start, line)| body + start + indentation(line)..body + start + line.trim_end().len())
        .take_while(|line| line.start < line.end);
    let first = lines.next()?;
    // A block with settings of its own is a file, whose lines are judged one by one.
    let is_file = text[first.clone()].contains(": ") || text[first.clone()].starts_with("-----");
    let first = judgement::secret(text, Value::delimited(first), class, Context::Literal)
        .filter(|_| !is_file)?;
    Some(first.start..lines.last().map_or(first.end, |last| last.end))
}

fn indentation(line: &str) -> usize {
    values::length_of(line, |c| c == ' ')
}

/// The values under `data` and `stringData` in a Kubernetes Secret, whatever their names.
pub fn kubernetes_secrets(text: &Text) -> Vec<Span> {
    let (text, mut spans) = (text.all, Vec::new());
    // The kind may come after the data, so a document's values wait here for its end.
    let (mut waiting, mut is_secret, mut data) = (Vec::new(), false, None);
    for (start, line) in values::lines(text).chain([(text.len(), "---")]) {
        let (depth, content) = (indentation(line), line.trim());
        data = data.filter(|(data_depth, _)| depth > *data_depth);
        if content.starts_with("---") || content.starts_with("```") {
            spans.extend(waiting.drain(..).filter(|_| is_secret));
            is_secret = false;
        } else if let Some((_, is_encoded)) = data {
            let Some(colon) = line.find(": ") else { continue };
            let value = values::read(text, start + colon + 2);
            let written = &text[value.span.clone()];
            if is_opaque(written) || (is_encoded && written.len() >= 8 && written.len() % 4 == 0) {
                waiting.extend(judgement::secret(text, value, Class::Password, Context::Literal));
            }
        } else if matches!(content, "data:" | "stringData:") {
            data = Some((depth, content == "data:"));
        } else if let Some(kind) = content.strip_prefix("kind: ") {
            is_secret = kind == "Secret";
        }
    }
    spans
}

/// The values in a `Cookie` or `Set-Cookie` header, or in curl's option, that may open a session.
pub fn cookies(text: &Text) -> Vec<Span> {
    let (text, mut spans, mut at) = (text.all, Vec::new(), 0);
    let mut starts: Vec<_> = ["ookie", "OOKIE", " -b "]
        .iter()
        .flat_map(|lead| text.match_indices(lead))
        .map(|(start, lead)| start + lead.len())
        .collect();
    starts.sort_unstable();
    for start in starts {
        if start < at {
            continue;
        }
        at = start + values::length_of(&text[start..], |c| "s\\\"'`*:= ".contains(c));
        // A cookie's name may start with the `s` that makes the lead a plural.
        at = start + text[start..at].trim_end_matches('s').len();
        while at > start || text[..start].ends_with(' ') {
            let rest = values::window(text, at);
            let name = &rest
                [..values::length_of(rest, |c| c.is_ascii_alphanumeric() || "_.-".contains(c))];
            if name.is_empty() || !rest[name.len()..].starts_with('=') {
                break;
            }
            let start = at + name.len() + 1;
            let start = start + usize::from(text[start..].starts_with('"'));
            let end = start
                + values::length_of(&text[start..], |c| {
                    c.is_ascii_graphic() && !";,\"'`\\".contains(c)
                });
            let end = start + text[start..end].trim_end_matches(['.', ')']).len();
            if let Some(class) = cookie_class(name) {
                spans.extend(judgement::secret(
                    text,
                    Value::delimited(start..end),
                    class,
                    Context::Literal,
                ));
            }
            at = end + usize::from(text[end..].starts_with("\";"));
            if !text[at..].starts_with(';') {
                break;
            }
            at += values::length_of(&text[at..], |c| c == ';' || c == ' ');
        }
    }
    spans
}

fn cookie_class(name: &str) -> Option<Class> {
    let name = name.to_ascii_lowercase();
    if ["sess", "sid", "auth", "token", "remember", "login"].iter().any(|it| name.contains(it)) {
        return Some(Class::Token);
    }
    (!is_among(&name, "domain path expires _ga _gid")).then_some(Class::Vague)
}

/// The cells of a Markdown table that a column's header or the cell to their left calls secret.
pub fn tables(text: &Text) -> Vec<Span> {
    let (mut spans, mut previous, mut header) = (Vec::new(), Vec::<Span>::new(), Vec::new());
    let text = text.all;
    for (start, line) in values::lines(text) {
        if !line.contains('|') {
            previous.clear();
            header.clear();
        } else if line.contains("--") && line.chars().all(|c| "|-: \t".contains(c)) {
            header = previous
                .drain(..)
                .map(|cell| (label_class(&text[cell.clone()]), is_value_header(&text[cell])))
                .collect();
        } else if !header.is_empty() || line.trim_start().starts_with('|') || line.contains(" | ") {
            previous = cells(start, line);
            let is_row = !header.is_empty() || line.trim_start().starts_with('|');
            let mut label = None;
            for (column, cell) in previous.iter().enumerate().filter(|_| is_row) {
                let (class, is_value) = header.get(column).copied().unwrap_or((None, false));
                let as_labelled = label.and_then(|class| cell_secret(text, cell, class, is_value));
                spans.extend(as_labelled.or_else(|| cell_secret(text, cell, class?, true)));
                label = label.or_else(|| label_class(&text[cell.clone()]));
            }
        }
    }
    spans
}

/// The cells of a row, without the spaces and emphasis around them.
fn cells(mut start: usize, line: &str) -> Vec<Span> {
    let mut is_escaped = false;
    let is_border = |c| {
        let is_border = c == '|' && !is_escaped;
        is_escaped = c == '\\';
        is_border
    };
    let span_of = |cell: &str| {
        let trimmed = cell.trim();
        let content =
            trimmed.strip_prefix("**").and_then(|it| it.strip_suffix("**")).unwrap_or(trimmed);
        let from =
            start + cell.len() - cell.trim_start().len() + (trimmed.len() - content.len()) / 2;
        start += cell.len() + 1;
        from..from + content.len()
    };
    line.split(is_border).map(span_of).collect()
}

fn label_class(cell: &str) -> Option<Class> {
    (cell.len() <= 60 && cell.split(' ').count() <= 4).then(|| names::classify(cell))?
}

fn is_value_header(cell: &str) -> bool {
    words(cell).any(|word| is_among(word, "value prod production staging dev"))
}

/// A cell is a secret only if it is one value. Outside a column of values it may also be a type, a
/// default or a remark, so it must look like a secret.
fn cell_secret(text: &str, cell: &Span, class: Class, is_value: bool) -> Option<Span> {
    let written = &text[cell.clone()];
    let is_quoted = written.starts_with('`');
    let value = if is_quoted {
        values::read(&text[..cell.end], cell.start)
    } else {
        let word = written.split_once(" (").map_or(written, |(word, _)| word);
        Value { span: cell.start..cell.start + word.len(), is_quoted, is_cut: false }
    };
    let written = &text[value.span.clone()];
    if written.contains('\\') && !looks_random(written) || judgement::is_code(written) {
        return None;
    }
    judgement::secret(text, value, class, if is_value { Context::Bare } else { Context::Prose })
}
