//! Gets a model's files onto the disk, and reads them back only if they are the pinned bytes.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use crate::catalog::{Model, PinnedFile};

const HUB: &str = "https://huggingface.co";
const STALL_LIMIT: Duration = Duration::from_secs(120);

/// The folder for `model` among the models in `cache`.
pub fn folder(cache: &Path, model: &Model) -> PathBuf {
    cache.join(model.name)
}

pub fn read(folder: &Path, file: &PinnedFile) -> Result<Vec<u8>> {
    let path = folder.join(file.name);
    let length =
        fs::metadata(&path).with_context(|| format!("cannot read {}", path.display()))?.len();
    let bytes = if length == file.bytes { fs::read(&path)? } else { Vec::new() };
    ensure!(
        hex::encode(Sha256::digest(&bytes)) == file.sha256,
        "{} is damaged or from another model: its SHA-256 should be {}",
        path.display(),
        file.sha256
    );
    Ok(bytes)
}

/// Downloads whichever of the model's files are missing or damaged. `progress` gets the bytes
/// done and the total.
pub async fn download(model: &Model, folder: &Path, progress: impl Fn(u64, u64)) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    // Several stores share one cache.
    let lock = fs::File::open(folder)?;
    let _held = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;

    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| HUB.into());
    let total = model.files().iter().map(|file| file.bytes).sum();
    let mut before = 0;
    for file in model.files() {
        if read(folder, file).is_err() {
            let (repository, commit) = (model.repository, model.commit);
            let url = format!(
                "{}/{repository}/resolve/{commit}/{}",
                hub.trim_end_matches('/'),
                file.name
            );
            fetch(&url, folder, file, |done| progress(before + done, total)).await.with_context(
                || {
                    format!(
                        "cannot download {url} (an offline host needs it in {})",
                        folder.display()
                    )
                },
            )?;
        }
        before += file.bytes;
    }
    Ok(())
}

async fn fetch(url: &str, folder: &Path, file: &PinnedFile, progress: impl Fn(u64)) -> Result<()> {
    let client = agent_memory_net::download_builder().read_timeout(STALL_LIMIT).build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;

    let partial = folder.join(format!("{}.partial", file.name));
    let mut output = tokio::fs::File::create(&partial).await?;
    let (mut hash, mut done) = (Sha256::new(), 0);
    while let Some(chunk) = response.chunk().await? {
        done += chunk.len() as u64;
        ensure!(done <= file.bytes, "it is longer than the expected {} bytes", file.bytes);
        hash.update(&chunk);
        output.write_all(&chunk).await?;
        progress(done);
    }
    ensure!(hex::encode(hash.finalize()) == file.sha256, "its SHA-256 is not {}", file.sha256);
    output.sync_all().await?;
    Ok(fs::rename(partial, folder.join(file.name))?)
}
