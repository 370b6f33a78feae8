//! Through real nginx: with TLS, and as a trusted proxy.

use agent_memory_tests::{Host, Team, eventually};
use serde_json::Value;

const SHIPPED: &str = include_str!("../../../../packaging/nginx.conf");
const URL: &str = "https://memory.example.com";
const SOCKET: &str = "/var/lib/agent-memory/proxy/http.sock";
const PROXY: &str = "public_url = 'https://memory.example.com'
    [http.proxy]
    account = 'www-data'
    users = { dev1 = 'developer', admin1 = 'administrator' }";
const WHO: &str = r#"-H 'Content-Type: application/json' -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"healthcheck"}}'"#;

fn start_nginx(host: &Host, configuration: &str) {
    host.write("root", "/etc/nginx/conf.d/agent-memory.conf", configuration);
    host.run(
        "mkdir -p /etc/ssl/memory.example.com; cd /etc/ssl/memory.example.com
         echo 127.0.0.1 memory.example.com >> /etc/hosts
         [ -e privkey.pem ] || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
             -subj /CN=memory.example.com -addext subjectAltName=DNS:memory.example.com \
             -addext basicConstraints=CA:FALSE -keyout privkey.pem -out fullchain.pem
         systemctl restart nginx",
    )
    .ok();
}

fn trust_its_certificate(host: &Host) {
    host.run("cat /etc/ssl/memory.example.com/fullchain.pem >> /etc/ssl/certs/ca-certificates.crt")
        .ok();
}

/// The user and the door, or else the refusal's code.
fn caller(team: &Team, user: &str, curl: &str) -> String {
    let reply: Value = team.run_as(user, &format!("curl -sS {WHO} {curl}")).json();
    let caller = &reply["result"]["structuredContent"]["caller"];
    let refusal = reply["error"]["message"].as_str().and_then(|it| it.split(':').next());
    refusal
        .map_or(format!("{} {}", caller["user"], caller["source"]).replace('"', ""), String::from)
}

#[test]
fn the_shipped_configuration_gives_tls_a_rate_limit_and_an_access_log() {
    let team = Team::behind_http(&format!("public_url = '{URL}'"));
    start_nginx(&team, SHIPPED);
    let token = team.key("developer", "dev2");
    let cli = |arguments: &str| {
        team.run_as(
            "dev2",
            &format!("AGENT_MEMORY_TOKEN={token} agent-memory-client --url {URL} {arguments}"),
        )
    };
    cli("status").fails("SERVER_UNREACHABLE");
    trust_its_certificate(&team);
    cli("add Sent over TLS").says("Saved");

    let flood = format!(
        "curl -sS -o /dev/null -w '%{{http_code}} %header{{retry-after}}\\n' '{URL}/healthz?[1-200]'"
    );
    assert!(team.run(&format!("{flood} | grep -ao '[24][0-9][0-9] .*'")).ok().contains("429 1"));
    // The client waits as long as it is told to.
    cli("search TLS").says("Sent over TLS");
    let log = team.run("cat /var/log/nginx/agent-memory.log").ok();
    assert!(log.contains(r#""path":"/mc/mcp","status":200"#) && !log.contains(&token), "{log}");
}

#[test]
fn a_proxys_header_counts_only_on_its_socket_and_never_beside_a_token() {
    let team = Team::behind_http(PROXY);
    let token = team.key("developer", "bot");
    let on_socket = |headers: &str| {
        caller(&team, "www-data", &format!("--unix-socket {SOCKET} localhost/mc/mcp {headers}"))
    };
    let (first, second) =
        ("-H X-Preferred-Username:dev1", "-H X-Auth-Request-Preferred-Username:admin1");
    for (headers, expected) in [
        (format!("{second} {first}"), "dev1 http-proxy"),
        (second.into(), "admin1 http-proxy"),
        (String::new(), "UNAUTHORIZED"),
        (format!("{first} {first}"), "UNAUTHORIZED"),
        ("-H X-Preferred-Username:dev2".into(), "FORBIDDEN"),
        (format!("{first} --oauth2-bearer {token}"), "bot http-key"),
        (format!("{first} --oauth2-bearer wrong"), "UNAUTHORIZED"),
    ] {
        assert_eq!(on_socket(&headers), expected, "{headers}");
    }
    assert_eq!(caller(&team, "dev2", &format!("{first} 127.0.0.1:3102/mc/mcp")), "UNAUTHORIZED");
    let direct = format!("curl -sS {first} --unix-socket {SOCKET} localhost/healthz");
    team.run_as("dev2", &direct).fails("Failed to connect");
    // With the folder's mode taken away, the kernel still names who is there.
    team.run("chmod 777 /var/lib/agent-memory/proxy").ok();
    team.run_as("dev2", &direct).fails("curl");
    eventually("it is logged", || {
        team.run("journalctl").ok().contains("is not the proxy's account")
    });

    let to_the_socket = SHIPPED.replace("http://127.0.0.1:3102", &format!("http://unix:{SOCKET}"));
    start_nginx(&team, &to_the_socket);
    trust_its_certificate(&team);
    assert_eq!(caller(&team, "dev2", &format!("{first} {second} {URL}/mc/mcp")), "UNAUTHORIZED");
    team.write("root", "/etc/nginx/users", "admin1:{PLAIN}pw");
    let signing_in =
        "auth_basic memory; auth_basic_user_file users; proxy_set_header Authorization '';
                      proxy_set_header X-Preferred-Username $remote_user;";
    start_nginx(
        &team,
        &to_the_socket.replace(r#"proxy_set_header X-Preferred-Username "";"#, signing_in),
    );
    let signed_in = format!("-u admin1:pw {first} {URL}/mc/mcp");
    assert_eq!(caller(&team, "dev2", &signed_in), "admin1 http-proxy");
    team.run("agent-memory member remove admin1").ok();
    assert_eq!(caller(&team, "dev2", &signed_in), "FORBIDDEN");
    team.configure(&format!("[http]\n{}", PROXY.replace("www-data", "dev2")))
        .fails("could pose as any other");
    let oidc = "[http.oidc]\nissuer = 'http://id.example.com'\nroles = [{ name = 'developer', group = 'g' }]";
    team.configure(&format!("[http]\npublic_url = '{URL}'\n{oidc}")).fails("https");
}
