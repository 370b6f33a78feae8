//! An MCP client that hides nothing of the wire.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::Http;

pub struct Mcp {
    wire: Wire,
    last_id: u64,
}

enum Wire {
    Pipes(Child, BufReader<ChildStdout>),
    /// With the reply to the last message.
    Http(Http, Option<Value>),
}

impl Mcp {
    pub fn open(command: Command) -> Self {
        Self::greeted(Self::without_greeting(command))
    }

    pub fn over_http(door: Http) -> Self {
        Self::greeted(Self { wire: Wire::Http(door, None), last_id: 0 })
    }

    fn greeted(mut client: Self) -> Self {
        let reply = client.request("initialize", Self::greeting());
        assert!(reply["result"]["serverInfo"].is_object(), "{reply}");
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string());
        client
    }

    pub fn without_greeting(mut command: Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        Self { wire: Wire::Pipes(server, replies), last_id: 0 }
    }

    pub fn greeting() -> Value {
        json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" },
        })
    }

    /// A request to call a tool, as one line without its end.
    pub fn line(id: u64, tool: &str, arguments: Value) -> String {
        json!({
            "jsonrpc": "2.0",
            "id": id,
            "method": "tools/call",
            "params": { "name": tool, "arguments": arguments },
        })
        .to_string()
    }

    pub fn process_id(&self) -> u32 {
        let Wire::Pipes(server, _) = &self.wire else { panic!("it has no process") };
        server.id()
    }

    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        match &mut self.wire {
            Wire::Pipes(server, _) => {
                server.stdin.as_ref().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap()
            }
            Wire::Http(door, reply) => *reply = Some(door.send("POST", line.as_ref()).body),
        }
    }

    /// None once the server has ended.
    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        match &mut self.wire {
            Wire::Pipes(_, replies) => replies.read_line(&mut line).unwrap(),
            Wire::Http(_, reply) => return reply.take(),
        };
        (!line.is_empty())
            .then(|| serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}")))
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })
                .to_string(),
        );
        let reply = self.receive().expect("the server ended");
        assert_eq!(reply["id"], self.last_id, "{reply}");
        reply
    }

    /// The result, or the failure's text.
    #[track_caller]
    pub fn attempt(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        Self::outcome(self.request("tools/call", json!({ "name": tool, "arguments": arguments })))
    }

    /// None if the server has been killed.
    pub fn attempt_unless_gone(
        &mut self,
        tool: &str,
        arguments: Value,
    ) -> Option<Result<Value, String>> {
        let Wire::Pipes(server, replies) = &mut self.wire else { panic!("it has no process") };
        let (request, mut reply) = (Self::line(1, tool, arguments) + "\n", String::new());
        server.stdin.as_ref()?.write_all(request.as_bytes()).ok()?;
        replies.read_line(&mut reply).ok()?;
        serde_json::from_str(&reply).ok().map(Self::outcome)
    }

    #[track_caller]
    fn outcome(mut reply: Value) -> Result<Value, String> {
        let text = reply["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("{reply}"))
            .to_owned();
        if reply["result"]["isError"] == true {
            return Err(text);
        }
        let result = reply["result"]["structuredContent"].take();
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), result);
        Ok(result)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.attempt(tool, arguments).unwrap()
    }

    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, start: &str) {
        let text = self.attempt(tool, arguments).unwrap_err();
        assert!(text.starts_with(start), "{text:?} does not start with {start:?}");
    }

    /// Gives the note's id.
    #[track_caller]
    pub fn add(&mut self, content: &str) -> String {
        self.add_with(json!({ "content": content }))
    }

    #[track_caller]
    pub fn add_with(&mut self, arguments: Value) -> String {
        self.call("add_memory", arguments)["memory"]["id"].as_str().unwrap().into()
    }

    /// The contents of the results, in order.
    #[track_caller]
    pub fn find(&mut self, arguments: Value) -> Vec<String> {
        crate::each(&self.call("query_memories", arguments)["results"], "content")
    }

    #[track_caller]
    pub fn search(&mut self, query: &str) -> Vec<String> {
        self.find(json!({ "query": query }))
    }

    /// The paths of the knowledge base's results, in order.
    #[track_caller]
    pub fn paths(&mut self, query: &str) -> Vec<String> {
        crate::each(&self.call("query_documents", json!({ "query": query }))["results"], "path")
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        crate::each(&self.request("tools/list", json!({}))["result"]["tools"], "name")
    }

    pub fn count(&mut self) -> u64 {
        self.call("healthcheck", json!({}))["database"]["counts"]["active"].as_u64().unwrap()
    }

    /// Waits until the model is up and every note has its vectors.
    pub fn settle(&mut self) {
        crate::eventually("every note has its vectors", || {
            let health = self.call("healthcheck", json!({}));
            health["status"] == "healthy" && health["pending_embeddings"] == 0
        });
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        if let Wire::Pipes(server, _) = &mut self.wire {
            drop(server.stdin.take());
            let _ = server.wait();
        }
    }
}
