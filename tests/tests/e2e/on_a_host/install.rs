//! From a release's folder to a first recall, on a host without Rust.

use agent_memory_tests::{Database, Host, Run, Team, each, target_folder};

const NOTE: &str = "The deploy key is in the vault";
const PROGRAM: &str = "~/.local/bin/agent-memory";

/// Puts the release in `/share/release`, in place of the built programs.
pub fn bring_the_release(host: &Host) {
    for file in target_folder().join("dist").read_dir().expect("run scripts/release").flatten() {
        host.share(&file.path(), &format!("release/{}", file.file_name().display()));
    }
    host.run("rm -r /share/bin").ok();
}

#[test]
fn a_private_store_needs_no_root_no_postgresql_and_no_network() {
    let host = Host::boot();
    bring_the_release(&host);
    host.run("rm -r /usr/lib/postgresql /usr/share/{postgresql,zoneinfo}; useradd -m dev").ok();
    let damage = "cd; cp -r /share/release damaged; echo >> damaged/agent-memory-[0-9]*x86_64*.gz";
    host.run_as("dev", &format!("{damage}; sh damaged/install.sh damaged")).fails("checksum");
    assert_eq!(host.run_as("dev", "find ~/.local -type f").ok(), "");

    for user in ["dev", "root"] {
        let cli = |arguments: &str| host.run_as(user, &format!("{PROGRAM} --local {arguments}"));
        let install = || host.run_as(user, "sh /share/release/install.sh /share/release");
        install().says("Installed");
        cli(&format!("add {NOTE}")).says("Saved");
        cli("search vault").says(NOTE);
        cli("stop").ok();
        host.run_as(
            user,
            "mkdir -p ~/.cache/agent-memory; cp -r /share/models ~/.cache/agent-memory",
        )
        .ok();
        cli("status --wait").says("healthy");
        install().says("Installed");
        cli("search --mode vector where are credentials kept").says(NOTE);
        cli("backup").says("Saved");
    }
}

#[test]
fn a_served_release_brings_a_colleague_to_a_first_recall() {
    a_team_installs(&Team::bare(Database::Plain), "");
}

/// `option` is for the colleague's `install.sh`.
pub fn a_team_installs(team: &Team, option: &str) {
    bring_the_release(team);
    team.run("rm /etc/ssh/ssh_config.d/keys.conf; ln -s /share/release /var/www/html; systemctl start nginx").ok();
    let install = "curl -fsS localhost/release/install.sh | sh -s http://localhost/release";
    team.run(&format!("{install}; {PROGRAM} setup {} --database-url {}", Team::TENANTS, Team::URL))
        .ok();
    for member in ["dev1", "dev2"] {
        let laptop = format!("laptop-of-{member}");
        team.run(&format!("useradd -m {laptop}")).ok();
        team.run_as(&laptop, &format!("{install} {option}; mkdir ~/.claude")).ok();
        let welcome =
            format!("agent-memory client-config --json --member {member} --host localhost");
        let join = each(&team.run(&welcome).json()["steps"], "text").pop().unwrap();
        let joined = team.run_as(&laptop, &format!("~/.local/bin/{join} --json")).json();
        let request = each(&joined["steps"], "text").remove(0);
        team.run(&format!("{request} --role developer")).ok();
    }
    team.run_as("laptop-of-dev1", &format!("{PROGRAM} add {NOTE}; {PROGRAM} status --wait")).ok();
    team.run_as("laptop-of-dev2", &format!("{PROGRAM} doctor")).says("ok       Claude Code");
    let mut hook = team.command("laptop-of-dev2", &format!("cd; {PROGRAM} hook prompt"));
    hook.run_with(r#"{"prompt": "where is the deploy key kept?"}"#).says(NOTE);

    team.run_as(
        "laptop-of-dev2",
        &format!("ssh -O exit agent-memory; {PROGRAM} client-config --remove"),
    )
    .ok();
    // ssh itself has added the server's other host keys.
    let left = "cd; find .ssh .claude* .config -type f ! -name 'known_hosts*'";
    assert_eq!(team.run_as("laptop-of-dev2", left).ok(), "");
    team.run("! grep agent-memory ~laptop-of-dev2/.ssh/known_hosts").ok();
}
