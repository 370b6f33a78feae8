//! How long ago a file was last written. Several of the client's state files say no more than that.

use std::path::Path;
use std::time::Duration;

/// None for a file that is missing, or dated ahead.
pub fn of(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}
