//! Adds to an agent's calls where it is working: the repository, the branch, the commit and the
//! session. What the agent says itself is left alone.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, io};

use agent_memory_api::project;
use agent_memory_api::tools::{
    AddMemory, EndSession, ListProjects, QueryMemories, Request, UpdateMemory,
};
use serde_json::{Map, Value, json};

use crate::agents::session_id::AgentSession;
use crate::worktree::checkout::{Checkout, Position, Stamp};
use crate::worktree::workspace::Workspace;

/// While `HEAD` stays, a burst of notes asks git only once whether the work tree has changes.
const POSITION_LASTS: Duration = Duration::from_secs(2);

pub struct Locator {
    /// Where the agent was started.
    folder: PathBuf,
    session: Option<AgentSession>,
    /// Running git takes a while, so the last answer is kept.
    last: Mutex<Option<Known>>,
}

struct Known {
    folder: PathBuf,
    workspace: Workspace,
    position: Option<(Instant, [Stamp; 2], Position)>,
}

impl Locator {
    pub fn of_this_process() -> io::Result<Self> {
        // Claude Code and Cursor name the folder, and may start a server in another.
        let of_cursor = env::var("WORKSPACE_FOLDER_PATHS").unwrap_or_default();
        let named = env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from).into_iter();
        let named =
            named.chain(of_cursor.split(',').map(PathBuf::from)).find(|it| it.is_absolute());
        let folder = named.map_or_else(env::current_dir, Ok)?;
        Ok(Self { folder, session: AgentSession::of_this_process(), last: Mutex::default() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Says whether the tool is one that takes a workspace, and the call lacked one.
    pub fn fill_in(&self, tool: &str, arguments: &mut Map<String, Value>) -> bool {
        if let Some(session) = &self.session {
            add_session(tool, arguments, || session.id());
        }
        let takes_one = [AddMemory::TOOL, QueryMemories::TOOL, ListProjects::TOOL].contains(&tool);
        let lacks_one = takes_one && is_absent(arguments.get("repo"));
        if !takes_one && tool != UpdateMemory::TOOL {
            return false;
        }
        // A relative path is in this repository. An absolute one may be in another.
        let path = arguments.get("path").and_then(Value::as_str).unwrap_or_default();
        let path = self.folder.join(path.trim());
        let Some(folder) = path.ancestors().find(|folder| folder.is_dir()) else {
            return lacks_one;
        };
        let mut last = self.last.lock().expect("no holder panics");
        last.take_if(|known| known.folder != folder);
        let known = last.get_or_insert_with(|| Known {
            folder: folder.into(),
            workspace: Workspace::at(folder),
            position: None,
        });
        if lacks_one {
            add_absent(arguments, json!(known.workspace));
        }
        let Some(checkout) = known.workspace.checkout.clone() else { return lacks_one };
        if known.is_called(arguments.get("repo")) {
            shorten_paths(arguments, &checkout);
            known.add_position(tool, arguments, &checkout);
        }
        lacks_one
    }
}

impl Known {
    /// False if a call names another repository than this one.
    fn is_called(&self, repo: Option<&Value>) -> bool {
        let Some(repo) = repo.and_then(Value::as_str) else { return true };
        let Workspace { repo: own, remotes, .. } = &self.workspace;
        own.iter().chain(remotes).any(|own| project::of_remote(own) == project::of_remote(repo))
    }

    fn add_position(
        &mut self,
        tool: &str,
        arguments: &mut Map<String, Value>,
        checkout: &Checkout,
    ) {
        let has = |name| !is_absent(arguments.get(name)) && arguments[name] != false;
        let is_new = tool == AddMemory::TOOL;
        let is_restated =
            tool == UpdateMemory::TOOL && ["content", "files", "confirm"].into_iter().any(has);
        if !is_new && !is_restated || has("commit") {
            return;
        }
        let Position { branch, commit } = self.position(checkout);
        // This commit says nothing of another branch.
        if !has("branch") || arguments["branch"].as_str() == branch.as_deref() {
            add_absent(arguments, json!({ "branch": branch, "commit": commit }));
        }
    }

    fn position(&mut self, checkout: &Checkout) -> Position {
        let Some(stamp) = checkout.head_stamp() else { return checkout.position() };
        self.position.take_if(|(at, then, _)| at.elapsed() > POSITION_LASTS || *then != stamp);
        self.position.get_or_insert_with(|| (Instant::now(), stamp, checkout.position())).2.clone()
    }
}

/// Names the session in a call that saves or ends one. On a search it would be a filter.
pub fn add_session(tool: &str, arguments: &mut Map<String, Value>, id: impl FnOnce() -> String) {
    if [AddMemory::TOOL, EndSession::TOOL].contains(&tool) && is_absent(arguments.get("session_id"))
    {
        arguments.insert("session_id".into(), id().into());
    }
}

fn add_absent(arguments: &mut Map<String, Value>, additions: Value) {
    for (name, value) in additions.as_object().into_iter().flatten() {
        if is_absent(arguments.get(name)) && !value.is_null() {
            arguments.insert(name.clone(), value.clone());
        }
    }
}

/// Agents tend to name files by their absolute paths, which mean nothing to a colleague.
fn shorten_paths(arguments: &mut Map<String, Value>, checkout: &Checkout) {
    for (_, value) in
        arguments.iter_mut().filter(|(name, _)| ["file", "files"].contains(&name.as_str()))
    {
        let paths = match value {
            Value::Array(paths) => &mut paths[..],
            path => std::slice::from_mut(path),
        };
        for path in paths {
            let absolute = path.as_str().map(Path::new).filter(|it| it.is_absolute());
            if let Some(shorter) = absolute.and_then(|it| checkout.within(it)) {
                *path = shorter.into();
            }
        }
    }
}

/// A server takes a null or blank argument for none.
pub fn is_absent(argument: Option<&Value>) -> bool {
    argument.is_none_or(|value| value.as_str().map_or(value.is_null(), |it| it.trim().is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::worktree::workspace::tests::git;

    #[test]
    fn a_call_gets_the_repository_that_its_path_is_in() {
        let top = tempfile::tempdir().unwrap();
        for name in ["shop", "blog"] {
            git(top.path(), &format!("init {name}"));
            git(&top.path().join(name), &format!("remote add origin acme/{name}"));
        }
        let locator =
            Locator { folder: top.path().join("shop"), session: None, last: Mutex::default() };
        for (mut arguments, repo) in [
            (json!({}), json!("acme/shop")),
            (json!({ "path": "src/new.rs", "repo": " " }), json!("acme/shop")),
            (json!({ "path": top.path().join("blog/a.md") }), json!("acme/blog")),
            (json!({ "path": top.path() }), Value::Null),
            (json!({ "repo": "own" }), json!("own")),
        ] {
            locator.fill_in("add_memory", arguments.as_object_mut().unwrap());
            assert_eq!(arguments["repo"], repo, "{arguments}");
        }
    }

    #[test]
    fn a_note_gets_the_branch_and_the_commit_unless_it_is_of_somewhere_else() {
        let tree = tempfile::tempdir().unwrap();
        for line in [
            "init -b work",
            "remote add origin acme/shop",
            "commit --allow-empty --no-gpg-sign -m a",
        ] {
            git(tree.path(), line);
        }
        let locator = Locator { folder: tree.path().into(), session: None, last: Mutex::default() };
        let filled = |tool, mut arguments: Value| {
            locator.fill_in(tool, arguments.as_object_mut().unwrap());
            arguments
        };
        let added =
            filled("add_memory", json!({ "files": [tree.path().join("src/a.rs"), "/b.rs"] }));
        assert_eq!(
            (&added["branch"], &added["files"]),
            (&json!("work"), &json!(["src/a.rs", "/b.rs"]))
        );
        assert_eq!(added["commit"].as_str().unwrap().len(), 40);
        assert_eq!(filled("update_memory", json!({ "confirm": true }))["commit"], added["commit"]);
        assert_eq!(filled("update_memory", json!({ "content": "new" }))["branch"], "work");
        for (tool, arguments) in [
            ("add_memory", json!({ "repo": "acme/blog" })),
            ("add_memory", json!({ "branch": "other" })),
            ("update_memory", json!({ "pinned": true })),
        ] {
            assert_eq!(filled(tool, arguments)["commit"], Value::Null, "{tool}");
        }
    }
}
