//! What a clone has: how much of the history, and which of its branches is the trunk.

use std::{fmt, io};

use agent_memory_api::code::is_trunk;

use crate::git::Git;

/// What a clone lacks of its history. It is shown as a sentence with the remedy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gap {
    /// The older commits.
    Shallow,
    /// The files or folders of earlier commits, as after `--filter=blob:none`.
    Partial,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shallow => "a shallow clone gives no marks; run `git fetch --unshallow`",
            Self::Partial => {
                "a partial clone lacks the earlier files, and gives no marks; run `git fetch \
                 --refetch --no-filter`, or clone without --filter"
            }
        })
    }
}

impl Git {
    pub fn gap(&self) -> io::Result<Option<Gap>> {
        let settings = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        if self.run(&["config", "--get-regexp", settings]).is_ok() {
            // The latest commits nearly always tell, and a whole history can take long.
            for extent in ["--max-count=100", "--max-count=-1"] {
                let question = ["rev-list", "--objects", "--quiet", "--missing=print", extent];
                if !self.run(&[&question[..], &[&self.head, "--"]].concat())?.is_empty() {
                    return Ok(Some(Gap::Partial));
                }
            }
        }
        Ok(self.is_shallow.then_some(Gap::Shallow))
    }

    /// The same repository as if its trunk were checked out. That is the branch with a trunk's usual
    /// name, or the remote's default, or the only one. None if there is no telling.
    pub(crate) fn at_trunk(&self) -> io::Result<Option<Self>> {
        if self.branch.as_deref().is_some_and(is_trunk) {
            return Ok(Some(self.clone()));
        }
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listed = self.run(&["for-each-ref", format, "refs/heads", "refs/remotes/origin"])?;
        let (mut tips, mut default) = (Vec::new(), None);
        for line in listed.lines() {
            let [reference, tip, target] = Vec::from_iter(line.split(' '))[..] else { continue };
            let name_of = |it| branch_name(it).unwrap_or_default();
            match name_of(reference) {
                "HEAD" => default = Some(name_of(target)),
                // The reconciler's own branches say nothing of how the team works.
                name if name.starts_with("agent-memory/") => {}
                name => tips.push((name, tip)),
            }
        }
        let names = || tips.iter().map(|(name, _)| *name);
        let only = names().next().filter(|first| names().all(|name| name == *first));
        let usual = names().find(|name| is_trunk(name));
        // A clone of a work tree takes whatever that had checked out for the default.
        let default =
            default.filter(|it| usual.is_none() || is_trunk(it) || is_for_development(it));
        let development = || names().find(|name| is_for_development(name));
        let Some(trunk) = default.or(usual).or(only).or_else(development) else {
            // A repository with no branch at all has nothing but the commit that is checked out.
            return Ok(tips.is_empty().then(|| self.clone()));
        };
        let of_trunk = tips.iter().filter(|(name, _)| *name == trunk).map(|(_, tip)| *tip);
        let latest = of_trunk.reduce(|a, b| if self.is_ancestor(a, b) { b } else { a });
        Ok(latest.map(|head| Self {
            head: head.into(),
            branch: Some(trunk.into()),
            ..self.clone()
        }))
    }
}

fn branch_name(reference: &str) -> Option<&str> {
    reference.strip_prefix("refs/heads/").or(reference.strip_prefix("refs/remotes/origin/"))
}

fn is_for_development(branch: &str) -> bool {
    ["develop", "development", "dev"].contains(&branch)
}
