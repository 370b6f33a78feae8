//! The tools, which are the same for every door. Each takes a typed request from the `api` crate,
//! calls a feature, and gives a typed result.

mod claims;
mod documents;
mod health;
pub mod instructions;
mod notes;
mod overview;
pub mod params;
mod prompt;
mod review;
mod search;
mod sessions;
mod told;
mod triggers;
mod views;

use std::panic::AssertUnwindSafe;
use std::sync::{LazyLock, OnceLock};

use agent_memory_api::ServerName;
use agent_memory_api::limits::MAX_RESULTS;
use agent_memory_api::record::Record;
use agent_memory_api::schema::Rules;
pub use agent_memory_api::tools::Effect;
use agent_memory_api::tools::{self as api, Edit, Reply, Request, Step};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use self::params::Arguments;
use crate::domain::failure::{Code, Failure, Outcome};
use crate::service::call::Call;
use crate::service::{self, knowledge};

/// The tool of a request's type, served by a function from that request to its result.
macro_rules! tool {
    ($request:ty, $serve:path) => {
        Tool::new::<$request>(|call, arguments| {
            Box::pin(async move {
                let request: $request = arguments.read()?;
                let result: <$request as Request>::Result = $serve(&mut *call, request).await?;
                reply(call, result)
            })
        })
    };
}

static MEMORY: [Tool; 32] = [
    tool!(api::AddMemory, notes::add).listed_as("Save a note"),
    tool!(api::QueryMemories, search::query).listed_as("Search notes"),
    tool!(api::GetMemory, notes::get).listed_as("Read a note"),
    tool!(api::UpdateMemory, notes::update).listed_as("Edit a note"),
    tool!(api::ForgetMemory, notes::forget).listed_as("Forget a note"),
    tool!(api::RateMemory, notes::rate).listed_as("Rate a note"),
    tool!(api::ExploreGraph, service::graph::explore).listed_as("Follow links"),
    tool!(api::ListProjects, search::projects).listed_as("List projects"),
    tool!(api::QuerySummaries, sessions::query).listed_as("Search sessions"),
    tool!(api::ResumeSession, sessions::resume).listed_as("Resume a session"),
    tool!(api::EndSession, sessions::end).listed_as("End a session"),
    tool!(api::ExportDatabase, service::notes::export).listed_as("Export notes"),
    tool!(api::ImportDatabase, service::notes::import).listed_as("Import notes"),
    tool!(api::JudgeProposal, review::judge).listed_as("Judge a proposal"),
    tool!(api::Healthcheck, health::of_memory).listed_as("Check health"),
    tool!(api::RecallForPrompt, prompt::recall),
    tool!(api::RecallForBrief, claims::for_brief),
    tool!(api::RecallForFile, claims::for_file),
    tool!(api::RecallForTriggers, triggers::recall),
    tool!(api::RecordTold, told::record),
    tool!(api::ListTold, told::list),
    tool!(api::ListToldSessions, told::sessions),
    tool!(api::ListClaims, claims::list),
    tool!(api::CheckPrivateReads, sessions::private_reads),
    tool!(api::CompleteId, notes::complete_id),
    tool!(api::ListConcerns, review::concerns),
    tool!(api::ReviewProposal, review::decide),
    tool!(api::ListReviews, review::list),
    tool!(api::ForgetNotes, service::notes::runs::forget),
    tool!(api::UndoRun, service::notes::runs::undo),
    tool!(api::GetOverview, overview::get),
    tool!(api::Suggest, overview::suggest),
];

static KNOWLEDGE_BASE: [Tool; 4] = [
    tool!(api::QueryDocuments, documents::query).listed_as("Search documents"),
    tool!(api::GetDocument, knowledge::pages::get).listed_as("Read a document"),
    tool!(api::AskKnowledgeBase, documents::ask).listed_as("Ask the documents"),
    tool!(api::Healthcheck, health::of_knowledge_base).listed_as("Check health"),
];

/// What one MCP server offers.
#[derive(Clone, Copy)]
pub struct Toolbox {
    pub name: ServerName,
    pub tools: &'static [Tool],
}

impl Toolbox {
    pub fn of(name: ServerName) -> Self {
        let tools = match name {
            ServerName::Memory => &MEMORY[..],
            ServerName::KnowledgeBase => &KNOWLEDGE_BASE[..],
        };
        Self { name, tools }
    }

