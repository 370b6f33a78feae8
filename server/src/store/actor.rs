//! Who a transaction works for. This decides which statements it has, and which notes the database
//! lets it see.

/// One of [`Member`], [`Worker`] and [`Curator`].
pub trait Actor: Send + Sync + 'static {
    /// The name of the setting, under `memory.`, by which the database's policies know this actor.
    const SETTING: &str;
}

/// An actor that may add versions to notes.
pub trait Editor: Actor {}

/// A person or their agent, who sees the team's notes and their own private ones.
pub enum Member {}

/// A background job. It sees every note of its tenant, and changes none.
pub enum Worker {}

/// An operator who tends the knowledge base and the reconciler's decisions. It has the login of the
/// schema's owner, and the database shows it no private note.
pub enum Curator {}

impl Actor for Member {
    const SETTING: &str = "member";
}

impl Actor for Worker {
    const SETTING: &str = "worker";
}

impl Actor for Curator {
    const SETTING: &str = "curator";
}

impl Editor for Member {}
impl Editor for Curator {}
