//! The tools and the prompts as an MCP server. `initialize` and the lists need nothing but this process.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use agent_memory_api::tools::{AddMemory, QueryMemories, Request};
use agent_memory_api::{AGENT_SESSION, AUTOMATIC, ERASED_AT, ServerName};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, ListPromptsRequestMethod,
    ListPromptsResult, ListToolsResult, PaginatedRequestParams, Prompt, PromptArgument,
    PromptMessage, Role, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value};
use tokio::sync::RwLock;

use super::admission::{Admission, KeyCheck};
use crate::domain::caller::{Caller, is_a_session_id};
use crate::domain::failure::{Code, Outcome};
use crate::service::call::{Backend, Call};
use crate::service::prompts;
use crate::service::tools::{self, Effect, Tool, Toolbox};

/// A hook has under two seconds in all, and keywords alone are better than no answer.
const MODEL_TIMEOUT_OF_A_HOOK: std::time::Duration = std::time::Duration::from_millis(800);

/// Adds the agent's repository and path to the arguments of the named tool, where they lack them.
pub type AddWorkspace = Box<dyn Fn(&str, &mut Map<String, Value>) + Send + Sync>;

pub struct Server {
    /// A private store's server runs where its agent works, so it can see the repository.
    pub add_workspace: Option<AddWorkspace>,
    toolbox: Toolbox,
    backend: Backend,
    caller: Caller,
    admission: Admission,
    /// A fair lock: reads share it, and a write is seen by every call that was sent after it.
    turn: RwLock<()>,
    /// The sessions that this client has added notes to. They end when it goes.
    pub sessions: Arc<Mutex<BTreeSet<String>>>,
}

impl Server {
    pub fn new(toolbox: Toolbox, backend: Backend, caller: Caller, admission: Admission) -> Self {
        let (turn, sessions) = Default::default();
        Self { add_workspace: None, toolbox, backend, caller, admission, turn, sessions }
    }

    fn allows(&self, tool: &Tool) -> bool {
        tool.effect == Effect::Reads || !self.caller.is_read_only()
    }

