//! One export request, from its head to its answer.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use hyper::body::Incoming;
use hyper::{HeaderMap, Request};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::protocol::{Answer, Protocol, Signal};
use super::refusal::Refusal;
use super::relay::Relay;
use super::{Busy, Delivery, Tally, body, otlp};

/// As long as an exporter waits by default.
const DEADLINE: Duration = Duration::from_secs(10);

pub(super) type Deliver = Box<dyn Fn(Delivery) -> Result<(), Busy> + Send + Sync>;

#[derive(Clone, Copy)]
pub(super) struct Client {
    pub connection: u64,
    pub peer: SocketAddr,
}

/// What all requests share.
pub(super) struct Exports {
    deliver: Deliver,
    relay: Relay,
    /// One permit for each byte of the bodies in flight.
    room: Semaphore,
    refused: AtomicU64,
    unknown_records: AtomicU64,
}

impl Exports {
    pub fn new(deliver: Deliver, relay: Relay) -> Self {
        let (refused, unknown_records) = Default::default();
        Exports { deliver, relay, room: Semaphore::new(body::MAX_BYTES_IN_FLIGHT), refused, unknown_records }
    }

    pub async fn answer(&self, client: Client, request: Request<Incoming>) -> Answer {
        let (head, mut body) = request.into_parts();
        let protocol = Protocol::of(&head.headers);
        let outcome = timeout(DEADLINE, async {
            let outcome = match Signal::of(&head, protocol) {
                Ok((signal, protocol)) => self.accept(client, signal, protocol, &head.headers, &mut body).await,
                Err(refusal) => Err(refusal),
            };
            // A client that is cut off while it sends sees a broken connection, and not the reason.
            body::discard(&mut body).await;
            outcome
        });
        let protocol = protocol.unwrap_or(Protocol::Protobuf);
        match outcome.await.unwrap_or(Err(Refusal::Slow)) {
            Ok(rejected_spans) => protocol.success(&otlp::Response::new(rejected_spans)),
            Err(refusal) => {
                self.refused.fetch_add(1, Relaxed);
                protocol.failure(refusal)
            }
        }
    }

    pub async fn finish(&self) -> Tally {
        let relay_failures = self.relay.finish().await;
        Tally {
            refused_requests: self.refused.load(Relaxed),
            relay_failures,
            unknown_records: self.unknown_records.load(Relaxed),
        }
    }

    /// Gives the number of spans that were rejected.
    async fn accept(
        &self,
        Client { connection, peer }: Client,
        signal: Signal,
        protocol: Protocol,
        headers: &HeaderMap,
        body: &mut Incoming,
    ) -> Result<u64, Refusal> {
        let compression = body::Compression::of(headers, protocol)?;
        let (bytes, _room) = body::read(body, &self.room).await?;

        // Nothing is awaited from here to the delivery, so only one request at a time is held inflated.
        let decoded = otlp::decode(signal, protocol, &body::message(&bytes, protocol, compression)?)?;
        let (from_workload, answer) = oneshot::channel();
        (self.deliver)(Delivery { connection, peer, spans: decoded.spans, from_workload })
            .map_err(|Busy| Refusal::Busy)?;

        if !answer.await.map_err(|_| Refusal::Busy)? {
            return Err(Refusal::Stranger);
        }
        self.unknown_records.fetch_add(decoded.unknown_records, Relaxed);
        self.relay.forward(signal, protocol, headers, bytes);
        Ok(decoded.rejected)
    }
}
