//! The container stack: its images, its database's first start, and Compose.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use agent_memory_client::terminal::Progress;
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::installer::{Installer, PUBLIC_FILE, Rights};
use super::setup::files::SOCKET_GROUP;
use super::team::Team;
use crate::service::site::{HTTP_ACCOUNT, Layout, MODELS_ACCOUNT, STDIO_ACCOUNT, WORKER_ACCOUNT};
use crate::store::Address;
use crate::store::admin::cluster::Cluster;
use crate::unix;

pub const DATABASE_ACCOUNT: &str = "mcp-database";
pub const DATABASE_SOCKETS: &str = "/var/lib/agent-memory/sockets/database";
pub const DATABASE_CONTAINER: &str = "agent-memory-database";
pub const STDIO_CONTAINER: &str = "mcp-agent-memory";
const HTTP_CONTAINER: &str = "agent-memory-http";
const CONTAINERS: [&str; 4] =
    [DATABASE_CONTAINER, "agent-memory-models", "agent-memory-worker", STDIO_CONTAINER];

const DATABASE_FILES: &str = "/var/lib/agent-memory/postgres";
const COMPOSE_FILE: &str = "/etc/mcp/compose.yaml";
const VARIABLES_FILE: &str = "/etc/mcp/.env";
const DEFAULT_BASE: &str = "debian:trixie-slim";
/// Recovery after a crash replays the log first.
const START_LIMIT: Duration = Duration::from_secs(120);

pub struct Stack {
    pub engine: PathBuf,
}

pub fn database_address() -> Address {
    Address::socket(Path::new(DATABASE_SOCKETS), "postgres")
}

/// Those that have to run.
pub fn containers(team: &Team) -> Result<Vec<&'static str>> {
    Ok(CONTAINERS.into_iter().chain(team.http()?.enabled.then_some(HTTP_CONTAINER)).collect())
}

impl Stack {
    pub fn find() -> Result<Self> {
        let engine = unix::find_program("docker").context(
            "Docker is not installed; install it (apt install docker.io docker-compose), or give \
             --database-url to run without containers",
        )?;
        let stack = Self { engine };
        unix::run(stack.docker().arg("version")).context("Docker is not running; start it")?;
        stack.compose()?;
        Ok(stack)
    }

    pub fn docker(&self) -> Command {
        Command::new(&self.engine)
    }

    /// The plugin, or the older program of its own.
    pub fn compose(&self) -> Result<Command> {
        let mut command = self.docker();
        command.arg("compose");
        if unix::run(self.docker().args(["compose", "version"])).is_err() {
            let program = unix::find_program("docker-compose");
            command = Command::new(program.context(
                "Docker Compose is not installed; install it (apt install docker-compose)",
            )?);
        }
        command.args([
            "--project-name",
            "agent-memory",
            "--file",
            COMPOSE_FILE,
            "--env-file",
            VARIABLES_FILE,
        ]);
        Ok(command)
    }

    /// `running`, with the health check's verdict if there is one, or why not.
    pub fn state(&self, container: &str) -> String {
        let format = "{{.State.Status}}{{with index .State \"Health\"}} {{.Status}}{{end}}";
        let state =
            unix::run(self.docker().args(["container", "inspect", "--format", format, container]));
        state.map_or("missing".into(), |state| state.trim().into())
    }

