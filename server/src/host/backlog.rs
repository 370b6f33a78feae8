//! Waiting for the worker to make the vectors that are missing.

use std::time::{Duration, Instant};

use agent_memory_client::output::terminal::Progress;
use anyhow::{Result, ensure};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long the backlog may stand still.
const STALL_TIMEOUT: Duration = Duration::from_secs(180);

/// Waits until `left`, the length of a backlog, is zero.
pub async fn wait_for_worker(
    left: impl AsyncFn() -> Result<i64>,
    progress: &mut Progress,
) -> Result<()> {
    let (mut before, mut moved) = (0, Instant::now());
    while let length @ 1.. = left().await? {
        progress.show(&format!("{length} notes or sections await their vectors"));
        if std::mem::replace(&mut before, length) != length {
            moved = Instant::now();
        }
        ensure!(
            moved.elapsed() < STALL_TIMEOUT,
            "the worker makes no vectors; see `agent-memory doctor`, then run this again"
        );
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
