//! The connection on which a worker hears that a job has been queued for its tenant.

use std::future::poll_fn;
use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;
use postgres_protocol::escape::escape_identifier;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_postgres::{AsyncMessage, Client, Connection, NoTls};

use super::{CONNECT_LIMIT, Login, WorkerTx};
use crate::domain::caller::Tenant;
use crate::domain::failure::Outcome;

/// Listens until it is dropped or its connection breaks.
pub struct Listener {
    client: Client,
    /// The process id and start time that identify the connection on the server.
    process: (i32, Timestamp),
    _reader: JoinSet<()>,
}

impl Listener {
    /// `wake` is notified for each notification, and once more when the connection breaks.
    pub async fn start(login: &Login, tenant: &Tenant, wake: Arc<Notify>) -> Result<Self> {
        let start = async {
            let (config, tls) = login.parts();
            let mut reader = JoinSet::new();
            let client = match tls {
                Some(tls) => read(config.connect(tls.connector()?).await?, wake, &mut reader),
                None => read(config.connect(NoTls).await?, wake, &mut reader),
            };
            let channel = escape_identifier(&format!("jobs_{tenant}"));
            client.batch_execute(&format!("LISTEN {channel}")).await?;
            let sql = "SELECT pid, backend_start FROM pg_stat_get_activity(pg_backend_pid())";
            let row = client.query_one(sql, &[]).await?;
            anyhow::Ok(Self {
                client,
                process: (row.get("pid"), row.get("backend_start")),
                _reader: reader,
            })
        };
        let started = tokio::time::timeout(CONNECT_LIMIT, start).await;
        started.context("no connection in time").flatten().context("cannot listen for jobs")
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }
}

fn read<S, T>(
    (client, mut connection): (Client, Connection<S, T>),
    wake: Arc<Notify>,
    reader: &mut JoinSet<()>,
) -> Client
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    reader.spawn(async move {
        while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
            // The payload is never read, so a forged notification is only a wake-up.
            if matches!(message, AsyncMessage::Notification(_)) {
                wake.notify_one();
            }
        }
        // Dropping the connection is what makes the client report that it is closed.
        drop(connection);
        wake.notify_one();
    });
    client
}

impl WorkerTx {
    /// Whether this transaction's server has the listener's connection. After a failover, the
    /// listener may still be connected to the old server, where it would hear nothing.
    pub async fn reaches(&self, listener: &Listener) -> Outcome<bool> {
        let sql = "SELECT FROM pg_stat_get_activity($1) WHERE backend_start = $2";
        let (pid, started_at) = &listener.process;
        Ok(!self.rows(sql, &[pid, started_at]).await?.is_empty())
    }
}
