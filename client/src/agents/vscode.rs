//! VS Code. It has its own list of servers, and runs the hooks of Copilot CLI.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use jsonc_parser::cst::CstObject;

use super::settings::hooks::Hooks;
use super::settings::servers::{self, Reach};
use super::{Agent, Facts, Profile};
use crate::user_files;

pub struct Vscode;

impl Profile for Vscode {
    fn facts(&self) -> Facts {
        Facts {
            includes: Some(Agent::Copilot),
            servers_key: "servers",
            ..Facts::usual(
                "VS Code",
                "the file that `MCP: Open User Configuration` opens",
                &super::copilot::HOOKS,
            )
        }
    }

    fn servers_file(&self) -> Result<PathBuf> {
        let folder = match env::consts::OS {
            "macos" => user_files::home()?.join("Library/Application Support"),
            "windows" => user_files::folder("APPDATA", "AppData/Roaming")?,
            _ => user_files::folder("XDG_CONFIG_HOME", ".config")?,
        };
        Ok(folder.join("Code/User/mcp.json"))
    }

    fn describe_server(&self, entry: &CstObject, reach: &Reach) -> Result<()> {
        servers::describe(entry, reach, "${env:NAME}")
    }

    fn hooks_file(&self) -> Result<PathBuf> {
        Agent::Copilot.hooks_file()
    }

    fn describe_hooks(&self, _wanted: &Hooks) -> Result<(String, String)> {
        Ok(("it runs the hooks of Copilot CLI".into(), String::new()))
    }
}
