//! Holds the inference path against vectors from the reference implementation.
//!
//! `reference.json` was made with sentence-transformers in 32-bit floats, from the pinned files
//! with the sequence limit set to 512, and rounded to four decimals.

use std::collections::HashMap;
use std::path::Path;

use agent_memory_models::embedder::Embedder;
use agent_memory_models::protocol::Purpose;
use agent_memory_models::remote::calibration;
use agent_memory_models::{catalog, files};

#[derive(serde::Deserialize)]
struct Case {
    purpose: Purpose,
    text: String,
    vector: Vec<f32>,
}

#[tokio::test]
async fn every_model_agrees_with_its_reference_vectors() {
    let cases: HashMap<String, Vec<Case>> =
        serde_json::from_str(include_str!("reference.json")).unwrap();
    for model in &catalog::MODELS {
        let embedder = load(model).await;
        // The reference reads a long text in one piece. Another test covers the windows.
        let is_read_whole =
            |case: &&Case| model.shape.window_tokens == 512 || case.text.len() < 400;
        for case in cases[model.name].iter().filter(is_read_whole) {
            let vector = embedder.embed(case.purpose, &case.text).unwrap();
            let cosine: f32 = vector.iter().zip(&case.vector).map(|(a, b)| a * b).sum();
            assert!(cosine > 0.995, "{}: {cosine} for {:?}", model.name, case.text);
        }
    }
}

#[test]
fn a_damaged_file_is_named_and_not_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let pinned = &catalog::DEFAULT.tokenizer;
    std::fs::write(folder.path().join(pinned.name), vec![b' '; pinned.bytes as usize]).unwrap();
    let error = Embedder::load(catalog::DEFAULT, folder.path()).err().unwrap().to_string();
    assert!(error.contains("tokenizer.json is damaged"), "{error}");
}

#[tokio::test]
async fn calibrating_a_known_model_comes_near_its_measured_values() {
    for model in &catalog::MODELS {
        let embedder = load(model).await;
        let embed = |purpose, text| embedder.embed(purpose, text).unwrap();
        let questions = calibration::PAIRS.map(|(question, _)| embed(Purpose::Query, question));
        let answers = calibration::PAIRS.map(|(_, answer)| embed(Purpose::Write, answer));
        let (learnt, measured) =
            (calibration::from_vectors(&questions, &answers), model.calibration);
        let error = measured.meaning(learnt.related_from);
        assert!(error.abs() < 0.1, "{}: {learnt:?}", model.name);
    }
}

async fn load(model: &'static catalog::Model) -> Embedder {
    let folder = files::folder(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("models"), model);
    files::download(model, &folder, |_, _| {}).await.unwrap();
    Embedder::load(model, &folder).unwrap()
}

#[tokio::test]
async fn a_text_past_the_trained_length_is_read_in_windows() {
    let embedder = load(catalog::MULTILINGUAL).await;
    let embed = |text: &str| embedder.embed(Purpose::Write, text).unwrap();
    let cosine = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    // Each word is one token, and a window has two more for its start and its end.
    let halves = ["the red car ", "a green tree "].map(|words| words.repeat(42));
    let [first, second] = halves.each_ref().map(|half| embed(half.trim()));
    let [whole, swapped] =
        [[0, 1], [1, 0]].map(|[a, b]| embed(format!("{}{}", halves[a], halves[b]).trim()));
    assert!(cosine(&whole, &swapped) > 0.9999, "{}", cosine(&whole, &swapped));
    assert!(cosine(&whole, &second) > cosine(&first, &second) + 0.1);
}
