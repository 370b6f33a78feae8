//! The tools, which are the same for every door. Each takes a typed request from the `api` crate,
//! calls a feature, and gives a typed result.

mod claims;
mod documents;
mod health;
mod instructions;
mod notes;
mod overview;
pub mod params;
mod prompt;
mod review;
mod search;
mod sessions;
mod triggers;
mod views;

use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;

use agent_memory_api::ServerName;
use agent_memory_api::schema::Rules;
pub use agent_memory_api::tools::Effect;
use agent_memory_api::tools::{self as api, Edit, Reply, Request};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use self::params::Arguments;
use crate::domain::caller::Caller;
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

static MEMORY: [Tool; 25] = [
    tool!(api::AddMemory, notes::add),
    tool!(api::QueryMemories, search::query),
    tool!(api::GetMemory, notes::get),
    tool!(api::UpdateMemory, notes::update),
    tool!(api::ForgetMemory, notes::forget),
    tool!(api::RateMemory, notes::rate),
    tool!(api::ExploreGraph, service::graph::explore),
    tool!(api::ListProjects, search::projects),
    tool!(api::QuerySummaries, sessions::query),
    tool!(api::ResumeSession, sessions::resume),
    tool!(api::EndSession, sessions::end),
    tool!(api::ExportDatabase, service::notes::export),
    tool!(api::ImportDatabase, service::notes::import),
    tool!(api::Healthcheck, health::of_memory),
    tool!(api::RecallForPrompt, prompt::recall).unlisted(),
    tool!(api::RecallForBrief, claims::for_brief).unlisted(),
    tool!(api::RecallForFile, claims::for_file).unlisted(),
    tool!(api::RecallForTriggers, triggers::recall).unlisted(),
    tool!(api::ListClaims, claims::list).unlisted(),
    tool!(api::CheckPrivateReads, sessions::private_reads).unlisted(),
    tool!(api::CompleteId, notes::complete_id).unlisted(),
    tool!(api::ListConcerns, review::concerns).unlisted(),
    tool!(api::ReviewProposal, review::decide).unlisted(),
    tool!(api::ListReviews, review::list).unlisted(),
    tool!(api::GetOverview, overview::get).unlisted(),
];

static KNOWLEDGE_BASE: [Tool; 4] = [
    tool!(api::QueryDocuments, documents::query),
    tool!(api::GetDocument, knowledge::pages::get),
    tool!(api::AskKnowledgeBase, documents::ask),
    tool!(api::Healthcheck, health::of_knowledge_base),
];

/// What one MCP server offers.
#[derive(Clone, Copy)]
pub struct Toolbox {
    pub name: ServerName,
    pub instructions: &'static str,
    pub tools: &'static [Tool],
}

impl Toolbox {
    pub fn of(name: ServerName) -> Self {
        let (instructions, tools) = match name {
            ServerName::Memory => (instructions::MEMORY, &MEMORY[..]),
            ServerName::KnowledgeBase => (instructions::KNOWLEDGE_BASE, &KNOWLEDGE_BASE[..]),
        };
        Self { name, instructions, tools }
    }

    pub fn instructions_for(&self, caller: &Caller) -> &'static str {
        match self.name {
            ServerName::Memory if caller.is_read_only() => instructions::READ_ONLY_MEMORY,
            _ => self.instructions,
        }
    }

    /// The tools that agents are told of.
    pub fn listed(&self) -> impl Iterator<Item = &'static Tool> {
        self.tools.iter().filter(|tool| tool.is_listed)
    }
}

pub struct Tool {
    pub name: &'static str,
    pub effect: Effect,
    is_listed: bool,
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
        Self { name, effect, is_listed: true, rules: OnceLock::new(), derive_rules, run }
    }

    /// For a tool that only the client calls, so that it takes no room in an agent's context.
    const fn unlisted(mut self) -> Self {
        self.is_listed = false;
        self
    }

    /// A tool that writes and takes no arguments, for the tests of a door.
    #[cfg(test)]
    pub const fn for_test(name: &'static str, run: Run) -> Self {
        let derive_rules = Rules::of::<api::Healthcheck>;
        Self {
            name,
            effect: Effect::Adds,
            is_listed: true,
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

/// A result as a door sends it, with the call's warnings.
fn reply(call: &Call, result: impl Serialize) -> Outcome<Value> {
    serde_json::to_value(Reply { result, warnings: call.warnings.to_vec() })
        .map_err(|error| Code::Internal.because(error.to_string()))
}
