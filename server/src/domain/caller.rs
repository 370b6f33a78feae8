//! Who is calling. A door produces this; no argument of a call can change it.

use agent_memory_api::limits::MAX_NAME_BYTES;

/// A tenant is a role: everyone with the role shares one memory, walled off from every other.
pub type Tenant = mcp_platform::names::RoleName;

/// How the id of a session starts when its writer named none: over stdio, and over HTTP.
pub const UNNAMED_SESSION: &str = "connection-";
pub const DAILY_SESSION: &str = "day-";
/// How the name of a caller from an OIDC issuer starts. No member's name has a colon.
pub const OIDC_USER: &str = "oidc:";

pub fn unnamed_session() -> String {
    format!("{UNNAMED_SESSION}{}", super::random::digits::<10>())
}

/// Whether a client's own name for its session can be stored as it is.
pub fn is_a_session_id(id: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic())
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub tenant: Tenant,
    pub user: String,
    pub door: Door,
    /// Where the call seems to come from. A hint for the audit record, never identity.
    pub address: String,
    /// The session of writes that name none.
    pub session_id: String,
    pub permission: Permission,
    /// The id of the key to the HTTP door that the call came with.
    pub key_id: Option<String>,
    /// A name to show for a `user` that nobody could read. The caller may have chosen it.
    pub readable_name: Option<String>,
}

impl Caller {
    /// One who may write, and who has no address and no session.
    pub fn new(tenant: Tenant, user: &str, door: Door) -> Self {
        let (address, session_id, permission, key_id, readable_name) = Default::default();
        let user = user.into();
        Self { tenant, user, door, address, session_id, permission, key_id, readable_name }
    }

    pub fn is_read_only(&self) -> bool {
        self.permission == Permission::ReadOnly
    }
}

/// Each has its own login to the database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Permission {
    #[default]
    ReadWrite,
    ReadOnly,
}

impl Permission {
    pub fn new(is_read_only: bool) -> Self {
        if is_read_only { Self::ReadOnly } else { Self::ReadWrite }
    }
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
