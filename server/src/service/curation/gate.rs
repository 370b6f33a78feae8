//! Whether a judge may act unattended: it has to agree with the fixture, and with the team.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow, ensure};
use futures_util::StreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::judge::{Case, VerdictModel};
use crate::domain::decision::Verdict;
use crate::service::call::CuratorCall;
use crate::store::decisions::Measurement;

const LEAST_PERCENT: i32 = 90;
const LEAST_REVIEWED: i32 = 30;
/// The latest, so that a judge's old merits do not cover new mistakes.
const MOST_REVIEWED: i64 = 200;
const AT_ONCE: usize = 4;

#[derive(Deserialize)]
pub struct Labelled {
    #[serde(flatten)]
    case: Case,
    verdict: Verdict,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Agreement {
    pub agreed: i32,
    pub cases: i32,
}

#[derive(Serialize)]
pub struct Trial {
    #[serde(flatten)]
    pub agreement: Agreement,
    /// For each label, how often each verdict was given, or `none`.
    pub verdicts: BTreeMap<Verdict, BTreeMap<String, usize>>,
}

#[derive(Serialize)]
pub struct Standing {
    pub fixture: Option<Agreement>,
    pub team: Agreement,
    /// None when it is open.
    pub shut_because: Option<String>,
}

/// JSON Lines, as in the fixture.
pub fn read_cases(text: &str) -> Result<Vec<Labelled>> {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let read = |(number, line)| {
        let fault = |error: serde_json::Error| error.to_string().replace(" at line 1 ", " at ");
        serde_json::from_str(line).map_err(|error| anyhow!("line {number}: {}", fault(error)))
    };
    let cases: Vec<_> =
        lines.filter(|(_, line)| !line.trim().is_empty()).map(read).collect::<Result<_>>()?;
    ensure!(!cases.is_empty(), "it has no case");
    Ok(cases)
}

/// A malformed reply counts as a wrong one.
pub async fn try_on(
    judge: &VerdictModel,
    cases: &[Labelled],
    on_progress: impl FnMut(&str),
) -> Trial {
    let given =
        verdicts(judge, cases.iter().map(|labelled| &labelled.case).collect(), on_progress).await;
    let mut trial = Trial { agreement: Agreement::default(), verdicts: BTreeMap::new() };
    for (Labelled { verdict: label, .. }, verdict) in cases.iter().zip(given) {
        trial.agreement.count(verdict == Some(*label));
        let name = verdict.map_or("none".into(), |verdict| verdict.to_string());
        *trial.verdicts.entry(*label).or_default().entry(name).or_default() += 1;
    }
    trial
}

/// Stores how the judge did on the fixture, and what it makes of the cases that the team reviewed
/// under another judge.
pub async fn record(
    call: &CuratorCall,
    judge: &VerdictModel,
    on_fixture: Agreement,
    on_progress: impl FnMut(&str),
) -> Result<()> {
    let (tx, mut reviewed) = (call.read().await?, Vec::new());
    for decision in tx.decided(true, MOST_REVIEWED).await? {
        if decision.judge != judge.name {
            let case = Case::of(&super::judged(&tx, &decision).await?, decision.section.as_ref());
            reviewed.push((decision.id, case));
        }
    }
    drop(tx);
    let given = verdicts(judge, reviewed.iter().map(|(_, case)| case).collect(), on_progress).await;
    let verdicts = reviewed.into_iter().map(|(id, _)| id).zip(given).collect();
    let (Agreement { agreed, cases }, tx) = (on_fixture, call.write().await?);
    let measurement = Measurement { measured_at: Timestamp::now(), agreed, cases, verdicts };
    tx.save_measurement(&judge.name, &measurement).await?;
    Ok(call.commit(tx, &[]).await?)
}

/// Worked out anew each time, so that fresh rejections shut it again.
pub async fn standing(call: &CuratorCall, judge: &VerdictModel) -> Result<Standing> {
    let tx = call.read().await?;
    let (measurement, mut team) = (tx.measurement(&judge.name).await?, Agreement::default());
    for decision in tx.decided(true, MOST_REVIEWED).await? {
        let measured = measurement.as_ref().and_then(|it| it.verdicts.get(&decision.id).copied());
        let own = (decision.judge == judge.name).then_some(decision.verdict);
        let agrees = |verdict: Option<_>| verdict.map_or(Some(false), |it| decision.bears_out(it));
        own.or(measured).and_then(agrees).into_iter().for_each(|agrees| team.count(agrees));
    }
    let fixture = measurement.map(|Measurement { agreed, cases, .. }| Agreement { agreed, cases });
    Ok(Standing { fixture, team, shut_because: shut_because(judge.is_model(), fixture, team) })
}

/// The first condition that the judge fails, or none if the gate is open.
fn shut_because(is_model: bool, fixture: Option<Agreement>, team: Agreement) -> Option<String> {
    match fixture {
        _ if !is_model => Some("there is no chat model".into()),
        None => {
            Some("this model and prompt are unmeasured; run `agent-memory reconcile gate`".into())
        }
        Some(fixture) if !fixture.is_enough() => Some(format!(
            "the model agrees with {fixture} of the fixture, and needs {LEAST_PERCENT}%"
        )),
        _ if team.cases < LEAST_REVIEWED => Some(format!(
            "the model is measured on {} of the team's review decisions, and needs {LEAST_REVIEWED}; \
             decide more with `agent-memory review`",
            team.cases
        )),
        _ if !team.is_enough() => Some(format!(
            "the model agrees with {team} of the team's review decisions, and needs {LEAST_PERCENT}%"
        )),
        _ => None,
    }
}

async fn verdicts(
    judge: &VerdictModel,
    cases: Vec<&Case>,
    mut on_progress: impl FnMut(&str),
) -> Vec<Option<Verdict>> {
    let mut given = Vec::new();
    let mut replies =
        futures_util::stream::iter(&cases).map(|it| judge.judge(it)).buffered(AT_ONCE);
    while let Some(reply) = replies.next().await {
        given.push(reply.ok().map(|(verdict, _)| verdict));
        on_progress(&format!("{} of {} cases", given.len(), cases.len()));
    }
    given
}

impl Agreement {
    fn count(&mut self, agrees: bool) {
        self.agreed += i32::from(agrees);
        self.cases += 1;
    }

