//! Starts a stdio MCP server under the role that the caller's Unix groups give.
//!
//! It runs twice. As `mcp-<name>` it is the caller, and only picks the sudo rule to use. As
//! `mcp-wrapper serve` it is the service account, believes nothing that the first run said, and
//! makes the decision.

mod command;
mod membership;
mod read_only;
mod role;
mod sudo;

use std::env;
use std::error::Error;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use mcp_platform::journal::{self, Decision};
use mcp_platform::names::{RoleName, ServiceName};
use mcp_platform::services::AllowList;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let words: Vec<String> = env::args_os().map(|word| word.to_string_lossy().into()).collect();
    let mut words = words.iter().map(String::as_str);
    let program = words.next().and_then(|path| Path::new(path).file_name()?.to_str());
    let invoked_as = program.and_then(|name| name.strip_prefix("mcp-")).unwrap_or_default();

    let mut decision = Decision::new("mcp-wrapper");
    let outcome = match (invoked_as, words.collect::<Vec<_>>().as_slice()) {
        ("wrapper", ["sudoers"]) => print_sudoers(),
        ("wrapper", ["serve", name, role]) => serve(name, role, &mut decision),
        ("wrapper", _) => Err("run `mcp-<service>`, or `mcp-wrapper sudoers` for the rules".into()),
        (name, arguments) => enter(name, arguments, &mut decision),
    };
    outcome.unwrap_or_else(|reason| decision.reject(&reason))
}

/// As the caller: find the role, and step through that role's sudo rule.
fn enter(name: &str, arguments: &[&str], decision: &mut Decision) -> Result<ExitCode> {
    let caller = membership::user(users::get_current_uid(), decision)?;
    let name: ServiceName = name.parse()?;
    let allowed = AllowList::load()?;
    let service = allowed.service(&name)?;
    decision.retag(format!("mcp-{name}"));
    if !arguments.is_empty() {
        return Err(format!("mcp-{name} takes no arguments").into());
    }

    let role = membership::role(&name, service, &caller, &membership::kernel_groups()?)?;
    // sudo would refuse a stale group too, but in its own words and with no journal line of ours.
    membership::confirm(&name, service, &caller, &role.name)?;
    let account = service.sudo_account(read_only::limit_of(service, &caller)?);
    exec(sudo::step(&name, account, role)?)
}

/// As the service account: work out who sudo acted for, and start the server in their name.
fn serve(name: &str, role: &str, decision: &mut Decision) -> Result<ExitCode> {
    decision.note("process_uid", users::get_current_uid());
    let (name, role): (ServiceName, RoleName) = (name.parse()?, role.parse()?);
    let allowed = AllowList::load()?;
    let service = allowed.service(&name)?;
    decision.retag(format!("mcp-{name}"));
    decision.note("role", &role);

    // Only sudo leads to this account and group, so from here on SUDO_UID is sudo's word.
    let account = membership::service_account(service, &role)?;
    let uid = env::var("SUDO_UID").ok().and_then(|uid| uid.parse().ok());
    let member =
        membership::user(uid.ok_or("SUDO_UID is not set; run it through sudo")?, decision)?;
    membership::confirm(&name, service, &member, &role)?;
    let read_only = read_only::limit_of(service, &member)?;
    let due = service.sudo_account(read_only);
    if account.name() != due.as_str() {
        let member = member.name().display();
        return Err(format!("the server of {member} runs only as {due}; run `mcp-{name}`").into());
    }

    let sender = match journal::peer_address() {
        Some(peer) => format!("{}@{peer}-via-ssh", member.name().display()),
        None => {
            format!("{}@{}-local", member.name().display(), nix::unistd::gethostname()?.display())
        }
    };
    decision.note("sender", &sender);
    let server = command::of_the_server(&name, service, read_only, &account, &role, &sender)?;
    decision.accept();
    exec(server)
}

fn print_sudoers() -> Result<ExitCode> {
    print!("{}", sudo::rules(&AllowList::load()?, &env::current_exe()?)?);
    Ok(ExitCode::SUCCESS)
}

fn exec(mut command: Command) -> Result<ExitCode> {
    let error = command.current_dir("/").exec();
    Err(format!("cannot start {}: {error}", command.get_program().display()).into())
}
