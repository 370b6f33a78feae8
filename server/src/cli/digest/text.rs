//! The digest as text.

use agent_memory_client::terminal::table;
use serde::Serialize;

use super::Report;

pub const NOT_KEPT: &str = "Their text is not kept. The setting keep_query_text keeps it.";

pub fn render(period: &str, reports: &[Report]) -> String {
    let report = |report: &Report| {
        let figures = report.headlines().map(|(figure, name)| format!("{figure:>12}  {name}\n"));
        let applied = report
            .applied
            .iter()
            .map(|(verdict, count)| format!("{count:>12}  applied as {verdict}\n"));
        let misses = "Searches that found nothing";
        [
            format!(
                "Digest of {}, {period}\n{}{}",
                report.tenant,
                figures.concat(),
                applied.collect::<String>()
            ),
            list("Paths with no route", &report.unrouted, &["notes", "folder", "route"]),
            list("Most recalled", &report.most_recalled, &["recalls", "people", "id", "content"]),
            match &report.found_nothing {
                Some(queries) => list(misses, queries, &["count", "query"]),
                None => format!("{misses}\n{NOT_KEPT}\n"),
            },
            list("Promotions", &report.promotions, &["note", "run", "place", "content"]),
        ]
        .join("\n")
    };
    reports.iter().map(report).collect::<Vec<_>>().join("\n\n")
}

fn list(title: &str, rows: &[impl Serialize], columns: &[&str]) -> String {
    format!("{title}\n{}", if rows.is_empty() { "None.\n".into() } else { table(rows, columns) })
}