    fn is_enough(self) -> bool {
        100 * self.agreed >= LEAST_PERCENT * self.cases
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { agreed, cases } = *self;
        write!(f, "{}% ({agreed} of {cases})", 100 * agreed / cases.max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(agreed: i32, cases: i32) -> Agreement {
        Agreement { agreed, cases }
    }

    #[test]
    fn the_gate_opens_at_ninety_percent_of_the_fixture_and_of_thirty_reviews() {
        assert_eq!(shut_because(true, Some(of(90, 100)), of(27, 30)), None);
        assert_eq!(shut_because(true, Some(of(116, 128)), of(180, 200)), None);
    }

    #[test]
    fn a_shut_gate_names_the_first_condition_that_fails() {
        let (perfect, unreviewed) = (of(100, 100), of(0, 0));
        for (is_model, fixture, team, cause) in [
            (false, Some(perfect), perfect, "there is no chat model"),
            (true, None, perfect, "unmeasured"),
            // 89.8% is not rounded up.
            (true, Some(of(115, 128)), perfect, "89% (115 of 128) of the fixture"),
            (true, Some(of(115, 128)), unreviewed, "of the fixture"),
            (true, Some(perfect), unreviewed, "measured on 0 of the team's"),
            (true, Some(perfect), of(29, 29), "measured on 29 of the team's"),
            (true, Some(perfect), of(26, 30), "86% (26 of 30) of the team's"),
            (true, Some(perfect), of(179, 200), "89% (179 of 200) of the team's"),
        ] {
            let given = shut_because(is_model, fixture, team).unwrap_or_default();
            assert!(given.contains(cause), "expected {cause:?}, got {given:?}");
        }
    }
}