    fn listed(&self) -> impl Iterator<Item = &'static Tool> {
        self.toolbox.listed().filter(|tool| self.allows(tool))
    }

    async fn run(
        &self,
        tool: &Tool,
        call: &mut Call,
        arguments: Map<String, Value>,
    ) -> Outcome<Value> {
        let _turn = match tool.effect {
            Effect::Reads => (Some(self.turn.read().await), None),
            Effect::Adds | Effect::Alters | Effect::Removes => {
                (None, Some(self.turn.write().await))
            }
        };
        match self.admission.admit().await {
            // The database would refuse it too, in less helpful words.
            Ok(()) if !self.allows(tool) => Err(Code::Forbidden.because(format!(
                "your access is read-only, and {} writes; ask an operator",
                tool.name
            ))),
            Ok(()) => tool.call(call, arguments).await,
            Err(failure) if tool.name == "healthcheck" && failure.code != Code::Unauthorized => {
                Ok(tools::unhealthy(call, &failure).await)
            }
            Err(failure) => Err(failure),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let (name, adds_the_workspace) = (self.toolbox.name, self.add_workspace.is_some());
        let capabilities = match name {
            ServerName::Memory => {
                ServerCapabilities::builder().enable_tools().enable_prompts().build()
            }
            ServerName::KnowledgeBase => ServerCapabilities::builder().enable_tools().build(),
        };
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(name.as_str(), env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::instructions::of(name, &self.caller, adds_the_workspace))
    }

    async fn list_prompts(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        if self.toolbox.name == ServerName::KnowledgeBase {
            return Err(ErrorData::method_not_found::<ListPromptsRequestMethod>());
        }
        let offered = prompts::offered(self.toolbox.name, &self.caller);
        Ok(ListPromptsResult::with_all_items(offered.map(describe_prompt).collect()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let offered = || prompts::offered(self.toolbox.name, &self.caller);
        let Some(prompt) = offered().find(|prompt| prompt.name == request.name) else {
            let asked: String = request.name.chars().take(64).collect();
            let names = Vec::from_iter(offered().map(|prompt| prompt.name));
            let message = format!("there is no prompt {asked:?} for you; you have {names:?}");
            return Err(ErrorData::invalid_params(message, None));
        };
        let argument =
            request.arguments.as_ref().and_then(|it| it.get(prompt.argument.0)?.as_str());
        let text =
            prompt.with(argument).map_err(|it| ErrorData::invalid_params(it.to_string(), None))?;
        let messages = vec![PromptMessage::new_text(Role::User, text)];
        Ok(GetPromptResult::new(messages).with_description(prompt.description).into())
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listed().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.toolbox.tools.iter().find(|tool| tool.name == request.name) else {
            let names: Vec<_> = self.listed().map(|tool| tool.name).collect();
            let asked: String = request.name.chars().take(64).collect();
            let message = format!("there is no tool {asked:?}; use {}", names.join(", "));
            return Err(ErrorData::invalid_params(message, None));
        };
        let mut call = Call::new(self.backend.clone(), self.caller.clone(), tool.name);
        call.is_automatic = context.meta.get(AUTOMATIC) == Some(&Value::Bool(true));
        let named_session = context.meta.get(AGENT_SESSION).and_then(Value::as_str);
        if let Some(session_id) = named_session.filter(|id| is_a_session_id(id)) {
            call.caller.session_id = session_id.into();
        }
        let mut arguments = request.arguments.unwrap_or_default();
        if call.is_automatic {
            // Prompts come minutes apart, and a hook has no time to connect and plan. The HTTP door
            // has its own limit on connections.
            if matches!(self.admission.key_check, KeyCheck::RoleKey { .. }) {
                self.backend.store.stay_connected();
            }
            call.backend.models = call.backend.models.with_timeout(MODEL_TIMEOUT_OF_A_HOOK);
        } else if let Some(add_workspace) = &self.add_workspace {
            add_workspace(tool.name, &mut arguments);
        }
        let work = async {
            if let Some(step) = context.meta.get(agent_memory_api::STEP) {
                crate::service::tools::join_step(&mut call, step)?;
            }
            self.run(tool, &mut call, arguments).await
        };
        let outcome = context.ct.run_until_cancelled(work).await;
        let mut result = match outcome
            .unwrap_or_else(|| Err(Code::Cancelled.because("the client cancelled the call")))
        {
            Ok(result) => {
                let session = call.session_added_to.take().filter(|_| !call.is_automatic);
                self.sessions.lock().expect("no holder panics").extend(session);
                CallToolResult::structured(result)
            }
            Err(failure) => {
                call.record_failure(&failure).await;
                CallToolResult::error(vec![ContentBlock::text(failure.to_string())])
            }
        };
        if let Some(erased_at) = self.backend.store.erased_at() {
            result
                .meta
                .get_or_insert_default()
                .insert(ERASED_AT.into(), erased_at.to_string().into());
        }
        tracing::debug!(
            tool = tool.name,
            request = call.request_id,
            failed = result.is_error,
            "answered"
        );
        Ok(result.into())
    }
}

fn describe(tool: &Tool) -> rmcp::model::Tool {
    let annotations = match tool.effect {
        Effect::Reads => ToolAnnotations::new().read_only(true),
        effect => ToolAnnotations::new().read_only(false).destructive(effect == Effect::Removes),
    };
    let (description, schema) = (tool.rules().description.clone(), tool.rules().flat_schema());
    let mut described = rmcp::model::Tool::new(tool.name, description, schema)
        .with_annotations(annotations.open_world(false));
    described.title = tool.title.map(String::from);
    // Claude Code otherwise shows its model only the tool's name, until the model searches for it.
    if [AddMemory::TOOL, QueryMemories::TOOL].contains(&tool.name) {
        described.meta.get_or_insert_default().insert("anthropic/alwaysLoad".into(), true.into());
    }
    described
}

fn describe_prompt(prompt: &prompts::Prompt) -> Prompt {
    let (name, purpose) = prompt.argument;
    let argument = PromptArgument::new(name).with_description(purpose).with_required(false);
    Prompt::new(prompt.name, Some(prompt.description), Some(vec![argument]))
        .with_title(prompt.title)
}
