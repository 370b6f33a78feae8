//! What the end-to-end tests stand on: throwaway hosts with the built binaries in them, and a small
//! MCP client.

mod dice;
mod host;
mod http;
mod mcp;
mod provider;
mod ran;
mod sites;

use std::time::{Duration, Instant};

pub use self::dice::{dice, effort, mutate, soak_seed};
pub use self::host::{Host, target_folder};
pub use self::http::{Http, Reply};
pub use self::mcp::Mcp;
pub use self::provider::Provider;
pub use self::ran::{Background, Ran, Run};
pub use self::sites::{Database, Private, Team};

/// Waits for something that has to happen. The limit is there to end a failing test, not to time
/// it.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_secs(90), "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// One field of each item of a JSON list, as text.
pub fn each(list: &serde_json::Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is no list")).iter();
    items.map(|item| item[field].as_str().map_or(item[field].to_string(), String::from)).collect()
}
