//! How long a request may be, and the error reply to a line that cannot be taken as one.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::{Value, json};

pub const MAX_REQUEST_BYTES: usize = 4 << 20;
pub const TOO_LONG: &str = "LIMIT_EXCEEDED: a request can have 4 MiB at most; send less at a time";

/// A value takes a hundred times its text once it is parsed.
pub const MAX_VALUES: usize = 150_000;
pub const TOO_MANY_VALUES: &str =
    "a request can have 150,000 JSON values at most; send less at a time";

/// Counts a text's values and keys without parsing it, by the marks outside its strings.
pub fn count_values(json: &[u8]) -> usize {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let is_mark = |&&byte: &&u8| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = byte == b'\\' && !was_escaped;
        is_in_string ^= byte == b'"' && !was_escaped;
        !is_in_string && b",[{:".contains(&byte)
    };
    json.iter().filter(is_mark).count()
}

/// A client waits for the reply with its request's id, so that is salvaged where clients put it:
/// before any nested object, or last.
pub fn refusal_of(line: &[u8], code: i32, message: &str) -> Value {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        let id = r#""id"\s*:\s*(-?\d{1,18}|"[^"\\]{0,100}")"#;
        let pattern =
            format!(r#"(?-u)^\s*\{{[^{{\[]*?{id}\s*[,}}]|{id}\s*(?:,[^{{}}\[\]]*)?\}}\s*$"#);
        Regex::new(&pattern).expect("a valid pattern")
    });
    let id = ID.captures(line).and_then(|found| found.get(1).or(found.get(2)));
    let id: Value =
        id.and_then(|id| serde_json::from_slice(id.as_bytes()).ok()).unwrap_or_default();
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}
