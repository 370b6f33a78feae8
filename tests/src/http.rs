//! HTTP/1.1 by hand, so that a test can send what no library would.

use std::io::{Read, Write};
use std::path::PathBuf;

use serde_json::Value;

use crate::host::in_network;

/// A request to the door on a host's loopback, without its body.
#[derive(Clone)]
pub struct Http {
    pub(crate) network: PathBuf,
    pub(crate) path: String,
    pub(crate) headers: Vec<String>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Value,
}

impl Http {
    /// `header` is a whole line. A `Host` or `Content-Length` takes the usual one's place.
    pub fn with(&self, header: &str) -> Self {
        Self { headers: [&self.headers[..], &[header.into()]].concat(), ..self.clone() }
    }

    pub fn as_holder_of(&self, token: &str) -> Self {
        self.with(&format!("Authorization: Bearer {token}"))
    }

    pub fn ping(&self) -> Reply {
        self.send("POST", br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#)
    }

    pub fn send(&self, method: &str, body: &[u8]) -> Reply {
        let usual = ["Host: 127.0.0.1:3102".into(), format!("Content-Length: {}", body.len())];
        let is_unset = |line: &&String| self.headers.iter().all(|own| own[..4] != line[..4]);
        let headers = usual.iter().filter(is_unset).chain(&self.headers);
        let head = format!(
            "{method} {} HTTP/1.1\r\nConnection: close\r\nContent-Type: application/json\r\n{}\r\n",
            self.path,
            headers.map(|line| line.clone() + "\r\n").collect::<String>()
        );
        let mut stream =
            in_network(&self.network, || std::net::TcpStream::connect("127.0.0.1:3102").unwrap());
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
