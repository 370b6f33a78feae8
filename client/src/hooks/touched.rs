//! The files that a tool call reads or edits. Each agent has its own tools, and its own names for
//! their arguments.

use serde_json::Value;

/// One call of a hook looks at this many.
const MAX_FILES: usize = 4;
const PATH_ARGUMENTS: [&str; 4] = ["file_path", "filePath", "notebook_path", "files"];
const PATCH_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];
/// Codex has no tool for reading, and runs one of these.
const READERS: [&str; 6] = ["cat", "sed", "head", "tail", "nl", "Get-Content"];

/// As the call spells them. `exists` tells a shell command's files from its other arguments.
pub fn files(tool_input: &Value, exists: impl Fn(&str) -> bool) -> Vec<String> {
    let calls = tool_input["replacements"].as_array().into_iter().flatten().chain([tool_input]);
    let arguments = calls.flat_map(|call| PATH_ARGUMENTS.map(|name| &call[name]));
    let paths = arguments.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
    let mut files = Vec::from_iter(paths.filter_map(Value::as_str).map(String::from));

    let script =
        tool_input["command"].as_str().or(tool_input["input"].as_str()).unwrap_or_default();
    if script.contains("*** Begin Patch") {
        let named = |line: &str| {
            PATCH_HEADERS.iter().find_map(|it| line.strip_prefix(it).map(String::from))
        };
        files.extend(script.lines().filter_map(named));
    } else {
        let commands = script.split(['\n', ';', '|', '&']).filter_map(shlex::split);
        let reads =
            commands.filter(|words| words.first().is_some_and(|it| READERS.contains(&&**it)));
        files.extend(reads.flat_map(|words| words.into_iter().skip(1)).filter(|word| exists(word)));
    }
    files.dedup();
    files.truncate(MAX_FILES);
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
