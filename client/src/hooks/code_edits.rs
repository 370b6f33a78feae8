//! Whether the code has been edited since some moment. A command that works after that is ordinary
//! work, and no lesson.

use std::path::Path;
use std::time::Instant;

use agent_memory_code::language;
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tokio::time::timeout_at;

use crate::agents::input::Input;
use crate::agents::touched;
use crate::user_files::session_files;
use crate::worktree::{checkout, trigger_copy};

/// Keeps the time of a tool call that edits a source file.
pub fn notice(input: &Input) -> Option<()> {
    let is_an_edit = touched::is_an_editor(input.tool_name.as_ref()?, &input.tool_input);
    if is_an_edit && touched::named_files(&input.tool_input).iter().any(|it| language::is_code(it))
    {
        session_files::write(&subject(input)?, &Timestamp::now().to_string());
    }
    Some(())
}

/// True too if a large work tree cannot be looked through by the deadline.
pub async fn have_happened_since(moment: Timestamp, input: &Input, deadline: Instant) -> bool {
    let noticed = || session_files::read(&subject(input)?)?.parse::<Timestamp>().ok();
    if noticed().is_some_and(|at| at > moment) {
        return true;
    }
    let Ok(folder) = input.folder() else { return false };
    let search = spawn_blocking(move || shows_in_the_work_tree(moment, &folder));
    !matches!(timeout_at(deadline.into(), search).await, Ok(Ok(false)))
}

/// For the edits that no hook has seen, such as the user's own and a formatter's.
fn shows_in_the_work_tree(moment: Timestamp, folder: &Path) -> bool {
    let Some(root) = trigger_copy::work_tree_of(folder) else { return false };
    let listed =
        checkout::git(root, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    let is_newer = |path: &str| {
        checkout::stamp(&root.join(path)).is_some_and(|(modified, _)| modified > moment.into())
    };
    listed.unwrap_or_default().split('\0').filter(|path| language::is_code(path)).any(is_newer)
}

fn subject(input: &Input) -> Option<String> {
    Some(format!("last edit of the code in {}", input.session_id.as_ref()?))
}
