//! What one run of a hook works with.

use std::time::Instant;

use anyhow::Result;

use super::own_rules::OwnRules;
use crate::agents::Agent;
use crate::agents::input::Input;
use crate::transport::connection::Connection;
use crate::transport::session::Session;
use crate::worktree::trigger_copy::TriggerCopy;
use crate::worktree::workspace::Workspace;

pub struct Occasion<'a> {
    pub agent: Agent,
    pub input: &'a Input,
    pub workspace: &'a Workspace,
    pub connection: &'a Connection,
    pub copy: &'a TriggerCopy,
    pub own_rules: OwnRules,
    /// When to stop looking at the work tree.
    pub deadline: Instant,
}

/// A connection to the server, which is opened only if it is awaited.
pub trait Dial: Future<Output = Result<Session>> {}
impl<T: Future<Output = Result<Session>>> Dial for T {}
