//! Usage: `hold-lock FILE`. Locks the file as a part of a private store does, closes its output to
//! say so, and stays until it is ended. The store then takes that part to be running.

use std::fs::File;
use std::{env, io, thread};

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

fn main() -> io::Result<()> {
    let file = File::create(env::args_os().nth(1).expect("usage: hold-lock FILE"))?;
    let l_type = libc::F_WRLCK as libc::c_short;
    let whole_file = libc::flock { l_type, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    fcntl(&file, FcntlArg::F_SETLKW(&whole_file))?;
    nix::unistd::dup2_stdout(File::create("/dev/null")?)?;
    loop {
        thread::park();
    }
}
