//! `get_overview` and `suggest`.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use agent_memory_api::tools::{
    Activity, GetOverview, Overview, Page, ProjectHealth, Suggest, Suggestion, Week,
};
use agent_memory_api::{Concern, Memory, project};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::views;
use crate::domain::failure::Outcome;
use crate::service::call::Call;
use crate::service::notes::scope;
use crate::service::paging;
use crate::store::projects::Project;

/// The largest are chosen among this many projects.
const PROJECTS_COUNTED: usize = 10_000;
const PROJECTS_SHOWN: usize = 100;
const NOTES_SHOWN: i64 = 5;
const WEEKS: i32 = 26;
const RECENT_DAYS: i32 = 28;

pub async fn get(call: &mut Call, request: GetOverview) -> Outcome<Overview> {
    let tx = call.read().await?;
    let only = scope::name_for_filter(call, &tx, request.project.as_deref()).await?;
    let only = only.as_deref().map(project::key);
    let today = tx.now().await?.to_zoned(TimeZone::UTC).date();
    let monday = today - today.weekday().to_monday_zero_offset().days();
    let first = monday - (WEEKS - 1).weeks();
    let (mut days, mut projects, waiting, unsound) = tokio::try_join!(
        tx.activity(only.as_deref(), first),
        tx.projects("", PROJECTS_COUNTED),
        tx.count_waiting(only.as_deref()),
        tx.count_unsound(only.as_deref()),
    )?;
    let [mut helpful, mut noisy] = [Vec::new(), Vec::new()];
    for (list, has_helped) in [(&mut helpful, true), (&mut noisy, false)] {
        for (id, effects) in tx.by_effect(only.as_deref(), first, has_helped, NOTES_SHOWN).await? {
            list.extend(
                tx.note(&id).await?.map(|note| Memory { effects, ..views::listed(&note, 0) }),
            );
        }
    }
    call.commit(tx, &Vec::from_iter(helpful.iter().chain(&noisy).map(|it| it.id.clone()))).await?;

    // A note that is dated ahead counts as today's.
    days.iter_mut().for_each(|(day, _)| *day = today.min(*day));
    let week = |start: Date| {
        let end = start + 1.week();
        Week { start, total: sum(&days, ..end).added, activity: sum(&days, start..end) }
    };
    projects.retain(|it| only.as_ref().is_none_or(|only| project::key(&it.name) == *only));
    projects.sort_by_key(|it| -it.count);
    let health = |Project { name, count, .. }| ProjectHealth {
        notes: count,
        unsound: of_project(&unsound, &name),
        concerns: of_project(&waiting, &name),
        name,
    };
    let notes = sum(&days, ..).added;
    Ok(Overview {
        notes,
        sound: notes - unsound.iter().map(|(.., count)| count).sum::<i64>(),
        recent: sum(&days, today - (RECENT_DAYS - 1).days()..),
        weeks: first.series(1.week()).take(WEEKS as usize).map(week).collect(),
        projects: paging::page(projects.into_iter().map(health), PROJECTS_SHOWN),
        helpful,
        noisy,
    })
}

fn sum(days: &[(Date, Activity)], span: impl RangeBounds<Date>) -> Activity {
    let mut sum = Activity::default();
    for (_, Activity { added, stale, uses, effects }) in
        days.iter().filter(|it| span.contains(&it.0))
    {
        sum.added += added;
        sum.stale += stale;
        sum.uses += uses;
        sum.effects.told += effects.told;
        sum.effects.heeded += effects.heeded;
        sum.effects.fixed += effects.fixed;
        sum.effects.ignored += effects.ignored;
    }
    sum
}

fn of_project(counts: &[(String, Concern, i64)], name: &str) -> BTreeMap<String, i64> {
    let key = project::key(name);
    let own = counts.iter().filter(|(project, ..)| *project == key);
    own.map(|(_, concern, count)| (concern.to_string(), *count)).collect()
}

pub async fn suggest(call: &Call, Suggest { kind, text }: Suggest) -> Outcome<Page<Suggestion>> {
    let tx = call.read().await?;
    let found = tx.suggestions(kind, &text.unwrap_or_default()).await?;
    call.commit(tx, &[]).await?;
    let suggestions = found.into_iter().map(|(value, label)| Suggestion { value, label });
    Ok(Page { results: paging::page(suggestions, usize::MAX), next_cursor: None })
}
