//! `login` and `logout`, against `oidc-provider`. curl stands for the person's browser.

use std::thread;

use agent_memory_tests::{Background, LocalTeam, Mcp, Port, Ran, Run, eventually};
use serde_json::{Value, json};

use super::oidc::issuer_whose_tokens_last;

const SAVED: &str = "~/.local/state/agent-memory/logins/*.json";

/// A team whose door trusts an issuer.
pub struct Office {
    pub team: LocalTeam,
    pub url: String,
    issuer_port: Port,
    issuer: Option<Background>,
}

impl Office {
    /// `settings` go under `[http.oidc]`.
    pub fn open(token_seconds: u32, settings: &str) -> Self {
        let issuer_port = Port::reserve();
        let team = LocalTeam::behind_http(&format!(
            "public_url = 'http://{{door}}'
             [http.oidc]
             issuer = 'http://{issuer_port}'
             roles = [{{ name = 'local', group = 'engineers' }}]
             {settings}"
        ));
        let issuer = Some(issuer_whose_tokens_last(token_seconds, &team, &issuer_port));
        Self { url: format!("http://{}", team.port()), team, issuer_port, issuer }
    }

    fn line(&self, arguments: &str) -> String {
        format!("agent-memory-client --url {} {arguments}", self.url)
    }

    pub fn cli(&self, arguments: &str) -> Ran {
        self.team.run(&self.line(arguments))
    }

