//! Keeps a token from another user's program at the door's default port, which anyone can take
//! while no door runs. Only Linux tells who listens there.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use agent_memory_api::DEFAULT_HTTP_ADDRESS;
use agent_memory_net::is_loopback;
use reqwest::Url;

/// Below this are root and the system's accounts, one of which a team server's door runs as.
const FIRST_USER: u32 = 1000;
/// The state of a listening socket in `/proc/net/tcp`. Those rows come first.
const LISTENING: &str = "0A";

/// The address, if the URL leads to the default port of this machine without TLS.
pub fn address_of(url: &Url) -> Option<SocketAddr> {
    let port = DEFAULT_HTTP_ADDRESS.parse::<SocketAddr>().ok()?.port();
    let is_default = url.scheme() == "http" && is_loopback(url) && url.port() == Some(port);
    let ip = url.host_str()?.trim_matches(['[', ']']).parse().unwrap_or(Ipv4Addr::LOCALHOST.into());
    (cfg!(target_os = "linux") && is_default).then_some(SocketAddr::new(ip, port))
}

/// Gives the reason not to send anything there.
pub fn objection(address: SocketAddr) -> Option<String> {
    let tables = ["tcp", "tcp6"].map(|name| fs::File::open(format!("/proc/net/{name}")));
    let owners = tables.into_iter().flatten().flat_map(|it| listeners(BufReader::new(it), address));
    let owners: Vec<_> = owners.collect();
    if owners.is_empty() {
        return Some("nothing listens there".into());
    }
    let own = own_uid();
    let stranger = owners.into_iter().find(|uid| *uid >= FIRST_USER && Some(*uid) != own)?;
    Some(format!(
        "another user's program listens there, with uid {stranger}, so no token was sent; a door \
         that you trust has to take another port"
    ))
}

/// The uids of the sockets that could accept a connection to `address`.
fn listeners(table: impl BufRead, address: SocketAddr) -> Vec<u32> {
    let mut owners = Vec::new();
    for line in table.lines().map_while(Result::ok).skip(1) {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [_, local, _, LISTENING, _, _, _, uid, ..] = fields[..] else { break };
        let accepts = |(ip, port): (IpAddr, u16)| {
            port == address.port() && (ip.is_unspecified() || ip == address.ip())
        };
        owners.extend(
            read_address(local).is_some_and(accepts).then(|| uid.parse().unwrap_or(u32::MAX)),
        );
    }
    owners
}

/// The kernel prints an address as 32-bit words, each in the machine's own byte order.
fn read_address(text: &str) -> Option<(IpAddr, u16)> {
    let (ip, port) = text.split_once(':')?;
    let bytes = hex::decode(ip).ok()?;
    let words = bytes.as_chunks().0.iter().map(|word| u32::from_be_bytes(*word).to_ne_bytes());
    let bytes: Vec<u8> = words.flatten().collect();
    let v6 = || <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from);
    let ip = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from).or_else(|_| v6()).ok()?;
    Some((ip.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

fn own_uid() -> Option<u32> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("Uid:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_listener_of_ones_own_is_trusted_and_none_is_not() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        assert_eq!(objection(address), None);
        let elsewhere = SocketAddr::new([127, 0, 0, 9].into(), address.port());
        assert_eq!(objection(elsewhere).unwrap(), "nothing listens there");
    }

    #[test]
    fn only_the_default_port_of_this_machine_is_checked() {
        let address = |url: &str| address_of(&url.parse().unwrap()).map(|it| it.to_string());
        assert_eq!(address("http://localhost:3102/mc/mcp").unwrap(), "127.0.0.1:3102");
        assert_eq!(address("http://[::1]:3102").unwrap(), "[::1]:3102");
        for url in ["http://127.0.0.1:8080", "https://localhost:3102", "http://example.com:3102"] {
            assert_eq!(address(url), None);
        }
    }
}
