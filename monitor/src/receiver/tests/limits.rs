//! What one client can cost.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::*;

/// An empty JSON request of the given size.
fn padded(bytes: usize) -> Vec<u8> {
    [&b"{}"[..], &vec![b' '; bytes - 2]].concat()
}

/// A client that promises the largest body, and stops after `sent_bytes` of it.
async fn stall(address: SocketAddr, sent_bytes: usize) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let head = "POST /v1/traces HTTP/1.1\r\nContent-Type: application/json\r\nConnection: close";
    let head = format!("{head}\r\nContent-Length: {}\r\n\r\n", body::MAX_BYTES);
    stream.write_all(&[head.as_bytes(), &padded(sent_bytes)].concat()).await.unwrap();
    stream
}

async fn answer(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn a_body_is_limited_before_and_after_decompression() {
    let rig = Rig::new();
    let (largest, too_large) = (padded(body::MAX_BYTES), padded(body::MAX_BYTES + 1));
    for gzip in [false, true] {
        let status =
            async |protocol, body| send(export(rig.address, Signal::Traces, protocol, gzip, body)).await.status;
        assert_eq!(status(Protocol::Json, &largest).await, 200);
        assert_eq!(status(Protocol::Json, &too_large).await, 413);
        assert_eq!(status(Protocol::Grpc, &too_large).await, 8);
    }
}

#[tokio::test]
async fn stalled_clients_hold_up_neither_others_nor_the_stop() {
    let rig = Rig::new();
    let _stalled = [stall(rig.address, body::MAX_BYTES - 1).await, stall(rig.address, 2).await];
    assert!(send(traces(rig.address, Protocol::Protobuf)).await.is_success());
    assert_eq!(stop(rig.receiver).await, Tally::default());
}

#[tokio::test]
async fn bodies_in_flight_share_a_limit_and_give_it_back() {
    let (sender, mut deliveries) = tokio::sync::mpsc::channel(2);
    let (_receiver, address) = start(Upstreams::default(), move |delivery| sender.try_send(delivery).map_err(|_| Busy));
    let large = || send(export(address, Signal::Traces, Protocol::Json, false, &padded(body::MAX_BYTES)));
    for _ in 0..2 {
        let first = tokio::spawn(large());
        let held = timeout(PATIENCE, deliveries.recv()).await.unwrap().unwrap();
        assert_eq!(large().await.status, 503);
        assert!(deliveries.is_empty());
        held.from_workload.send(true).unwrap();
        assert!(first.await.unwrap().is_success());
    }
}

#[tokio::test(start_paused = true)]
async fn a_stalled_request_is_given_up() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let exports = Arc::new(Exports::new(Box::new(|_| Ok(())), Relay::start(Default::default(), relay::system_roots)));
    let (_stop, stopped) = oneshot::channel();
    tokio::spawn(async move { server::serve(listener, &exports, stopped).await });
    assert!(answer(stall(address, 2).await).await.starts_with("HTTP/1.1 503"));
}

#[tokio::test]
async fn idle_connections_make_way_for_a_new_one() {
    let rig = Rig::new();
    let mut idle = Vec::new();
    for _ in 0..server::MAX_CONNECTIONS {
        idle.push(TcpStream::connect(rig.address).await.unwrap());
    }
    assert!(send(traces(rig.address, Protocol::Protobuf)).await.is_success());
    assert_eq!(timeout(PATIENCE, answer(idle.remove(0))).await.unwrap(), "");
}
