//! The files that a tool call reads or edits, and the command that it runs. Each agent has its own tools, and its own names for
//! their arguments.

use std::borrow::Cow;

use serde_json::Value;

/// One call of a hook looks at this many.
const MAX_FILES: usize = 4;
const PATH_ARGUMENTS: [&str; 5] = ["file_path", "filePath", "path", "notebook_path", "files"];
const START_OF_A_PATCH: &str = "*** Begin Patch";
const PATCH_HEADERS: [&str; 4] =
    ["*** Move to: ", "*** Update File: ", "*** Add File: ", "*** Delete File: "];
/// The programs with which agents read a file. Codex has no other way.
const READERS: [&str; 6] = ["cat", "sed", "head", "tail", "nl", "Get-Content"];

/// The name of a tool that changes a file has one of these.
const EDITORS: [&str; 8] =
    ["edit", "write", "replace", "create", "patch", "insert", "delete", "move"];

/// As the call spells them. `exists` tells a shell command's files from its other arguments.
pub fn files(tool_input: &Value, exists: impl Fn(&str) -> bool) -> Vec<String> {
    let mut files = named_files(tool_input);
    let script = command(tool_input).unwrap_or_default();
    let commands = script.split(['\n', ';', '|', '&']).filter_map(shlex::split);
    let reads = commands.filter(|words| words.first().is_some_and(|it| READERS.contains(&&**it)));
    files.extend(reads.flat_map(|words| words.into_iter().skip(1)).filter(|word| exists(word)));
    files.dedup();
    files.truncate(MAX_FILES);
    files
}

/// The shell script that a call runs.
pub fn command(tool_input: &Value) -> Option<Cow<'_, str>> {
    let script: Cow<str> = match tool_input.get("command").or(tool_input.get("cmd"))? {
        Value::String(script) => script.into(),
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok()?.into(),
        _ => return None,
    };
    if script.trim_start().starts_with(START_OF_A_PATCH) { None } else { Some(script) }
}

pub fn is_an_editor(tool_name: &str, tool_input: &Value) -> bool {
    let name = tool_name.to_lowercase();
    // One tool both shows and changes files.
    EDITORS.iter().any(|word| name.contains(word)) && tool_input["command"] != "view"
        || patch(tool_input).is_some()
}

fn patch(tool_input: &Value) -> Option<&str> {
    let texts = ["command", "input", "patch", "patchText"].map(|name| &tool_input[name]);
    texts
        .into_iter()
        .chain([tool_input])
        .filter_map(Value::as_str)
        .find(|text| text.contains(START_OF_A_PATCH))
}

/// All the files that its arguments or its patch name.
pub fn named_files(tool_input: &Value) -> Vec<String> {
    let calls = tool_input["replacements"].as_array().into_iter().flatten().chain([tool_input]);
    let arguments = calls.flat_map(|call| PATH_ARGUMENTS.map(|name| &call[name]));
    let paths = arguments.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
    let mut files = Vec::from_iter(paths.filter_map(Value::as_str).map(String::from));
    let named =
        |line: &str| PATCH_HEADERS.iter().find_map(|it| line.strip_prefix(it).map(String::from));
    files.extend(patch(tool_input).unwrap_or_default().lines().filter_map(named));
    files
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_agents_tools_give_their_files() {
        let patch = "*** Begin Patch\n*** Update File: a.rs\n@@\n+cat c.rs\n*** Add File: b.rs\n*** End Patch";
        for (input, expected) in [
            (json!({ "file_path": "a.rs" }), "a.rs"),
            (json!({ "filePath": "a.rs", "startLine": 1 }), "a.rs"),
            (json!({ "files": ["a.rs", "b.rs"] }), "a.rs b.rs"),
            (json!({ "replacements": [{ "filePath": "a.rs" }, { "filePath": "a.rs" }] }), "a.rs"),
            (json!({ "command": patch }), "a.rs b.rs"),
            (json!({ "input": patch }), "a.rs b.rs"),
            (json!({ "command": "sed -n '1,80p' a.rs && nl -ba b.rs | head -5" }), "a.rs b.rs"),
            (json!({ "command": "rm a.rs; cargo test" }), ""),
            (json!("not an object"), ""),
        ] {
            assert_eq!(files(&input, |word| word.ends_with(".rs")).join(" "), expected, "{input}");
        }
    }
}
