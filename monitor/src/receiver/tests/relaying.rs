//! The relay, against upstreams on loopback.

use std::convert::Infallible;
use std::sync::{LazyLock, Mutex};

use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto;
use rustls::pki_types::PrivateKeyDer;
use rustls::{RootCertStore, ServerConfig};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

use super::*;
use crate::receiver::refusal::Refusal;

static IDENTITY: LazyLock<rcgen::CertifiedKey<rcgen::KeyPair>> =
    LazyLock::new(|| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());

/// An upstream that answers with each of `refusals` in turn, and then with success.
struct Collector {
    url: String,
    requests: UnboundedReceiver<Request<Bytes>>,
}

impl Collector {
    async fn start(scheme: &'static str, refusals: &'static [Refusal]) -> Collector {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (sender, requests) = unbounded_channel();
        let refusals = Arc::new(Mutex::new(refusals.iter().copied()));
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (sender, refusal) = (sender.clone(), refusals.lock().unwrap().next());
            async move {
                let (head, body) = request.into_parts();
                let protocol = Protocol::of(&head.headers).unwrap();
                sender.send(Request::from_parts(head, body.collect().await.unwrap().to_bytes())).unwrap();
                Ok::<_, Infallible>(refusal.map_or(protocol.success(&otlp::Response::new(0)), |r| protocol.failure(r)))
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (http, service) = (auto::Builder::new(TokioExecutor::new()), service.clone());
                tokio::spawn(async move {
                    if scheme == "http" {
                        _ = http.serve_connection(TokioIo::new(stream), service).await;
                    } else if let Ok(stream) = tls().accept(stream).await {
                        _ = http.serve_connection(TokioIo::new(stream), service).await;
                    }
                });
            }
        });
        Collector { url, requests }
    }

    fn upstreams(&self) -> Upstreams {
        Upstreams::from_env(env(&[("ENDPOINT", &self.url)])).unwrap()
    }

    async fn next(&mut self) -> Request<Bytes> {
        timeout(PATIENCE, self.requests.recv()).await.unwrap().unwrap()
    }
}

fn tls() -> tokio_rustls::TlsAcceptor {
    let key = PrivateKeyDer::try_from(IDENTITY.signing_key.serialize_der()).unwrap();
    let config = ServerConfig::builder_with_provider(relay::crypto()).with_safe_default_protocol_versions().unwrap();
    let mut config = config.with_no_client_auth().with_single_cert(vec![IDENTITY.cert.der().clone()], key).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Arc::new(config).into()
}

#[tokio::test]
async fn a_request_is_relayed_unchanged() {
    let mut collector = Collector::start("http", &[]).await;
    let rig = Rig::with(collector.upstreams(), true);
    for signal in Signal::ALL {
        for protocol in PROTOCOLS {
            // To JSON the spans are an unknown field. To protobuf they would be malformed log records.
            let message =
                if signal == Signal::Logs && protocol != Protocol::Json { b"\n\0" } else { recorded(protocol) };
            let mut sent = export(rig.address, signal, protocol, true, message);
            sent.headers_mut().insert("authorization", "Bearer abc".parse().unwrap());
            assert!(send(sent.clone()).await.is_success());

            let relayed = collector.next().await;
            assert_eq!((relayed.uri().path(), &relayed.body()[..]), (sent.uri().path(), &sent.body()[..]));
            assert!(sent.headers().iter().all(|(name, value)| relayed.headers()[name] == value));
            let host =
                relayed.uri().authority().map_or_else(|| relayed.headers()["host"].to_str().unwrap(), |a| a.as_str());
            assert_eq!(format!("http://{host}"), collector.url);
        }
    }
    assert_eq!(stop(rig.receiver).await, Tally::default());
}

#[tokio::test]
async fn a_password_in_the_url_becomes_a_header() {
    let mut collector = Collector::start("http", &[]).await;
    let url = collector.url.replace("://", "://a:b%40@") + "/in?k=v";
    let rig = Rig::with(Upstreams::from_env(env(&[("TRACES_ENDPOINT", &url)])).unwrap(), true);
    send(traces(rig.address, Protocol::Json)).await;
    let relayed = collector.next().await;
    assert_eq!(relayed.uri(), "/in?k=v");
    assert_eq!(relayed.headers()["authorization"], "Basic YTpiQA==");
}

#[tokio::test]
async fn a_refused_request_is_not_relayed() {
    let collector = Collector::start("http", &[]).await;
    let rig = Rig::with(collector.upstreams(), false);
    send(traces(rig.address, Protocol::Json)).await;
    assert_eq!(stop(rig.receiver).await, Tally { refused_requests: 1, relay_failures: 0, unknown_records: 0 });
    assert!(collector.requests.is_empty());
}

#[tokio::test]
async fn only_what_may_be_retried_is_and_not_for_ever() {
    let check = async |protocol, refusals, attempts, failures| {
        let mut collector = Collector::start("http", refusals).await;
        let rig = Rig::with(collector.upstreams(), true);
        assert!(send(traces(rig.address, protocol)).await.is_success());
        for _ in 0..attempts {
            collector.next().await;
        }
        assert_eq!(stop(rig.receiver).await.relay_failures, failures);
        assert!(collector.requests.is_empty());
    };
    for protocol in [Protocol::Protobuf, Protocol::Grpc] {
        tokio::join!(
            check(protocol, &[Refusal::Busy], 2, 0),
            check(protocol, &[Refusal::Busy; 4], 3, 1),
            check(protocol, &[Refusal::Malformed], 1, 1),
        );
    }
}

#[tokio::test]
async fn an_upstream_that_never_answers_delays_nobody() {
    let (_silent, address) = listen();
    let rig = Rig::with(Upstreams::from_env(env(&[("ENDPOINT", &format!("http://{address}"))])).unwrap(), true);
    for _ in 0..3 {
        assert!(send(traces(rig.address, Protocol::Protobuf)).await.is_success());
    }
    assert_eq!(stop(rig.receiver).await, Tally { refused_requests: 0, relay_failures: 3, unknown_records: 0 });
}

#[tokio::test]
async fn a_request_that_finds_the_queue_full_is_dropped_and_counted() {
    let collector = Collector::start("http", &[]).await;
    let relay = Relay::start(collector.upstreams().without(listen().1), relay::system_roots);
    let (head, _) = traces(listen().1, Protocol::Protobuf).into_parts();
    for _ in 0..5 {
        relay.forward(Signal::Traces, Protocol::Protobuf, &head.headers, vec![0; body::MAX_BYTES / 2].into());
    }
    assert_eq!((relay.finish().await, collector.requests.len()), (3, 2));
}

#[tokio::test]
async fn tls_needs_a_trusted_certificate() {
    fn trusting() -> RootCertStore {
        let mut roots = RootCertStore::empty();
        roots.add(IDENTITY.cert.der().clone()).unwrap();
        roots
    }
    for (roots, failures) in [(trusting as fn() -> _, 0), (RootCertStore::empty, 2)] {
        let collector = Collector::start("https", &[]).await;
        let relay = Relay::start(collector.upstreams().without(listen().1), roots);
        for (signal, protocol) in [(Signal::Traces, Protocol::Protobuf), (Signal::Logs, Protocol::Grpc)] {
            let (head, body) = traces(listen().1, protocol).into_parts();
            relay.forward(signal, protocol, &head.headers, body.into());
        }
        assert_eq!(relay.finish().await, failures);
        assert_eq!(collector.requests.len() as u64, 2 - failures);
    }
}