    /// The tools that agents are told of.
    pub fn listed(&self) -> impl Iterator<Item = &'static Tool> {
        self.tools.iter().filter(|tool| tool.title.is_some())
    }
}

pub struct Tool {
    pub name: &'static str,
    pub effect: Effect,
    /// None for a tool that only the client calls, so that it takes no room in an agent's context.
    pub title: Option<&'static str>,
    /// The rules are derived on first use, so that a process pays only for the tools that it serves.
    rules: OnceLock<Rules>,
    derive_rules: fn() -> Rules,
    run: Run,
}

pub type Run = for<'a> fn(&'a mut Call, Arguments) -> BoxFuture<'a, Outcome<Value>>;

impl Tool {
    const fn new<R: Request + JsonSchema>(run: Run) -> Self {
        let (name, effect) = (R::TOOL, R::EFFECT);
        let derive_rules = Rules::of::<R>;
        Self { name, effect, title: None, rules: OnceLock::new(), derive_rules, run }
    }

    /// Lists it for agents, under a title for people.
    const fn listed_as(mut self, title: &'static str) -> Self {
        self.title = Some(title);
        self
    }

    /// A tool that writes and takes no arguments, for the tests of a door.
    #[cfg(test)]
    pub const fn for_test(name: &'static str, run: Run) -> Self {
        let derive_rules = Rules::of::<api::Healthcheck>;
        Self {
            name,
            effect: Effect::Adds,
            title: Some(name),
            rules: OnceLock::new(),
            derive_rules,
            run,
        }
    }

    /// Its description and its arguments.
    pub fn rules(&self) -> &Rules {
        self.rules.get_or_init(self.derive_rules)
    }

    pub async fn call(&self, call: &mut Call, raw: Map<String, Value>) -> Outcome<Value> {
        let work = async {
            let names: Value = raw.keys().cloned().collect();
            let arguments = params::parse(&self.rules().fields, raw, &mut call.warnings);
            // A short secret could be guessed from its hash, so only masked values are hashed.
            let hashed =
                arguments.as_ref().map_or_else(|_| names.to_string(), Arguments::to_string);
            call.arguments_hash = hex::encode(Sha256::digest(hashed));
            (self.run)(call, arguments?).await
        };
        AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_panic| {
            Err(Code::Internal
                .because(format!("{} hit a bug and was rolled back; please report it", self.name)))
        })
    }
}

/// What `healthcheck` says when a door cannot let the call through.
pub async fn unhealthy(call: &Call, failure: &Failure) -> Value {
    serde_json::to_value(health::unhealthy(call, failure).await).expect("a result is JSON")
}

/// Holds an edit that an operator gives to the limits and the masking of `update_memory`.
pub fn check_edit(edit: &Edit) -> Outcome<Edit> {
    let Ok(Value::Object(fields)) = serde_json::to_value(edit) else {
        unreachable!("a struct is an object")
    };
    params::parse(&Rules::of::<Edit>().fields, fields, &mut Default::default())?.read()
}

/// Makes a call a part of the step that its `_meta` describes.
pub fn join_step(call: &mut Call, step: &Value) -> Outcome<()> {
    static RULES: LazyLock<Rules> = LazyLock::new(Rules::of::<Step>);
    let fields = step.as_object().filter(|it| {
        it.get("seen").and_then(Value::as_array).is_none_or(|seen| seen.len() <= MAX_RESULTS)
    });
    let fields = fields.ok_or_else(|| {
        Code::InvalidArgument
            .because(format!("a step is an object, and has seen {MAX_RESULTS} notes at most"))
    })?;
    let Step { run, seen } =
        params::parse(&RULES.fields, fields.clone(), &mut call.warnings)?.read()?;
    (call.run, call.seen) = (run, seen);
    Ok(())
}

/// Holds a record from a source's rules file to the limits and the masking of `import_database`.
pub fn check_record(record: Value) -> Outcome<Record> {
    static RULES: LazyLock<Rules> = LazyLock::new(Rules::of::<Record>);
    let fields = if let Value::Object(fields) = record { fields } else { Map::new() };
    params::parse(&RULES.fields, fields, &mut Default::default())?.read()
}

/// A result as a door sends it, with the call's warnings.
fn reply(call: &Call, result: impl Serialize) -> Outcome<Value> {
    serde_json::to_value(Reply { result, warnings: call.warnings.to_vec() })
        .map_err(|error| Code::Internal.because(error.to_string()))
}
