//! The page's files. They are plain modules and style sheets, so there is nothing to build.

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../page/", $name)))),+]
    };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "styles/base.css",
    "styles/layout.css",
    "styles/parts.css",
    "styles/views.css",
    "main.js",
    "api.js",
    "dom.js",
    "routes.js",
    "parts/cards.js",
    "parts/changes.js",
    "parts/differences.js",
    "parts/fields.js",
    "parts/markdown.js",
    "parts/plots.js",
    "parts/states.js",
    "parts/words.js",
    "views/attention.js",
    "views/concerns.js",
    "views/documents.js",
    "views/editor.js",
    "views/graph.js",
    "views/history.js",
    "views/note.js",
    "views/overview.js",
    "views/prompt.js",
    "views/search.js",
    "views/sessions.js",
];

pub async fn serve(address: Uri) -> Response {
    let wanted = Some(address.path().trim_start_matches('/')).filter(|it| !it.is_empty());
    let Some((name, text)) = FILES.iter().find(|(name, _)| *name == wanted.unwrap_or("index.html"))
    else {
        return (StatusCode::NOT_FOUND, "There is no such page.").into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/html",
    };
    ([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], *text).into_response()
}
