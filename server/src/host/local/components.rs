//! The processes of a private store. Each holds a lock while it lives, and the kernel names the
//! holder, so there is no process id on disk to go stale.

use std::fs::{self, File, OpenOptions};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};

use agent_memory_client::transport::keeper;
use anyhow::{Context, Result, bail};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::Local;
use super::folders::private_folder;
use crate::unix;

const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LOG_BYTES: u64 = 1 << 20;
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// One of the processes of a private store. Its name is also the command that runs it.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Component {
    Starter,
    Postgres,
    Models,
    Worker,
}

impl Local {
    /// Makes this process the store's `component`, for as long as the file stays open.
    pub fn claim(&self, component: Component) -> Result<File> {
        self.create()?;
        let file = File::create(self.file(component, "lock"))?;
        let lock = whole_file();
        // Starters take turns. A second copy of anything else is a mistake.
        let request = if component == Component::Starter {
            FcntlArg::F_SETLKW(&lock)
        } else {
            FcntlArg::F_SETLK(&lock)
        };
        fcntl(&file, request)
            .with_context(|| format!("this store's {component} is already running"))?;
        Ok(file)
    }

    /// The process that holds the component's lock. The holder itself must not ask, since closing
    /// any descriptor of the file would release the lock.
    pub fn pid(&self, component: Component) -> Option<Pid> {
        let mut lock = whole_file();
        fcntl(File::open(self.file(component, "lock")).ok()?, FcntlArg::F_GETLK(&mut lock)).ok()?;
        (lock.l_type != libc::F_UNLCK as libc::c_short).then(|| Pid::from_raw(lock.l_pid))
    }

    /// Whether the component lives and can be reached. Cleaners of `/tmp` remove sockets.
    pub(super) fn answers(&self, component: Component) -> bool {
        self.pid(component).is_some() && self.socket(component).is_none_or(|socket| socket.exists())
    }

    /// Starts the component unless it answers, in a process group of its own and with its log.
    pub(super) fn launch(&self, component: Component) -> Result<Option<Child>> {
        if self.answers(component) {
            return Ok(None);
        }
        self.end(component)?;
        self.socket(component).map(fs::remove_file);
        let path = self.file(component, "log");
        if path.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            fs::rename(&path, self.file(component, "log.old"))?;
        }
        let log = OpenOptions::new().create(true).append(true).open(path)?;
        Ok(Some(
            self.command(component)
                .process_group(0)
                .stdout(log.try_clone()?)
                .stderr(log)
                .spawn()?,
        ))
    }

    /// Fails with the end of the component's log if `child` has ended.
    pub(super) fn check_alive(
        &self,
        component: Component,
        child: &mut Option<Child>,
    ) -> Result<()> {
        if child.as_mut().is_some_and(|child| !matches!(child.try_wait(), Ok(None))) {
            let log = self.file(component, "log");
            let last_lines = unix::last_lines(&String::from_utf8_lossy(&fs::read(&log)?));
            bail!("{component} ended, and {} says: {last_lines}", log.display());
        }
        Ok(())
    }

    /// Ends every component, and says whether any was running.
    pub fn stop(&self) -> Result<bool> {
        // Their servers would start the store again.
        keeper::stop_all(Some(self.root()))?;
        let mut was_running = false;
        for component in
            [Component::Starter, Component::Worker, Component::Models, Component::Postgres]
        {
            was_running |= self.end(component)?;
        }
        if private_folder(&self.sockets).is_ok() {
            fs::remove_dir_all(&self.sockets)?;
        }
        Ok(was_running)
    }

    pub fn end(&self, component: Component) -> Result<bool> {
        let (began, mut told) = (Instant::now(), None);
        while let Some(pid) = self.pid(component) {
            if pid.as_raw() <= 0 || began.elapsed() > STOP_TIMEOUT {
                bail!("this store's {component} (process {pid}) does not stop");
            }
            if told.replace(pid) != Some(pid) {
                // It may have just ended by itself.
                let _ = match component {
                    // Its group includes whatever it is installing.
                    Component::Starter => killpg(pid, Signal::SIGTERM),
                    // This is PostgreSQL's fast shutdown, which does not wait for clients.
                    Component::Postgres => kill(pid, Signal::SIGINT),
                    Component::Models | Component::Worker => kill(pid, Signal::SIGTERM),
                };
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(told.is_some())
    }

    fn socket(&self, component: Component) -> Option<PathBuf> {
        match component {
            Component::Postgres => Some(self.sockets.join("db/.s.PGSQL.5432")),
            Component::Models => Some(self.site.model_socket.clone()),
            Component::Starter | Component::Worker => None,
        }
    }

    fn file(&self, component: Component, kind: &str) -> PathBuf {
        self.state().join(format!("{component}.{kind}"))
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
