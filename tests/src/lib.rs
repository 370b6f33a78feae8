//! What the tests of the built programs stand on. `docs/testing.md` says which to choose.
//!
//! | type | what a test gets | needs root |
//! |---|---|---|
//! | [`Private`] | A private store in a throwaway home folder | no |
//! | [`LocalTeam`] | The same, with several members and two tenants | no |
//! | [`Team`] | A team server on a throwaway Debian host | yes |
//! | [`Workstation`] | A private store on such a host | yes |
//! | [`agents::Laptop`] | A real coding agent, as a member of such a team | yes |

pub mod agents;
mod built;
mod dice;
mod host;
mod http;
mod local_team;
mod mcp;
mod mirror;
mod port;
mod private;
mod processes;
mod provider;
mod ran;
mod sandbox;
mod team;
mod workstation;

use std::path::Path;
use std::sync::Once;
use std::time::{Duration, Instant};
use std::{env, process, thread};

pub use self::built::{program, target_folder};
pub use self::dice::{dice, effort, mutate, soak_seed};
pub use self::host::Host;
pub use self::http::{Http, Reply};
pub use self::local_team::LocalTeam;
pub use self::mcp::Mcp;
pub use self::port::Port;
pub use self::private::Private;
pub use self::processes::{Process, processes_of};
pub use self::provider::Provider;
pub use self::ran::{Background, Ran, Run};
pub use self::sandbox::Sandbox;
pub use self::team::{Database, Team};
pub use self::workstation::Workstation;

const PSQL: &str = "psql --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1";

/// The database of a [`Team`] or a [`LocalTeam`]. Its tenants are `administrator` and the
/// developers'.
pub trait Tenants {
    const DEVELOPERS: &str;
    /// What comes before a tenant's name in the name of its database role.
    fn role_prefix(&self) -> &str;

    fn superuser_sql(&self, sql: &str) -> String;

    /// Runs SQL as one tenant's database role, with another's password if they differ.
    fn raw_sql(&self, tenant: &str, password_of: &str, sql: &str) -> Ran;

    fn log_in_without_a_password(&self, tenant: &str) -> Ran;
}

/// Waits for something that has to happen. The limit is there to end a failing test, not to time
/// it.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_secs(90), "it never came true that {what}");
        // A long wait asks less often, and leaves the processor to other tests.
        thread::sleep(
            (began.elapsed() / 10).clamp(Duration::from_millis(30), Duration::from_secs(1)),
        );
    }
}

/// One field of each item of a JSON list, as text.
pub fn each(list: &serde_json::Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is no list")).iter();
    items.map(|item| item[field].as_str().map_or(item[field].to_string(), String::from)).collect()
}

/// Ends this process if `scripts/test` is killed. No signal would get here through cargo and sudo.
fn end_with_the_script() {
    static WATCH: Once = Once::new();
    let Ok(script) = env::var("TEST_SCRIPT_PID") else { return };
    WATCH.call_once(|| {
        thread::spawn(move || {
            while Path::new(&format!("/proc/{script}/cwd")).exists() {
                thread::sleep(Duration::from_millis(200));
            }
            process::exit(1)
        });
    });
}
