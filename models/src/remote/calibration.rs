//! Learns what an unknown model's cosines mean, from a few questions and their answers.

use crate::protocol::Calibration;

pub const PAIRS: [(&str, &str); 8] = [
    ("how do I run the tests?", "The test suite starts with make check, and needs Docker."),
    ("why did the deploy fail?", "The release broke because a migration locked the orders table."),
    ("who approves holidays?", "Time off has to be signed by your team lead a week ahead."),
    ("where are the logs kept?", "Application logs go to the journal and are rotated weekly."),
    ("what makes the page slow?", "The dashboard loads slowly since it fetches each avatar alone."),
    ("how are customers billed?", "Invoices are sent to each customer on the first of the month."),
    (
        "when does the login expire?",
        "Sessions time out after eight hours, and users sign in again.",
    ),
    ("which font does the brand use?", "Our style guide sets headings in a bold serif typeface."),
];

/// A model's range runs from the cosine of a question with the wrong answer up to one. The shares of
/// it are those at which the built-in models' measured values lie.
pub fn from_vectors(questions: &[Vec<f32>], answers: &[Vec<f32>]) -> Calibration {
    let cosine = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let count = questions.len() as f32;
    let matched: f32 = questions.iter().zip(answers).map(|(q, a)| cosine(q, a)).sum();
    let all: f32 = questions.iter().flat_map(|q| answers.iter().map(|a| cosine(q, a))).sum();
    let unrelated = (all - matched) / (count * (count - 1.0));
    let range = (1.0 - unrelated).max(0.05);
    Calibration {
        scale: 1.6 / range,
        similar_from: unrelated + 0.4 * range,
        related_from: unrelated + 0.37 * range,
        is_english_only: false,
    }
}
