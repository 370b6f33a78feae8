//! `identity`: ties a caller from an OIDC issuer or a proxy to a member. Nothing else does, since a
//! user can often choose their own name or address there.

use std::fmt;

use agent_memory_client::output::terminal::{self, Output};
use agent_memory_client::table;
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use mcp_platform::names::SystemName;
use serde::Serialize;

use super::installation::Installation;
use super::key_ring::LockedRing;
use super::roster::Member;
use crate::doors::http::settings::{HttpSettings, is_a_proxy_user};
use crate::doors::keys::{KeyRing, Link};
use crate::unix;

#[derive(Subcommand)]
pub enum IdentityCommand {
    /// Make an OIDC or proxy identity act as a member, and give the member its notes
    Link {
        member: SystemName,
        #[command(flatten)]
        identity: Identity,
        /// Do not ask before its notes become the member's
        #[arg(long, short)]
        yes: bool,
    },
    /// Make an identity stand for itself again. The member keeps the notes
    Unlink(Identity),
    /// List the identities that are tied to members
    List,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Identity {
    /// The `sub` of their tokens, or the whole name that `agent-memory status` shows them
    #[arg(long, value_name = "SUBJECT")]
    oidc: Option<String>,
    /// The name that the proxy passes on
    #[arg(long, value_name = "USER")]
    proxy: Option<String>,
}

#[derive(Serialize)]
struct Linked {
    identity: String,
    /// None after `unlink`.
    user: Option<String>,
    moved_notes: u64,
}

#[derive(Serialize)]
struct LinkList {
    identities: Vec<Link>,
}

impl IdentityCommand {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let layout = &installation.site.layout;
        let linked = match self {
            Self::Link { member, identity, yes } => {
                link(installation, identity.name(installation)?, member.as_str(), yes).await?
            }
            Self::Unlink(identity) => {
                let mut ring = LockedRing::open(layout)?;
                // A link outlasts the settings that it was made under.
                let given = identity.oidc.clone();
                let given = given.filter(|it| ring.links().iter().any(|link| link.identity == *it));
                let identity = given.map_or_else(|| identity.name(installation), Ok)?;
                let count = ring.links().extract_if(.., |link| link.identity == identity).count();
                ensure!(count > 0, "{identity:?} is not linked; see `agent-memory identity list`");
                ring.save()?;
                Linked { identity, user: None, moved_notes: 0 }
            }
            Self::List => {
                let identities = KeyRing::load(&layout.key_ring())?.links;
                return Ok(output.present(&LinkList { identities })?);
            }
        };
        Ok(output.present(&linked)?)
    }
}

impl Identity {
    /// The name that the door gives it.
    fn name(self, installation: &Installation) -> Result<String> {
        if let Some(user) = self.proxy {
            ensure!(is_a_proxy_user(&user), "a proxy user's name has 1 to 200 bytes, and no colon");
            return Ok(user);
        }
        let oidc = HttpSettings::of(&installation.site.layout.settings()?)?.oidc;
        let oidc = oidc.context("agent-memory.toml has no [http.oidc], which names the issuer")?;
        let given = self.oidc.unwrap_or_default();
        let is_whole = |subject: &&str| oidc.user(subject).as_ref() == Some(&given);
        let subject = given.splitn(3, ':').nth(2).filter(is_whole).unwrap_or(&given);
        oidc.user(subject).context("a subject has 1 to 180 bytes, and no control character")
    }
}

async fn link(
    installation: &Installation,
    identity: String,
    user: &str,
    yes: bool,
) -> Result<Linked> {
    let layout = &installation.site.layout;
    let ring = KeyRing::load(&layout.key_ring())?;
    let members = installation.team().map(Member::all).transpose()?.unwrap_or_default();
    let is_member = |name: &str| {
        members.iter().any(|member| member.user.name == name)
            || ring.keys.iter().any(|key| key.http_user() == Some(name))
    };
    ensure!(
        is_member(user) || installation.team().is_none(),
        "{user} is no member, and has no key; first run `agent-memory member add {user}`"
    );
    if let Some(link) = ring.links.iter().find(|it| it.identity == identity && it.user != user) {
        bail!("{identity:?} is linked to {}; first run `agent-memory identity unlink`", link.user);
    }
    // A proxy's user may have a member's name, and then the notes under it are that member's.
    let has_own_notes = !is_member(&identity) && identity != user;
    let mut admin = installation.admin().await?;
    if has_own_notes
        && !yes
        && let notes @ 1.. = admin.count_notes_by(&identity).await?
    {
        terminal::confirm(&format!(
            "The {notes} note(s) of {identity:?}, private ones too, become those of {user}, for good."
        ))?;
    }

    // The link goes first, so that only a call that is under way can still write under the old name.
    let mut ring = LockedRing::open(layout)?;
    ring.links().retain(|link| link.identity != identity);
    ring.links().push(Link { identity: identity.clone(), user: user.into(), blocked: false });
    ring.save()?;
    drop(ring);
    let moved_notes = match has_own_notes {
        true => admin.merge_author(&identity, user, &unix::invoking_user()).await?,
        false => 0,
    };
    Ok(Linked { identity, user: Some(user.into()), moved_notes })
}

impl fmt::Display for Linked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { identity, moved_notes: notes, .. } = self;
        match &self.user {
            Some(user) => write!(f, "{identity:?} now acts as {user}, who got {notes} note(s)."),
            None => write!(f, "{identity:?} stands for itself again."),
        }
    }
}

impl fmt::Display for LinkList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table!(self.identities, identity, user, blocked))
    }
}
