//! The digest as text.

use agent_memory_client::table;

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
            list("Notes in doubt", table!(report.doubts, note, kind, content, reason)),
            list("Paths with no route", table!(report.unrouted, notes, folder, route)),
            list("Most recalled", table!(report.most_recalled, recalls, people, id, content)),
            list(
                "Told by the hooks",
                table!(
                    report.effects_by_project,
                    effects.told,
                    effects.heeded,
                    effects.fixed,
                    effects.ignored,
                    project
                ),
            ),
            list(
                "Notes that were told",
                table!(
                    report.effects_by_note,
                    effects.told,
                    effects.heeded,
                    effects.fixed,
                    effects.ignored,
                    id,
                    content
                ),
            ),
            match &report.found_nothing {
                Some(queries) => list(misses, table!(queries, count, query)),
                None => format!("{misses}\n{NOT_KEPT}\n"),
            },
            list("Promotions", table!(report.promotions, note, run, merged, place, content)),
        ]
        .join("\n")
    };
    reports.iter().map(report).collect::<Vec<_>>().join("\n\n")
}

/// A table under its title, or "None." if it has only its headings.
fn list(title: &str, table: String) -> String {
    format!("{title}\n{}", if table.lines().count() > 1 { &table } else { "None.\n" })
}
