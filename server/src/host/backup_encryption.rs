//! Backups in the `age` format, which the `age` program opens too.
//!
//! Each is also encrypted to a key of the installation itself. So the weekly verification, and a
//! restore on the same host, work without the operator's key.

#![allow(deprecated, reason = "`age-keygen` still makes X25519 keys by default")]

use std::io::{BufRead, Read, Write};
use std::path::Path;

use age::stream::StreamWriter;
use age::{DecryptError, Decryptor, Encryptor, IdentityFile, pq, x25519};
use anyhow::{Context, Result, anyhow, bail, ensure};
use secrecy::ExposeSecret;

use crate::service::site::{Layout, read_secret};
use crate::unix;

/// How every file in the format starts.
pub const MAGIC: &[u8] = b"age-encryption.org/";

/// `age` does not mix the two kinds in one file, since the weaker would decide.
#[derive(Default)]
pub struct Recipients {
    classic: Vec<x25519::Recipient>,
    post_quantum: Vec<pq::Recipient>,
}

impl Recipients {
    /// None if there are none, and so backups are not encrypted.
    pub fn parse(texts: &[String]) -> Result<Option<Self>> {
        let mut all = Self::default();
        for text in texts.iter().map(|text| text.trim().to_lowercase()) {
            // The text is not quoted, since it may be the secret half of a key.
            match (text.parse(), text.parse()) {
                (Ok(classic), _) => all.classic.push(classic),
                (_, Ok(post_quantum)) => all.post_quantum.push(post_quantum),
                _ => bail!(
                    "a backup's recipient has to be the public key that `age-keygen` prints, which \
                     starts with age1"
                ),
            }
        }
        ensure!(
            all.classic.is_empty() || all.post_quantum.is_empty(),
            "a backup's recipients have to be all post-quantum (age1pq1…), or none"
        );
        Ok((!texts.is_empty()).then_some(all))
    }

    /// The file is whole only once the writer's `finish` has been called.
    pub fn encrypt<W: Write>(&self, layout: &Layout, out: W) -> Result<StreamWriter<W>> {
        let file = layout.backup_identity();
        if !file.exists() {
            unix::replace_file(&file, new_identities().as_bytes(), 0o600, None)?;
        }
        let own = read_secret(&file)?;
        let mut own = own.expose_secret().lines();
        let damaged = || format!("{} is damaged; delete it", file.display());
        let encryptor = if self.post_quantum.is_empty() {
            let own: x25519::Identity = own.find_map(|it| it.parse().ok()).with_context(damaged)?;
            Encryptor::with_recipients(
                self.classic.iter().chain([&own.to_public()]).map(|it| it as _),
            )
        } else {
            let own: pq::Identity = own.find_map(|it| it.parse().ok()).with_context(damaged)?;
            Encryptor::with_recipients(
                self.post_quantum.iter().chain([&own.to_public()]).map(|it| it as _),
            )
        };
        Ok(encryptor?.wrap_output(out)?)
    }
}

/// The text of an identity file with a new key of each kind.
pub fn new_identities() -> String {
    let (classic, post_quantum) = (x25519::Identity::generate(), pq::Identity::generate());
    format!(
        "{}\n{}\n",
        classic.to_string().expose_secret(),
        post_quantum.to_string().expose_secret()
    )
}

/// With the keys in the file `identity`, or else with the installation's own.
pub fn decrypt<R: BufRead>(
    input: R,
    layout: &Layout,
    identity: Option<&Path>,
) -> Result<impl Read + use<R>> {
    let own = layout.backup_identity();
    let no_key = || match identity {
        Some(file) => anyhow!("it is not encrypted to a key in {}", file.display()),
        None => anyhow!("it is encrypted; give --identity, with the file that `age-keygen` wrote"),
    };
    if identity.is_none() && !own.exists() {
        return Err(no_key());
    }
    let file = identity.unwrap_or(&own);
    let identities = IdentityFile::from_buffer(read_secret(file)?.expose_secret().as_bytes())
        .with_context(|| format!("{} is not a file that `age-keygen` wrote", file.display()))?
        .into_identities()?;
    match Decryptor::new_buffered(input)?.decrypt(identities.iter().map(|it| it.as_ref() as _)) {
        Err(DecryptError::NoMatchingKeys) => Err(no_key()),
        outcome => Ok(outcome?),
    }
}
