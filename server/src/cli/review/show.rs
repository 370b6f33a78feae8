//! Proposals and decisions, as JSON and as text.

use agent_memory_client::terminal::{self, Output, shell_line, word};
use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::decision::{Decision, Promotion, Verdict};
use crate::domain::document::Source;
use crate::domain::text::passages::shorten;
use crate::service::call::Call;
use crate::service::curation::review::Item;
use crate::service::sources::promotion::Branch;
use crate::service::sources::{self, Task};

const QUOTED_BYTES: usize = 1500;

/// What a command has done, and what is left for the operator.
#[derive(Default)]
pub struct Tally {
    pub decisions: Vec<Value>,
    pub advice: Vec<String>,
    pub faults: Vec<String>,
    branches: Vec<Unmerged>,
}

#[derive(Serialize)]
struct Unmerged {
    source: String,
    branch: String,
    read: String,
    merge: String,
}

impl Unmerged {
    fn in_source(
        Source { name: source, folder, fetch, .. }: &Source,
        Branch { name, base }: Branch,
    ) -> Self {
        // Git has to run as the owner, whose hooks the repository has.
        let owner = users::get_user_by_uid(folder.owner)
            .filter(|it| it.uid() != users::get_effective_uid());
        let sudo =
            owner.map(|it| shell_line(&["sudo", "-u", &it.name().to_string_lossy(), "--"]) + " ");
        let git =
            sudo.unwrap_or_default() + &shell_line(&["git", "-C", &folder.path.to_string_lossy()]);
        let git = |words: &[&str]| format!("{git} {}", shell_line(words));
        let merge = match fetch {
            true => git(&["push", "--force-with-lease", "origin", &name]),
            false => format!("{} && {}", git(&["switch", &base]), git(&["merge", &name])),
        };
        Self {
            source: source.clone(),
            read: git(&["diff", &format!("{base}...{name}")]),
            merge,
            branch: name,
        }
    }
}

impl Tally {
    pub fn count(&mut self, id: &str, outcome: Result<Decision>, output: Output) -> Result<()> {
        match outcome {
            Ok(made) => {
                let shown = decision(&made);
                let Decision { id, run, note, state, .. } = made;
                let (kind, place) =
                    (kind(made.action), shown["place"].as_str().unwrap_or(&made.evidence.reason));
                output
                    .say(&format!("{id} of {run} is {state}: {note}, {kind}, {}", word(place)))?;
                self.decisions.push(shown);
            }
            Err(error) => self.faults.push(format!("cannot decide {id}: {error:#}")),
        }
        Ok(())
    }

    pub async fn add_merges(&mut self, call: &Call) -> Result<()> {
        let sources = call.read().await?.sources().await?;
        for source in sources {
            let Some(base) = &source.promote else { continue };
            let branch = Branch::of(&call.caller.tenant, base);
            match sources::ask(&source.folder, Task::IsPending(branch.clone())).await {
                Ok(true) => self.branches.push(Unmerged::in_source(&source, branch)),
                Ok(false) => {}
                Err(error) => self.advice.push(format!("{}: {error:#}", source.name)),
            }
        }
        Ok(())
    }

    /// `result` is an object, for `--json`.
    pub fn conclude(self, mut result: Value, output: Output) -> Result<()> {
        (result["decisions"], result["branches"]) = (json!(self.decisions), json!(self.branches));
        (result["advice"], result["errors"]) = (json!(self.advice), json!(self.faults));
        let how = |Unmerged { source, branch, read, merge }: &Unmerged| {
            let [source, branch, read, merge] =
                [source, branch, read, merge].map(|text| word(text));
            format!(
                "\n{branch} waits in {source}. Read it and have it merged; the next \
                 `docs sync` indexes it.\n  {read}\n  {merge}\n"
            )
        };
        output.show(&result, || self.branches.iter().map(how).collect())?;
        output.advise(&self.advice);
        ensure!(self.faults.is_empty(), "{}", self.faults.join("\n"));
        Ok(())
    }
}

pub fn kind(verdict: Option<Verdict>) -> &'static str {
    verdict.map_or("scope", Into::into)
}

pub fn decision(decision: &Decision) -> Value {
    let Decision { promotion, section, .. } = decision;
    let mut shown = json!(decision);
    let target = promotion.as_ref().map(|Promotion { source, path, place, .. }| {
        format!("{source}/{path}, under {:?}", place.trail.join(" > "))
    });
    shown["kind"] = kind(decision.action).into();
    shown["reason"] = decision.evidence.reason.as_str().into();
    shown["compared_with"] = json!(section.as_ref().map(|section| section.citation()));
    shown["place"] = target.map_or(shown["compared_with"].clone(), Value::from);
    shown
}

pub fn item(call: &Call, Item { note, proposal }: &Item) -> Value {
    let guess = || {
        json!({
            "id": note.id,
            "kind": kind(None),
            "note": note.id,
            "reason": note.review_reason,
        })
    };
    let mut shown = proposal.as_ref().map_or_else(guess, decision);
    shown["tenant"] = json!(call.caller.tenant);
    (shown["content"], shown["author"]) = (json!(note.content), json!(note.author));
    (shown["project"], shown["path"]) = (json!(note.project), json!(note.path));
    shown
}

pub fn item_text(item: &Value) -> String {
    let text = |key: &str| word(item[key].as_str().unwrap_or_default());
    let quoted = |heading: String, content: &Value| {
        terminal::quoted(
            heading,
            &shorten(content.as_str().unwrap_or_default().trim(), QUOTED_BYTES),
        )
    };
    let [id, kind, tenant, note, author, project] =
        ["id", "kind", "tenant", "note", "author", "project"].map(text);
    let heading = format!("{id}  [{kind}]  {tenant}: {note} by {author}, in {project}");
    let mut lines = vec![quoted(heading, &item["content"]), format!("  why: {}", text("reason"))];
    if item["run"].is_null() {
        lines.extend(item["path"].is_string().then(|| format!("  written in {}", text("path"))));
        return lines.join("\n");
    }
    let (people, days) = (&item["evidence"]["people"], &item["evidence"]["days"]);
    lines.push(format!("  recalled by {people} member(s) on {days} day(s); run {}", text("run")));
    if item["section"].is_object() {
        let heading = format!("  compared with {}", text("compared_with"));
        lines.push(quoted(heading, &item["section"]["content"]));
    }
    lines.extend((kind == "new").then(|| match item["promotion"].is_object() {
        true => format!("  it would go to {}", text("place")),
        false => "  no source takes it yet; see `docs add --promote`".into(),
    }));
    lines.join("\n")
}
