//! One command brings a lost server back on a new host, or moves a tenant to another server.

use agent_memory_tests::{Database, Mcp, Run, Team, eventually};
use serde_json::json;

const NOTE: &str = "The nightly export stalls when the disk is full";
const SETTINGS: &str = "[http]\nenabled = true\n# The chat model\n[chat]\nprovider = 'openai'\n\
                        url = 'http://127.0.0.1:9'\nmodel = 'm'\nkey_file = 'key'\n";

/// A server in use, with the tokens of a bot and of a dashboard that can only read.
fn old_server() -> (Team, [String; 2]) {
    let team = Team::start(Database::Plain);
    team.configure(SETTINGS).fails("the chat provider does not work");
    team.ssh("dev1").add(NOTE);
    team.ssh("dev1").add_with(json!({ "content": "mine alone", "visibility": "private" }));
    team.ssh("admin1").add("for administrators");
    wait_for_vectors(&team);
    team.run(
        "agent-memory member add dev2 --role developer --read-only
         agent-memory identity link dev1 --proxy one --yes
         ssh-keyscan localhost > /keys/known_hosts 2> /dev/null",
    )
    .ok();
    let dashboard = team.run("agent-memory key new --role developer --user board --read-only").ok();
    let bot = team.key("developer", "bot");
    (team, [bot, dashboard])
}

/// The chat provider never answers here, so the server does not call itself healthy.
fn wait_for_vectors(team: &Team) {
    eventually("every note has its vectors", || {
        let metrics = team.run("agent-memory metrics").ok();
        metrics.contains("model_up 1") && team.sql("SELECT count(*) FROM backlog") == "0"
    });
}

/// Copies files to the same paths on another host.
fn carry(paths: &str, from: &Team, to: &Team) {
    let packed = from.run(&format!("tar -c {paths} 2> /dev/null | base64")).ok();
    to.command("root", "base64 -d | tar -x -C /").run_with(packed).ok();
}

/// As a laptop that knows the old server's host key.
const LAPTOP: &str = "ssh -T -o NoHostAuthenticationForLocalhost=no -o UserKnownHostsFile=/keys/known_hosts \
                      dev1@localhost 'mcp agent-memory'";

/// A host whose sshd has keys of its own.
fn new_host() -> Team {
    let host = Team::bare(Database::Plain);
    host.run("rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl restart ssh").ok();
    host
}

fn developers_work_as_before(team: &Team, [bot, dashboard]: &[String; 2]) {
    let mut dev1 = team.ssh("dev1");
    wait_for_vectors(team);
    assert_eq!(dev1.search("mine alone")[0], "mine alone");
    let over_http = |token| Mcp::over_http(team.http("/mc/mcp").as_holder_of(token));
    assert_eq!(over_http(bot).search("running out of storage"), [NOTE]);
    over_http(dashboard).fails("add_memory", json!({ "content": "x" }), "FORBIDDEN");
    over_http(bot).add("written after the restore");
}

