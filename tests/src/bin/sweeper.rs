//! Usage: `sweeper FOLDER`. Waits until its input ends, then ends the processes of that sandbox and
//! removes it. The kernel closes the input however the test ends, even by SIGKILL.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use agent_memory_tests::processes_of;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::Pid;

/// How long PostgreSQL has to remove its shared memory, which would outlive a SIGKILL.
const GRACE: Duration = Duration::from_secs(10);

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).expect("usage: sweeper FOLDER"));
    SigSet::from_iter([Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM]).thread_block()?;
    io::copy(&mut io::stdin(), &mut io::sink())?;

    let began = Instant::now();
    loop {
        let left = processes_of(&folder, Pid::this());
        if left.is_empty() {
            return fs::remove_dir_all(folder);
        }
        for process in left {
            let has_grace = process.name == "postgres" && began.elapsed() < GRACE;
            // It may have just ended by itself.
            let _ = kill(process.id, if has_grace { Signal::SIGQUIT } else { Signal::SIGKILL });
            let _ = kill(process.id, Signal::SIGCONT);
        }
        thread::sleep(Duration::from_millis(20));
    }
}
