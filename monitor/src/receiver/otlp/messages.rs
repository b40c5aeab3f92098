//! The parts of OTLP's schema that eyewit reads and writes, declared once for protobuf and JSON.
//!
//! Text is held as bytes, because exporters cut long values in the middle of a character. The requests' messages skip
//! `Debug`, so that their content cannot be logged.

use serde::{Deserialize, Serialize};

use super::Field::{self, List, One};
use super::json;

pub(super) const SPANS: &[Field] = &[List(1, "resourceSpans"), List(2, "scopeSpans"), List(2, "spans")];
pub(super) const LOG_RECORDS: &[Field] = &[List(1, "resourceLogs"), List(2, "scopeLogs"), List(2, "logRecords")];
pub(super) const METRICS: &[Field] = &[List(1, "resourceMetrics"), List(2, "scopeMetrics"), List(2, "metrics")];
pub(super) const SPAN_ATTRIBUTES: &[Field] = &[List(9, "attributes")];
pub(super) const EVENT_ATTRIBUTES: &[Field] = &[List(3, "attributes")];
pub(super) const LOG_ATTRIBUTES: &[Field] = &[List(6, "attributes")];
/// Of a `Span`.
pub(super) const EVENTS: &[Field] = &[List(11, "events")];
/// Of a `Span`.
pub(super) const LINKS: &[Field] = &[List(13, "links")];
/// Of a `KeyValue`.
pub(super) const VALUE: &[Field] = &[One(2, "value")];
/// Of an `AnyValue`.
pub(super) const ELEMENTS: &[Field] = &[One(5, "arrayValue"), List(1, "values")];
/// Of an `AnyValue`.
pub(super) const ENTRIES: &[Field] = &[One(6, "kvlistValue"), List(1, "values")];

#[derive(prost::Message, Deserialize)]
#[prost(skip_debug)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Span {
    #[prost(bytes, tag = 1)]
    #[serde(deserialize_with = "json::id")]
    pub trace_id: Vec<u8>,
    #[prost(bytes, tag = 2)]
    #[serde(deserialize_with = "json::id")]
    pub span_id: Vec<u8>,
    #[prost(bytes, tag = 4)]
    #[serde(deserialize_with = "json::id")]
    pub parent_span_id: Vec<u8>,
    #[prost(bytes, tag = 5)]
    #[serde(deserialize_with = "json::text")]
    pub name: Vec<u8>,
    #[prost(int32, tag = 6)]
    #[serde(deserialize_with = "json::integer")]
    pub kind: i32,
    #[prost(fixed64, tag = 7)]
    #[serde(deserialize_with = "json::integer")]
    pub start_time_unix_nano: u64,
    #[prost(fixed64, tag = 8)]
    #[serde(deserialize_with = "json::integer")]
    pub end_time_unix_nano: u64,
    #[prost(message, tag = 15)]
    pub status: Option<SpanStatus>,
    #[prost(fixed32, tag = 16)]
    #[serde(deserialize_with = "json::integer")]
    pub flags: u32,
}

#[derive(prost::Message, Deserialize)]
#[serde(default)]
pub(super) struct SpanStatus {
    #[prost(int32, tag = 3)]
    #[serde(deserialize_with = "json::integer")]
    pub code: i32,
}

#[derive(prost::Message, Deserialize)]
#[prost(skip_debug)]
#[serde(default)]
pub(super) struct KeyValue {
    #[prost(bytes, tag = 1)]
    #[serde(deserialize_with = "json::text")]
    pub key: Vec<u8>,
}

#[derive(prost::Message, Deserialize)]
#[prost(skip_debug)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Event {
    #[prost(bytes, tag = 2)]
    #[serde(deserialize_with = "json::text")]
    pub name: Vec<u8>,
}

#[derive(prost::Message, Deserialize)]
#[prost(skip_debug)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Link {
    #[prost(bytes, tag = 1)]
    #[serde(deserialize_with = "json::id")]
    pub trace_id: Vec<u8>,
    #[prost(bytes, tag = 2)]
    #[serde(deserialize_with = "json::id")]
    pub span_id: Vec<u8>,
}

#[derive(prost::Message, Deserialize)]
#[prost(skip_debug)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LogRecord {
    #[prost(fixed64, tag = 1)]
    #[serde(deserialize_with = "json::integer")]
    pub time_unix_nano: u64,
    #[prost(message, tag = 5)]
    pub body: Option<AnyValue>,
    #[prost(bytes, tag = 9)]
    #[serde(deserialize_with = "json::id")]
    pub trace_id: Vec<u8>,
    #[prost(bytes, tag = 10)]
    #[serde(deserialize_with = "json::id")]
    pub span_id: Vec<u8>,
    #[prost(fixed64, tag = 11)]
    #[serde(deserialize_with = "json::integer")]
    pub observed_time_unix_nano: u64,
    #[prost(bytes, tag = 12)]
    #[serde(deserialize_with = "json::text")]
    pub event_name: Vec<u8>,
}

/// No dialect reads bytes.
#[derive(prost::Message, Deserialize)]
#[prost(skip_debug)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct AnyValue {
    #[prost(bytes, optional, tag = 1)]
    #[serde(deserialize_with = "json::optional_text")]
    pub string_value: Option<Vec<u8>>,
    #[prost(int64, optional, tag = 3)]
    #[serde(deserialize_with = "json::optional_integer")]
    pub int_value: Option<i64>,
    #[prost(bool, optional, tag = 2)]
    pub bool_value: Option<bool>,
    #[prost(double, optional, tag = 4)]
    #[serde(deserialize_with = "json::optional_fraction")]
    pub double_value: Option<f64>,
}

/// `ExportTraceServiceResponse`. Without a partial success it is also the response for logs and for metrics.
#[derive(prost::Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    #[prost(message, tag = 1)]
    #[serde(skip_serializing_if = "Option::is_none")]
    partial_success: Option<PartialSuccess>,
}

#[derive(prost::Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct PartialSuccess {
    #[prost(uint64, tag = 1)]
    #[serde(serialize_with = "json::decimal")]
    rejected_spans: u64,
    #[prost(string, tag = 2)]
    error_message: String,
}

impl Response {
    pub fn new(rejected_spans: u64) -> Self {
        let error_message =
            || "a span needs a trace id, a span id, a start time, and an end time no earlier".to_owned();
        let partial_success =
            (rejected_spans > 0).then(|| PartialSuccess { rejected_spans, error_message: error_message() });
        Response { partial_success }
    }
}

/// `google.rpc.Status`.
#[derive(prost::Message, Serialize)]
pub struct Status {
    #[prost(int32, tag = 1)]
    pub code: i32,
    #[prost(string, tag = 2)]
    pub message: String,
}
