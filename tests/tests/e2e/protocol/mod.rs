//! The protocol tier: the doors, and the clients and commands that use them, as any user.

mod agents;
mod brief;
mod client_config;
mod clients;
mod code_hooks;
mod commands;
mod connect;
mod hooks;
mod http;
mod limits;
mod over_http;
mod over_stdio;
mod page;
mod prompt_hook;
mod stdio;
mod tidying;
mod tool_hooks;
