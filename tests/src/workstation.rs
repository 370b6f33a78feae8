//! A private store on a host of its own, for a test that needs root around it.

use std::ops::Deref;

use crate::{Host, Mcp, Ran};

/// A host with the user `dev`, whose store has not been started yet.
pub struct Workstation(Host);

impl Workstation {
    pub const FOLDER: &str = "/home/dev/.local/share/agent-memory";

    pub fn boot() -> Self {
        let host = Host::boot();
        host.add_user("dev");
        Self(host)
    }

    pub fn cli(&self, arguments: &str) -> Ran {
        self.run_as("dev", &format!("agent-memory --local {arguments}"))
    }

    pub fn mcp(&self) -> Mcp {
        Mcp::open(self.command("dev", "exec agent-memory --local stdio"))
    }
}

impl Deref for Workstation {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
    }
}
