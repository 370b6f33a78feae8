//! Tells minified code and data from what people write, by content, since the name seldom says.

use super::Format;

/// A smaller file does no harm in the index, whatever it holds.
const MIN_BYTES: usize = 2000;
/// Over the lines that are not blank. Minifiers that wrap their output do so at about 500.
const MAX_MEAN_LINE_BYTES: usize = 400;

/// A guide is never minified: many editors keep a paragraph on one line.
pub fn is_minified(format: Format, text: &str) -> bool {
    let has_long_lines = || {
        let lengths = text.lines().map(|line| line.trim().len()).filter(|length| *length > 0);
        let (lines, bytes) = lengths.fold((0, 0), |(lines, bytes), it| (lines + 1, bytes + it));
        bytes >= MIN_BYTES && bytes > lines * MAX_MEAN_LINE_BYTES
    };
    match format {
        Format::Markdown | Format::Prose => false,
        Format::Code(_) => has_long_lines(),
        Format::Other => has_long_lines() && !is_prose(text),
    }
}

/// Prose is mostly letters, with few symbols. It has spaces, unless its script does without them.
fn is_prose(text: &str) -> bool {
    let total = text.chars().count();
    let percent = |is: fn(&char) -> bool| 100 * text.chars().filter(is).count() / total;
    let start = text.trim_start();
    let is_json = start.starts_with(['{', '[']) && start.trim_end().ends_with(['}', ']']);
    !is_json
        && percent(|c| c.is_alphabetic()) >= 50
        && percent(char::is_ascii_punctuation) < 10
        && percent(|c| c.is_whitespace() || !c.is_ascii()) >= 5
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lines_are_minified_unless_they_are_prose() {
        let (code, prose) = ("function a(b){return b+1};", "Releases leave on Tuesdays. ");
        for (path, text, expected) in [
            ("app.js", format!("/* Licence\n * MIT\n */\n{}", code.repeat(500)), true),
            ("app.js", format!("{}\n", code.repeat(19)).repeat(50), true),
            ("data.json", format!("[\"{}\"]", prose.repeat(500)), true),
            ("site.css", "a{color:red;margin:0 auto}".repeat(500), true),
            ("blob", "iVBORw0KGgo".repeat(500), true),
            ("app.js", format!("{code}\n").repeat(500) + &code.repeat(100), false),
            ("small.json", "{\"a\":1}".into(), false),
            ("NOTES", prose.repeat(500), false),
            ("notes.tex", "发布在星期二进行。".repeat(500), false),
            ("notes.txt", prose.repeat(500), false),
            ("notes.md", code.repeat(500), false),
        ] {
            assert_eq!(is_minified(Format::of(path), &text), expected, "{path}: {text:.40}");
        }
    }
}
