//! The transport over a pair of pipes. It bounds the requests in flight, and at the end of the
//! input stays open until each has its reply.

use std::collections::HashSet;
use std::io::{self, BufReader, Read, Write};
use std::thread;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use tokio::sync::{mpsc, oneshot, watch};

use super::lines::{self, Line};

const MAX_IN_FLIGHT: usize = 32;

/// A line to write, and who to tell once it is out.
type Outgoing = (String, oneshot::Sender<()>);

pub struct Pipe {
    incoming: mpsc::Receiver<Box<ClientJsonRpcMessage>>,
    outgoing: mpsc::UnboundedSender<Outgoing>,
    /// Read, and waiting for a place among those in flight.
    held: Option<Box<ClientJsonRpcMessage>>,
    in_flight: watch::Sender<HashSet<RequestId>>,
}

impl Pipe {
    /// Blocking reads and writes get a thread each, so a slow client stalls nothing else.
    pub fn new(input: impl Read + Send + 'static, mut output: impl Write + Send + 'static) -> Self {
        let (outgoing, mut to_write) = mpsc::unbounded_channel::<Outgoing>();
        thread::spawn(move || {
            while let Some((line, written)) = to_write.blocking_recv() {
                output.write_all((line + "\n").as_bytes())?;
                output.flush()?;
                let _ = written.send(());
            }
            io::Result::Ok(())
        });

        let (was_read, incoming) = mpsc::channel(1);
        let replies = outgoing.clone();
        thread::spawn(move || {
            let mut input = BufReader::with_capacity(1 << 16, input);
            while let Some(line) = lines::next(&mut input).ok()? {
                match line {
                    Line::Message(message) => was_read.blocking_send(message).ok()?,
                    Line::Refused(reply) => {
                        write(&replies, reply.to_string()).blocking_recv().ok()?
                    }
                }
            }
            Some(())
        });
        Self { incoming, outgoing, held: None, in_flight: watch::Sender::default() }
    }

    async fn until(&self, is_true: impl FnMut(&HashSet<RequestId>) -> bool) {
        let _ = self.in_flight.subscribe().wait_for(is_true).await;
    }
}

fn write(outgoing: &mpsc::UnboundedSender<Outgoing>, line: String) -> oneshot::Receiver<()> {
    let (written, receipt) = oneshot::channel();
    let _ = outgoing.send((line, written));
    receipt
}

impl Transport<RoleServer> for Pipe {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let receipt = serde_json::to_string(&message).map(|line| write(&self.outgoing, line));
        let answered = match message {
            JsonRpcMessage::Response(response) => Some(response.id),
            JsonRpcMessage::Error(error) => error.id,
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        let in_flight = self.in_flight.clone();
        async move {
            let written = receipt?.await.map_err(|_| io::ErrorKind::BrokenPipe.into());
            in_flight.send_if_modified(|ids| answered.is_some_and(|id| ids.remove(&id)));
            written
        }
    }

    /// rmcp drops this future at any await, so a message waits in `held` and not in a local.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.held.is_none() {
            self.held = self.incoming.recv().await;
        }
        match self.held.as_deref() {
            None => self.until(HashSet::is_empty).await,
            // rmcp answers only one of two requests that are in flight under the same id.
            Some(JsonRpcMessage::Request(request)) => {
                self.until(|ids| ids.len() < MAX_IN_FLIGHT && !ids.contains(&request.id)).await;
                self.in_flight.send_if_modified(|ids| ids.insert(request.id.clone()));
            }
            // By the protocol, a cancelled request gets no reply.
            Some(JsonRpcMessage::Notification(message)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &message.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.in_flight.send_if_modified(|ids| ids.remove(id));
                }
            }
            Some(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) => {}
        }
        self.held.take().map(|message| *message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
