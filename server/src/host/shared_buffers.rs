//! How much memory a PostgreSQL that we start gets for its cache of pages.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

const MIN_MEGABYTES: u64 = 512;

/// The value of `shared_buffers` for the cluster in `data`, which need not exist yet.
pub fn for_cluster(data: &Path) -> String {
    let files = WalkDir::new(data.join("base")).into_iter().flatten();
    let bytes: u64 = files.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    format!("{}MB", megabytes(bytes >> 20, memory_megabytes().unwrap_or(0)))
}

/// A vector search takes twice as long if its index is only in the kernel's cache. But buffers cost
/// memory even while they are empty, so they follow the data. They grow in doublings, because each
/// new value restarts the database's container.
fn megabytes(data: u64, memory: u64) -> u64 {
    data.next_power_of_two().min(memory / 4).max(MIN_MEGABYTES)
}

fn memory_megabytes() -> Option<u64> {
    let report = fs::read_to_string("/proc/meminfo").ok()?;
    let kilobytes: u64 =
        report.split_once("MemTotal:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes >> 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_hold_the_data_in_up_to_a_quarter_of_the_memory() {
        assert_eq!(megabytes(0, 24_000), 512);
        assert_eq!(megabytes(900, 24_000), 1024);
        assert_eq!(megabytes(1000, 24_000), 1024);
        assert_eq!(megabytes(8000, 24_000), 6000);
        assert_eq!(megabytes(8000, 1000), 512);
    }
}
