//! Leaves the data of `data:` URIs out of a text. Nobody searches for the bytes of a picture.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// A URI with no more data than this may be an example, and stays.
const MAX_KEPT_BYTES: usize = 200;
/// A run of base64 characters of this length is no word, so it continues the data before it.
const MIN_WRAPPED_BYTES: usize = 32;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Replaces each long URI by a mark such as `[omitted:image/png]`. All around it stays, and with
/// that a picture's alt text. The mark holds the URI's line breaks, so lines keep their numbers.
pub fn omit(text: &str) -> Cow<'_, str> {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)\bdata:([a-z]+\\?/[\w.+-]+)?((?:; ?[\w.+=%-]*)*),"));
    let (mut kept, mut copied, mut svg_ends) = (String::new(), 0, SvgEnds::default());
    let mut headers = HEADER.captures_iter(text).peekable();
    while let Some(header) = headers.next() {
        let (uri, data) = (header.get_match().start(), header.get_match().end());
        if uri < copied {
            continue;
        }
        let (media_type, closer) = (header.get(1), closer(&text[..uri]));
        let end = if header[2].to_ascii_lowercase().ends_with("base64") {
            data + base64_length(&text[data..], closer)
        } else if media_type.is_some() {
            let from = svg_ends.after(text, data).unwrap_or(data);
            // Stopping at the next URI keeps a line of many unclosed ones from being read often.
            let next = headers.peek().map_or(text.len(), |next| next.get_match().start());
            from + plain_length(&text[from..next.max(from)], closer)
        } else {
            data
        };
        if end - data > MAX_KEPT_BYTES {
            let media_type = media_type.map_or("data", |it| it.as_str()).replace('\\', "");
            let breaks: String = text[data..end].matches('\n').collect();
            kept.extend([&text[copied..uri], "[omitted:", &media_type, &breaks, "]"]);
            copied = end;
        }
    }
    if copied == 0 { text.into() } else { (kept + &text[copied..]).into() }
}

/// Takes the line breaks out of the marks that [`omit`] made, once line numbers no longer matter.
pub fn close_up(text: &str) -> Cow<'_, str> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(\[omitted:[\w/.+-]+)\n+\]"));
    MARK.replace_all(text, "$1]")
}

/// The character that ends a URI which follows this text.
fn closer(before: &str) -> Option<char> {
    match before.trim_end_matches(' ').chars().next_back()? {
        '(' => Some(')'),
        '<' => Some('>'),
        quote @ ('"' | '\'' | '`') if before.ends_with(quote) => Some(quote),
        _ => None,
    }
}

/// Base64 may be wrapped over lines, or over the string literals of a program.
fn base64_length(data: &str, closer: Option<char>) -> usize {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:[A-Za-z0-9+/_-]|%[0-9A-Fa-f]{2}|\\/|\\[rn]|&#x?[0-9A-Fa-f]+;)*={0,2}")
    });
    static WRAP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:["'][ +.\\]*\r?\n[ \t+.]*["']|[ \t]*\\?\r?\n[ \t>]*| +)"#));
    let length = |regex: &Regex, at: usize| regex.find(&data[at..]).map(|found| found.len());
    let mut end = length(&RUN, 0).unwrap_or_default();
    while let Some(wrap) = length(&WRAP, end).filter(|_| !data[..end].ends_with('=')) {
        let (run, after) =
            data[end + wrap..].split_at(length(&RUN, end + wrap).unwrap_or_default());
        let is_full = run.len() >= MIN_WRAPPED_BYTES && run.contains(char::is_alphanumeric);
        let is_padded = run.ends_with('=') && after.chars().next().is_none_or(char::is_whitespace);
        // A Markdown image can have a title before its closing bracket.
        let is_closed = closer.is_some_and(|closer| {
            after.trim_start().starts_with(closer) || closer == ')' && after.starts_with(" \"")
        });
        if run.is_empty() || !(is_full || is_padded || is_closed) {
            break;
        }
        end += wrap + run.len();
    }
    end
}

