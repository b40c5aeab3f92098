//! What is accepted, and how the rest is refused.

use std::io::Read;
use std::net::{Shutdown, TcpStream};

use prost::Message;

use super::*;

#[tokio::test]
async fn every_protocol_delivers_the_same_spans() {
    let rig = Rig::new();
    let mut seen = Vec::new();
    for (protocol, success) in PROTOCOLS.into_iter().zip([&b""[..], b"{}", &[0; 5]]) {
        for gzip in [false, true] {
            let reply = send(export(rig.address, Signal::Traces, protocol, gzip, recorded(protocol))).await;
            assert!(reply.is_success());
            assert_eq!(reply.headers["content-type"], protocol.content_type());
            assert_eq!(reply.body, success);
            let whole = |s: &RawSpan| (s.trace_id, s.span_id, s.is_root, s.start_unix_ns, s.end_unix_ns, describe(s));
            seen.push(rig.spans().iter().map(whole).collect::<Vec<_>>());
        }
    }
    assert_eq!(seen[0].len(), 7);
    assert!(seen.iter().all(|spans| *spans == seen[0]));
    assert_eq!(stop(rig.receiver).await, Tally::default());
}

#[tokio::test]
async fn deflate_is_accepted() {
    let rig = Rig::new();
    let mut request = traces(rig.address, Protocol::Protobuf);
    request.headers_mut().insert("content-encoding", "deflate".parse().unwrap());
    request.body_mut().clear();
    flate2::read::ZlibEncoder::new(RECORDED_PROTOBUF, Default::default()).read_to_end(request.body_mut()).unwrap();
    assert!(send(request).await.is_success());
    assert_eq!(rig.spans().len(), 7);
}

#[test]
fn chunked_requests_are_delivered_with_their_connection() {
    let rig = Rig::new();
    let post = |times| {
        let mut stream = TcpStream::connect(rig.address).unwrap();
        for _ in 0..times {
            let head = "POST /v1/traces HTTP/1.1\r\nContent-Type: application/json; charset=utf-8";
            write!(stream, "{head}\r\nTransfer-Encoding: chunked\r\n\r\n").unwrap();
            for chunk in RECORDED_JSON.chunks(1000).chain([&[][..]]) {
                stream.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat()).unwrap();
            }
        }
        stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(std::io::read_to_string(&stream).unwrap().matches("200 OK").count(), times);
        stream.local_addr().unwrap()
    };
    let (first, second) = (post(2), post(1));
    let delivered: Vec<_> = rig.delivered.try_iter().map(|(id, peer, spans)| (id, peer, spans.len())).collect();
    assert_eq!(delivered, [(0, first, 7), (0, first, 7), (1, second, 7)]);
}

#[tokio::test]
async fn empty_requests_succeed_for_every_signal() {
    let rig = Rig::new();
    for signal in Signal::ALL {
        for protocol in PROTOCOLS {
            assert!(send(export(rig.address, signal, protocol, false, b"")).await.is_success());
            assert!(rig.spans().is_empty());
        }
    }
}

#[tokio::test]
async fn invalid_spans_are_rejected_and_the_rest_delivered() {
    let rig = Rig::new();
    let message = json_request([json!({}), json!({"spanId": ""}), json!({"endTimeUnixNano": 0})]);
    let reply = send(export(rig.address, Signal::Traces, Protocol::Json, false, &message)).await;
    assert!(reply.is_success());
    assert_eq!(serde_json::from_slice::<Value>(&reply.body).unwrap()["partialSuccess"]["rejectedSpans"], "2");
    assert_eq!(rig.spans().len(), 1);
}

