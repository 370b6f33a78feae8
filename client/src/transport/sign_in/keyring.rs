//! The system's store for secrets: the Secret Service through `secret-tool`, or macOS's keychain
//! through `security`. A secret goes by a pipe, since other users can read a program's arguments.

use std::env;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const SERVICE: &str = "agent-memory";
const BUS_VARIABLE: &str = "DBUS_SESSION_BUS_ADDRESS";
/// A locked keyring asks its user for the password.
const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub struct KeyringItem {
    account: String,
    /// Where the Secret Service was found. Some agents start their servers without this variable.
    session_bus: Option<String>,
}

impl KeyringItem {
    /// `account` has only letters and digits.
    pub fn new(account: String) -> Self {
        Self { account, session_bus: env::var(BUS_VARIABLE).ok() }
    }

    /// It fails unless the secret can be read back.
    pub async fn write(&self, secret: &str) -> Result<()> {
        if cfg!(target_os = "macos") {
            let (account, digits) = (&self.account, hex::encode(secret));
            let line = format!("add-generic-password -U -s {SERVICE} -a {account} -X {digits}\n");
            self.run(Command::new("security").arg("-i"), &line).await?;
        } else {
            self.run(&mut self.command(&["store", "--label=agent-memory sign-in"], ""), secret)
                .await?;
        }
        ensure!(self.read().await? == secret, "the keyring did not keep the token");
        Ok(())
    }

    pub async fn read(&self) -> Result<String> {
        let mut command = self.command(&["lookup"], "find-generic-password");
        command.args(cfg!(target_os = "macos").then_some("-w"));
        Ok(self.run(&mut command, "").await?.trim_end_matches('\n').into())
    }

    pub async fn delete(&self) -> Result<()> {
        self.run(&mut self.command(&["clear"], "delete-generic-password"), "").await.map(drop)
    }

    fn command(&self, for_secret_tool: &[&str], for_macos: &str) -> Command {
        if cfg!(target_os = "macos") {
            let mut command = Command::new("security");
            command.args([for_macos, "-s", SERVICE, "-a", &self.account]);
            return command;
        }
        let mut command = Command::new("secret-tool");
        command.args(for_secret_tool).args(["service", SERVICE, "account", &self.account]);
        command
    }

    async fn run(&self, command: &mut Command, input: &str) -> Result<String> {
        if let (None, Some(address)) = (env::var_os(BUS_VARIABLE), &self.session_bus) {
            command.env(BUS_VARIABLE, address);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn().context("this system has no keyring")?;
        child.stdin.take().context("no input")?.write_all(input.as_bytes()).await?;
        let output = tokio::time::timeout(TIME_LIMIT, child.wait_with_output()).await;
        let output = output.context("the keyring does not answer")??;
        ensure!(
            output.status.success(),
            "the keyring is locked, out of reach, or has lost the token"
        );
        Ok(String::from_utf8(output.stdout)?)
    }
}
