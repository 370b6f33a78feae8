//! `client-config`, for a private store.

use agent_memory_tests::{Mcp, Private};

#[test]
fn a_private_store_is_configured_too_and_a_damaged_file_stops_every_change() {
    let store = Private::start();
    store.run("mkdir ~/.cursor ~/.codex; echo '{\"mcpServers\": ' > ~/.cursor/mcp.json").ok();
    store.cli("client-config --write").fails("mcp.json, so nothing was changed");
    store
        .run("test ! -e ~/.config; test ! -e ~/.codex/config.toml; agent-memory status")
        .fails("No default connection is saved");

    let (program, home) = (store.run("command -v agent-memory").ok(), store.home());
    store
        .cli("client-config")
        .says(&format!("claude mcp add --scope user agent-memory -- {program} --local={home}/"));
    store
        .run(
            "rm ~/.cursor/mcp.json; agent-memory client-config --write; agent-memory add hello; \
             agent-memory backup",
        )
        .says("Saved");
    let entry = store.run("cat ~/.cursor/mcp.json").json()["mcpServers"]["agent-memory"].take();
    let command = format!("{} {} {}", entry["command"], entry["args"][0], entry["args"][1]);
    assert_eq!(Mcp::open(store.command(&command)).count(), 1);
}
