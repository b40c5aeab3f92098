//! Why a request is refused, and how HTTP and gRPC each say so.

use hyper::StatusCode;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Refusal {
    Path,
    Method,
    ContentType,
    Compression,
    Malformed,
    TooLarge,
    TooManySpans,
    Busy,
    Slow,
    Stranger,
}

const INVALID_ARGUMENT: i32 = 3;
const PERMISSION_DENIED: i32 = 7;
const RESOURCE_EXHAUSTED: i32 = 8;
const UNIMPLEMENTED: i32 = 12;
const UNAVAILABLE: i32 = 14;

impl Refusal {
    /// The HTTP status, the gRPC code, and a message that needs no escaping in a header.
    pub fn explain(self) -> (StatusCode, i32, &'static str) {
        use StatusCode as Http;
        match self {
            Self::Path => (Http::NOT_FOUND, UNIMPLEMENTED, "eyewit takes OTLP at /v1/traces, /v1/logs and /v1/metrics"),
            Self::Method => (Http::METHOD_NOT_ALLOWED, UNIMPLEMENTED, "an OTLP request is a POST"),
            Self::ContentType => (
                Http::UNSUPPORTED_MEDIA_TYPE,
                UNIMPLEMENTED,
                "the content type must be application/x-protobuf, application/json or application/grpc",
            ),
            Self::Compression => {
                (Http::UNSUPPORTED_MEDIA_TYPE, UNIMPLEMENTED, "the compression must be gzip or deflate")
            }
            Self::Malformed => (Http::BAD_REQUEST, INVALID_ARGUMENT, "the body is not a valid OTLP export request"),
            Self::TooLarge => (
                Http::PAYLOAD_TOO_LARGE,
                RESOURCE_EXHAUSTED,
                "the body is over 64 MiB uncompressed: send smaller batches",
            ),
            Self::TooManySpans => {
                (Http::PAYLOAD_TOO_LARGE, RESOURCE_EXHAUSTED, "too many spans or tool arguments: send smaller batches")
            }
            Self::Busy => (Http::SERVICE_UNAVAILABLE, UNAVAILABLE, "eyewit is busy: try again"),
            Self::Slow => (Http::SERVICE_UNAVAILABLE, UNAVAILABLE, "the request took too long: try again"),
            Self::Stranger => {
                (Http::FORBIDDEN, PERMISSION_DENIED, "eyewit takes telemetry only from the workload that it watches")
            }
        }
    }
}