/// Up to the closer on the same line. Without one, or outside quotes, white space ends the data.
fn plain_length(data: &str, closer: Option<char>) -> usize {
    let (mut depth, mut last) = (0, ' ');
    let is_quoted = matches!(closer, Some('"' | '\'' | '`'));
    for (at, c) in data.char_indices() {
        match c {
            _ if Some(c) == closer && depth == 0 && last != '\\' => return at,
            _ if c == '\n' || c.is_whitespace() && !is_quoted => break,
            '(' if !is_quoted => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ => {}
        }
        last = c;
    }
    data.find(char::is_whitespace).unwrap_or(data.len())
}

/// Finds where a picture in SVG ends, since that may hold spaces, quotes and line breaks.
#[derive(Default)]
struct SvgEnds {
    /// Where the last search stopped. No end lies between its start and here.
    searched: usize,
    found: Option<usize>,
}

impl SvgEnds {
    /// None if no SVG starts at this byte, or if a blank line or a backtick comes before its end.
    fn after(&mut self, text: &str, start: usize) -> Option<usize> {
        static START: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)^\s*(<|%3C|&lt;)(svg|(\?|%3F)xml|!DOCTYPE)"));
        static END: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?i)((?:<|%3C|&lt;)(?:/|%2F)svg(?:>|%3E|&gt;))|\n\s*\n|`|\z")
        });
        START.find(&text[start..])?;
        if self.searched <= start {
            let end = END.captures_at(text, start)?;
            (self.searched, self.found) = (end.get_match().end(), end.get(1).map(|tag| tag.end()));
        }
        self.found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAMES: [&str; 8] = [
        "a ![chart](URI) b",
        "![chart](URI \"Sales\")\nNext",
        "![chart][c]\n\n[c]: URI\nDon't lose this",
        "[c]: <URI>\n",
        "<img src=\"URI\" alt=\"chart\">",
        "a { background: url(URI); color: red }",
        "url(\"URI\"), url(\"URI\")",
        "URI",
    ];

    fn check(uri: &str, media_type: &str) {
        for frame in FRAMES {
            let text = frame.replace("URI", uri);
            let omitted = omit(&text);
            assert_eq!(omitted.matches('\n').count(), text.matches('\n').count());
            assert_eq!(
                close_up(&omitted),
                frame.replace("URI", &format!("[omitted:{media_type}]"))
            );
        }
    }

    #[test]
    fn base64_is_left_out_on_one_line_or_wrapped() {
        let line = "iVBORw0KGgo+/AAA".repeat(4);
        for wrap in ["", "\n", "\r\n    ", "\\\n", " ", "\\n", "%0A", "\n> "] {
            let data = format!("{line}{wrap}").repeat(9);
            check(&format!("data:image/png;base64,{wrap}{data}Qg=="), "image/png");
        }
        check(&format!("DATA:font/woff2;charset=utf-8;BASE64,{}", line.repeat(9)), "font/woff2");
        check(&format!("data:;base64,{}", line.repeat(9)), "data");
        let code = format!("x = 'data:a/b;base64,{}Qg';", format!("{line}' +\n  '").repeat(9));
        assert_eq!(close_up(&omit(&code)), "x = '[omitted:a/b]';");
    }

    #[test]
    fn a_long_svg_is_left_out_however_it_is_escaped() {
        let paths = "<path transform='rotate(9)' d=\"M0 0\"/>\n".repeat(20);
        let svg = format!("<svg xmlns='http://www.w3.org/2000/svg'>{paths}</svg>");
        check(&format!("data:image/svg+xml;utf8,{svg}"), "image/svg+xml");
        let escaped = svg.replace('<', "%3c").replace('>', "%3e").replace('\n', "");
        check(&format!("data:image/svg+xml,{escaped}"), "image/svg+xml");
        check(&format!("data:text/csv,{}", "a%2C(b)%0A".repeat(40)), "text/csv");
    }

    #[test]
    fn short_examples_and_the_prose_after_them_stay() {
        let prose = "and then some more words ".repeat(20);
        for text in [
            format!("Write data:image/png;base64,iVBORw0KGgo {prose}"),
            format!("(data:text/plain,hello {prose})"),
            format!("`data:image/svg+xml,<svg …>` {prose} `</svg>`"),
            format!("\"data:image/png;base64,\" + encode({prose})"),
            format!("metadata:a/b,{}", "x".repeat(300)),
        ] {
            assert_eq!(omit(&text), text);
        }
    }
}
