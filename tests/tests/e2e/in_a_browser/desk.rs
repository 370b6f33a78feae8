//! Runs a file of steps from `tests/page` in Chromium, and does for them what only an operator can.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;
use std::thread;

use agent_memory_tests::Run;

/// `node` is on the pages' network. `errand` gets each word that the steps pass to `asOperator`.
pub fn drive(mut node: Command, steps: &str, errand: impl Fn(&str) -> String + Send) {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("desk");
    let desk = UnixListener::bind(&socket).unwrap();
    let file = format!("{}/page/{steps}.test.mjs", env!("CARGO_MANIFEST_DIR"));
    node.args(["--test-reporter=spec", &file]).env("DESK", &socket);
    let ran = thread::scope(|scope| {
        scope.spawn(move || {
            for mut caller in desk.incoming().flatten() {
                let mut wanted = String::new();
                caller.read_to_string(&mut wanted).unwrap();
                if wanted.is_empty() {
                    break;
                }
                caller.write_all(errand(&wanted).as_bytes()).unwrap();
            }
        });
        let ran = node.run();
        // A call that asks for nothing closes the desk.
        let _ = UnixStream::connect(&socket);
        ran
    });
    assert_eq!(ran.code, Some(0), "{}\n{}", ran.stdout, ran.stderr);
}
