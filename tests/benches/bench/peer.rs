//! The MCP memories that we measure ourselves against: mcp-memory-service, which runs an encoder as we
//! do, and agentrecall, which has static embeddings and is the fastest that we know of.

use std::process::{Command, Stdio};

use agent_memory_tests::{Mcp, target_folder};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const NAME: &str = "mcp-memory-service";

pub struct Peer {
    client: Mcp,
    data: TempDir,
}

impl Peer {
    pub fn empty() -> Self {
        let data = tempfile::tempdir_in(target_folder().join("tmp")).unwrap();
        Self { client: connect(&data), data }
    }

    pub fn add(&mut self, content: &str) {
        // Without a conversation, it rejects a note that resembles another.
        call(
            &mut self.client,
            "memory_store",
            json!({ "content": content, "conversation_id": "bench" }),
            "success",
        );
    }

    pub fn search(&mut self, query: &str) {
        search(&mut self.client, query);
    }

    /// From spawning a second server on the same notes to its first result, in milliseconds.
    pub fn start_time(&self, query: &str) -> f64 {
        let mut client = None;
        crate::timing::time(|| search(client.insert(connect(&self.data)), query))
    }

    pub fn process_id(&self) -> u32 {
        self.client.process_id()
    }
}

pub struct Agentrecall {
    client: Mcp,
    _data: TempDir,
}

impl Agentrecall {
    pub fn with(notes: &[String]) -> Self {
        let (data, tools) = (
            tempfile::tempdir_in(target_folder().join("tmp")).unwrap(),
            target_folder().join("tools"),
        );
        let tokenizer =
            "peer/home/.cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx/tokenizer.json";
        let mut server = Command::new(tools.join("agentrecall/bin/python"));
        server.args(["-c", include_str!("serve_agentrecall.py")]).arg(data.path());
        server.arg(tools.join(tokenizer)).env("HF_HUB_OFFLINE", "1").stderr(Stdio::null());
        let mut client = Mcp::open(server);
        for note in notes {
            call(&mut client, "remember", json!({ "content": note }), r#""isError":false"#);
        }
        Self { client, _data: data }
    }

    pub fn search(&mut self, query: &str) {
        call(&mut self.client, "recall", json!({ "query": query, "k": 5 }), "score");
    }
}

fn connect(data: &TempDir) -> Mcp {
    let folder = target_folder().join("tools/peer");
    let mut server = Command::new(folder.join("bin/memory"));
    server
        .arg("server")
        .env("HOME", folder.join("home"))
        .env("MCP_MEMORY_SQLITE_PATH", data.path().join("memory.db"));
    server.envs([
        ("MCP_MEMORY_STORAGE_BACKEND", "sqlite_vec"),
        ("MCP_MEMORY_USE_ONNX", "1"),
        ("MCP_MEMORY_ONNX_ALLOW_DOWNLOAD", "0"),
    ]);
    server
        .envs([("MCP_MDNS_ENABLED", "false"), ("MCP_HTTP_ENABLED", "false")])
        .stderr(Stdio::null());
    Mcp::open(server)
}

fn search(client: &mut Mcp, query: &str) {
    call(
        client,
        "memory_search",
        json!({ "query": query, "mode": "hybrid", "limit": 5 }),
        "Found 5",
    );
}

fn call(client: &mut Mcp, tool: &str, arguments: Value, expected: &str) {
    let reply =
        client.request("tools/call", json!({ "name": tool, "arguments": arguments })).to_string();
    assert!(reply.contains(expected), "{reply}");
}
