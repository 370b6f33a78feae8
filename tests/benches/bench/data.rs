//! The public data sets, read from the folder that the benchmark is given.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use agent_memory_tests::{Run, each};
use serde_json::Value;

pub fn locomo(folder: &Path) -> Vec<Value> {
    serde_json::from_value(json(folder, "locomo.json")).unwrap()
}

pub fn aws_questions(folder: &Path) -> Vec<String> {
    each(&json(folder, "aws-questions.json"), "query")
}

/// Distinct sentences of the AWS guides, in a fixed order that mixes the guides.
pub fn aws_sentences(folder: &Path) -> Vec<String> {
    let text = Command::new("tar").arg("-xOf").arg(folder.join("aws-docs.tar.xz")).run().ok();
    let (text, mut seen) = (text.replace('\\', ""), HashSet::new());
    let sentences = text
        .lines()
        .flat_map(|line| line.split_inclusive(". "))
        .map(|sentence| sentence.trim_matches([' ', '+', '*', '#']));
    let notes = sentences.filter(|sentence| {
        (30..=300).contains(&sentence.len()) && !sentence.contains("<a ") && seen.insert(*sentence)
    });
    let mut numbered: Vec<_> =
        (0u64..).map(|place| place.wrapping_mul(0x9e37_79b9_7f4a_7c15)).zip(notes).collect();
    numbered.sort_unstable();
    numbered.into_iter().map(|(_, sentence)| sentence.into()).collect()
}

pub fn json(folder: &Path, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join(name)).unwrap()).unwrap()
}

pub fn json_xz(folder: &Path, name: &str) -> Value {
    serde_json::from_str(&Command::new("xz").arg("-dc").arg(folder.join(name)).run().ok()).unwrap()
}