#[test]
fn an_encrypted_backup_brings_everything_back_and_a_later_restore_revives_no_key() {
    let (old, tokens) = old_server();
    old.run(
        "agent-memory key revoke --role administrator; age-keygen -o /root/age.key 2> /dev/null",
    )
    .ok();
    old.run("agent-memory setup --backup-recipient $(grep AGE /root/age.key)")
        .fails("starts with age1");
    old.run("agent-memory doctor").fails("unset    backup encryption");
    old.run("agent-memory setup --backup-recipient $(age-keygen -y /root/age.key)")
        .fails("chat provider");
    old.run(
        "systemctl start agent-memory-backup; systemctl start agent-memory-verify
         cp /var/lib/agent-memory/backups/*.dump.age /root/all.age
         agent-memory backup --verify --identity /root/age.key",
    )
    .says("as they were saved");
    old.run("age -d -i /root/age.key /root/all.age > /root/plain; pg_restore -f - /root/plain")
        .says(NOTE);

    let new = new_host();
    carry("/keys /root/all.age /root/age.key", &old, &new);
    let restore = |options: &str| new.run(&format!("agent-memory restore /root/all.age {options}"));
    restore("").fails("give --identity");
    new.run("age-keygen -o /root/other.key 2> /dev/null").ok();
    restore("--identity /root/other.key").fails("not encrypted to a key in");
    new.run("test ! -e /etc/mcp").ok();
    let restored =
        restore(&format!("--identity /root/age.key --json --database-url {}", Team::URL)).json();
    assert_eq!(restored["notes"], 3);
    assert!(!restored["advice"].to_string().contains("is missing here"), "{restored:#}");

    new.run(LAPTOP).ok();
    developers_work_as_before(&new, &tokens);
    new.ssh("dev2").fails("add_memory", json!({ "content": "x" }), "FORBIDDEN");
    new.run("ssh -T admin1@localhost 'mcp agent-memory'").is_refused("unknown or revoked");
    for line in [
        "cat /etc/mcp/provider-secrets/key",
        "agent-memory identity list",
        "agent-memory tenant list | cut -c-30",
    ] {
        assert_eq!(new.run(line).ok(), old.run(line).ok());
    }
    new.run("cat /etc/mcp/agent-memory.toml").says("# The chat model");

    new.run("agent-memory member remove dev2; agent-memory key revoke --user bot").ok();
    let again = restore("--identity /root/age.key --replace --json").json();
    assert!(
        again["advice"].to_string().contains("the member dev2 of developer is missing here"),
        "{again:#}"
    );
    new.run("ssh -T dev2@localhost 'mcp agent-memory'").fails("Permission denied");
    new.http("/mc/mcp").as_holder_of(&tokens[0]).ping().is(401, "unknown or revoked");
    new.run("truncate --size -9 /root/all.age").ok();
    restore("--identity /root/age.key --replace").fails("it is damaged");
}

#[test]
fn a_plain_backup_holds_no_secret_and_restore_names_the_steps_that_remain() {
    let (old, tokens) = old_server();
    old.run("agent-memory backup /root/all.dump")
        .says("It lacks sshd's host keys, /etc/mcp/provider-secrets/key");
    let manifest =
        "grep -aoP -- '-- \\K[0-9a-f]{99,}' /root/all.dump | tr a-f A-F | basenc -d --base16";
    let manifest = old.run(manifest).ok();
    let secrets = old
        .run("awk 1 /etc/mcp/*secrets/*.password /etc/mcp/*secrets/*key /etc/mcp/secrets/db*/*")
        .ok();
    assert!(
        manifest.contains("dev2")
            && !manifest.contains("PRIVATE KEY")
            && secrets.lines().count() > 9
    );
    assert!(
        secrets
            .lines()
            .chain(tokens.iter().map(|it| &**it))
            .all(|secret| !manifest.contains(secret))
    );

    let new = new_host();
    carry("/keys /root/all.dump", &old, &new);
    let restore =
        format!("agent-memory restore /root/all.dump --json --database-url {}", Team::URL);
    // The first run ends after the notes are in, since it cannot take the members' lock.
    new.run(&format!("mkdir /run/agent-memory-members.lock; {restore}")).fails("cannot lock");
    new.run("cat /etc/mcp/secrets/keys.json; ! curl -sS 127.0.0.1:3102/healthz").says("read_only");
    let restored = new.run(&format!("rmdir /run/agent-memory-members.lock; {restore}")).json();
    let advice = restored["advice"].to_string();
    for step in [
        "put the provider's key in /etc/mcp/provider-secrets/key",
        "laptops expect the old SSH host key",
    ] {
        assert!(advice.contains(step), "{restored:#}");
    }
    developers_work_as_before(&new, &tokens);
    assert_eq!(new.ssh("admin1").search("administrators"), ["for administrators"]);
    new.run(LAPTOP).fails("Host key verification failed");
    carry("/etc/ssh/ssh_host_* /etc/mcp/provider-secrets/key", &old, &new);
    new.run(&format!("systemctl reload ssh; {LAPTOP}")).ok();
    new.run("agent-memory setup").fails("all is in place, but the chat provider");

    new.run("agent-memory uninstall").ok();
    new.run(&restore).fails("still has its keys; run `agent-memory setup` first");
    old.run_as("dev2", "cd ~/.ssh; rm authorized_keys; mkfifo authorized_keys").ok();
    old.run("timeout 60 agent-memory backup").says("the SSH keys of dev2, which cannot be read");
}

#[test]
fn a_tenant_moves_into_a_server_with_another_tenant_and_another_model() {
    let (old, tokens) = old_server();
    old.run("agent-memory backup --tenant developer /root/developer.dump").ok();
    let other = Team::bare(Database::Timescale);
    other.share_model("e5-small-v2");
    carry("/keys /root/developer.dump", &old, &other);
    // This server's dev2 is someone else.
    other.add_user("dev2");
    other.run(&format!(
        "agent-memory setup --tenant ops=ops --http --model-dir /share/models/e5-small-v2 --database-url {}
         agent-memory member add dev2 --key /keys/dev2.pub",
        Team::URL
    ))
    .ok();
    other.ssh("dev2").add("Pagers rotate on Mondays");

    let restore = "agent-memory restore /root/developer.dump --json";
    other
        .run(&format!("groupadd --users dev2 developers; {restore}"))
        .fails("its group developers is in use here");
    other.run("agent-memory tenant add developer=newcomers").ok();
    let restored = other.run(restore).json();
    assert_eq!(restored["notes"], 2);
    assert!(
        restored["advice"].to_string().contains("the member dev2 of developer is missing here"),
        "{restored:#}"
    );
    developers_work_as_before(&other, &tokens);
    let mut namesake = other.ssh("dev2");
    assert_eq!(
        namesake.search("who is on call, and the nightly export"),
        ["Pagers rotate on Mondays"]
    );
    namesake.add("still a writer");
    assert_eq!(
        other.sql("SELECT string_agg(name, ' ' ORDER BY name) FROM tenants"),
        "developer ops"
    );
    other.run("agent-memory doctor").says("ok       backlog");
}