    /// Runs `login` while `person` acts on the line that it prints, which is in `$said`.
    fn login_while(&self, options: &str, person: &str) -> Ran {
        self.team.run(&format!(
            "cd; rm -f jar; : > said; {} 2> said & login=$!
             until grep -q http said || ! kill -0 $login; do sleep 0.05; done; said=$(head -n 1 said)
             browse() {{ curl -fsSL -c jar -b jar \"$@\"; }}
             {person}
             wait $login || {{ cat said >&2; exit 1; }}",
            self.line(&format!("login {options}"))
        ))
    }

    fn login_as(&self, who: &str) -> Ran {
        self.login_while("--no-open", &format!("browse -b who={who} \"${{said##* }}\" > page"))
    }

    fn saved(&self) -> Value {
        self.team.run(&format!("cat {SAVED}")).json()
    }

    /// Makes the saved access token as good as expired.
    fn age_the_token(&self) {
        let mut saved = self.saved();
        saved["expires_at"] = "2020-01-01T00:00:00Z".into();
        self.team.command(&format!("cat > {SAVED}")).run_with(saved.to_string()).ok();
    }

    fn prompt_hook(&self, session: &str) -> String {
        let input = json!({ "session_id": session, "prompt": "why does the nightly export stall on a full disk?" });
        self.team.command(&self.line("hook prompt")).run_with(input.to_string()).ok()
    }
}

#[test]
fn after_login_commands_hooks_and_agents_need_no_token_until_logout() {
    let office = Office::open(600, "");
    let team = &office.team;
    office.cli("status").fails("agent-memory login");
    team.ssh("dev2").add("The nightly export stalls when the disk is full");
    team.ssh("dev2").settle();
    office.login_as("dev1").says(":dev1, in local");
    assert_eq!(team.run(&format!("stat -c %a {SAVED} $(dirname {SAVED})")).ok(), "600\n700");

    office.cli("add --private my own reminder").says("Saved");
    eventually("the hook tells the note", || office.prompt_hook("s").contains("disk is full"));
    let configured = office.cli("client-config --write --client claude-code --json").json();
    assert!(configured["command"].to_string().contains("connect"), "{configured}");
    assert!(!configured["steps"].to_string().contains("AGENT_MEMORY_TOKEN"), "{configured}");
    let mut agent = Mcp::open(team.command("exec agent-memory-client connect"));
    assert_eq!(agent.search("reminder")[0], "my own reminder");
    team.run("agent-memory-client connect --server knowledge-base < /dev/null").ok();

    // A token that is given comes first, and the sign-in goes to no other address.
    let key = team.key("local", "bot");
    team.run(&format!("AGENT_MEMORY_TOKEN={key} {}", office.line("status"))).says("bot");
    team.run(&office.line("status").replace("127.0.0.1", "localhost")).fails("needs a token");

    office.login_as("dev3").says(":dev3");
    assert!(!agent.search("reminder").contains(&"my own reminder".into()));
    let saved = office.saved();
    team.run("agent-memory-client logout").says("Signed out");
    team.run("agent-memory-client logout").says("not signed in");
    agent.fails("query_memories", json!({}), "UNAUTHORIZED: you are signed out");
    let refresh = format!(
        "curl -sS {}/token -d grant_type=refresh_token -d client_id={} -d refresh_token={}",
        office.issuer_port, saved["client"]["id"], saved["refresh_token"]["in_file"]
    );
    team.run(&refresh).says("invalid_grant");
}

#[test]
fn a_machine_without_a_display_signs_in_by_a_device_code() {
    let office = Office::open(600, "");
    let person = r#"page=$(grep -o 'http[^ ]*' <<< "$said")
        xsrf() { sed -n 's/.*name="xsrf" value="\([^"]*\)".*/\1/p' page | head -n 1; }
        browse $page > page
        browse $page -d "xsrf=$(xsrf)" -d "user_code=${said##* }" -d confirm=yes > done"#;
    office.login_while("", person).says(":dev1, in local");
    office.age_the_token();
    office.cli("status").says("healthy");
}

#[test]
fn the_operators_client_is_used_and_a_stray_or_refused_answer_signs_nobody_in() {
    let office =
        Office::open(600, "client_id = 'cli'\nredirect_uri = 'http://localhost/signed-in'");
    office.login_as("unwilling").fails("the issuer says access_denied");
    office.login_as("guest").fails("none of the token's groups");
    office.cli("status").fails("needs a token");

    let stray = r#"back=localhost:$(grep -oP 'localhost%3A\K\d+' said)/signed-in
        curl -sS "$back?code=theirs&state=guessed" | grep -q 'no answer to the sign-in'"#;
    let person = format!("{stray}; browse \"${{said##* }}\" > page");
    office.login_while("--no-open", &person).says(":dev1");
    assert_eq!(office.saved()["client"]["id"], "cli");
    let from_elsewhere = format!(
        r#"{stray}; curl -sS "$back?code=c&iss=https://other.example&$(grep -o 'state=[^&]*' said)" > page"#
    );
    office.login_while("--no-open", &from_elsewhere).fails("the answer is not from");
    office.cli("status").says(":dev1");

    let elsewhere = office.line("login").replace("127.0.0.1", "localhost");
    office.team.run(&elsewhere).fails("sign in at that address");
    office.team.run("agent-memory-client --ssh dev1@localhost login").fails("only the HTTP door");
}

#[test]
fn callers_at_once_share_one_renewal_and_an_ended_sign_in_is_told_once() {
    let mut office = Office::open(600, "");
    office.login_as("dev1").ok();
    // The issuer ends a sign-in whose refresh token is used twice.
    for _ in 0..3 {
        let before = office.saved();
        office.age_the_token();
        thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| office.cli("status").says("healthy"));
            }
        });
        assert_ne!(office.saved()["refresh_token"], before["refresh_token"]);
    }

    office.issuer = None;
    office.age_the_token();
    office.cli("status").fails("cannot renew the sign-in");
    assert_eq!(office.prompt_hook("while it is down"), "");
    // An issuer that has started again knows no earlier sign-in.
    office.issuer = Some(issuer_whose_tokens_last(600, &office.team, &office.issuer_port));
    eventually("a hook tells the user", || office.prompt_hook("a").contains("agent-memory login"));
    assert_eq!(office.prompt_hook("b"), "");
    office.cli("status").fails("the sign-in has ended");
}

#[test]
fn an_agents_connection_outlasts_its_first_tokens() {
    let office = Office::open(2, "");
    office.login_as("dev1").ok();
    let mut agent = Mcp::open(office.team.command(&format!("exec {}", office.line("connect"))));
    for _ in 0..2 {
        let before = office.saved()["access_token"].take();
        eventually("the token is renewed", || {
            agent.call("healthcheck", json!({}));
            office.saved()["access_token"] != before
        });
    }
    agent.add("written with a later token");
}
