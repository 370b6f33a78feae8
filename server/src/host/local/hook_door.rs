//! Runs the [door for hooks](crate::doors::hooks) in a private store's worker.

use std::os::unix::net::UnixListener;
use std::{fs, thread};

use agent_memory_client::{cli, hook_socket};
use anyhow::{Context, Result, ensure};

use super::Local;
use super::components::Component;
use super::folders::private_folder;
use crate::doors::hooks;

/// The size of a main thread's stack, which is where the stdio door runs the same calls.
const STACK_BYTES: usize = 8 << 20;

impl Local {
    /// The door gets a thread of its own, so that no job holds up a hook.
    pub fn open_hook_door(&self) -> Result<()> {
        self.remove_hook_sockets();
        private_folder(&hook_socket::folder(self.root()))?;
        let socket = hook_socket::path(self.root())?;
        let listener = UnixListener::bind(&socket)
            .with_context(|| format!("cannot listen on {}", socket.display()))?;
        let root = self.root().to_owned();
        let running_site = move || {
            let local = Local::at(Some(&root))?;
            // It must not ask after the worker, which is this process.
            ensure!(local.database_is_up() && local.answers(Component::Models), "a part is down");
            Ok(local.site)
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
            let door = hooks::serve(listener, Self::tenant(), running_site);
            if let Err(error) = cli::block_on(door) {
                tracing::warn!("the door for hooks has closed: {error:#}");
            }
        })?;
        Ok(())
    }

    pub(super) fn remove_hook_sockets(&self) {
        let _ = fs::remove_dir_all(hook_socket::folder(self.root()));
    }
}
