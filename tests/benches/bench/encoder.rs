//! Our forward pass beside ONNX Runtime's, on the same weights and one core each.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use agent_memory_models::catalog::DEFAULT;
use agent_memory_models::embedder::Embedder;
use agent_memory_models::files;
use agent_memory_models::protocol::Purpose;
use agent_memory_tests::target_folder;
use serde_json::json;

use crate::data;
use crate::timing::{compare, time};

pub fn run(folder: &Path) {
    let model = files::folder(&target_folder().join("tmp/models"), DEFAULT);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(files::download(DEFAULT, &model, |_, _| {})).unwrap();
    let embedder = Embedder::load(DEFAULT, &model).unwrap();
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();

    let (sentences, questions) = (data::aws_sentences(folder), data::aws_questions(folder));
    let passages: Vec<_> = sentences.chunks(6).take(200).map(|part| part.join(" ")).collect();
    for precision in ["int8", "float32"] {
        let mut other = OnnxRuntime::start(&model, precision);
        for (kind, texts) in [("A question", &questions), ("A passage", &passages)] {
            let (mut ours, mut theirs, mut least_cosine) = (0.0, 0.0, 1.0_f32);
            for text in texts {
                let mut vector = Vec::new();
                let embed = || vector = embedder.embed(Purpose::Write, text).unwrap();
                ours += one_core.install(|| time(embed)) / texts.len() as f64;
                let (took, other_vector) = other.embed(text);
                theirs += took / texts.len() as f64;
                let cosine = vector.iter().zip(other_vector).map(|(a, b)| a * b).sum();
                least_cosine = least_cosine.min(cosine);
            }
            compare(kind, ours, &format!("ONNX Runtime in {precision}"), theirs);
            println!("    the lowest cosine between the two: {least_cosine:.4}");
        }
    }
}

struct OnnxRuntime(Child, BufReader<ChildStdout>);

impl OnnxRuntime {
    fn start(model: &Path, precision: &str) -> Self {
        let mut python = Command::new(target_folder().join("tools/peer/bin/python"));
        python.args(["-c", include_str!("onnx_runtime.py")]).arg(model).arg(precision);
        let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut this = Self(child, replies);
        this.embed("The first call is slower than the rest.");
        this
    }

    /// The time by its own clock, and the vector.
    fn embed(&mut self, text: &str) -> (f64, Vec<f32>) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{}", json!(text)).unwrap();
        serde_json::from_str(&self.1.by_ref().lines().next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for OnnxRuntime {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.0.wait().unwrap();
    }
}
