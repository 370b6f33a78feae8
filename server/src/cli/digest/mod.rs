//! `digest`: how the memory is being used, and what would make it better.

mod page;
mod text;

use std::collections::BTreeMap;
use std::path::PathBuf;

use agent_memory_client::output::terminal::{Output, shell_line};
use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use crate::domain::caller::Tenant;
use crate::domain::decision::{Decision, State, Verdict};
use crate::domain::note::Route;
use crate::domain::places;
use crate::domain::text::passages::opening;
use crate::host::installation::{Installation, Tenants};
use crate::service::call::CuratorCall;
use crate::service::curation::merges;
use crate::service::curation::review::{self, Item, Question};
use crate::service::notes::scope::Scope;
use crate::store::activity::{Day, Miss, Recalled};
use crate::store::effects::{NoteEffects, ProjectEffects};
use crate::unix;

const LISTED: i64 = 10;
const OPENING_BYTES: usize = 120;

#[derive(Args)]
pub struct Digest {
    #[command(flatten)]
    tenants: Tenants,
    /// How many days, with today
    #[arg(long, default_value_t = 7, value_parser = 1..=366)]
    days: i64,
    /// As one self-contained page with plots, in this file or else on standard output
    #[arg(long, value_name = "FILE")]
    html: Option<Option<PathBuf>>,
    /// Write the text to this file
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,
}

#[derive(Serialize)]
struct DigestResult {
    since: Timestamp,
    tenants: Vec<Report>,
}

/// The digest of one tenant.
#[derive(Serialize)]
struct Report {
    tenant: Tenant,
    notes: i64,
    /// The share of the notes for which nothing named a project.
    fallback_rate: f64,
    searches: i64,
    missed: i64,
    to_review: usize,
    days: Vec<Day>,
    unrouted: Vec<Unrouted>,
    most_recalled: Vec<Recalled>,
    /// What the hooks told outside a brief, and what followed.
    effects_by_project: Vec<ProjectEffects>,
    effects_by_note: Vec<NoteEffects>,
    /// The searches that found nothing. It is none unless their text is kept.
    found_nothing: Option<Vec<Miss>>,
    /// How many of each verdict were applied.
    applied: BTreeMap<Verdict, usize>,
    promotions: Vec<Promoted>,
    /// How many notes are stale, in conflict, rated wrong or ignored, and the newest of them.
    in_doubt: usize,
    doubts: Vec<Doubted>,
}

#[derive(Serialize)]
struct Doubted {
    note: String,
    kind: &'static str,
    content: String,
    reason: String,
}

#[derive(Serialize)]
struct Unrouted {
    folder: String,
    notes: usize,
    /// The command that adds its route.
    route: String,
}

#[derive(Serialize)]
struct Promoted {
    note: String,
    content: String,
    place: String,
    run: String,
    merged: bool,
}

impl Digest {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let today = Timestamp::now().to_zoned(TimeZone::UTC).start_of_day()?;
        let since = today.checked_sub((self.days - 1).days())?;
        let period = format!("{} to {}", since.date(), today.date());
        let mut reports = Vec::new();
        for call in installation.calls(&self.tenants, "digest").await? {
            reports.push(Report::of(&call, since.timestamp()).await?);
        }
        let (page, text) = (page::render(&period, &reports), text::render(&period, &reports));
        let mut lines = Vec::new();
        for (file, content) in
            [(self.html.as_ref().and_then(Option::as_ref), &page), (self.text.as_ref(), &text)]
        {
            if let Some(file) = file {
                unix::replace_file(&std::path::absolute(file)?, content.as_bytes(), 0o600, None)?;
                lines.push(format!("Wrote {}", file.display()));
            }
        }
        Ok(output.show(
            &DigestResult { since: since.timestamp(), tenants: reports },
            || match self.html {
                Some(None) => page,
                _ if lines.is_empty() => text,
                _ => lines.join("\n"),
            },
        )?)
    }
}

