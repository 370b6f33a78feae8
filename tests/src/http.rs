//! HTTP/1.1 by hand, so that a test can send what no library would.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;

use serde_json::Value;

use crate::Port;
use crate::host::in_network;

/// A request to the HTTP door, without its body.
#[derive(Clone)]
pub struct Http {
    address: SocketAddr,
    /// The network namespace of the host that the door is on, if it is on one.
    network: Option<PathBuf>,
    path: String,
    headers: Vec<String>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Value,
}

impl Http {
    pub(crate) fn to(address: SocketAddr, network: Option<PathBuf>, path: &str) -> Self {
        Self { address, network, path: path.into(), headers: Vec::new() }
    }

    /// `header` is a whole line. A `Host` or `Content-Length` takes the usual one's place.
    pub fn with(&self, header: &str) -> Self {
        Self { headers: [&self.headers[..], &[header.into()]].concat(), ..self.clone() }
    }

    /// The same request to another door.
    pub fn at(&self, port: &Port) -> Self {
        Self { address: port.address(), ..self.clone() }
    }

    pub fn as_holder_of(&self, token: &str) -> Self {
        self.with(&format!("Authorization: Bearer {token}"))
    }

    pub fn ping(&self) -> Reply {
        self.send("POST", br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#)
    }

    pub fn send(&self, method: &str, body: &[u8]) -> Reply {
        let usual = [format!("Host: {}", self.address), format!("Content-Length: {}", body.len())];
        let is_unset = |line: &&String| self.headers.iter().all(|own| own[..4] != line[..4]);
        let headers = usual.iter().filter(is_unset).chain(&self.headers);
        let head = format!(
            "{method} {} HTTP/1.1\r\nConnection: close\r\nContent-Type: application/json\r\n{}\r\n",
            self.path,
            headers.map(|line| line.clone() + "\r\n").collect::<String>()
        );
        let connect = || TcpStream::connect(self.address).unwrap();
        let mut stream = self.network.as_ref().map_or_else(connect, |it| in_network(it, connect));
        let mut reply = String::new();
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let body = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        Reply { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body }
    }
}

impl Reply {
    #[track_caller]
    pub fn is(&self, status: u16, words: &str) {
        let text = format!("{}\n{}", self.head, self.body);
        assert!(
            self.status == status && text.contains(words),
            "no {status} with {words:?}: {text}"
        );
    }
}
