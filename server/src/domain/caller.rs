//! Who is calling. A door produces this; no argument of a call can change it.

/// A tenant is a role: everyone with the role shares one memory, walled off from every other.
pub type Tenant = mcp_platform::names::RoleName;

/// How the id of a session starts when its writer named none: over stdio, and over HTTP.
pub const UNNAMED_SESSION: &str = "connection-";
pub const DAILY_SESSION: &str = "day-";

#[derive(Clone, Debug)]
pub struct Caller {
    pub tenant: Tenant,
    pub user: String,
    pub door: Door,
    /// Where the call seems to come from. A hint for the audit record, never identity.
    pub address: String,
    /// The session of writes that name none.
    pub session_id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Door {
    Ssh,
    Local,
    HttpKey,
    HttpOidc,
    HttpProxy,
    /// No door: the worker acts on its own, and leaves audit records too.
    Worker,
    /// Nor here: an operator's command, or its timer.
    Operator,
}
