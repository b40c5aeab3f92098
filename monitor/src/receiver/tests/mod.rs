//! Tests of the receiver over real sockets, and what they share.

mod dialects;
mod limits;
mod logs;
mod relaying;
mod requests;
mod variables;

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use bytes::Bytes;
use eyewit_core::raw::{RawCommand, RawEndpoint, RawIntent, RawSubject};
use http_body_util::{BodyExt, Full};
use hyper::{HeaderMap, Request};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use super::protocol::{Protocol, Signal};
use super::*;

/// Longer than anything should take, so that a test fails instead of hanging.
const PATIENCE: Duration = Duration::from_secs(30);

const PROTOCOLS: [Protocol; 3] = [Protocol::Protobuf, Protocol::Json, Protocol::Grpc];

/// The same seven spans, of which the protobuf was encoded by OpenTelemetry's Python library.
const RECORDED_JSON: &[u8] = include_bytes!("recorded/pydantic-ai.json");
const RECORDED_PROTOBUF: &[u8] = include_bytes!("recorded/pydantic-ai.pb");

/// A receiver, and all that it has delivered.
struct Rig {
    receiver: Receiver,
    address: SocketAddr,
    delivered: mpsc::Receiver<(u64, SocketAddr, Vec<RawSpan>)>,
}

impl Rig {
    fn new() -> Rig {
        Rig::with(Upstreams::default(), true)
    }

    fn with(upstreams: Upstreams, from_workload: bool) -> Rig {
        let (sender, delivered) = mpsc::channel();
        let (receiver, address) = start(upstreams, move |delivery| {
            sender.send((delivery.connection, delivery.peer, delivery.spans)).unwrap();
            _ = delivery.from_workload.send(from_workload);
            Ok(())
        });
        Rig { receiver, address, delivered }
    }

    fn spans(&self) -> Vec<RawSpan> {
        self.delivered.recv_timeout(PATIENCE).unwrap().2
    }
}

fn start(
    upstreams: Upstreams,
    deliver: impl Fn(Delivery) -> Result<(), Busy> + Send + Sync + 'static,
) -> (Receiver, SocketAddr) {
    let (listener, address) = listen();
    (Receiver::start(listener, upstreams, deliver).unwrap(), address)
}

fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Stops a receiver without blocking the runtime on which the test's own clients and servers run.
async fn stop(receiver: Receiver) -> Tally {
    tokio::task::spawn_blocking(|| receiver.stop()).await.unwrap()
}

/// An environment whose variables are named without `OTEL_EXPORTER_OTLP_`.
fn env<'a>(variables: &'a [(&str, &str)]) -> impl Fn(&str) -> Option<String> + 'a {
    |name| {
        let name = name.strip_prefix("OTEL_EXPORTER_OTLP_")?;
        variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
    }
}

pub(super) fn recorded(protocol: Protocol) -> &'static [u8] {
    if protocol == Protocol::Json { RECORDED_JSON } else { RECORDED_PROTOBUF }
}

/// A request as an exporter would make it.
fn export(address: SocketAddr, signal: Signal, protocol: Protocol, gzip: bool, message: &[u8]) -> Request<Vec<u8>> {
    let mut request = Request::post(format!("http://{address}{}", signal.path(protocol)));
    request = request.header("content-type", protocol.content_type());
    let mut body = message.to_vec();
    if gzip {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(message).unwrap();
        body = encoder.finish().unwrap();
        request = request.header(if protocol == Protocol::Grpc { "grpc-encoding" } else { "content-encoding" }, "gzip");
    }
    if protocol == Protocol::Grpc {
        body = [&[u8::from(gzip)], &(body.len() as u32).to_be_bytes()[..], &body].concat();
        request = request.header("te", "trailers");
    }
    request.body(body).unwrap()
}

fn traces(address: SocketAddr, protocol: Protocol) -> Request<Vec<u8>> {
    export(address, Signal::Traces, protocol, false, recorded(protocol))
}

struct Reply {
    /// The HTTP status, or for gRPC its own.
    status: u16,
    /// With the trailers.
    headers: HeaderMap,
    body: Bytes,
}

impl Reply {
    fn is_success(&self) -> bool {
        self.status == if self.headers.contains_key("grpc-status") { 0 } else { 200 }
    }
}

/// Sends a request on a connection of its own.
async fn send(request: Request<Vec<u8>>) -> Reply {
    let is_grpc = request.headers().contains_key("te");
    let client = Client::builder(TokioExecutor::new()).http2_only(is_grpc).build_http::<Full<Bytes>>();
    let response = tokio::time::timeout(PATIENCE, client.request(request.map(Full::from))).await.unwrap().unwrap();
    let (mut head, body) = response.into_parts();
    let body = body.collect().await.unwrap();
    head.headers.extend(body.trailers().cloned().unwrap_or_default());
    let status = if is_grpc { head.headers["grpc-status"].to_str().unwrap() } else { head.status.as_str() };
    Reply { status: status.parse().unwrap(), headers: head.headers, body: body.to_bytes() }
}

/// A trace request of spans that are valid but for the given fields.
pub(super) fn json_request(spans: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let spans = spans.into_iter().map(|fields| {
        let mut span =
            json!({"traceId": "ab".repeat(16), "spanId": "cd".repeat(8), "startTimeUnixNano": 1, "endTimeUnixNano": 2});
        span.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        span
    });
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans.collect::<Vec<_>>()}]}]}).to_string().into_bytes()
}

/// A span's subject in a few words, where `*` is an intent without a target.
pub(super) fn describe(span: &RawSpan) -> String {
    let address = |server: &RawEndpoint| format!("{}:{}", server.host, server.port);
    let intent = |intent: &RawIntent| {
        let (kind, target) = match intent {
            RawIntent::Run(Some(RawCommand::Script(script))) => ("run", Some(script.clone())),
            RawIntent::Run(Some(RawCommand::Argv(argv))) => ("exec", Some(argv.join("|"))),
            RawIntent::Run(None) => ("run", None),
            RawIntent::Change(path) => ("change", path.clone()),
            RawIntent::Reach(server) => ("reach", server.as_ref().map(address)),
            RawIntent::Remove(_) | RawIntent::Read(_) | RawIntent::Mention(_) => ("other", None),
        };
        format!(": {kind} {}", target.as_deref().unwrap_or("*"))
    };
    match &span.subject {
        RawSubject::Tool { name, intents, .. } => format!("{name}{}", intents.iter().map(intent).collect::<String>()),
        RawSubject::Model { server: None, .. } => "model".into(),
        RawSubject::Model { server: Some(server), .. } => format!("model {}", address(server)),
        RawSubject::Request { server } => format!("request {}", address(server)),
        RawSubject::Handshake => "handshake".into(),
        RawSubject::Step { kind, .. } => kind.to_string(),
        RawSubject::Other => "other".into(),
    }
}