    /// Leaves every container running, and the database ready.
    pub async fn provide(&self, installer: &mut Installer, team: &Team) -> Result<()> {
        let base = team.settings.base_image.as_deref().unwrap_or(DEFAULT_BASE);
        let program = fs::read(env::current_exe()?)?;
        let server = self.image(
            installer,
            "server",
            include_str!("../../../packaging/server.Containerfile"),
            base,
            &program,
        )?;
        let database = self.image(
            installer,
            "database",
            include_str!("../../../packaging/database.Containerfile"),
            base,
            &[],
        )?;
        self.create_database(installer, &database)?;

        let mut is_new = installer.file(
            COMPOSE_FILE,
            include_str!("../../../packaging/compose.yaml"),
            PUBLIC_FILE,
        )?;
        // In a dry run, the accounts may not exist.
        let variables = variables(&server, &database, team)
            .or_else(|error| if installer.dry_run { Ok(String::new()) } else { Err(error) })?;
        is_new |= installer.file(VARIABLES_FILE, variables, PUBLIC_FILE)?;
        // Compose leaves the container of a profile that has been turned off.
        if !team.http()?.enabled && self.state(HTTP_CONTAINER) != "missing" {
            installer.run(
                "remove the HTTP door's container",
                self.docker().args(["rm", "--force", HTTP_CONTAINER]),
            )?;
        }
        if is_new || containers(team)?.iter().any(|name| !self.state(name).starts_with("running")) {
            installer.run(
                "start the containers",
                self.compose()?.args(["up", "--detach", "--remove-orphans"]),
            )?;
        }
        if installer.dry_run {
            return Ok(());
        }
        let (superuser, began) = (team.site()?.superuser_login()?, Instant::now());
        loop {
            match Cluster::connect(&superuser).await {
                Err(error) if Cluster::is_starting(&error) && began.elapsed() < START_LIMIT => {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                outcome => {
                    return outcome.map(drop).context("see `docker logs agent-memory-database`");
                }
            }
        }
    }

    pub fn withdraw(&self, installer: &mut Installer) -> Result<()> {
        if Path::new(COMPOSE_FILE).exists() {
            installer.run("remove the containers", self.compose()?.arg("down"))?;
        }
        [COMPOSE_FILE, VARIABLES_FILE].iter().try_for_each(|file| installer.remove(file))
    }

    /// Builds an image unless it exists. Its tag is a digest of all that goes into it.
    fn image(
        &self,
        installer: &mut Installer,
        name: &str,
        recipe: &str,
        base: &str,
        program: &[u8],
    ) -> Result<String> {
        let digest =
            Sha256::new().chain_update(recipe).chain_update(base).chain_update(program).finalize();
        let tag = format!("agent-memory-{name}:{}", hex::encode(&digest[..6]));
        if unix::run(self.docker().args(["image", "inspect", &tag])).is_err()
            && installer.will(format!("build the image {tag}"))
        {
            let mut progress = Progress::default();
            progress.show("building");
            let context = tempfile::tempdir()?;
            fs::write(context.path().join("Dockerfile"), recipe)?;
            unix::replace_file(&context.path().join("agent-memory"), program, 0o755, None)?;
            let mut build = self.docker();
            build.args([
                "build",
                "--network",
                "host",
                "--build-arg",
                &format!("BASE={base}"),
                "--tag",
                &tag,
            ]);
            unix::run(build.arg(context.path()))?;
        }
        Ok(tag)
    }

    /// In a container of its own, so that the resident one never holds the superuser's password.
    fn create_database(&self, installer: &mut Installer, image: &str) -> Result<()> {
        let (files, rights) =
            (Path::new(DATABASE_FILES), Rights(DATABASE_ACCOUNT, DATABASE_ACCOUNT, 0o700));
        installer.folder(files, rights)?;
        if files.join("data").exists()
            || !installer.will(format!("create the database in {DATABASE_FILES}"))
        {
            return Ok(());
        }
        // Made aside and renamed, so that an interrupted setup leaves no half-made data.
        let _ = fs::remove_dir_all(files.join("new"));
        let mut initdb = self.docker();
        initdb.args([
            "run",
            "--rm",
            "--interactive",
            "--network=none",
            "--user",
            &ids(DATABASE_ACCOUNT)?,
        ]);
        initdb.args([
            "--volume",
            &format!("{DATABASE_FILES}:/files"),
            "--volume=/etc/passwd:/etc/passwd:ro",
            image,
        ]);
        // The pipe belongs to root, so initdb cannot open it by name. It can open one of its own.
        let script = "cat | initdb --username=postgres --auth=scram-sha-256 --encoding=UTF8 \
                      --locale=C --data-checksums --pwfile=/dev/stdin /files/new";
        unix::run_with_input(
            initdb.args(["sh", "-c", script]),
            fs::File::open(Layout::team().superuser_password())?,
        )?;
        Ok(fs::rename(files.join("new"), files.join("data"))?)
    }
}

/// What `compose.yaml` leaves open.
fn variables(server_image: &str, database_image: &str, team: &Team) -> Result<String> {
    let settings = fs::read(Layout::team().settings_file())?;
    // The host's own, since a provider often listens on its loopback.
    let network = if team.site()?.choice.endpoints()?.is_empty() { "none" } else { "host" };
    let variables = [
        ("MODELS_NETWORK", network.into()),
        ("COMPOSE_PROFILES", if team.http()?.enabled { "http" } else { "" }.into()),
        ("HTTP_USER", ids(HTTP_ACCOUNT)?),
        ("SERVER_IMAGE", server_image.into()),
        ("DATABASE_IMAGE", database_image.into()),
        ("DATABASE_USER", ids(DATABASE_ACCOUNT)?),
        ("MODELS_USER", ids(MODELS_ACCOUNT)?),
        ("WORKER_USER", ids(WORKER_ACCOUNT)?),
        ("STDIO_USER", ids(STDIO_ACCOUNT)?),
        ("STDIO_GROUP", unix::group(STDIO_ACCOUNT)?.gid.to_string()),
        ("SOCKET_GROUP", unix::group(SOCKET_GROUP)?.gid.to_string()),
        ("SETTINGS_DIGEST", hex::encode(&Sha256::digest(settings)[..6])),
    ];
    Ok(variables.map(|(name, value)| format!("{name}={value}\n")).concat())
}

fn ids(account: &str) -> Result<String> {
    unix::user(account).map(|user| format!("{}:{}", user.uid, user.gid))
}
