//! At ten times the size, do time and memory grow faster than the job?

use std::fs;
use std::path::Path;

use agent_memory_models::catalog::DEFAULT;
use serde_json::json;

use crate::data;
use crate::store::Store;
use crate::timing::{megabytes, time};
use crate::transfer::watch;

pub fn run(folder: &Path) {
    let mut sentences = data::aws_sentences(folder).into_iter().enumerate().cycle();
    let mut text = |bytes: usize| {
        let mut text = String::new();
        while text.len() < bytes - 400 {
            let (number, sentence) = sentences.next().unwrap();
            text +=
                &if number % 8 == 0 { format!("\n\n## Part {number}\n\n") } else { sentence + " " };
        }
        text
    };
    for bytes in [6_500, 65_000] {
        let store = Store::empty("growth", DEFAULT.name);
        let (mut client, notes) = (store.mcp(), [(); 10].map(|()| text(bytes)));
        let took = time(|| {
            // As an import, the worker embeds both sizes. A short write would get both cores.
            let records: Vec<_> = notes.iter().map(|note| json!({ "content": note })).collect();
            client.call("import_database", json!({ "records": records }));
            client.settle();
        });
        let peak = megabytes(client.process_id(), "VmHWM:").unwrap();
        println!(
            "Ten notes of {bytes} bytes, with their vectors: {:.1} s; peak MB {peak:.1}",
            took / 1000.0
        );
    }
    for (files, bytes) in [(1, 400_000), (1, 4_000_000), (200, 8_000), (2_000, 8_000)] {
        let store = Store::empty("growth", DEFAULT.name);
        let source = store.0.join("source");
        fs::create_dir(&source).unwrap();
        (0..files)
            .for_each(|file| fs::write(source.join(format!("{file}.md")), text(bytes)).unwrap());
        let mut peaks = [0.0; 2];
        let took =
            time(|| peaks = watch(&store, &["docs", "add", source.to_str().unwrap()])) / 1000.0;
        let [command, reader] = peaks;
        println!(
            "{files} document(s) of {bytes} bytes: {took:.1} s; \
             peak MB: command {command:.1}, reader {reader:.1}"
        );
    }
}
