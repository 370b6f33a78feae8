//! The code of a Jupyter notebook. Its outputs and its prose keep no name alive.

use serde_json::Value;

use crate::language::Language;

/// Its language, if that is parsed, and its code cells as one text. None if it is no notebook.
pub fn code_of(text: &str) -> Option<(Option<Language>, String)> {
    let notebook: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    let extension = notebook["metadata"]["language_info"]["file_extension"].as_str();
    let language = Language::of(extension.unwrap_or("py").trim_start_matches('.'));
    let mut code = String::new();
    for cell in notebook["cells"].as_array()?.iter().filter(|cell| cell["cell_type"] == "code") {
        let source = match &cell["source"] {
            Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
            whole => whole.as_str().unwrap_or_default().to_owned(),
        };
        // A line that starts with one of these signs is for the kernel or the shell.
        for line in source.lines().filter(|line| !line.trim_start().starts_with(['%', '!'])) {
            code.extend([line, "\n"]);
        }
    }
    Some((language, code))
}