impl Report {
    async fn of(call: &CuratorCall, since: Timestamp) -> Result<Self> {
        merges::mark(call).await?;
        let queue = review::queue(call).await?;
        let doubts: Vec<_> = queue.iter().rev().filter_map(Doubted::of).collect();
        let (tx, tenant) = (call.read().await?, call.caller.tenant.clone());
        let days = tx.days(since).await?;
        let sum = |count: fn(&Day) -> i64| days.iter().map(count).sum::<i64>();
        let notes = sum(|day| day.placed + day.inferred + day.fallback);
        let mut most_recalled = tx.most_recalled(since, LISTED).await?;
        most_recalled.iter_mut().for_each(|it| it.content = opening(&it.content, OPENING_BYTES));
        let mut effects_by_note = tx.effects_by_note(since, LISTED).await?;
        effects_by_note.iter_mut().for_each(|it| it.content = opening(&it.content, OPENING_BYTES));

        let (mut applied, mut promotions) = (BTreeMap::new(), Vec::new());
        let is_news = |it: &&Decision| it.state == State::Applied && it.decided_at >= Some(since);
        for decision in tx.decided(false, i64::MAX).await?.iter().filter(is_news) {
            decision.action.inspect(|verdict| *applied.entry(*verdict).or_default() += 1);
            if let Some(promotion) = &decision.promotion
                && let Some(note) = tx.version(&decision.note, decision.version).await?
            {
                promotions.push(Promoted {
                    note: note.id.to_string(),
                    content: opening(note.content.as_str(), OPENING_BYTES),
                    place: format!("{}/{}", promotion.source, promotion.path),
                    run: decision.run.to_string(),
                    merged: promotion.merged_at.is_some(),
                });
            }
        }
        Ok(Self {
            notes,
            fallback_rate: sum(|day| day.fallback) as f64 / notes.max(1) as f64,
            searches: sum(|day| day.found + day.missed),
            missed: sum(|day| day.missed),
            to_review: queue.len(),
            in_doubt: doubts.len(),
            doubts: doubts.into_iter().take(LISTED as usize).collect(),
            unrouted: unrouted(&tenant, &tx.guessed_paths(since).await?, &tx.routes().await?),
            most_recalled,
            effects_by_project: tx.effects_by_project(since).await?,
            effects_by_note,
            found_nothing: Some(tx.misses(since, LISTED).await?)
                .filter(|_| call.backend.keeps_queries),
            days,
            applied,
            promotions,
            tenant,
        })
    }

    /// The figures at the top, each with its name.
    fn headlines(&self) -> [(String, &'static str); 6] {
        [
            (self.notes.to_string(), "team notes written"),
            (format!("{:.0}%", 100.0 * self.fallback_rate), "fallback rate"),
            (format!("{} of {}", self.missed, self.searches), "searches found nothing"),
            (self.promotions.len().to_string(), "promoted"),
            (self.in_doubt.to_string(), "in doubt"),
            (self.to_review.to_string(), "to review"),
        ]
    }
}

impl Doubted {
    fn of(item @ Item { note, question }: &Item) -> Option<Self> {
        let Question::Doubt(_, reason) = question else { return None };
        let content = opening(note.content.as_str(), OPENING_BYTES);
        Some(Self { note: note.id.to_string(), kind: item.kind(), content, reason: reason.clone() })
    }
}

/// The folders that notes were written in without a route, the busiest first.
fn unrouted(tenant: &Tenant, guessed: &[(String, String)], routes: &[Route]) -> Vec<Unrouted> {
    let mut projects_of: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (path, project) in
        guessed.iter().filter(|(path, _)| places::routed(routes, Some(path), None).is_none())
    {
        let folders = places::project_folders(path);
        let is_its_name = |folder: &&&str| project.rsplit('/').next() == Some(**folder);
        let last = path.split(['/', '\\']).rfind(|name| !name.is_empty() && !name.contains('.'));
        if let Some(folder) = folders.iter().find(is_its_name).or(folders.first()).copied().or(last)
        {
            let is_placed = *project != Scope::fallback().project;
            projects_of.entry(folder).or_default().push(if is_placed { project } else { folder });
        }
    }
    let describe = |(folder, projects): (&str, Vec<&str>)| {
        let commonest =
            projects.iter().max_by_key(|it| projects.iter().filter(|other| other == it).count());
        let (glob, project) =
            (format!("**/{}", globset::escape(folder)), commonest.unwrap_or(&folder));
        let (tenant, project) = (format!("--tenant={tenant}"), format!("--project={project}"));
        let words = ["agent-memory", "tenant", "route", &tenant, "--path", &glob, &project];
        Unrouted { folder: folder.into(), notes: projects.len(), route: shell_line(&words) }
    };
    let mut unrouted: Vec<_> = projects_of.into_iter().map(describe).collect();
    unrouted.sort_by_key(|folder| std::cmp::Reverse(folder.notes));
    unrouted.truncate(LISTED as usize);
    unrouted
}
