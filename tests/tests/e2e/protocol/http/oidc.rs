//! Tokens from a real OpenID provider, `oidc-provider`.

use agent_memory_tests::{Background, LocalTeam, Mcp, Port, Private, each, eventually};
use serde_json::json;

use crate::service::sessions::summarise;

const URL: &str = "https://memory.example.com";

/// A team that takes the tokens of the issuer at `port`.
fn trusting(port: &Port) -> LocalTeam {
    trusting_with(port, "")
}

fn trusting_with(port: &Port, more: &str) -> LocalTeam {
    LocalTeam::behind_http(&format!(
        "public_url = '{URL}'
         [http.oidc]
         issuer = 'http://{port}'
         roles = [{{ name = 'administrator', group = 'operators' }},
                  {{ name = 'local', group = 'engineers' }}]
         {more}"
    ))
}

fn issuer(team: &LocalTeam, port: &Port) -> Background {
    issuer_whose_tokens_last(600, team, port)
}

pub fn issuer_whose_tokens_last(seconds: u32, team: &LocalTeam, port: &Port) -> Background {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/issuer.mjs");
    let number = port.address().port().to_string();
    let issuer =
        Background::start(team.beside("node").arg(script).args([number, seconds.to_string()]));
    eventually("the issuer answers", || port.is_open());
    issuer
}

fn token_from(team: &LocalTeam, port: &Port, user: &str, groups: &str, audience: &str) -> String {
    let form = format!("grant_type=client_credentials&scope={groups}&resource={audience}");
    let reply = team.run(&format!("curl -sS -u {user}:secret -d '{form}' {port}/token")).json();
    reply["access_token"].as_str().unwrap_or_else(|| panic!("{reply}")).into()
}

#[test]
fn only_a_live_signed_token_for_this_server_and_a_mapped_group_gets_in() {
    let (ours, foreign) = (&Port::reserve(), &Port::reserve());
    let team = trusting_with(ours, "scopes = ['engineers', 'guests']");
    let (_ours, _foreign, door) =
        (issuer(&team, ours), issuer(&team, foreign), team.http("/mc/mcp"));
    let token = |user, groups, audience: &str| token_from(&team, ours, user, groups, audience);
    let stale = token("stale", "engineers", URL);
    let place = "/.well-known/oauth-protected-resource/mc/mcp";
    door.ping().is(401, &format!("resource_metadata=\"{URL}{place}\""));
    door.ping().is(401, "scope=\"engineers guests\"");
    let metadata = team.http(place).send("GET", b"").body;
    assert_eq!(metadata["authorization_servers"], json!([format!("http://{ours}")]));

    // Its sub and its preferred_username are both a member's name.
    team.ssh("dev1").add_with(json!({ "content": "mine alone", "visibility": "private" }));
    let good = token("dev1", "guests+engineers", metadata["resource"].as_str().unwrap());
    let mut client = Mcp::over_http(door.as_holder_of(&good));
    assert_eq!(client.search("mine"), [""; 0]);
    let note = client.call("add_memory", json!({ "content": "signed in" }))["memory"].take();
    let author = note["author"].as_str().unwrap();
    assert!(
        author.starts_with("oidc:") && author.ends_with(":dev1") && note["source"] == "http-oidc"
    );
    assert_eq!(team.ssh("dev2").search("signed"), ["signed in"]);
    let both = token("other", "engineers+operators", URL);
    assert_eq!(
        Mcp::over_http(door.as_holder_of(&both)).call("healthcheck", json!({}))["caller"]["tenant"],
        "administrator"
    );
    team.http("/kb/mcp").as_holder_of(&both).ping().is(200, "result");
    door.as_holder_of(&team.key("local", "bot")).ping().is(200, "result");

    let [head, claims, signature] = Vec::from_iter(good.split('.'))[..] else { panic!("{good}") };
    for (wrong, status, cause) in [
        (token("dev1", "engineers", "https://other.example.com"), 401, "another audience"),
        (token_from(&team, foreign, "dev1", "engineers", URL), 401, "not from the issuer"),
        // These heads are {"alg":"none"} and {"alg":"HS256"}.
        (format!("eyJhbGciOiJub25lIn0.{claims}."), 401, "unsigned"),
        (format!("eyJhbGciOiJIUzI1NiJ9.{claims}.{signature}"), 401, "public key"),
        (
            format!("{head}.{}.{signature}", both.split('.').nth(1).unwrap()),
            401,
            "not from the issuer",
        ),
        (token("identity", "engineers", URL), 401, "no access token"),
        (token("bound", "engineers", URL), 401, "bound to a key"),
        ("opaque".into(), 401, "unknown or revoked"),
        (token("dev1", "guests", URL), 403, "none of the token's groups"),
    ] {
        door.as_holder_of(&wrong).ping().is(status, cause);
    }
    eventually("the token has expired", || door.as_holder_of(&stale).ping().status != 200);
    door.as_holder_of(&stale).ping().is(401, "has expired");
    team.cli("key revoke --role local").ok();
    door.as_holder_of(&good).ping().is(403, "is closed");
}

#[test]
fn a_rotated_key_is_followed_and_an_issuer_that_is_down_is_no_401() {
    let ours = &Port::reserve();
    let team = trusting(ours);
    let ping = |token: &str| team.http("/mc/mcp").as_holder_of(token).ping();
    let with_new_keys = || (issuer(&team, ours), token_from(&team, ours, "dev1", "engineers", URL));
    let (_, unseen) = with_new_keys();
    ping(&unseen).is(503, "retry-after");

    let (first, old) = with_new_keys();
    ping(&old).is(200, "result");
    drop(first);
    ping(&old).is(200, "result");
    let (_second, new) = with_new_keys();
    ping(&new).is(200, "result");
    ping(&old).is(401, "not from the issuer");
}

