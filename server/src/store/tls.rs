//! TLS to PostgreSQL. Where it is used at all, the certificate and its name are verified.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone, Debug)]
pub struct Tls {
    /// None for the platform's certificate store.
    pub root_file: Option<PathBuf>,
}

/// What a connection string says of TLS.
pub enum Wish {
    On(Tls),
    Off,
    /// It is then used for any other host than this one.
    Unsaid,
}

impl Tls {
    /// Takes `sslmode` and `sslrootcert` out of a connection string, as tokio-postgres knows neither
    /// the second nor libpq's verifying modes.
    pub fn split_from(text: &str) -> Result<(Wish, String)> {
        static IN_A_URL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\b(sslmode|sslrootcert)=([^&]*)&?").expect("a valid pattern")
        });
        static IN_PAIRS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:^|\s)(sslmode|sslrootcert) *= *('[^']*'|\S*)").expect("a valid pattern")
        });
        // Most processes never pay for compiling a pattern.
        if !text.contains("ssl") {
            return Ok((Wish::Unsaid, text.into()));
        }
        let (is_url, mut mode, mut root) = (text.contains("://"), None, None);
        let (start, options) =
            text.split_at(if is_url { text.find('?').unwrap_or(text.len()) } else { 0 });
        let rest =
            if is_url { &IN_A_URL } else { &IN_PAIRS }.replace_all(options, |found: &Captures| {
                let value = match is_url {
                    true => percent_decode_str(&found[2]).decode_utf8_lossy().into_owned(),
                    false => found[2].trim_matches('\'').to_owned(),
                };
                *if &found[1] == "sslmode" { &mut mode } else { &mut root } = Some(value);
                ""
            });
        let is_wanted = match mode.as_deref() {
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("disable" | "allow" | "prefer") => root.is_some(),
            Some(other) => bail!("the database URL has the unknown sslmode {other:?}"),
        };
        let root_file = root.filter(|root| root != "system").map(PathBuf::from);
        ensure!(
            root_file
                .iter()
                .all(|file| file.is_absolute() && !file.to_string_lossy().contains(['\'', '\\'])),
            "sslrootcert has to be an absolute path, without quotes or backslashes"
        );
        let wish = match mode.as_deref() {
            _ if is_wanted => Wish::On(Self { root_file }),
            Some("disable") => Wish::Off,
            _ => Wish::Unsaid,
        };
        Ok((wish, format!("{start}{rest}")))
    }

    /// The file is read now, so a process has to start anew for another authority.
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let provider = Arc::new(agent_memory_net::crypto_provider());
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = match &self.root_file {
            None => builder.with_platform_verifier()?,
            Some(file) => {
                let read = CertificateDer::pem_file_iter(file)
                    .and_then(Iterator::collect::<Result<Vec<_>, _>>);
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(
                    read.with_context(|| format!("cannot read {}", file.display()))?,
                );
                ensure!(!roots.is_empty(), "{} holds no certificate in PEM", file.display());
                builder.with_root_certificates(roots)
            }
        };
        Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
    }
}
