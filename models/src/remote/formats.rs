//! What each API takes and gives.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::settings::{Api, Endpoint};
use crate::protocol::{Prompt, Purpose};

/// Room for a short answer, and for a model that thinks before it.
const MAX_ANSWER_TOKENS: u32 = 4096;
/// Ollama's default is smaller, and it drops the start of a prompt that does not fit.
const OLLAMA_CONTEXT_TOKENS: u32 = 8192;

/// A path and a body.
type Request = (String, Value);

impl Endpoint {
    pub(super) fn embedding_request(&self, purpose: Purpose, texts: &[String]) -> Request {
        let table = &self.table;
        let (prefix, task) = match purpose {
            Purpose::Query => (&table.query_prefix, "RETRIEVAL_QUERY"),
            Purpose::Write | Purpose::Backfill => (&table.passage_prefix, "RETRIEVAL_DOCUMENT"),
        };
        let input: Vec<_> = texts.iter().map(|text| format!("{prefix}{text}")).collect();
        let (model, size) = (&table.model, table.dimension.filter(|_| table.shorten));
        let (path, body) = match self.api {
            Api::OpenAi => (
                "embeddings".into(),
                json!({
                    "model": model,
                    "input": input,
                    "encoding_format": "float",
                    "dimensions": size,
                }),
            ),
            Api::Ollama => (
                "api/embed".into(),
                json!({
                    "model": model,
                    "input": input,
                    "truncate": true,
                    "dimensions": size,
                    "keep_alive": table.keep_alive,
                }),
            ),
            Api::Gemini => {
                let request = |text| {
                    without_nulls(json!({
                        "model": self.gemini_model(),
                        "content": { "parts": [{ "text": text }] },
                        // Its newer models are told their task in a prefix instead.
                        "taskType": table.query_prefix.is_empty().then_some(task),
                        "outputDimensionality": size,
                    }))
                };
                let requests: Vec<_> = input.iter().map(request).collect();
                (self.gemini_model() + ":batchEmbedContents", json!({ "requests": requests }))
            }
        };
        (path, without_nulls(body))
    }

    /// In the order of the texts.
    pub(super) fn read_vectors(&self, reply: &Value) -> Result<Vec<Vec<f32>>> {
        let (list, vector) = match self.api {
            Api::OpenAi => ("data", "/embedding"),
            Api::Ollama => ("embeddings", ""),
            Api::Gemini => ("embeddings", "/values"),
        };
        let read = || {
            let mut items: Vec<_> = reply[list].as_array()?.iter().collect();
            items.sort_by_key(|item| item["index"].as_u64());
            let numbers = |item: &Value| serde_json::from_value(item.pointer(vector)?.clone()).ok();
            items.into_iter().map(numbers).collect::<Option<_>>()
        };
        read().with_context(|| format!("the reply from {} holds no vectors", self.host()))
    }

    pub(super) fn chat_request(&self, Prompt { instructions, data, schema }: &Prompt) -> Request {
        let model = &self.table.model;
        let messages = json!([
            { "role": "system", "content": instructions },
            { "role": "user", "content": data },
        ]);
        let (path, body) = match self.api {
            Api::OpenAi => {
                // OpenAI's reasoning models refuse what the other servers need.
                let is_openai = self.host() == "api.openai.com";
                let format = json!({ "name": "answer", "strict": true, "schema": schema });
                let body = json!({
                    "model": model,
                    "messages": messages,
                    "response_format": { "type": "json_schema", "json_schema": format },
                    "temperature": (!is_openai).then_some(0),
                    "max_tokens": (!is_openai).then_some(MAX_ANSWER_TOKENS),
                    "max_completion_tokens": is_openai.then_some(MAX_ANSWER_TOKENS),
                });
                ("chat/completions".into(), body)
            }
            Api::Ollama => (
                "api/chat".into(),
                json!({
                    "model": model,
                    "messages": messages,
                    "format": schema,
                    "stream": false,
                    "keep_alive": self.table.keep_alive,
                    "options": {
                        "temperature": 0,
                        "num_predict": MAX_ANSWER_TOKENS,
                        "num_ctx": OLLAMA_CONTEXT_TOKENS,
                    },
                }),
            ),
            Api::Gemini => (
                self.gemini_model() + ":generateContent",
                json!({
                    "systemInstruction": { "parts": [{ "text": instructions }] },
                    "contents": [{ "role": "user", "parts": [{ "text": data }] }],
                    "generationConfig": {
                        "responseMimeType": "application/json",
                        "responseJsonSchema": schema,
                        "maxOutputTokens": MAX_ANSWER_TOKENS,
                    },
                }),
            ),
        };
        (path, without_nulls(body))
    }

    pub(super) fn read_answer(&self, reply: &Value) -> Result<Value> {
        let text = match self.api {
            Api::OpenAi => reply["choices"][0]["message"]["content"].as_str().map(String::from),
            Api::Ollama => reply["message"]["content"].as_str().map(String::from),
            Api::Gemini => reply["candidates"][0]["content"]["parts"].as_array().map(|parts| {
                let spoken = parts.iter().filter(|part| part["thought"] != true);
                spoken.filter_map(|part| part["text"].as_str()).collect()
            }),
        };
        // A server that ignores the schema lets the model think aloud, or fence its answer.
        let object = |text: String| {
            let text = text.rsplit("</think>").next()?;
            serde_json::from_str(text.get(text.find('{')?..=text.rfind('}')?)?).ok()
        };
        let model = &self.table.model;
        text.and_then(object).with_context(|| format!("{model} did not answer with a JSON object"))
    }

    /// A request that costs nothing, and fails if the server is down or the key is wrong.
    pub(super) fn greeting(&self) -> (String, Option<Value>) {
        match self.api {
            Api::OpenAi => ("models".into(), None),
            Api::Ollama => ("api/show".into(), Some(json!({ "model": self.table.model }))),
            Api::Gemini => (self.gemini_model(), None),
        }
    }

    fn gemini_model(&self) -> String {
        format!("models/{}", self.table.model.trim_start_matches("models/"))
    }
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, v| !v.is_null()));
    object
}
