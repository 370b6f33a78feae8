//! A stand-in for a model provider, on loopback. It speaks the documented formats of OpenAI,
//! Ollama and Gemini, and refuses what they refuse.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tiny_http::{Request, Server};

pub struct Provider {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub dimension: usize,
    /// What the chat model says.
    pub answer: String,
    /// Or else what it says to this user message, in OpenAI's format.
    pub answer_to: Option<fn(Value) -> Value>,
    /// The path and body of each request.
    pub requests: Vec<(String, Value)>,
    /// The status, a header and the body of the next replies, whatever is asked.
    pub script: VecDeque<(u16, &'static str, Value)>,
    /// No reply leaves until this is false again.
    pub is_stalled: bool,
    pub holds_one_model: bool,
    /// Its chat model cannot stop thinking, and refuses the fields that such models refuse.
    pub reasons: bool,
    /// In OpenAI's format it takes `keep_alive`, as OpenAI itself does not.
    pub keeps_alive: bool,
    /// Which model answers. Another one makes other vectors under the same name.
    pub edition: u8,
    /// In OpenAI's format, as the servers that take fewer texts than OpenAI have it.
    pub largest_batch: Option<usize>,
    takes_no_key: bool,
    loaded: Vec<Value>,
}

impl Provider {
    pub const KEY: &str = "the-providers-key";
    /// It refuses to embed a text with this word.
    pub const UNSPEAKABLE: &str = "unspeakable";

