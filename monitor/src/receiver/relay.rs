//! Sends each accepted request on, unchanged, to where the workload's telemetry went before.
//!
//! Nobody waits for an upstream: requests queue, and one that finds the queue full is dropped and counted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::header::AUTHORIZATION;
use hyper::{HeaderMap, Method, Request};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::body;
use super::protocol::{Protocol, Signal};
use super::upstreams::Upstream;

/// Room for the largest request.
const QUEUE_BYTES: u32 = body::MAX_BYTES as u32 + (1 << 20);
/// About what a queued request takes, and each of its headers, beyond their text.
const OVERHEAD_BYTES: usize = 256;
const ATTEMPT_DEADLINE: Duration = Duration::from_secs(10);
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
const DRAIN_DEADLINE: Duration = Duration::from_secs(2);

/// Headers about the connection to the receiver, and not about the request.
const CONNECTION_HEADERS: &[&str] = &[
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];
/// What OTLP says may be retried.
const RETRYABLE_HTTP: &[u16] = &[429, 502, 503, 504];
const RETRYABLE_GRPC: &[&str] = &["1", "4", "10", "11", "14", "15"];

type Client = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

pub(super) struct Relay {
    /// One for each signal that has an upstream. `room` bounds them.
    queues: [Option<mpsc::UnboundedSender<Parcel>>; Signal::ALL.len()],
    /// One permit for each byte that may be queued.
    room: Arc<Semaphore>,
    /// Requests that were given to the relay and that no upstream has taken.
    undelivered: Arc<AtomicU64>,
}

struct Parcel {
    protocol: Protocol,
    headers: HeaderMap,
    body: Bytes,
    _room: OwnedSemaphorePermit,
}

#[derive(PartialEq)]
enum Attempt {
    Taken,
    Refused,
    WorthRetrying,
}

impl Relay {
    /// `roots` is called only when there is first something to send over TLS.
    pub fn start(upstreams: [Option<Upstream>; Signal::ALL.len()], roots: fn() -> RootCertStore) -> Relay {
        let undelivered = Arc::<AtomicU64>::default();
        let mut queues = [const { None }; Signal::ALL.len()];
        for (signal, upstream) in Signal::ALL.into_iter().zip(upstreams) {
            let Some(upstream) = upstream else { continue };
            let (queue, parcels) = mpsc::unbounded_channel();
            tokio::spawn(Courier { signal, upstream, roots, clients: None }.run(parcels, undelivered.clone()));
            queues[signal as usize] = Some(queue);
        }
        Relay { queues, room: Arc::new(Semaphore::new(QUEUE_BYTES as usize)), undelivered }
    }

    pub fn forward(&self, signal: Signal, protocol: Protocol, received: &HeaderMap, body: Bytes) {
        let Some(queue) = &self.queues[signal as usize] else { return };
        self.undelivered.fetch_add(1, Relaxed);
        // The values are copied, because each one that hyper gives keeps its whole read buffer alive.
        let onward = received.iter().filter(|(name, _)| !CONNECTION_HEADERS.contains(&name.as_str()));
        let headers: HeaderMap =
            onward.filter_map(|(name, value)| Some((name.clone(), value.as_bytes().try_into().ok()?))).collect();
        let header_bytes: usize =
            headers.iter().map(|(name, value)| OVERHEAD_BYTES + name.as_str().len() + value.len()).sum();
        if let Ok(room) = self.room.clone().try_acquire_many_owned((OVERHEAD_BYTES + header_bytes + body.len()) as u32)
        {
            _ = queue.send(Parcel { protocol, headers, body, _room: room });
        }
    }

    /// Waits a short time for the queues to empty, and gives the number of requests that no upstream took.
    pub async fn finish(&self) -> u64 {
        _ = timeout(DRAIN_DEADLINE, self.room.acquire_many(QUEUE_BYTES)).await;
        self.undelivered.load(Relaxed)
    }
}

pub(super) fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

/// Carries one signal's requests to its upstream, in order.
struct Courier {
    signal: Signal,
    upstream: Upstream,
    roots: fn() -> RootCertStore,
    clients: Option<Clients>,
}

impl Courier {
    async fn run(mut self, mut parcels: mpsc::UnboundedReceiver<Parcel>, undelivered: Arc<AtomicU64>) {
        while let Some(parcel) = parcels.recv().await {
            let mut delays = RETRY_DELAYS.into_iter();
            loop {
                let attempt = timeout(ATTEMPT_DEADLINE, self.attempt(&parcel)).await.ok().flatten();
                match (attempt.unwrap_or(Attempt::WorthRetrying), delays.next()) {
                    (Attempt::WorthRetrying, Some(delay)) => sleep(delay).await,
                    (last, _) => {
                        undelivered.fetch_sub((last == Attempt::Taken).into(), Relaxed);
                        break;
                    }
                }
            }
        }
    }

    /// `None` if no whole answer came.
    async fn attempt(&mut self, parcel: &Parcel) -> Option<Attempt> {
        let mut request = Request::new(Full::new(parcel.body.clone()));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.upstream.uri(self.signal, parcel.protocol)?;
        *request.headers_mut() = parcel.headers.clone();
        if let Some(authorization) = self.upstream.authorization() {
            request.headers_mut().entry(AUTHORIZATION).or_insert(authorization);
        }

        if self.clients.is_none() {
            let roots = if self.upstream.is_secure() { self.roots } else { RootCertStore::empty };
            self.clients = Clients::new(tokio::task::spawn_blocking(roots).await.ok()?);
        }
        let (clients, is_grpc) = (self.clients.as_ref()?, parcel.protocol == Protocol::Grpc);
        let client = if is_grpc { &clients.grpc } else { &clients.http };
        let (head, mut body) = client.request(request).await.ok()?.into_parts();

        // gRPC's status is in the trailers, or in the head if there is no message.
        let mut last_headers = head.headers;
        while let Some(frame) = body.frame().await {
            last_headers = frame.ok()?.into_trailers().unwrap_or(last_headers);
        }
        Some(match last_headers.get("grpc-status").filter(|_| is_grpc) {
            Some(code) if code == "0" => Attempt::Taken,
            Some(code) if RETRYABLE_GRPC.iter().any(|retryable| code == retryable) => Attempt::WorthRetrying,
            None if head.status.is_success() && !is_grpc => Attempt::Taken,
            None if RETRYABLE_HTTP.contains(&head.status.as_u16()) => Attempt::WorthRetrying,
            _ => Attempt::Refused,
        })
    }
}

struct Clients {
    http: Client,
    grpc: Client,
}

impl Clients {
    fn new(roots: RootCertStore) -> Option<Clients> {
        let tls = ClientConfig::builder_with_provider(crypto());
        let tls = tls.with_safe_default_protocol_versions().ok()?.with_root_certificates(roots).with_no_client_auth();
        let connector = || HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new());
        let http = builder.build(connector().enable_http1().build());
        Some(Clients { http, grpc: builder.http2_only(true).build(connector().enable_http2().build()) })
    }
}

pub(super) fn crypto() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build than AWS-LC")]
    rustls::crypto::ring::default_provider().into()
}
