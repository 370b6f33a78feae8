//! `login` against a second issuer, Glewlwyd, with the refresh token in GNOME Keyring.

use agent_memory_tests::{Database, Team};

const DOOR: &str = "http://127.0.0.1:3102";
const SAVED: &str = "~/.local/state/agent-memory/logins/*.json";
const BUS: &str = "export DBUS_SESSION_BUS_ADDRESS=unix:path=$HOME/bus";

#[test]
fn both_sign_ins_work_with_glewlwyd_and_the_keyring_holds_the_refresh_token() {
    let team = Team::start(Database::Plain);
    team.share(concat!(env!("CARGO_MANIFEST_DIR"), "/host/glewlwyd").as_ref(), "bin/glewlwyd-test");
    let oidc = team.run(&format!("glewlwyd-test start {DOOR}")).ok();
    team.configure(&format!("[http]\nenabled = true\npublic_url = '{DOOR}'\n{oidc}\n")).ok();
    team.add_user("laptop");
    let run = |line: &str| {
        team.run_as("laptop", &line.replace("CLI", &format!("agent-memory --url {DOOR}")))
    };
    run(&format!(
        "{BUS}; dbus-daemon --session --fork --address $DBUS_SESSION_BUS_ADDRESS
         printf password | gnome-keyring-daemon --unlock --components=secrets > /dev/null 2>&1"
    ))
    .ok();
    let in_the_keyring =
        || run(&format!("{BUS}; secret-tool lookup service agent-memory || true")).ok();
    let expire = format!(r#"sed -i 's/"expires_at":"2[0-9]*/"expires_at":"2001/' {SAVED}"#);

    for (option, step) in [("--no-open", "approve"), ("--device", "approve-device")] {
        run(&format!(
            "{BUS}; cd; : > said; CLI login {option} 2> said & login=$!
             until grep -q http said || ! kill -0 $login; do sleep 0.05; done
             glewlwyd-test {step} \"$(awk 'NR == 1 {{ print $NF }}' said)\"; wait $login"
        ))
        .says("The refresh token is in the system's keyring");
        let first = in_the_keyring();
        assert!(first.len() > 20 && !run(&format!("cat {SAVED}")).ok().contains(&first));
        // As for an agent that does not pass the bus's address on.
        run(&format!("{expire}; CLI add signed in with {step}")).says("Saved");
        assert_ne!(in_the_keyring(), first);
    }
    assert_eq!(team.ssh("dev1").count(), 2);

    let account = format!(r#"$(grep -oP '"account":"\K\d+' {SAVED})"#);
    run(&format!(
        "{BUS}; {expire}; printf spent | secret-tool store --label x service agent-memory account {account}
         CLI status"
    ))
    .fails("the sign-in has ended");
    run("CLI logout").says("Signed out");
    assert_eq!(in_the_keyring(), "");
}
