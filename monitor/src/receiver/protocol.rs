//! The three ways in which OTLP travels: what a request's head says, and the form of an answer.

use std::convert::Infallible;

use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Response, StatusCode};
use serde::Serialize;

use super::otlp;
use super::refusal::Refusal;

pub(super) type Answer = Response<BoxBody<Bytes, Infallible>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Signal {
    Traces,
    Logs,
    Metrics,
}

impl Signal {
    pub const ALL: [Signal; 3] = [Signal::Traces, Signal::Logs, Signal::Metrics];

    /// The signal that a request carries, if its path, method and content type are all in order.
    pub fn of(head: &Parts, protocol: Option<Protocol>) -> Result<(Signal, Protocol), Refusal> {
        let at_path = |signal: &Signal| signal.path(protocol.unwrap_or(Protocol::Protobuf)) == head.uri.path();
        let signal = Signal::ALL.into_iter().find(at_path).ok_or(Refusal::Path)?;
        if head.method != Method::POST {
            return Err(Refusal::Method);
        }
        Ok((signal, protocol.ok_or(Refusal::ContentType)?))
    }

    pub fn path(self, protocol: Protocol) -> &'static str {
        match (self, protocol) {
            (Signal::Traces, Protocol::Grpc) => "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
            (Signal::Logs, Protocol::Grpc) => "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
            (Signal::Metrics, Protocol::Grpc) => "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
            (Signal::Traces, _) => "/v1/traces",
            (Signal::Logs, _) => "/v1/logs",
            (Signal::Metrics, _) => "/v1/metrics",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Protocol {
    Protobuf,
    Json,
    Grpc,
}

impl Protocol {
    pub fn of(headers: &HeaderMap) -> Option<Protocol> {
        let media_type = headers.get(CONTENT_TYPE)?.to_str().ok()?.split(';').next()?.trim().to_ascii_lowercase();
        let media_type = if media_type == "application/grpc+proto" { "application/grpc" } else { &media_type };
        [Protocol::Protobuf, Protocol::Json, Protocol::Grpc]
            .into_iter()
            .find(|known| known.content_type() == media_type)
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Protocol::Protobuf => "application/x-protobuf",
            Protocol::Json => "application/json",
            Protocol::Grpc => "application/grpc",
        }
    }

    pub fn success(self, response: &otlp::Response) -> Answer {
        let trailers = (self == Protocol::Grpc).then(|| {
            let mut trailers = HeaderMap::new();
            trailers.insert("grpc-status", 0.into());
            trailers
        });
        self.answer(self.encode(response), trailers)
    }

    pub fn failure(self, refusal: Refusal) -> Answer {
        let (status, code, message) = refusal.explain();
        if self == Protocol::Grpc {
            let mut trailers = HeaderMap::new();
            trailers.insert("grpc-status", code.into());
            trailers.insert("grpc-message", HeaderValue::from_static(message));
            return self.answer(Vec::new(), Some(trailers));
        }
        let mut answer = self.answer(self.encode(&otlp::Status { code, message: message.to_owned() }), None);
        *answer.status_mut() = status;
        match status {
            StatusCode::SERVICE_UNAVAILABLE => _ = answer.headers_mut().insert(RETRY_AFTER, 1.into()),
            StatusCode::METHOD_NOT_ALLOWED => _ = answer.headers_mut().insert(ALLOW, HeaderValue::from_static("POST")),
            _ => {}
        }
        answer
    }

    fn encode(self, message: &(impl prost::Message + Serialize)) -> Vec<u8> {
        match self {
            Protocol::Protobuf => message.encode_to_vec(),
            Protocol::Json => serde_json::to_vec(message).expect("an answer has only numbers and strings"),
            Protocol::Grpc => {
                [&[0], &(message.encoded_len() as u32).to_be_bytes()[..], &message.encode_to_vec()].concat()
            }
        }
    }

    fn answer(self, body: Vec<u8>, trailers: Option<HeaderMap>) -> Answer {
        let mut answer = Response::new(match trailers {
            None => Full::from(body).boxed(),
            // A stream has no length to announce, and gRPC's answers have none.
            Some(trailers) => {
                let frames = [Frame::data(body.into()), Frame::trailers(trailers)];
                StreamBody::new(futures_util::stream::iter(frames.map(Ok))).boxed()
            }
        });
        answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(self.content_type()));
        if self == Protocol::Grpc {
            answer.headers_mut().insert("grpc-accept-encoding", HeaderValue::from_static("gzip,deflate"));
        }
        answer
    }
}
