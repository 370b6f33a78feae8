//! A promotion branch that waits to be merged, with the commands for that.

use std::fmt;

use agent_memory_client::output::terminal::{shell_line, word};
use serde::Serialize;

use crate::domain::document::Source;
use crate::service::sources::promotion::Branch;

#[derive(Serialize)]
pub struct Unmerged {
    source: String,
    branch: String,
    /// The command that shows its changes.
    read: String,
    /// The command that merges it, or pushes it for merging upstream.
    merge: String,
}

impl Unmerged {
    pub fn in_source(
        Source { name: source, folder, fetch, .. }: &Source,
        Branch { name, base }: Branch,
    ) -> Self {
        // Git has to run as the owner, whose hooks the repository has.
        let owner = users::get_user_by_uid(folder.owner)
            .filter(|it| it.uid() != users::get_effective_uid());
        let sudo =
            owner.map(|it| shell_line(&["sudo", "-u", &it.name().to_string_lossy(), "--"]) + " ");
        let git =
            sudo.unwrap_or_default() + &shell_line(&["git", "-C", &folder.path.to_string_lossy()]);
        let git = |words: &[&str]| format!("{git} {}", shell_line(words));
        let merge = match fetch {
            true => git(&["push", "--force-with-lease", "origin", &name]),
            false => format!("{} && {}", git(&["switch", &base]), git(&["merge", &name])),
        };
        Self {
            source: source.clone(),
            read: git(&["diff", &format!("{base}...{name}")]),
            merge,
            branch: name,
        }
    }
}

impl fmt::Display for Unmerged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [source, branch, read, merge] =
            [&self.source, &self.branch, &self.read, &self.merge].map(|text| word(text));
        write!(
            f,
            "\n{branch} waits in {source}. Read it and have it merged; the next `docs sync` \
             indexes it.\n  {read}\n  {merge}\n"
        )
    }
}
