//! Tool results as text for people. A note's content is set off by a bar, so no line of it can
//! pass for the heading of another note.

use serde_json::Value;

use crate::terminal::{self, word};

pub fn added(result: &Value) -> String {
    let memory = &result["memory"];
    let verb = if result["duplicate"] == true { "Already saved as" } else { "Saved" };
    let saved = format!("{verb} {} in {}", text(&memory["id"]), text(&memory["project"]));
    [saved]
        .into_iter()
        .chain(section("Similar", &result["similar"], note))
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn results(result: &Value) -> String {
    page(result, "No notes found.")
}

pub fn summaries(result: &Value) -> String {
    page(result, "No summaries found.")
}

pub fn imported(totals: &Value) -> String {
    let is_dry_run = totals["dry_run"] == true;
    let verb = if is_dry_run { "Would import" } else { "Imported" };
    let mut lines = vec![format!(
        "{verb} {} note(s), {} of them private. {} updated, {} already there, {} failed.",
        totals["imported"],
        totals["private"],
        totals["updated"],
        totals["duplicates"],
        totals["failed"]
    )];
    for (name, count) in totals["projects"].as_object().into_iter().flatten() {
        lines.push(format!("{:>7}  {}", text(count), word(name)));
    }
    if totals["imported"] != 0 && !is_dry_run {
        lines.push(
            "Keywords find them now. `agent-memory status --wait` waits for their vectors.".into(),
        );
    }
    lines.join("\n")
}

fn page(result: &Value, if_empty: &str) -> String {
    let mut blocks: Vec<_> = items(&result["results"]).map(entry).collect();
    if blocks.is_empty() {
        blocks.push(if_empty.into());
    }
    blocks
        .extend(result.get("next_cursor").map(|cursor| format!("More: --cursor {}", text(cursor))));
    blocks.join("\n\n")
}

pub fn shown(result: &Value) -> String {
    let version = |entry: &Value| {
        let facts = ["change", "changed_by", "changed_at", "reason"].map(|key| text(&entry[key]));
        format!("  version {}  {}", entry["version"], facts.join("  ").trim_end())
    };
    let history: Vec<_> = items(&result["history"]).map(version).collect();
    let blocks = [note(&result["memory"]), format!("History:\n{}", history.join("\n"))];
    blocks
        .into_iter()
        .chain(section("Related", &result["related"], entry))
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn forgotten(result: &Value) -> String {
    let id = text(&result["memory"]["id"]);
    match result["memory"]["status"].as_str() {
        Some("forgotten") => {
            format!("Forgot {id}. The same command with --undo brings it back.")
        }
        _ => format!("{id} is {}", text(&result["memory"]["status"])),
    }
}

pub fn projects(result: &Value) -> String {
    let line = |project: &Value| {
        let (count, name) = (text(&project["count"]), text(&project["name"]));
        format!("{count:>7}  {}  {name}", day(&project["last_activity_at"]))
    };
    let lines: Vec<_> = items(&result["projects"]).map(line).collect();
    if lines.is_empty() {
        return "No projects yet.".into();
    }
    format!("  notes  last note   project\n{}", lines.join("\n"))
}

pub fn status(health: &Value) -> String {
    let (caller, database) = (&health["caller"], &health["database"]);
    let [user, tenant, door] = ["user", "tenant", "source"].map(|key| text(&caller[key]));
    let mut lines = vec![format!("status     {}", text(&health["status"]))];
    if !caller.is_null() {
        lines.push(format!("you        {user}, in {tenant}, through the {door} door"));
    }
    lines.push(match database.get("counts") {
        Some(counts) => format!(
            "notes      {} active in {} project(s); {} to review, {} awaiting vectors",
            counts["active"],
            counts["projects"],
            counts["needs_review"],
            health["pending_embeddings"]
        ),
        None if caller.is_null() => format!("server     {}", text(&database["error"])),
        None => format!("database   {}", text(&database["error"])),
    });
    for provider in items(&health["providers"]) {
        let [role, name, model, host] =
            ["role", "name", "model", "host"].map(|key| text(&provider[key]));
        let place = if host.is_empty() { host } else { format!(", from {name} at {host}") };
        lines.push(match provider.get("error").map(text) {
            Some(error) if model.is_empty() => format!("{role:<10} {error}"),
            None if model.is_empty() => format!("{role:<10} {name}"),
            error => format!("{role:<10} {model}{place}: {}", error.unwrap_or("ready".into())),
        });
    }
    for fault in items(&health["hook_errors"]) {
        let [event, at, error] = ["event", "at", "error"].map(|key| text(&fault[key]));
        lines.push(format!("hook       {event} failed at {at:.19}Z: {error}"));
    }
    lines.join("\n")
}

pub fn answer(result: &Value) -> String {
    result["answer"].as_str().unwrap_or_default().into()
}

fn entry(item: &Value) -> String {
    if let Some(excerpt) = item.get("excerpt") {
        let [source, path, first, last, relation] =
            ["source", "path", "start_line", "end_line", "relation"].map(|key| text(&item[key]));
        return quoted(format!("{source}/{path}:{first}-{last}  [{relation}]"), excerpt);
    }
    if item.get("title").is_none() {
        return note(item);
    }
    let list = |key: &str| items(&item[key]).map(text).collect::<Vec<_>>().join(" ");
    let mut heading =
        vec![text(&item["id"]), list("projects"), list("authors"), day(&item["ended_at"])];
    let marks = [
        Some(format!("{} summary", text(&item["category"]))),
        (item["generated"] == false).then(|| "extractive".into()),
        (item["visibility"] == "private").then(|| "private".into()),
        (item["weak"] == true).then(|| "weak match".into()),
    ];
    heading.extend(marks.into_iter().flatten().map(|mark| format!("[{mark}]")));
    let block = quoted(quoted(heading.join("  "), &item["title"]), &item["text"]);
    format!("{block}\n  notes: {}", list("memory_ids"))
}

fn quoted(heading: String, content: &Value) -> String {
    terminal::quoted(heading, content.as_str().unwrap_or_default())
}

fn note(memory: &Value) -> String {
    let mut heading = ["id", "project", "author"].map(|key| text(&memory[key])).to_vec();
    heading.push(day(&memory["occurred_at"]));
    heading.extend(items(&memory["tags"]).map(|tag| format!("#{}", text(tag))));
    let marks = [
        memory.get("relation").map(text),
        (memory["visibility"] == "private").then(|| "private".into()),
        (memory["status"] != "active").then(|| text(&memory["status"])),
        (memory["weak"] == true).then(|| "weak match".into()),
        (memory["truncated"] == true).then(|| "excerpt".into()),
    ];
    heading.extend(marks.into_iter().flatten().map(|mark| format!("[{mark}]")));
    let heading = heading.join("  ") + &explanation(memory).unwrap_or_default();
    let is_overruled = memory["superseded_by"].as_str().is_some_and(|id| id.starts_with('d'));
    let review = is_overruled.then(|| format!("\n  review: {}", text(&memory["review_reason"])));
    quoted(heading, &memory["content"]) + &review.unwrap_or_default()
}

fn explanation(hit: &Value) -> Option<String> {
    let why = hit.get("explanation")?;
    let parts =
        why["parts"].as_object()?.iter().filter_map(|(name, part)| Some((name, part.as_f64()?)));
    let parts: String = parts
        .filter(|(_, part)| *part != 0.0)
        .map(|(name, part)| format!(" {part:+.2} {}", word(name)))
        .collect();
    let terms: Vec<_> = items(&why["terms"]).map(text).collect();
    let (score, cosine) = (
        hit["score"].as_f64()?,
        why["cosine"].as_f64().map_or("none".into(), |cosine| format!("{cosine:.3}")),
    );
    Some(format!("\n  score {score:.2} ={parts}\n  cosine {cosine}, terms [{}]", terms.join(" ")))
}

fn section(title: &str, list: &Value, render: fn(&Value) -> String) -> Option<String> {
    let blocks: Vec<_> = items(list).map(render).collect();
    (!blocks.is_empty()).then(|| format!("{title}:\n{}", blocks.join("\n\n")))
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => word(text),
        other => other.to_string(),
    }
}

fn day(instant: &Value) -> String {
    text(instant).chars().take(10).collect()
}
