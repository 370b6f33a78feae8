//! What does masking take out of ordinary technical text?

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use agent_memory_models::catalog::DEFAULT;
use agent_memory_tests::{Run, each};
use serde_json::{Value, json};

use crate::data;
use crate::store::Store;

/// Long texts are imported in pieces of about this size, which is well within a note's limit.
const PIECE_BYTES: usize = 30_000;

pub fn run(folder: &Path) {
    let notes = |name: &str| -> Vec<String> {
        let mut set = data::json_xz(folder, &format!("{name}.json.xz"));
        serde_json::from_value(set["notes"].take()).unwrap()
    };
    let turns = data::locomo(folder).iter().flat_map(|it| each(&it["notes"], "content")).collect();
    let guides = Command::new("tar").arg("-xOf").arg(folder.join("aws-docs.tar.xz")).run().ok();
    for (name, texts) in [
        ("how-tos", notes("how-tos")),
        ("bug-reports", notes("bug-reports")),
        ("code-search", notes("code-search")),
        ("locomo", turns),
        ("aws-docs", vec![guides]),
    ] {
        measure(name, &texts.iter().flat_map(|text| pieces(text)).collect::<Vec<_>>());
    }
}

/// Imports the texts, exports them again, and prints what each mark replaced.
fn measure(name: &str, texts: &[&str]) {
    let store = Store::empty("masking", DEFAULT.name);
    let note = |(number, text)| json!({ "content": text, "session_id": format!("text-{number}") });
    let file = store.file_of(texts.iter().enumerate().map(note));
    store.command().arg("import").arg(file).run().ok();
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for line in store.cli(&["export"]).ok().lines() {
        let note: Value = serde_json::from_str(line).unwrap();
        let number: usize = note["session_id"].as_str().unwrap()["text-".len()..].parse().unwrap();
        for (value, before) in replaced(texts[number], note["content"].as_str().unwrap()) {
            places.entry(value).or_default().push(before);
        }
    }
    let megabytes = texts.iter().map(|text| text.len()).sum::<usize>() as f64 / 1e6;
    let marks: usize = places.values().map(Vec::len).sum();
    println!("{name}: {megabytes:.1} MB, {marks} marks, {} distinct values", places.len());
    for (value, befores) in places {
        for before in befores {
            println!("    {before:?} {:?}", &value[..value.floor_char_boundary(60)]);
        }
    }
}

/// Each value that a mark replaced, with the text before it.
fn replaced<'a>(text: &'a str, masked: &str) -> Vec<(&'a str, &'a str)> {
    let mut kept = masked.split("[masked:");
    let mut start = kept.next().unwrap().len();
    let place = |piece: &str| {
        let after = piece.split_once(']').unwrap().1;
        let length = if after.is_empty() { None } else { text[start..].find(after) };
        let end = length.map_or(text.len(), |length| start + length);
        let before = &text[text.floor_char_boundary(start.saturating_sub(40))..start];
        let value = &text[start..end];
        start = text.len().min(end + after.len());
        (value, before)
    };
    kept.map(place).collect()
}

/// Cuts the text at the ends of lines, where it has them.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let most = text.floor_char_boundary(PIECE_BYTES);
        let line_end = text[..most].rfind('\n').filter(|_| most < text.len());
        let (piece, rest) = text.split_at(line_end.map_or(most, |end| end + 1));
        pieces.extend(Some(piece.trim()).filter(|piece| !piece.is_empty()));
        text = rest;
    }
    pieces
}
