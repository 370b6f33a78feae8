//! The processes of a private store. Each holds a lock while it lives, and the kernel names the
//! holder, so there is no process id on disk to go stale.

use std::fs::{self, File, OpenOptions};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::Local;
use crate::unix;

const STOP_LIMIT: Duration = Duration::from_secs(30);
const MAX_LOG_BYTES: u64 = 1 << 20;
pub(super) const GLANCE: Duration = Duration::from_millis(10);

/// Each is also the command that runs it.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Part {
    Starter,
    Postgres,
    Models,
    Worker,
}

impl Local {
    /// Makes this process the store's `part`, for as long as the file stays open.
    pub fn claim(&self, part: Part) -> Result<File> {
        self.create()?;
        let file = File::create(self.file(part, "lock"))?;
        let lock = whole_file();
        // Starters take turns. A second copy of anything else is a mistake.
        let request = if part == Part::Starter {
            FcntlArg::F_SETLKW(&lock)
        } else {
            FcntlArg::F_SETLK(&lock)
        };
        fcntl(&file, request).with_context(|| format!("this store's {part} is already running"))?;
        Ok(file)
    }

    /// Not for the holder to ask: closing any descriptor of the file would release its lock.
    pub fn process(&self, part: Part) -> Option<Pid> {
        let mut lock = whole_file();
        fcntl(File::open(self.file(part, "lock")).ok()?, FcntlArg::F_GETLK(&mut lock)).ok()?;
        (lock.l_type != libc::F_UNLCK as libc::c_short).then(|| Pid::from_raw(lock.l_pid))
    }

    /// Whether the part lives and can be reached. Cleaners of `/tmp` remove sockets.
    pub(super) fn answers(&self, part: Part) -> bool {
        self.process(part).is_some() && self.socket(part).is_none_or(|socket| socket.exists())
    }

    /// Starts the part unless it answers, in a process group of its own and with its log.
    pub(super) fn launch(&self, part: Part) -> Result<Option<Child>> {
        if self.answers(part) {
            return Ok(None);
        }
        self.end(part)?;
        self.socket(part).map(fs::remove_file);
        let path = self.file(part, "log");
        if path.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            fs::rename(&path, self.file(part, "log.old"))?;
        }
        let log = OpenOptions::new().create(true).append(true).open(path)?;
        Ok(Some(self.command(part).process_group(0).stdout(log.try_clone()?).stderr(log).spawn()?))
    }

    /// Fails with the part's last words if `child` has ended.
    pub(super) fn check_alive(&self, part: Part, child: &mut Option<Child>) -> Result<()> {
        if child.as_mut().is_some_and(|child| !matches!(child.try_wait(), Ok(None))) {
            let log = self.file(part, "log");
            let last_words = unix::last_lines(&String::from_utf8_lossy(&fs::read(&log)?));
            bail!("{part} ended, and {} says: {last_words}", log.display());
        }
        Ok(())
    }

    /// Ends every part, and says whether any was running.
    pub fn stop(&self) -> Result<bool> {
        let mut was_running = false;
        for part in [Part::Starter, Part::Worker, Part::Models, Part::Postgres] {
            was_running |= self.end(part)?;
        }
        if super::private_folder(&self.sockets).is_ok() {
            fs::remove_dir_all(&self.sockets)?;
        }
        Ok(was_running)
    }

    pub fn end(&self, part: Part) -> Result<bool> {
        let (began, mut told) = (Instant::now(), None);
        while let Some(pid) = self.process(part) {
            if pid.as_raw() <= 0 || began.elapsed() > STOP_LIMIT {
                bail!("this store's {part} (process {pid}) does not stop");
            }
            if told.replace(pid) != Some(pid) {
                // It may have just ended by itself.
                let _ = match part {
                    // With whatever it is installing.
                    Part::Starter => killpg(pid, Signal::SIGTERM),
                    // PostgreSQL's fast shutdown, which does not wait for clients.
                    Part::Postgres => kill(pid, Signal::SIGINT),
                    Part::Models | Part::Worker => kill(pid, Signal::SIGTERM),
                };
            }
            std::thread::sleep(GLANCE);
        }
        Ok(told.is_some())
    }

    fn socket(&self, part: Part) -> Option<PathBuf> {
        match part {
            Part::Postgres => Some(self.sockets.join("db/.s.PGSQL.5432")),
            Part::Models => Some(self.site.model_socket.clone()),
            Part::Starter | Part::Worker => None,
        }
    }

    fn file(&self, part: Part, kind: &str) -> PathBuf {
        self.state().join(format!("{part}.{kind}"))
    }
}

fn whole_file() -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as libc::c_short,
        l_whence: 0,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    }
}
