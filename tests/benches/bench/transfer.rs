//! Do `import` and `export` stream?

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use agent_memory_models::catalog::DEFAULT;
use serde_json::json;

use crate::data;
use crate::store::Store;
use crate::timing::{megabytes, time};

pub fn run(folder: &Path) {
    let sentences = data::aws_sentences(folder);
    for count in [10_000, 100_000] {
        let store = Store::empty("transfer", DEFAULT.name);
        let file = store.file_of(sentences[..count].iter().map(|note| json!({ "content": note })));
        let import = ["import", file.to_str().unwrap()];
        for (what, arguments) in
            [("Import", &import[..]), ("Again", &import), ("Export", &["export"])]
        {
            let mut peaks = [0.0; 2];
            let took = time(|| peaks = watch(&store, arguments)) / 1000.0;
            let [client, server] = peaks;
            println!(
                "{what}, {count}: {took:.1} s; peak MB: client {client:.1}, server {server:.1}"
            );
        }
        println!("    {} notes are stored", store.mcp().count());
    }
}

/// The most memory that the command, and the process that it starts, ever had.
pub fn watch(store: &Store, arguments: &[&str]) -> [f64; 2] {
    let mut client = store.command().args(arguments).stdout(Stdio::null()).spawn().unwrap();
    let (id, mut peaks) = (client.id(), [0.0; 2]);
    while client.try_wait().unwrap().is_none() {
        let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children"));
        let server = children.unwrap_or_default().trim().parse().unwrap_or(0);
        for (peak, process) in peaks.iter_mut().zip([id, server]) {
            *peak = megabytes(process, "VmHWM:").unwrap_or(*peak);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(client.wait().unwrap().success());
    peaks
}