    pub fn start(dimension: usize) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), dimension)
    }

    /// For a host, whose loopback is its own.
    pub fn on(listener: TcpListener, dimension: usize) -> Self {
        Self::serving(Server::from_listener(listener, None).unwrap(), dimension)
    }

    /// A chat model without a key.
    pub fn at_socket(socket: &Path) -> Self {
        let provider = Self::serving(Server::http_unix(socket).unwrap(), 0);
        provider.state().takes_no_key = true;
        provider
    }

    fn serving(server: Server, dimension: usize) -> Self {
        let server = Arc::new(server);
        let answer = json!({ "title": "A title", "text": "A text.", "category": "bugfix" });
        let state = State { dimension, answer: answer.to_string(), ..State::default() };
        let provider = Self { server: server.clone(), state: Arc::new(Mutex::new(state)) };
        let state = provider.state.clone();
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let state = state.clone();
                thread::spawn(move || serve(request, &state));
            }
        });
        provider
    }

    pub fn host(&self) -> String {
        self.server.server_addr().to_string()
    }

    /// A table of the settings, whose model is named after its role. The key is in the file `key`.
    pub fn table(&self, role: &str, api: &str) -> String {
        let mut table = format!(
            "[{role}]\nprovider = '{api}'\nurl = 'http://{}'\nmodel = '{role}'\nkey_file = 'key'\n",
            self.host()
        );
        if role == "embedding" {
            table += &format!("dimension = {}\n", self.state().dimension);
        }
        table
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The bodies of the requests that hold these words.
    pub fn heard(&self, words: &str) -> Vec<Value> {
        let bodies = self.state().requests.clone().into_iter().map(|(_, body)| body);
        bodies.filter(|body| body.to_string().contains(words)).collect()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn serve(mut request: Request, state: &Mutex<State>) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let path = request.url().to_owned();
    state.lock().unwrap().requests.push((path.clone(), body.clone()));
    while state.lock().unwrap().is_stalled {
        thread::sleep(Duration::from_millis(20));
    }
    let (name, start) = match path.starts_with("/v1beta/") {
        true => ("x-goog-api-key", ""),
        false => ("authorization", "Bearer "),
    };
    let header = request.headers().iter().find(|header| header.field.equiv(name));
    let key = header.and_then(|it| it.value.as_str().strip_prefix(start)).unwrap_or_default();

    let key = if state.lock().unwrap().takes_no_key { Provider::KEY } else { key };
    let scripted = state.lock().unwrap().script.pop_front();
    let (status, header, reply) = scripted.unwrap_or_else(|| {
        let outcome = match key {
            Provider::KEY => state.lock().unwrap().reply(&path, &body),
            wrong => Err((401, format!("Incorrect API key provided: {wrong}"))),
        };
        match outcome {
            Ok(reply) => (200, "", reply),
            Err((401, _)) if path.starts_with("/v1beta/") => {
                let details = json!([{ "reason": "API_KEY_INVALID" }]);
                (
                    400,
                    "",
                    json!({ "error": { "message": "API key not valid.", "details": details } }),
                )
            }
            Err((status, text)) if path.starts_with("/api/") => {
                (status, "", json!({ "error": text }))
            }
            Err((status, text)) => (status, "", json!({ "error": { "message": text } })),
        }
    });
    // tiny_http can leave a new connection without a thread until another one closes, so none is kept alive.
    let (reply, line_end) = (reply.to_string(), if header.is_empty() { "" } else { "\r\n" });
    let head = format!(
        "HTTP/1.1 {status} -\r\nConnection: close\r\n{header}{line_end}Content-Length: {}",
        reply.len()
    );
    let mut writer = request.into_writer();
    let _ =
        writer.write_all(format!("{head}\r\n\r\n{reply}").as_bytes()).and_then(|()| writer.flush());
}

type Reply = Result<Value, (u16, String)>;

impl State {
    fn reply(&mut self, path: &str, body: &Value) -> Reply {
        let data = serde_json::from_str(text(&body["messages"][1]["content"])).ok();
        let answer = self.answer_to.zip(data).map(|(answer_to, data)| answer_to(data).to_string());
        let message =
            json!({ "role": "assistant", "content": answer.unwrap_or(self.answer.clone()) });
        if ["/api/embed", "/api/chat"].contains(&path) {
            self.loaded.retain(|_| !self.holds_one_model);
            self.loaded.push(json!({ "name": format!("{}:latest", text(&body["model"])) }));
        }
        let also = if self.keeps_alive { "keep_alive" } else { "" };
        Ok(match path {
            "/v1/models" => json!({ "object": "list", "data": [{ "id": "chat" }] }),
            "/v1/embeddings" => {
                only(body, &format!("model input encoding_format dimensions user {also}"))?;
                let item = |(index, input): (usize, &Value)| {
                    let embedding = self.vector(input, &body["dimensions"])?;
                    Ok(json!({ "object": "embedding", "index": index, "embedding": embedding }))
                };
                // Only the index says which is which.
                let data = batch(&body["input"], self.largest_batch.unwrap_or(2048))?
                    .iter()
                    .enumerate()
                    .rev()
                    .map(item);
                json!({ "object": "list", "data": data.collect::<Reply>()? })
            }
            "/v1/chat/completions" => {
                let limits = if self.reasons {
                    "max_completion_tokens reasoning_effort"
                } else {
                    "temperature max_tokens"
                };
                only(body, &format!("model messages response_format {limits} {also}"))?;
                require(body, "/response_format/json_schema/name")?;
                json!({ "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }] })
            }
            "/api/embed" => {
                only(body, "model input truncate options keep_alive dimensions")?;
                let inputs = batch(&body["input"], usize::MAX)?.iter();
                let vectors = inputs.map(|input| self.vector(input, &body["dimensions"]));
                json!({ "model": body["model"], "embeddings": vectors.collect::<Reply>()? })
            }
            "/api/chat" if body["stream"] == false => {
                only(body, "model messages format options stream keep_alive think")?;
                json!({ "model": body["model"], "message": message, "done": true })
            }
            "/api/show" => json!({ "capabilities": ["completion"] }),
            "/api/ps" => json!({ "models": self.loaded }),
            "/v1beta/models/chat" => json!({ "name": "models/chat" }),
            "/v1beta/models/embedding:batchEmbedContents" => {
                let embed = |request: &Value| {
                    only(request, "model content taskType title outputDimensionality")?;
                    require(request, "/model")?;
                    let input = &request["content"]["parts"][0]["text"];
                    Ok(json!({ "values": self.vector(input, &request["outputDimensionality"])? }))
                };
                let requests = batch(&body["requests"], 100)?.iter();
                json!({ "embeddings": requests.map(embed).collect::<Reply>()? })
            }
            "/v1beta/models/chat:generateContent" => {
                only(body, "contents systemInstruction generationConfig")?;
                require(body, "/contents/0/parts/0/text")?;
                if self.reasons && body["generationConfig"]["thinkingConfig"]["thinkingBudget"] == 0
                {
                    return Err((
                        400,
                        "Budget 0 is invalid. This model only works in thinking mode.".into(),
                    ));
                }
                let parts = json!([{ "text": "Hm {", "thought": true }, { "text": self.answer }]);
                json!({ "candidates": [{ "content": { "role": "model", "parts": parts } }] })
            }
            _ => return Err((404, format!("there is no {path}"))),
        })
    }

    /// Each word counts in one place. It is not of unit length, as a shortened vector is not.
    fn vector(&self, input: &Value, size: &Value) -> Reply {
        let input = text(input).to_lowercase();
        if input.is_empty() || input.contains(Provider::UNSPEAKABLE) {
            return Err((400, "this input is not allowed".into()));
        }
        let size = size.as_u64().map_or(self.dimension, |size| size as usize);
        let mut vector = vec![0.0; size];
        for word in input.split_whitespace() {
            let mut hasher = DefaultHasher::new();
            word.hash(&mut hasher);
            hasher.write(&vec![0; self.edition.into()]);
            vector[hasher.finish() as usize % size] += 1.0;
        }
        Ok(json!(vector))
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn batch(list: &Value, most: usize) -> Result<&Vec<Value>, (u16, String)> {
    let items = list.as_array().filter(|items| (1..=most).contains(&items.len()));
    items.ok_or((400, format!("a batch has 1 to {most} items")))
}

fn only(body: &Value, names: &str) -> Reply {
    let mut keys = body.as_object().into_iter().flat_map(|fields| fields.keys());
    let unknown = keys.find(|key| !names.split(' ').any(|name| name == *key));
    unknown.map_or(Ok(Value::Null), |key| Err((400, format!("unknown field {key}"))))
}

fn require(body: &Value, pointer: &str) -> Reply {
    body.pointer(pointer).cloned().ok_or((400, format!("{pointer} is required")))
}
