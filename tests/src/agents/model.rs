//! A stand-in for an agent's model, on loopback. It answers with scripted tool calls, and keeps each
//! request, so that a test can see what has reached the model.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::{mem, thread};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// What the model says when its script has ended.
pub const LAST_WORDS: &str = "The pool leaks because drain_all skips half-open sockets.";

/// One answer of the model.
pub struct ToolCall {
    pub name: String,
    /// Codex has one for each server.
    pub namespace: Option<&'static str>,
    pub arguments: Value,
    /// How large the model says that the context is.
    pub tokens: u64,
}

#[derive(Default)]
struct State {
    script: VecDeque<ToolCall>,
    requests: Vec<String>,
    answers: usize,
}

pub struct Model {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn on(listener: TcpListener) -> Self {
        let server = Arc::new(Server::from_listener(listener, None).unwrap());
        let model = Self { server: server.clone(), state: Arc::default() };
        let state = model.state.clone();
        thread::spawn(move || server.incoming_requests().for_each(|it| serve(it, &state)));
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn follow(&self, script: impl IntoIterator<Item = ToolCall>) {
        self.state.lock().unwrap().script = script.into_iter().collect();
    }

    /// The requests since the last call that offered tools. An agent makes others for titles and summaries.
    pub fn take_requests(&self) -> Vec<String> {
        mem::take(&mut self.state.lock().unwrap().requests)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn serve(mut request: Request, state: &Mutex<State>) {
    let Ok(body) = serde_json::from_reader::<_, Value>(request.as_reader()) else {
        return drop(request.respond(Response::empty(404)));
    };
    let (path, mut state) = (request.url().to_owned(), state.lock().unwrap());
    let offers_tools = body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let call = if offers_tools { state.script.pop_front() } else { None };
    state.requests.extend(offers_tools.then(|| body.to_string()));
    state.answers += 1;
    let (id, call) = (format!("call_{}", state.answers), call.as_ref());
    let events = match path.split('?').next().unwrap().rsplit(['/', ':']).next().unwrap() {
        "messages" => anthropic(&id, call),
        "responses" => openai_responses(&id, call),
        "completions" => openai_chat(&id, call),
        "streamGenerateContent" => vec![gemini(call)],
        "generateContent" => return respond(request, "application/json", gemini(None).to_string()),
        _ => return drop(request.respond(Response::empty(404))),
    };
    let event = |event: &Value| match (event["type"].as_str(), event.as_str()) {
        (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
        (None, Some(text)) => format!("data: {text}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    };
    respond(request, "text/event-stream", events.iter().map(event).collect());
}

fn respond(request: Request, content_type: &str, body: String) {
    let header = Header::from_bytes("content-type", content_type).unwrap();
    let _ = request.respond(Response::from_string(body).with_header(header));
}

fn tokens(call: Option<&ToolCall>) -> u64 {
    call.map_or(10, |call| call.tokens)
}

fn anthropic(id: &str, call: Option<&ToolCall>) -> Vec<Value> {
    let (block, delta, reason) = match call {
        Some(ToolCall { name, arguments, .. }) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": LAST_WORDS }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": tokens(call), "output_tokens": 1 });
    let message = json!({ "id": id, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn openai_responses(id: &str, call: Option<&ToolCall>) -> Vec<Value> {
    let item = match call {
        Some(ToolCall { name, namespace, arguments, .. }) => json!({
            "type": "function_call", "call_id": id, "name": name, "namespace": namespace,
            "arguments": arguments.to_string(),
        }),
        None => json!({
            "type": "message", "role": "assistant", "id": id,
            "content": [{ "type": "output_text", "text": LAST_WORDS }],
        }),
    };
    let usage =
        json!({ "input_tokens": tokens(call), "output_tokens": 0, "total_tokens": tokens(call) });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn openai_chat(id: &str, call: Option<&ToolCall>) -> Vec<Value> {
    let (delta, reason) = match call {
        Some(ToolCall { name, arguments, .. }) => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        None => (json!({ "role": "assistant", "content": LAST_WORDS }), "stop"),
    };
    let usage = json!({ "prompt_tokens": tokens(call), "completion_tokens": 0, "total_tokens": tokens(call) });
    let chunk = |choice: Value, usage: Value| json!({ "id": id, "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice], "usage": usage });
    vec![
        chunk(json!({ "index": 0, "delta": delta }), Value::Null),
        chunk(json!({ "index": 0, "delta": {}, "finish_reason": reason }), usage),
        "[DONE]".into(),
    ]
}

fn gemini(call: Option<&ToolCall>) -> Value {
    let part = match call {
        Some(call) => json!({ "functionCall": { "name": call.name, "args": call.arguments } }),
        None => json!({ "text": LAST_WORDS }),
    };
    json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": tokens(call), "totalTokenCount": tokens(call) },
    })
}
