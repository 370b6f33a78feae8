//! Archives: where they are kept, and how one is saved, opened and loaded.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_memory_client::output::terminal::Progress;
use anyhow::{Context, Result};
use jiff::Timestamp;
use secrecy::ExposeSecret;

use super::manifest::Manifest;
use crate::host::backup_encryption::{self as encryption, Recipients};
use crate::host::backup_status::folder;
use crate::host::installation::{Installation, Kind};
use crate::host::stack::DATABASE_CONTAINER;
use crate::service::site::{Layout, read_secret};
use crate::store::Address;
use crate::store::admin::custom_format::read_manifest;
use crate::store::admin::dump::STAGING;
use crate::unix;

/// How the names of a whole store's backups start.
pub const PREFIX: &str = "agent-memory-";

/// An archive that is open for one pass, and decrypted if it was encrypted.
pub struct Archive {
    /// None for one from before release 0.2.0.
    pub manifest: Option<Manifest>,
    bytes: Box<dyn Read + Send>,
}

/// Keeps a copy of what is read through it.
struct Recorder<R> {
    input: R,
    copy: Vec<u8>,
}

/// The file appears whole or not at all, and only its owner can read it.
pub async fn save(
    installation: &Installation,
    file: &Path,
    recipients: Option<&Recipients>,
    dump: impl AsyncFnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    fs::create_dir_all(folder(installation))?;
    let cannot = || format!("cannot write {}", file.display());
    let mut archive =
        tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).with_context(cannot)?;
    let mut progress = Progress::default();
    progress.show("saving");
    match recipients {
        Some(recipients) => {
            let mut out = recipients.encrypt(&installation.site.layout, archive.as_file_mut())?;
            dump(&mut out).await.with_context(cannot)?;
            out.finish().with_context(cannot)?;
        }
        None => dump(archive.as_file_mut()).await.with_context(cannot)?,
    }
    archive.as_file().sync_all()?;
    archive.persist_noclobber(file).with_context(cannot)?;
    // A restore drops the notes next, so the file's name has to be on the disk too.
    File::open(file.parent().unwrap_or(file))?.sync_all().with_context(cannot)
}

impl Archive {
    /// `file` may be a pipe.
    pub fn open(file: &Path, layout: &Layout, identity: Option<&Path>) -> Result<Self> {
        let mut file = BufReader::new(File::open(file)?);
        let input: Box<dyn Read + Send> = if file.fill_buf()?.starts_with(encryption::MAGIC) {
            Box::new(encryption::decrypt(file, layout, identity)?)
        } else {
            Box::new(file)
        };
        let mut start = Recorder { input, copy: Vec::new() };
        let manifest = read_manifest(&mut start).context("it is damaged")?;
        let manifest = manifest.map(|json| Manifest::parse(&json)).transpose()?;
        Ok(Self { manifest, bytes: Box::new(Cursor::new(start.copy).chain(start.input)) })
    }

    /// Loads its tables into the staging schema of `database`, with the server's own `pg_restore`.
    pub fn load(&mut self, installation: &Installation, database: &Address) -> Result<()> {
        let mut command = pg_restore(installation)?;
        let site = &installation.site;
        command.env("PGPASSWORD", read_secret(&site.layout.owner_password())?.expose_secret());
        command.args([
            "--dbname",
            &database.for_libpq(),
            "--username",
            &site.database.owner_role(),
        ]);
        command.args(["--schema", STAGING, "--no-owner", "--no-acl", "--single-transaction"]);
        let (input, mut feed) = io::pipe()?;
        std::thread::scope(|scope| {
            let feeder = scope.spawn(move || io::copy(&mut self.bytes, &mut feed));
            let loaded = unix::run_with_input(&mut command, input);
            // The command holds the pipe open, and the feeder would wait for a reader.
            drop(command);
            match feeder.join().expect("copying does not panic") {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                    Err(error).context("it is damaged")
                }
                _ => loaded.map(drop),
            }
        })
    }
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.copy.extend(&buffer[..count]);
        Ok(count)
    }
}

fn pg_restore(installation: &Installation) -> Result<Command> {
    let name = "pg_restore";
    Ok(match &installation.kind {
        Kind::Private(local) => Command::new(local.postgres_programs()?.join(name)),
        Kind::Team(team) if let Some(stack) = &team.stack => {
            let mut docker = stack.docker();
            docker.args(["exec", "--interactive", "--env", "PGPASSWORD", DATABASE_CONTAINER, name]);
            docker
        }
        Kind::Team(_) => Command::new(name),
    })
}

pub fn dated_file(folder: &Path, prefix: &str, extension: &str, is_encrypted: bool) -> PathBuf {
    let time = Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ");
    folder.join(format!("{prefix}{time}.{extension}{}", if is_encrypted { ".age" } else { "" }))
}

pub fn keep_newest(folder: &Path, count: usize) -> Result<()> {
    Ok(newest_first(folder)?.iter().skip(count).try_for_each(fs::remove_file)?)
}

pub fn newest_first(folder: &Path) -> Result<Vec<PathBuf>> {
    let names =
        folder.read_dir()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let is_dated = |name: &String| {
        name.starts_with(PREFIX) && name.trim_end_matches(".age").ends_with("Z.dump")
    };
    let mut names: Vec<_> = names.filter(is_dated).collect();
    names.sort();
    Ok(names.iter().rev().map(|name| folder.join(name)).collect())
}