#[test]
fn an_opaque_token_counts_only_while_the_issuer_vouches_for_it() {
    let port = &Port::reserve();
    let team = trusting_with(
        port,
        "audience = 'api://memory'\nintrospection = { client_id = 'door', secret_file = 'issuer' }",
    );
    let running = issuer(&team, port);
    let ping = |token: &str| team.http("/mc/mcp").as_holder_of(token).ping();
    let token = |user, audience| token_from(&team, port, user, "engineers", audience);
    let set_secret = |text| team.write(&format!("{}/http-secrets/issuer", Private::FOLDER), text);
    let [good, unseen] = [(); 2].map(|()| token("opaque", "api://memory"));
    assert!(!good.contains('.'));
    set_secret("wrong");
    ping(&good).is(503, "issuer does not answer");
    set_secret("\u{feff}secret\r\n");
    let mut client = Mcp::over_http(team.http("/mc/mcp").as_holder_of(&good));
    let note = client.call("add_memory", json!({ "content": "opaque" }))["memory"].take();
    assert!(note["author"].as_str().unwrap().ends_with(":opaque"), "{note}");

    ping(&token("dev1", "api://memory")).is(200, "result");
    for user in ["opaque", "dev1"] {
        ping(&token(user, URL)).is(401, "another audience than api://memory");
    }
    for made_up in ["nonsense", "with.a&dot=1"] {
        ping(made_up).is(401, "unknown or revoked");
    }
    team.run(&format!("curl -fsS -u opaque:secret -d token={good} {port}/token/revocation")).ok();
    eventually("the revocation has reached the door", || ping(&good).status == 401);

    drop(running);
    ping(&unseen).is(503, "retry-after");
    ping(&team.key("local", "bot")).is(200, "result");
}

#[test]
fn only_the_operators_link_makes_an_identity_a_member_with_all_its_notes() {
    let port = &Port::reserve();
    let team = trusting(port);
    let _issuer = issuer(&team, port);
    let signed_in = |user| {
        Mcp::over_http(team.http("/mc/mcp").as_holder_of(&token_from(
            &team,
            port,
            user,
            "engineers",
            URL,
        )))
    };
    let private =
        |content: &str| json!({ "content": content, "visibility": "private", "session_id": "s" });
    let (mut browser, mut laptop, mut colleague) =
        (signed_in("dev1"), team.ssh("dev1"), team.ssh("dev2"));
    laptop.add_with(private("zebra from the laptop"));
    laptop.add_with(private("zebra on both"));
    browser.add_with(private("zebra on both"));
    let id = browser.add_with(private("zebra from the browser"));
    let shared =
        browser.add_with(json!({ "content": "Releases leave on Tuesdays", "session_id": "s" }));
    browser.add_with(json!({ "content": "Nothing ships in December", "session_id": "s" }));
    for client in [&mut browser, &mut laptop] {
        client.call("rate_memory", json!({ "id": shared, "rating": "helpful" }));
    }
    let name = summarise(&mut browser, Some("s"))["author_names"][0].take();
    assert!(name.as_str().unwrap().starts_with("dev1 (OIDC "), "{name}");
    let zebras =
        |client: &mut Mcp| client.find(json!({ "query": "zebra", "mode": "keyword" })).len();
    let seen =
        |client: &mut Mcp| client.call("get_memory", json!({ "id": shared }))["memory"].take();
    assert_eq!(seen(&mut colleague)["author_name"], name);
    team.cli("search releases").says("dev1 (OIDC ");
    assert_eq!([zebras(&mut browser), zebras(&mut laptop)], [2, 2]);

    team.cli("identity link dev1 --oidc dev1").fails("private ones too");
    team.cli("identity link dev1 --oidc dev1 --yes").says("got 4 note(s)");
    team.cli("identity link dev2 --oidc dev1 --yes").fails("is linked to dev1");
    let mut namesake = signed_in("other");
    assert_eq!(
        [&mut browser, &mut laptop, &mut colleague, &mut namesake].map(zebras),
        [4, 4, 0, 0]
    );
    assert_eq!(laptop.add_with(private("zebra from the browser")), id);
    let note = seen(&mut colleague);
    assert_eq!(
        json!([note["author"], note["author_name"], note["ratings"]["helpful"]]),
        json!(["dev1", null, 1])
    );
    eventually("the summary is the member's", || {
        laptop.call("query_summaries", json!({}))["results"][0]["authors"] == json!(["dev1"])
    });
    let names = "SELECT format('SELECT %L FROM %I WHERE %I ^@ ''oidc:'';', table_name, table_name, column_name)
                 FROM information_schema.columns WHERE table_schema = 'memory' AND data_type = 'text'
                   AND table_name !~ '__|_events|^audit$|^recalls$'";
    assert_eq!(team.sql(&team.sql(names)), "", "these tables still have the old name");

    let identity =
        each(&team.cli("identity list --json").json()["identities"], "identity").remove(0);
    team.cli(&format!("identity unlink --oidc {identity}")).ok();
    assert_eq!([zebras(&mut browser), zebras(&mut laptop)], [0, 4]);
    team.cli("identity unlink --oidc dev1").fails("is not linked");
}
