//! A private store's PostgreSQL: making its data, and becoming its server.

use std::convert::Infallible;
use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process;

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use secrecy::ExposeSecret;

use super::account::Account;
use super::components::Component;
use super::{Local, programs};
use crate::host::shared_buffers;
use crate::service::site::read_secret;
use crate::unix;

const SETTINGS: [&str; 3] = ["listen_addresses=", "port=5432", "max_connections=200"];

pub struct Postgres<'a> {
    local: &'a Local,
    data: PathBuf,
    /// PostgreSQL refuses to run as root, so root's runs under these ids.
    run_as: Option<Account>,
}

impl Local {
    pub fn become_postgres(&self) -> Result<Infallible> {
        Postgres::of(self)?.exec()
    }

    /// The folder of the PostgreSQL programs that fit this store's data.
    pub fn postgres_programs(&self) -> Result<PathBuf> {
        let postgres = Postgres::of(self)?;
        programs::provide(postgres.major()?, postgres.run_as, |_| {})
    }
}

impl<'a> Postgres<'a> {
    pub fn of(local: &'a Local) -> Result<Self> {
        let run_as = unix::is_root().then(Account::unassigned).transpose()?;
        Ok(Self { local, data: local.root().join("postgres"), run_as })
    }

    /// True for root's data that other ids have, such as those of `nobody`. The next start takes it over.
    pub fn has_another_owner(&self) -> bool {
        self.data.exists() && self.run_as.is_some_and(|account| !account.owns(&self.data))
    }

    /// Finds or installs the programs, and makes the data if there is none.
    pub fn prepare(&self, progress: impl Fn(&str)) -> Result<()> {
        progress("looking for PostgreSQL");
        let programs = programs::provide(self.major()?, self.run_as, &progress)?;
        if self.data.exists() {
            return Ok(());
        }
        progress("creating its database");
        // The data is made aside and renamed, so that a killed start leaves none half made.
        let staging = self.local.state().join("postgres.new");
        let run_as = self.run_as.map(Account::for_initdb).transpose()?;
        if staging.exists() {
            fs::remove_dir_all(&staging)?;
        }
        own_folder(&staging, run_as)?;
        own_folder(&staging.join("data"), run_as)?;
        let password = read_secret(&self.local.site.layout.superuser_password())?;
        let owner = run_as.map(Account::ids);
        unix::replace_file(
            &staging.join("password"),
            password.expose_secret().as_bytes(),
            0o600,
            owner,
        )?;

        let (_open, reachable) = self.reach(&staging)?;
        let mut initdb = programs::command(&programs, "initdb", run_as);
        initdb.args([
            "--username=postgres",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
        ]);
        initdb.arg("--pwfile").arg(reachable.join("password")).arg(reachable.join("data"));
        unix::run(&mut initdb)?;
        self.run_as.map(|account| account.take_over(&staging.join("data"))).transpose()?;
        fs::rename(staging.join("data"), &self.data)?;
        Ok(fs::remove_dir_all(staging)?)
    }

    fn exec(&self) -> Result<Infallible> {
        // The lock outlives `exec`, and so names PostgreSQL itself.
        let lock = self.local.claim(Component::Postgres)?;
        fcntl(&lock, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let sockets = self.local.sockets.join("db");
        own_folder(&sockets, self.run_as)?;
        if let Some(account) = self.run_as {
            account.take_over(&self.data)?;
            fs::set_permissions(&self.local.sockets, Permissions::from_mode(0o711))?;
        }
        let _ = fs::remove_file(sockets.join(".s.PGSQL.5432.lock"));
        self.disown_stale_pid()?;

        let (_open, data) = self.reach(&self.data)?;
        let mut server =
            programs::command(&self.local.postgres_programs()?, "postgres", self.run_as);
        server.arg("-D").arg(data).arg("-k").arg(format!("\"{}\"", sockets.display()));
        server.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        server.arg(format!("--shared_buffers={}", shared_buffers::for_cluster(&self.data)));
        Err(server.exec()).context("cannot start PostgreSQL")
    }

    /// Writes this process's id into `postmaster.pid`. After a crash the id there may be a zombie's
    /// or a stranger's, and PostgreSQL would refuse to start. It takes its own id as stale, and
    /// still checks for surviving backends.
    fn disown_stale_pid(&self) -> Result<()> {
        let file = self.data.join("postmaster.pid");
        let Ok(text) = fs::read_to_string(&file) else { return Ok(()) };
        let text = format!("{}\n{}", process::id(), text.split_once('\n').unwrap_or_default().1);
        let owner = self.run_as.map(Account::ids);
        unix::replace_file(&file, text.as_bytes(), 0o600, owner)
    }

    /// The major version that made the data, and the only one that can open it.
    fn major(&self) -> Result<Option<u32>> {
        let file = self.data.join("PG_VERSION");
        let read = || anyhow::Ok(fs::read_to_string(&file)?.trim().parse()?);
        self.data
            .exists()
            .then(read)
            .transpose()
            .with_context(|| format!("cannot read {}", file.display()))
    }

    /// A path to `folder` that works for PostgreSQL while the file is open. Its user may not
    /// pass through root's home, so it inherits the folder as a descriptor.
    fn reach(&self, folder: &Path) -> Result<(Option<File>, PathBuf)> {
        if self.run_as.is_none() {
            return Ok((None, folder.into()));
        }
        let open = File::open(folder)?;
        fcntl(&open, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let path = format!("/proc/self/fd/{}", open.as_raw_fd());
        Ok((Some(open), path.into()))
    }
}

fn own_folder(path: &Path, owner: Option<Account>) -> Result<()> {
    fs::create_dir_all(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o700))?;
    Ok(chown(path, owner.map(|it| it.uid.as_raw()), owner.map(|it| it.gid.as_raw()))?)
}
