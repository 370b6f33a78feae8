//! The sentence of a server's instructions that depends on the connection. `connect` puts the second
//! in the place of the first, since it adds the workspace to each call.

pub const WITHOUT_THE_WORKSPACE: &str = "\
This server cannot see your working directory, so pass repo (the git remote URL) or path with \
     every search. With a note, pass branch and commit too.";

pub const WITH_THE_WORKSPACE: &str = "\
Your repository, branch and commit are added to each call, so pass path only for work in another \
     repository.";
