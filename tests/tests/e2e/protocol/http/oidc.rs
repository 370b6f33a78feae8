//! Tokens from a real OpenID provider, `oidc-provider`.

use agent_memory_tests::{Background, LocalTeam, Mcp, Port, eventually};
use serde_json::json;

const URL: &str = "https://memory.example.com";

/// A team that takes the tokens of the issuer at `port`.
fn trusting(port: &Port) -> LocalTeam {
    LocalTeam::behind_http(&format!(
        "public_url = '{URL}'
         [http.oidc]
         issuer = 'http://{port}'
         roles = [{{ name = 'administrator', group = 'operators' }},
                  {{ name = 'local', group = 'engineers' }}]"
    ))
}

fn issuer(team: &LocalTeam, port: &Port) -> Background {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/issuer.mjs");
    let number = port.address().port().to_string();
    let issuer = Background::start(team.beside("node").arg(script).arg(number));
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
    let team = trusting(ours);
    let (_ours, _foreign, door) =
        (issuer(&team, ours), issuer(&team, foreign), team.http("/mc/mcp"));
    let token = |user, groups, audience: &str| token_from(&team, ours, user, groups, audience);
    let stale = token("stale", "engineers", URL);
    let place = "/.well-known/oauth-protected-resource/mc/mcp";
    door.ping().is(401, &format!("resource_metadata=\"{URL}{place}\""));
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
