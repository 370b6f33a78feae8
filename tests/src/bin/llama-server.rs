//! Plays llama.cpp's server in the chat container, for which no test can download a model.

use std::path::Path;
use std::{env, fs, thread};

use agent_memory_tests::Provider;

fn main() {
    let option = |name: &str| env::args().skip_while(|it| it != name).nth(1).unwrap();
    assert!(fs::read(option("--model")).unwrap().starts_with(b"GGUF"));
    let _provider = Provider::at_socket(Path::new(&option("--host")));
    loop {
        thread::park();
    }
}
