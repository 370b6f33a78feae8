//! The digest as one page that loads nothing and runs nothing. Maud escapes all that goes into it.

use agent_memory_client::output::terminal::word;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Report;
use super::text::NOT_KEPT;
use crate::store::activity::Day;

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 130.0;
const LEFT: f64 = 36.0;
const TOP: f64 = 10.0;

/// One layer of a stacked bar: its name, its colour's class, and its count on a day.
type Series = (&'static str, &'static str, fn(&Day) -> i64);

const NOTES: [Series; 3] = [
    ("project known", "good", |day| day.placed),
    ("guessed", "fair", |day| day.inferred),
    ("fallback", "poor", |day| day.fallback),
];
const SEARCHES: [Series; 2] =
    [("found something", "good", |day| day.found), ("found nothing", "poor", |day| day.missed)];

pub fn render(period: &str, reports: &[Report]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { "agent-memory digest, " (period) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "agent-memory digest " small { (period) ", UTC" } }
                @for report in reports { (tenant(report)) }
            }
        }
    };
    page.into_string()
}

fn tenant(report: &Report) -> Markup {
    let most = report.most_recalled.first().map_or(1, |note| note.recalls);
    html! {
        h2 { (report.tenant) }
        dl {
            @for (figure, name) in report.headlines() { div { dd { (figure) } dt { (name) } } }
        }
        .plots {
            (plot("Notes written", &report.days, &NOTES))
            (plot("Searches", &report.days, &SEARCHES))
        }
        (table("Notes in doubt", &["Note", "Why"], &report.doubts, |it| html! {
            td { (word(&it.content)) " " code { (it.note) } } td { (word(&it.reason)) }
        }))
        @let columns = ["Folder", "Notes", "The route to add"];
        (table("Paths with no route", &columns, &report.unrouted, |it| html! {
            td { (word(&it.folder)) } td { (it.notes) } td { code { (word(&it.route)) } }
        }))
        (table("Most recalled", &["Note", "Recalls", "People"], &report.most_recalled, |it| html! {
            td { (word(&it.content)) " " code { (it.id) } }
            td.tight {
                svg width="80" height="10" {
                    rect.good width=(80 * it.recalls / most) height="10" {}
                }
                " " (it.recalls)
            }
            td { (it.people) }
        }))
        @let columns = ["Project", "Told", "Heeded", "Fixed", "Ignored"];
        (table("Told by the hooks", &columns, &report.effects_by_project, |it| html! {
            td { (word(&it.project)) } @for (_, count) in it.effects.named() { td { (count) } }
        }))
        @let columns = ["Note", "Told", "Heeded", "Fixed", "Ignored"];
        (table("Notes that were told", &columns, &report.effects_by_note, |it| html! {
            td { (word(&it.content)) " " code { (it.id) } }
            @for (_, count) in it.effects.named() { td { (count) } }
        }))
        @if let Some(queries) = &report.found_nothing {
            (table("Searches that found nothing", &["Query", "Times"], queries, |it| html! {
                td { (word(&it.query)) } td { (it.count) }
            }))
        } @else {
            h3 { "Searches that found nothing" }
            p { (NOT_KEPT) }
        }
        (table("Promotions", &["Note", "To", "Merged", "Run"], &report.promotions, |it| html! {
            td { (word(&it.content)) " " code { (it.note) } }
            td { (word(&it.place)) }
            td { (if it.merged { "yes" } else { "not yet" }) }
            td.tight { code { (it.run) } }
        }))
    }
}

fn table<T>(title: &str, columns: &[&str], rows: &[T], cells: impl Fn(&T) -> Markup) -> Markup {
    html! {
        h3 { (title) }
        @if rows.is_empty() { p { "None." } } @else {
            table {
                tr { @for column in columns { th { (column) } } }
                @for row in rows { tr { (cells(row)) } }
            }
        }
    }
}

/// A stacked bar for each day.
fn plot(title: &str, days: &[Day], series: &[Series]) -> Markup {
    let stacked = |day: &Day, series: &[Series]| series.iter().map(|it| it.2(day)).sum::<i64>();
    // The top of the scale is even, so that the middle line has a whole number.
    let top = (days.iter().map(|day| stacked(day, series)).max().unwrap_or(0).max(1) + 1) / 2 * 2;
    let y = |count: i64| TOP + HEIGHT * (1.0 - count as f64 / top as f64);
    let (step, labelled) = ((WIDTH - LEFT) / days.len() as f64, days.len().div_ceil(7));
    html! {
        figure {
            figcaption {
                b { (title) }
                @for (name, class, _) in series { span { i class=(class) {} (name) } }
            }
            svg viewBox={ "0 0 " (WIDTH) " " (TOP + HEIGHT + 20.0) }
                role="img" aria-label={ (title) " per day" } {
                @for count in [0, top / 2, top] {
                    line x1=(LEFT) x2=(WIDTH) y1=(y(count)) y2=(y(count)) {}
                    text x=(LEFT - 6.0) y=(y(count) + 4.0) text-anchor="end" { (count) }
                }
                @for (place, day) in days.iter().enumerate() {
                    @let x = LEFT + step * place as f64;
                    @for (below, (name, class, count)) in series.iter().enumerate() {
                        rect class=(class) x=(x + 0.15 * step) width=(0.7 * step)
                            y=(y(stacked(day, &series[..=below]))) height=(y(0) - y(count(day))) {
                            title { (day.day) ": " (count(day)) " " (name) }
                        }
                    }
                    @if place % labelled == 0 {
                        text x=(x + step / 2.0) y=(TOP + HEIGHT + 15.0) text-anchor="middle" {
                            (day.day.strftime("%-d %b"))
                        }
                    }
                }
            }
        }
    }
}
