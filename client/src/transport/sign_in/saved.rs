//! The file that holds a sign-in. Only its owner can read it.
//!
//! It has the access token, which is short-lived and which each hook needs at once. The refresh token
//! is in the system's keyring, or in this file where there is none.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use anyhow::{Context, Result};
use jiff::Timestamp;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::client::{OAuthClient, Tokens};
use super::keyring::KeyringItem;
use crate::user_files::{self, read_if_present};

/// An HTTP door, by its scheme, host and port. Its token is sent nowhere else.
#[derive(Clone)]
pub struct Door(String);

#[derive(Serialize, Deserialize)]
pub struct SavedLogin {
    /// It changes with each access token.
    pub serial: String,
    pub client: OAuthClient,
    pub access_token: String,
    pub expires_at: Option<Timestamp>,
    /// From then on, a call has the token renewed in the background.
    pub renew_at: Option<Timestamp>,
    pub refresh_token: Option<RefreshToken>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefreshToken {
    InKeyring(KeyringItem),
    InFile(String),
}

impl Door {
    pub fn of(url: &Url) -> Self {
        Self(url.origin().ascii_serialization())
    }

    pub fn has_login(&self) -> bool {
        self.file().is_ok_and(|file| file.exists())
    }

    pub fn file(&self) -> Result<PathBuf> {
        let name = hex::encode(&Sha256::digest(&self.0)[..16]);
        Ok(user_files::state_folder()?.join(format!("logins/{name}.json")))
    }

    /// Whoever changes the sign-in holds this lock. An issuer takes a refresh token that is used twice
    /// for a stolen one, and ends the sign-in.
    pub async fn lock(&self) -> Result<File> {
        let path = self.file()?.with_extension("lock");
        user_files::create_private_folder(&path.with_file_name(""))?;
        let file =
            File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(tokio::task::spawn_blocking(|| file.lock().map(|()| file)).await??)
    }
}

impl fmt::Display for Door {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl SavedLogin {
    pub fn new(client: OAuthClient, tokens: &Tokens, refresh_token: Option<RefreshToken>) -> Self {
        let now = Timestamp::now();
        let after = |span: Duration| now.checked_add(span).ok();
        Self {
            serial: now.as_nanosecond().to_string(),
            client,
            access_token: tokens.access_token.clone(),
            expires_at: tokens.lifetime().and_then(after),
            renew_at: tokens.lifetime().and_then(|lifetime| after(lifetime / 4 * 3)),
            refresh_token,
        }
    }

    pub fn load(door: &Door) -> Result<Option<Self>> {
        let file = door.file()?;
        let text = read_if_present(&file)?;
        if text.is_empty() {
            return Ok(None);
        }
        let saved = serde_json::from_str(&text).ok();
        saved.with_context(|| {
            format!("{} is damaged; run `agent-memory login` again", file.display())
        })
    }

    /// The caller holds the door's lock.
    pub fn save(&self, door: &Door) -> Result<()> {
        let file = door.file()?;
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
            draft.write_all(&serde_json::to_vec(self)?)?;
            draft.as_file().sync_all()?;
            anyhow::Ok(draft.persist(&file).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn delete(door: &Door) -> Result<()> {
        match fs::remove_file(door.file()?) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub fn can_be_renewed(&self) -> bool {
        self.refresh_token.is_some()
    }
}

impl RefreshToken {
    /// Puts a new sign-in's token in the keyring, if there is one that works.
    pub async fn keep(token: &str) -> Self {
        Self::InKeyring(KeyringItem::new(Timestamp::now().as_nanosecond().to_string()))
            .replace(token)
            .await
    }

    /// The issuer has voided the old one, so the new one goes in the file if the keyring fails.
    pub async fn replace(self, token: &str) -> Self {
        match &self {
            Self::InKeyring(item) if item.write(token).await.is_ok() => self,
            _ => Self::InFile(token.into()),
        }
    }

    pub async fn read(&self) -> Result<String> {
        match self {
            Self::InKeyring(item) => item.read().await,
            Self::InFile(token) => Ok(token.clone()),
        }
    }

    pub async fn delete(&self) -> Result<()> {
        match self {
            Self::InKeyring(item) => item.delete().await,
            Self::InFile(_) => Ok(()),
        }
    }
}
