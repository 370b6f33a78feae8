//! The fields above a Markdown file's text. People and agents write them as loose YAML, with
//! unquoted colons that a real parser refuses, so they are read line by line, at any depth.

use std::collections::HashMap;

#[derive(Default)]
pub struct FrontMatter(HashMap<String, Vec<String>>);

impl FrontMatter {
    /// Gives the text below it too.
    pub fn split(text: &str) -> (Self, &str) {
        let mut lines = text.trim_start().split_inclusive('\n');
        let (mut fields, mut last) = (Self::default(), None);
        let mut rest = text.trim_start();
        let Some(fence) = lines.next().filter(|line| line.trim_end() == "---") else {
            return (fields, text);
        };
        rest = &rest[fence.len()..];
        for line in lines {
            rest = &rest[line.len()..];
            let is_key = |(key, _): &(&str, &str)| !key.trim().contains(' ');
            match (line.trim(), line.trim().split_once(':').filter(is_key), &last) {
                ("---" | "...", ..) => return (fields, rest),
                (_, Some((key, value)), _) => fields
                    .add(last.insert(key.trim().trim_matches(['"', '\'']).to_lowercase()), value),
                (line, ..) if line.is_empty() || line.starts_with('#') => {}
                (line, None, Some(key)) => fields.add(key, line.trim_start_matches("- ")),
                // It was a rule above a paragraph.
                (_, None, None) => break,
            }
        }
        (Self::default(), text)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).map(|parts| parts.join(" "))
    }

    pub fn list(&self, key: &str) -> Vec<&str> {
        let parts = self.0.get(key).into_iter().flatten();
        parts.flat_map(|part| part.trim_matches(['[', ']']).split(',')).map(unquoted).collect()
    }

    /// Whether the field has this value, in any letter case and before any comment.
    pub fn is(&self, key: &str, value: &str) -> bool {
        let bare = |part: &str| unquoted(part.split('#').next().unwrap_or_default()).to_lowercase();
        self.list(key).into_iter().any(|part| bare(part) == value)
    }

    fn add(&mut self, key: &str, value: &str) {
        let value = unquoted(value);
        if let Some(inner) = value.strip_prefix('{').filter(|_| key == "metadata") {
            let pairs =
                inner.trim_end_matches('}').split(',').filter_map(|pair| pair.split_once(':'));
            pairs.for_each(|(key, value)| self.add(&unquoted(key).to_lowercase(), value));
        } else if !value.trim_matches(['>', '|', '-', '+']).is_empty() {
            self.0.entry(key.into()).or_default().push(value.into());
        }
    }
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or(inside('\'')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_flat_or_nested() {
        for fields in [
            "type: user\ntags: [a, 'b']",
            "Type: \"User\" # mine\ntags:\n- a\n- b",
            "description: note: a colon\nmetadata:\n  type: user\n  tags: a, b",
            "metadata: { type: user }\n\ntags: a,b",
        ] {
            let text = format!("\n---\n{fields}\n---  \nbody");
            let (fields, body) = FrontMatter::split(&text);
            assert!(fields.is("type", "user"), "{text}");
            assert_eq!((fields.list("tags"), body), (vec!["a", "b"], "body"));
        }
    }

    #[test]
    fn a_rule_is_no_front_matter() {
        for text in ["---\nSome words.\n---\nMore.", "---\ntype: user", "no: fence"] {
            assert_eq!(FrontMatter::split(text).1, text);
        }
    }
}
