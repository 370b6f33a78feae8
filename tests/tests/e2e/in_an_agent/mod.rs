//! The agent tier: the agents' own programs against a stand-in model, over ssh to a team server.
//! A hook has under 2 s, so `scripts/test` runs these tests last, and one at a time.

mod each_agent;
mod learning;
mod particulars;

use agent_memory_tests::agents::Laptop;
use serde_json::Value;

/// It fails until the variable is set.
const MIGRATE: (&str, &str) = (
    "migrate.sh",
    "[ -n \"$SHOP_REGION\" ] || { echo 'error: shard map has no entry for the default region' >&2; exit 3; }\n",
);

/// What the laptop's last session was told, as `hook reason outcome`, with each note's opening.
fn told(laptop: &Laptop) -> Vec<(String, String)> {
    let told = laptop.run("agent-memory told --json").json();
    let row = |row: &Value| {
        let words = ["hook", "reason", "outcome"].map(|field| row[field].as_str().unwrap_or("-"));
        (words.join(" "), row["content"].as_str().unwrap().to_owned())
    };
    told["results"].as_array().unwrap().iter().map(row).collect()
}
