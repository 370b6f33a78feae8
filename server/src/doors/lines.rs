//! Reads JSON-RPC messages, one per line. A line that is none gets an error reply, never silence.

use std::io::{self, BufRead, Read};

use agent_memory_api::jsonrpc::{self, MAX_REQUEST_BYTES, MAX_VALUES, TOO_LONG, TOO_MANY_VALUES};
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// How much of each end of a bad line is searched for its id.
const END_BYTES: usize = 256;

pub enum Line {
    Message(Box<ClientJsonRpcMessage>),
    /// The reply to send.
    Refused(Value),
}

/// The next line that is not blank, or none at the end of the input.
pub fn next(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    loop {
        let mut line = Vec::new();
        if input.take(MAX_REQUEST_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.len() > MAX_REQUEST_BYTES && !line.ends_with(b"\n") {
            let ends = ends_of_oversized(line, input)?;
            return Ok(Some(refuse(&ends, ErrorCode::INVALID_REQUEST, TOO_LONG)));
        }
        let line = without_byte_order_mark(&line).trim_ascii();
        if let Some(line) = Some(line).filter(|line| !line.is_empty()).and_then(parse) {
            return Ok(Some(line));
        }
    }
}

pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// The error reply, if the message has so many values that parsing it would take too much memory.
pub fn refuse_too_many_values(line: &[u8]) -> Option<Value> {
    (line.len() > MAX_VALUES && jsonrpc::count_values(line) > MAX_VALUES).then(|| {
        let message = format!("LIMIT_EXCEEDED: {TOO_MANY_VALUES}");
        jsonrpc::refusal_of(line, ErrorCode::INVALID_REQUEST.0, &message)
    })
}

/// Parses one message. Gives none for a malformed notification,
/// which by JSON-RPC gets no reply.
pub fn parse(line: &[u8]) -> Option<Line> {
    #[derive(Deserialize)]
    struct Envelope {
        #[serde(default, deserialize_with = "is_present")]
        id: bool,
        method: Option<String>,
    }
    fn is_present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
        IgnoredAny::deserialize(value).map(|_| true)
    }

    if let Some(reply) = refuse_too_many_values(line) {
        return Some(Line::Refused(reply));
    }
    let envelope = serde_json::from_slice::<Envelope>(line).ok().filter(|_| line.starts_with(b"{"));
    let has_id = envelope.as_ref().is_some_and(|envelope| envelope.id);
    match serde_json::from_slice::<ClientJsonRpcMessage>(line) {
        // A request whose id is unusable would pass for a notification, and get no reply.
        Ok(JsonRpcMessage::Notification(_)) if has_id => {}
        Ok(message) => return Some(Line::Message(Box::new(message))),
        Err(error) if !error.is_data() => {
            return Some(refuse(line, ErrorCode::PARSE_ERROR, &format!("invalid JSON: {error}")));
        }
        Err(_) if !has_id && envelope.is_some_and(|envelope| envelope.method.is_some()) => {
            return None;
        }
        Err(_) => {}
    }
    let message = "not a JSON-RPC 2.0 request: send one object with jsonrpc, a method, params as \
                   an object, and an integer or string id";
    Some(refuse(line, ErrorCode::INVALID_REQUEST, message))
}

/// Discards the rest of the line, keeping its two ends.
fn ends_of_oversized(mut line: Vec<u8>, input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    loop {
        line.drain(END_BYTES..line.len() - END_BYTES);
        if line.ends_with(b"\n") || input.take(1 << 16).read_until(b'\n', &mut line)? == 0 {
            return Ok(line);
        }
    }
}

fn refuse(line: &[u8], code: ErrorCode, message: &str) -> Line {
    Line::Refused(jsonrpc::refusal_of(line, code.0, message))
}
