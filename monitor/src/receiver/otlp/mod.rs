//! Decodes OTLP's messages, from protobuf and from JSON.
//!
//! A decoded tree can be a hundred times the size of its encoding. So no list is ever decoded whole: spans and
//! attributes are visited in place, one at a time, and only the attributes that a dialect reads are kept.

mod json;
mod messages;
mod protobuf;
#[cfg(test)]
mod tests;
mod value;

use eyewit_core::raw::{RawCommand, RawIntent, RawSpan, RawSubject};
use serde::de::DeserializeOwned;

pub(super) use self::messages::{Response, Status};
pub(super) use self::value::from_json_text;
use super::dialect::{self, Attributes};
use super::protocol::{Protocol, Signal};
use super::refusal::Refusal;

/// The limit on the memory that one request's spans take once decoded. It is enough for 30,000 spans.
const MAX_DECODED_BYTES: usize = 4 << 20;
/// A longer field is taken to be absent, so that it is never copied.
const MAX_FIELD_BYTES: usize = 1 << 20;

const SPAN_KIND_CLIENT: i32 = 3;
const STATUS_CODE_ERROR: i32 = 2;
/// The flags that say that it is known whether the parent is remote, and that it is.
const PARENT_IS_REMOTE: u32 = 0x300;

/// A message that is still encoded.
trait Encoded: Copy {
    /// Visits each message at the end of `path`, through every element of any list on the way.
    fn each(self, path: &[Field], visit: &mut dyn FnMut(Self) -> Result<(), Refusal>) -> Result<(), Refusal>;

    /// Decodes the fields that `T` has, and passes over the rest and any that is too long.
    fn fields<T: prost::Message + Default + DeserializeOwned>(self) -> Result<T, Refusal>;

    fn size_bytes(self) -> usize;
}

/// A field that holds messages, by its number in protobuf and its name in JSON.
#[derive(Clone, Copy)]
enum Field {
    One(u32, &'static str),
    List(u32, &'static str),
}

#[derive(Default)]
pub(super) struct Decoded {
    pub spans: Vec<RawSpan>,
    /// How many spans had invalid ids or times.
    pub rejected: u64,
}

pub(super) fn decode(signal: Signal, protocol: Protocol, message: &[u8]) -> Result<Decoded, Refusal> {
    match protocol {
        Protocol::Json if message.is_empty() => Ok(Decoded::default()),
        Protocol::Json => request(signal, json::Json(str::from_utf8(message).map_err(|_| Refusal::Malformed)?)),
        Protocol::Protobuf | Protocol::Grpc => request(signal, protobuf::Protobuf(message)),
    }
}

fn request(signal: Signal, request: impl Encoded) -> Result<Decoded, Refusal> {
    let mut decoded = Decoded::default();
    let mut room = MAX_DECODED_BYTES;
    match signal {
        Signal::Logs => request.each(messages::RESOURCE_LOGS, &mut |_| Ok(()))?,
        Signal::Metrics => request.each(messages::RESOURCE_METRICS, &mut |_| Ok(()))?,
        Signal::Traces => request.each(messages::SPANS, &mut |encoded| {
            match span(encoded)? {
                Some(span) => {
                    room = room.checked_sub(footprint(&span)).ok_or(Refusal::TooManySpans)?;
                    decoded.spans.push(span);
                }
                None => decoded.rejected += 1,
            }
            Ok(())
        })?,
    }
    Ok(decoded)
}

/// `None` if its ids or times are invalid.
fn span(encoded: impl Encoded) -> Result<Option<RawSpan>, Refusal> {
    let span: messages::Span = encoded.fields()?;
    let (Some(trace_id), Some(span_id)) = (id(&span.trace_id), id(&span.span_id)) else { return Ok(None) };
    let (start_unix_ns, end_unix_ns) = (span.start_time_unix_nano, span.end_time_unix_nano);
    if !matches!(span.parent_span_id.len(), 0 | 8) || ![1, start_unix_ns, end_unix_ns, i64::MAX as u64].is_sorted() {
        return Ok(None);
    }

    let (mut attributes, mut room) = (Attributes::default(), value::Room::FOR_A_SPAN);
    encoded.each(messages::ATTRIBUTES, &mut |attribute| {
        if let Some(key) = dialect::known_key(&attribute.fields::<messages::KeyValue>()?.key) {
            attributes.set(key, value::of_attribute(attribute, &mut room)?);
        }
        Ok(())
    })?;
    Ok(Some(RawSpan {
        trace_id,
        span_id,
        is_root: id::<8>(&span.parent_span_id).is_none() || span.flags & PARENT_IS_REMOTE == PARENT_IS_REMOTE,
        start_unix_ns,
        end_unix_ns,
        failed: span.status.is_some_and(|status| status.code == STATUS_CODE_ERROR),
        subject: dialect::subject(&String::from_utf8_lossy(&span.name), span.kind == SPAN_KIND_CLIENT, &attributes),
    }))
}

/// An id has a fixed length, and is not all zeros.
fn id<const N: usize>(bytes: &[u8]) -> Option<[u8; N]> {
    bytes.try_into().ok().filter(|id| *id != [0; N])
}

/// About how many bytes of memory a span takes.
fn footprint(span: &RawSpan) -> usize {
    let text = |text: &String| 2 * size_of::<String>() + text.len();
    let intent = |intent: &RawIntent| match intent {
        RawIntent::Run(Some(RawCommand::Argv(argv))) => argv.iter().map(text).sum(),
        RawIntent::Run(Some(RawCommand::Script(script))) => text(script),
        RawIntent::Change(Some(path)) | RawIntent::Remove(Some(path)) | RawIntent::Read(Some(path)) => text(path),
        RawIntent::Mention(path) => text(path),
        RawIntent::Reach(Some(server)) => text(&server.host),
        _ => 0,
    };
    size_of::<RawSpan>()
        + match &span.subject {
            RawSubject::Tool { name, intents } => {
                text(name) + size_of_val(&intents[..]) + intents.iter().map(intent).sum::<usize>()
            }
            RawSubject::Model { server: Some(server) } | RawSubject::Request { server } => text(&server.host),
            RawSubject::Model { server: None } | RawSubject::Other => 0,
        }
}
