//! Keeps the [copy of the triggers](crate::worktree::trigger_copy) up to date. A hook that talks to the server
//! anyway does so as it goes. The hooks around a tool call leave it to a child process.

use std::env;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use agent_memory_api::tools::RecallForTriggers;
use anyhow::Result;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout, timeout_at};

use super::faults;
use crate::agents::Event;
use crate::transport::connection::Connection;
use crate::transport::session::Session;
use crate::worktree::trigger_copy::{Index, TriggerCopy};
use crate::worktree::workspace::Workspace;

/// An older copy is brought up to date in the background, while the hook uses it as it is.
const FRESH_FOR: Duration = Duration::from_secs(40);
/// A note has to reach a session within this time, so for an older copy the hook waits.
const USABLE_FOR: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const TIME_LIMIT_OF_A_CHILD: Duration = Duration::from_secs(30);

/// For a hook that has a session. What does not end by the deadline is left to a child, and a
/// failure does not keep the hook from answering.
pub async fn along_the_way(
    copy: &TriggerCopy,
    session: &Session,
    workspace: &Workspace,
    deadline: Instant,
) {
    match timeout_at(deadline.into(), fetch(copy, session, workspace)).await {
        Ok(outcome) => record(outcome),
        Err(_) => drop(start_child(copy, false)),
    }
}

/// For a hook that has no session. It waits only if the copy is too old, and never again for a
/// server that has not answered since.
pub async fn if_due(copy: &TriggerCopy) {
    let age = copy.age();
    if age < FRESH_FOR {
        return;
    }
    let since_attempt = copy.time_since_attempt();
    if since_attempt >= FRESH_FOR {
        let has_failed = since_attempt < age;
        match start_child(copy, has_failed) {
            Ok(mut child) if age >= USABLE_FOR && !has_failed => {
                drop(timeout(LONGEST_WAIT, child.wait()).await)
            }
            Ok(_) => {}
            Err(error) => record(Err(error)),
        }
        return;
    }
    // Another hook's child may be at work.
    while copy.age() >= USABLE_FOR
        && copy.time_since_attempt() < LONGEST_WAIT
        && !copy.is_being_retried()
    {
        sleep(Duration::from_millis(10)).await;
    }
}

/// What the child does.
pub async fn in_the_background(connection: Result<Connection>, root: &Path) {
    let work = async {
        let connection = connection?;
        let session = Session::open_for_hook(&connection).await?;
        let copy = TriggerCopy::for_folder(&connection.identity(), root)?;
        fetch(&copy, &session, &Workspace::even_without_git(root)).await
    };
    let outcome = timeout(TIME_LIMIT_OF_A_CHILD, work).await;
    record(outcome.unwrap_or_else(|_| Err(anyhow::anyhow!(super::TIMED_OUT))));
}

/// The child is this same hook, with one more option.
fn start_child(copy: &TriggerCopy, is_a_retry: bool) -> Result<Child> {
    copy.record_attempt(is_a_retry)?;
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).arg("--refresh").arg(&copy.root);
    #[cfg(unix)]
    command.process_group(0);
    Ok(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?)
}

pub async fn fetch(copy: &TriggerCopy, session: &Session, workspace: &Workspace) -> Result<()> {
    let stamp = copy.open().map(|reader| reader.index.stamp);
    let mut request = RecallForTriggers { workplace: workspace.workplace(), stamp, cursor: None };
    let first = session.call(request.clone()).await?.result;
    // The reply may have told of a purge, which deletes the copy.
    let is_current = request.stamp.take().is_some_and(|stamp| stamp == first.stamp);
    if is_current && copy.confirm().is_ok() {
        return Ok(());
    }
    let first = if is_current { session.call(request.clone()).await?.result } else { first };
    // A note that changes between two pages changes the stamp too, so the next check sees it.
    let git_folder = workspace.checkout.as_ref().map(|it| it.git_folder.clone());
    let (project, stamp, is_read_only) = (first.project, first.stamp, first.is_read_only);
    let index = Index { project, stamp, is_read_only, git_folder, ..Index::default() };
    let mut notes = first.results;
    request.cursor = first.next_cursor;
    while request.cursor.is_some() {
        let page = session.call(request.clone()).await?.result;
        notes.extend(page.results);
        request.cursor = page.next_cursor;
    }
    copy.replace(index, &notes)
}

/// `status` and `doctor` show a failure as one of the hook that depends on the copy the most.
fn record(outcome: Result<()>) {
    let cause = outcome.err().map(|error| format!("cannot update the triggers: {error:#}"));
    faults::record(&Event::BeforeTool.name(), cause.as_deref());
}
