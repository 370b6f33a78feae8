//! The door's port. While the door restarts, another user could take it and collect tokens. So a
//! second process keeps it bound, with `SO_REUSEPORT`, which Linux shares only within one account.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, TcpSocket};

use super::settings::HttpSettings;
use crate::service::site::Layout;

const BACKLOG: u32 = 1024;
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

pub fn listen(address: SocketAddr, is_held: bool) -> Result<TcpListener> {
    let listen = || {
        let socket = socket_for(address)?;
        socket.set_reuseaddr(true)?;
        socket.set_reuseport(is_held)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}

/// Keeps the address in the settings bound, also when that changes. It takes no connection.
pub async fn hold(layout: &Layout) -> Result<()> {
    let (mut held, mut last_fault) = (HashMap::new(), None);
    loop {
        let mut follow_the_settings = || {
            let address = HttpSettings::of(&layout.settings()?)?.listen;
            // `localhost` also leads to the other family's loopback, if the machine has that.
            let other: IpAddr = if address.is_ipv4() {
                Ipv6Addr::LOCALHOST.into()
            } else {
                Ipv4Addr::LOCALHOST.into()
            };
            let wanted = [address, SocketAddr::new(other, address.port())];
            held.retain(|address, _| wanted.contains(address));
            let [outcome, _] = wanted.map(|address| match held.contains_key(&address) {
                true => Ok(()),
                false => bind(address).map(|socket| drop(held.insert(address, socket))),
            });
            outcome.with_context(|| format!("cannot hold {address}"))
        };
        let fault = follow_the_settings().err().map(|error| format!("{error:#}"));
        if let Some(fault) = fault.as_ref().filter(|_| fault != last_fault) {
            tracing::warn!("{fault}");
        }
        last_fault = fault;
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = socket_for(address)?;
    socket.set_reuseport(true)?;
    socket.bind(address).map(|()| socket)
}

fn socket_for(address: SocketAddr) -> io::Result<TcpSocket> {
    if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }
}
