//! What each API takes and gives.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::hints::{Hint, Refused};
use super::settings::{Api, Endpoint};
use crate::protocol::{Prompt, Purpose};

/// Room for a short answer, and for a model that thinks before it.
const MAX_ANSWER_TOKENS: u32 = 4096;
/// Ollama's default is smaller, and it drops the start of a prompt that does not fit.
const OLLAMA_CONTEXT_TOKENS: u32 = 8192;

/// A path and a body.
pub type Request = (String, Value);

impl Endpoint {
    pub(super) fn embedding_request(
        &self,
        purpose: Purpose,
        texts: &[String],
        refused: &Refused,
    ) -> Request {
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
                    "keep_alive": self.keep_alive(refused),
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
                    "keep_alive": self.keep_alive(refused),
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

    pub(super) fn chat_request(&self, prompt: &Prompt, refused: &Refused) -> Request {
        let (Prompt { instructions, data, schema }, model) = (prompt, &self.table.model);
        let temperature = refused.allows(Hint::Temperature).then_some(0);
        let messages = json!([
            { "role": "system", "content": instructions },
            { "role": "user", "content": data },
        ]);
        let (path, body) = match self.api {
            Api::OpenAi => {
                // Reasoning models refuse the older name, and Ollama ignores the newer.
                let takes_max_tokens = refused.allows(Hint::MaxTokens);
                let format = json!({ "name": "answer", "strict": true, "schema": schema });
                let body = json!({
                    "model": model,
                    "messages": messages,
                    "response_format": { "type": "json_schema", "json_schema": format },
                    "temperature": temperature,
                    "max_tokens": takes_max_tokens.then_some(MAX_ANSWER_TOKENS),
                    "max_completion_tokens": (!takes_max_tokens).then_some(MAX_ANSWER_TOKENS),
                    "reasoning_effort": (!takes_max_tokens && refused.allows(Hint::LittleThinking)).then_some("low"),
                    "keep_alive": self.keep_alive(refused),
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
                    "think": refused.allows(Hint::NoThinking).then_some(false),
                    "keep_alive": self.keep_alive(refused),
                    "options": {
                        "temperature": 0,
                        "num_predict": MAX_ANSWER_TOKENS,
                        "num_ctx": OLLAMA_CONTEXT_TOKENS,
                    },
                }),
            ),
            Api::Gemini => {
                let least = [
                    (Hint::NoThinking, json!({ "thinkingBudget": 0 })),
                    (Hint::LittleThinking, json!({ "thinkingLevel": "LOW" })),
                ];
                let thinking = least.into_iter().find(|(hint, _)| refused.allows(*hint));
                let body = json!({
                    "systemInstruction": { "parts": [{ "text": instructions }] },
                    "contents": [{ "role": "user", "parts": [{ "text": data }] }],
                    "generationConfig": without_nulls(json!({
                        "responseMimeType": "application/json",
                        "responseJsonSchema": schema,
                        "maxOutputTokens": MAX_ANSWER_TOKENS,
                        "thinkingConfig": thinking.map(|(_, config)| config),
                    })),
                });
                (self.gemini_model() + ":generateContent", body)
            }
        };
        (path, without_nulls(body))
    }

    pub(super) fn read_answer(&self, reply: &Value) -> Result<Value> {
        self.check_finished(reply)?;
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

    /// An answer that was cut short or held back can still hold an object, and it would be wrong.
    fn check_finished(&self, reply: &Value) -> Result<()> {
        let model = &self.table.model;
        let reason = match self.api {
            Api::OpenAi if reply["choices"][0]["message"]["refusal"].as_str() > Some("") => {
                bail!("{model} refused to answer")
            }
            Api::OpenAi => &reply["choices"][0]["finish_reason"],
            Api::Ollama => &reply["done_reason"],
            Api::Gemini => match reply["promptFeedback"]["blockReason"].as_str() {
                Some(reason) => bail!("{model} blocked the prompt, for the reason {reason:.40}"),
                None => &reply["candidates"][0]["finishReason"],
            },
        };
        // Servers in OpenAI's format have many words for a proper end.
        match (reason.as_str().unwrap_or("STOP"), self.api) {
            ("length" | "MAX_TOKENS", _) => {
                bail!("{model} used up its {MAX_ANSWER_TOKENS} tokens before it had answered")
            }
            ("STOP", _) => Ok(()),
            (reason @ "content_filter", _) | (reason, Api::Gemini) => {
                bail!("{model} stopped early, for the reason {reason:.40}")
            }
            _ => Ok(()),
        }
    }

    /// A model that has been unloaded makes the next search wait for seconds.
    fn keep_alive(&self, refused: &Refused) -> Option<Value> {
        let usual = || refused.allows(Hint::KeepAlive).then_some(json!(-1));
        self.table.keep_alive.clone().or_else(usual)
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
