//! The protocol tier: the doors, and the clients and commands that use them, as any user.

mod agent_settings;
mod agents;
mod brief;
mod client_config;
mod clients;
mod code_hooks;
mod commands;
mod connect;
mod handoffs;
mod hooks;
pub mod http;
mod keeper;
pub mod laptop;
mod lessons;
mod limits;
mod mcp_prompts;
mod over_http;
mod over_stdio;
mod page;
mod prompt_hook;
mod record;
mod stdio;
mod tidying;
mod tool_hooks;
