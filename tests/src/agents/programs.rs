//! How each agent's own program is pointed at the stand-in model, and what it calls its tools.

use serde_json::{Value, json};

use super::model::ToolCall;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Gemini,
    Opencode,
    Copilot,
}

/// What the model does next.
#[derive(Clone)]
pub enum Step {
    Run(&'static str),
    /// A file of the repository, with the agent's own tool if it has one.
    Read(&'static str),
    /// One of our tools.
    Call(&'static str, Value),
    /// Runs a command, and says that the context will soon have to be compacted.
    RunInAFullContext(&'static str),
    /// For Codex, with the subagent's prompt.
    Delegate(&'static str),
}

impl Agent {
    /// A file that the agent needs before it starts, from the home folder, with its text.
    pub(super) fn settings(self, url: &str) -> (&'static str, String) {
        match self {
            Self::ClaudeCode => (".claude/settings.json", "{}".into()),
            Self::Codex => (
                ".codex/config.toml",
                format!(
                    "model = 'gpt-5.4'\nmodel_provider = 'standin'\nanalytics.enabled = false\n\n[model_providers.standin]\n\
                     name = 'standin'\nbase_url = '{url}/v1'\nwire_api = 'responses'\n"
                ),
            ),
            Self::Gemini => {
                let security = json!({ "auth": { "selectedType": "gemini-api-key" } });
                (".gemini/settings.json", json!({ "security": security }).to_string())
            }
            Self::Opencode => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": { "baseURL": format!("{url}/v1"), "apiKey": "made-up" },
                    "models": { "m": { "limit": { "context": 200_000, "output": 32_000 } } },
                });
                let settings = json!({ "model": "standin/m", "provider": { "standin": provider } });
                (".config/opencode/opencode.json", settings.to_string())
            }
            Self::Copilot => (".copilot/config.json", "{}".into()),
        }
    }

    /// It answers `$prompt` and ends. It may run any command, and is allowed nothing of ours here,
    /// except in Copilot, which has no setting for that.
    pub(super) fn command_line(self, url: &str, options: &str) -> String {
        match self {
            Self::ClaudeCode => format!(
                "ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY=made-up CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
                 claude -p \"$prompt\" {options} --permission-mode default --allowedTools Bash"
            ),
            Self::Codex => format!(
                "codex exec --dangerously-bypass-hook-trust --sandbox danger-full-access {options} \"$prompt\""
            ),
            Self::Gemini => format!(
                "GOOGLE_GEMINI_BASE_URL={url} GEMINI_API_KEY=made-up GEMINI_CLI_TRUST_WORKSPACE=true \
                 gemini -m gemini-2.5-flash --allowed-tools run_shell_command {options} -p \"$prompt\""
            ),
            Self::Opencode => {
                format!(
                    "OPENCODE_DISABLE_MODELS_FETCH=1 npm_config_offline=true opencode run {options} \"$prompt\""
                )
            }
            Self::Copilot => format!(
                "COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL={url}/v1 COPILOT_MODEL=gpt-4.1 \
                 copilot --allow-tool shell --allow-tool 'agent-memory(add_memory)' \
                 --allow-tool 'agent-memory(update_memory)' {options} -p \"$prompt\""
            ),
        }
    }

    pub(super) fn call_for(self, step: &Step, repository: &str) -> ToolCall {
        let (mut namespace, mut tokens) = (None, 10);
        let (name, arguments) = match (step, self) {
            (Step::Run(command), _) => self.shell(command),
            (Step::RunInAFullContext(command), _) => {
                tokens = self.tokens_of_a_full_context();
                self.shell(command)
            }
            (Step::Read(file), Self::Codex) => self.shell(&format!("sed -n 1,80p {file}")),
            (Step::Read(file), _) => {
                let (name, argument) = match self {
                    Self::Gemini => ("read_file", "file_path"),
                    Self::Opencode => ("read", "filePath"),
                    Self::Copilot => ("view", "path"),
                    _ => ("Read", "file_path"),
                };
                (name.into(), json!({ argument: format!("{repository}/{file}") }))
            }
            (Step::Call(tool, arguments), _) => {
                let prefix = match self {
                    Self::ClaudeCode => "mcp__agent-memory__",
                    Self::Codex => "",
                    Self::Gemini => "mcp_agent-memory_",
                    Self::Opencode => "agent-memory_",
                    Self::Copilot => "agent-memory-",
                };
                namespace = Some("mcp__agent_memory");
                // A test of the plugin gives the whole name.
                (
                    if tool.starts_with("mcp__") { "" } else { prefix }.to_owned() + tool,
                    arguments.clone(),
                )
            }
            (Step::Delegate(prompt), _) => {
                namespace = Some("multi_agent_v1");
                ("spawn_agent".into(), json!({ "message": prompt }))
            }
        };
        ToolCall { name, namespace, arguments, tokens }
    }

    fn shell(self, command: &str) -> (String, Value) {
        let (name, arguments) = match self {
            Self::ClaudeCode => ("Bash", json!({ "command": command })),
            Self::Codex => ("exec_command", json!({ "cmd": command })),
            Self::Gemini => ("run_shell_command", json!({ "command": command })),
            Self::Opencode | Self::Copilot => {
                ("bash", json!({ "command": command, "description": "run" }))
            }
        };
        (name.into(), arguments)
    }

    /// A little less than the size at which it compacts, for the model that it is told it has.
    fn tokens_of_a_full_context(self) -> u64 {
        match self {
            Self::ClaudeCode => 900_000,
            Self::Codex => 220_000,
            Self::Gemini => 480_000,
            Self::Opencode => 150_000,
            Self::Copilot => 46_000,
        }
    }
}
