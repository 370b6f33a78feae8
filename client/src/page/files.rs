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
    "api.js",
    "dom.js",
    "main.js",
    "routes.js",
    "shelf.js",
    "parts/cards.js",
    "parts/differences.js",
    "parts/fields.js",
    "parts/list.js",
    "parts/markdown.js",
    "parts/plots.js",
    "parts/ratings.js",
    "parts/states.js",
    "parts/text.js",
    "parts/words.js",
    "steps/journal.js",
    "steps/reviews.js",
    "steps/take.js",
    "steps/undo.js",
    "views/activity.js",
    "views/attention.js",
    "views/concerns.js",
    "views/documents.js",
    "views/drafts.js",
    "views/editor.js",
    "views/graph.js",
    "views/history.js",
    "views/note.js",
    "views/note_form.js",
    "views/overview.js",
    "views/rules.js",
    "views/search.js",
    "views/sessions.js",
    "views/similar.js",
    "views/tidy.js",
    "views/told.js",
    "views/write.js",
    "styles/base.css",
    "styles/charts.css",
    "styles/layout.css",
    "styles/parts.css",
    "styles/views.css",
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
