//! Reads Markdown into a tree of elements for the page to build. Raw HTML stays text, a picture
//! becomes its description, and a link leads only to the web, to mail or to another document. So nothing that is stored
//! becomes script or a request.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// What is nested deeper loses its elements, and keeps its text.
const MAX_DEPTH: usize = 32;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default, Serialize)]
pub struct Element {
    tag: &'static str,
    /// Where a link leads.
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    /// Where a link within the source leads, as it is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    document: Option<String>,
    /// The number of a list's first item.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
}

pub fn read(text: &str) -> Vec<Node> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
    let (mut open, mut skipped) = (vec![Element::default()], 0);
    for event in Parser::new_ext(text, options) {
        let node = match event {
            Event::Start(_) if open.len() > MAX_DEPTH => {
                skipped += 1;
                continue;
            }
            Event::End(_) if skipped > 0 => {
                skipped -= 1;
                continue;
            }
            Event::Start(tag) => {
                open.push(element(tag, open.last().is_some_and(|parent| parent.tag == "thead")));
                continue;
            }
            Event::End(_) => Node::Element(open.pop().map(completed).unwrap_or_default()),
            Event::Code(code) => leaf("code", vec![Node::Text(code.into_string())]),
            Event::SoftBreak => Node::Text(" ".into()),
            Event::HardBreak => leaf("br", Vec::new()),
            Event::Rule => leaf("hr", Vec::new()),
            Event::TaskListMarker(is_done) => Node::Text(if is_done { "☑ " } else { "☐ " }.into()),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                Node::Text(text.into_string())
            }
            _ => continue,
        };
        open.last_mut().expect("each end has had its start").children.push(node);
    }
    open.swap_remove(0).children
}

fn element(tag: Tag, is_in_head: bool) -> Element {
    let name = match &tag {
        Tag::Paragraph => "p",
        // The page has the first two levels for itself.
        Tag::Heading { level, .. } => ["h3", "h4", "h5", "h6"][(*level as usize - 1).min(3)],
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(start) => {
            return Element {
                tag: start.map_or("ul", |_| "ol"),
                start: *start,
                ..Default::default()
            };
        }
        Tag::MetadataBlock(_) => "details",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead => "thead",
        Tag::TableRow => "tr",
        Tag::TableCell if is_in_head => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        Tag::Link { dest_url, .. } if leads_out(dest_url) => {
            return Element { tag: "a", href: Some(dest_url.to_string()), ..Default::default() };
        }
        Tag::Link { dest_url, .. } if !dest_url.contains(':') && !dest_url.starts_with("//") => {
            return Element {
                tag: "a",
                document: Some(dest_url.to_string()),
                ..Default::default()
            };
        }
        Tag::Image { .. } => {
            return Element {
                tag: "em",
                children: vec![Node::Text("Picture not shown: ".into())],
                ..Default::default()
            };
        }
        _ => "span",
    };
    Element { tag: name, ..Default::default() }
}

/// The parser puts the cells of a table's head in no row, and gives front matter as bare text.
fn completed(element: Element) -> Element {
    match element.tag {
        "thead" => Element { children: vec![leaf("tr", element.children)], ..element },
        "details" => {
            let title = leaf("summary", vec![Node::Text("Front matter".into())]);
            Element { children: vec![title, leaf("pre", element.children)], ..element }
        }
        _ => element,
    }
}

fn leaf(tag: &'static str, children: Vec<Node>) -> Node {
    Node::Element(Element { tag, children, ..Default::default() })
}

fn leads_out(address: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|scheme| address.starts_with(scheme))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::read;

    #[test]
    fn markup_stays_text_and_only_a_link_to_the_web_has_an_address() {
        let text = "<b onclick=x()>[a](javascript:x()) [b](/api/x) ![c](https://x.test/c.png) [d](https://x.test)";
        let tree = json!(read(text)).to_string();
        assert!(
            tree.contains(r#"["<b onclick=x()>","#) && tree.contains("Picture not shown"),
            "{tree}"
        );
        assert_eq!(
            (tree.matches("href").count(), tree.matches("x.test").count()),
            (1, 1),
            "{tree}"
        );
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        assert!(json!(read(&format!("{}deep", "> ".repeat(10_000)))).to_string().contains("deep"));
    }
}