#[tokio::test]
async fn a_malformed_request_gets_a_status_in_its_own_encoding() {
    let rig = Rig::new();
    for signal in Signal::ALL {
        let [protobuf, json, grpc] =
            PROTOCOLS.map(|protocol| send(export(rig.address, signal, protocol, false, b"hunter2")));
        let (protobuf, json, grpc) = (protobuf.await, json.await, grpc.await);
        assert_eq!([protobuf.status, json.status, grpc.status], [400, 400, 3]);
        let message = otlp::Status::decode(protobuf.body).unwrap().message;
        assert!(message.contains("not a valid") && !message.contains("hunter2"));
        assert_eq!(serde_json::from_slice::<Value>(&json.body).unwrap(), json!({"code": 3, "message": message}));
        assert_eq!(grpc.headers["grpc-message"], message);
    }
    assert!(rig.delivered.try_recv().is_err());
    assert_eq!(stop(rig.receiver).await.refused_requests, 9);
}

#[tokio::test]
async fn each_mistake_has_its_own_status() {
    fn set(request: &mut Request<Vec<u8>>, name: &'static str, value: &str) {
        request.headers_mut().insert(name, value.parse().unwrap());
    }
    type Mistake = fn(&mut Request<Vec<u8>>);
    let mistakes: [(Mistake, u16, u16); 7] = [
        (|request| *request.uri_mut() = format!("{}/more", request.uri()).parse().unwrap(), 404, 12),
        (|request| *request.method_mut() = hyper::Method::PUT, 405, 12),
        (
            |request| ["content-encoding", "grpc-encoding"].into_iter().for_each(|name| set(request, name, "br")),
            415,
            12,
        ),
        (|request| ["content-encoding", "grpc-encoding"].into_iter().for_each(|name| set(request, name, "")), 400, 3),
        (|request| request.body_mut().truncate(40), 400, 3),
        (|request| request.body_mut().push(0), 400, 3),
        (|request| request.body_mut()[100] ^= 1, 400, 3),
    ];
    let rig = Rig::new();
    for (index, (mistake, http, grpc)) in mistakes.into_iter().enumerate() {
        for (protocol, expected) in [(Protocol::Protobuf, http), (Protocol::Grpc, grpc)] {
            let mut request = export(rig.address, Signal::Traces, protocol, true, RECORDED_PROTOBUF);
            mistake(&mut request);
            assert_eq!(send(request).await.status, expected, "mistake {index} over {protocol:?}");
        }
    }
    let mut request = traces(rig.address, Protocol::Json);
    set(&mut request, "content-type", "text/plain");
    assert_eq!(send(request).await.status, 415);
    assert!(rig.delivered.try_recv().is_err());
}

#[tokio::test]
async fn a_stranger_is_refused() {
    let rig = Rig::with(Upstreams::default(), false);
    assert_eq!(send(traces(rig.address, Protocol::Json)).await.status, 403);
    assert_eq!(send(traces(rig.address, Protocol::Grpc)).await.status, 7);
}

#[tokio::test]
async fn a_delivery_that_is_not_taken_or_not_answered_is_to_be_retried() {
    for deliver in [|_| Err(Busy), |_| Ok(())] {
        let (_receiver, address) = start(Upstreams::default(), deliver);
        let reply = send(traces(address, Protocol::Protobuf)).await;
        assert_eq!((reply.status, reply.headers["retry-after"].as_bytes()), (503, &b"1"[..]));
        assert_eq!(send(traces(address, Protocol::Grpc)).await.status, 14);
    }
}

#[tokio::test]
async fn stopping_finishes_a_request_in_flight() {
    let (sender, mut deliveries) = tokio::sync::mpsc::channel(1);
    let (receiver, address) = start(Upstreams::default(), move |delivery| sender.try_send(delivery).map_err(|_| Busy));
    let reply = tokio::spawn(send(traces(address, Protocol::Grpc)));
    let delivery = deliveries.recv().await.unwrap();

    let stopped = tokio::spawn(stop(receiver));
    while tokio::net::TcpStream::connect(address).await.is_ok() {}
    delivery.from_workload.send(true).unwrap();
    assert!(reply.await.unwrap().is_success());
    assert_eq!(stopped.await.unwrap(), Tally::default());
}
