//! What the HTTP door tells `login`.

use serde::{Deserialize, Serialize};

/// Where the door publishes its metadata (RFC 9728).
pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// The member of that metadata which holds the [`LoginHints`].
pub const HINTS: &str = "agent_memory_login";

/// What the standard metadata has no place for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoginHints {
    /// A public client that the operator has registered at the issuer.
    pub client_id: Option<String>,
    /// That client's address on loopback. Without a port, any will do.
    pub redirect_uri: Option<String>,
    /// The door's address is no audience that it accepts. Entra refuses a request that names such a resource.
    pub omits_resource: bool,
}
