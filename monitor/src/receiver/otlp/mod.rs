//! Decodes OTLP's messages, from protobuf and from JSON.
//!
//! A decoded tree can be a hundred times the size of its encoding. So no list is ever decoded whole: spans and
//! attributes are visited in place, one at a time, and only the attributes that a dialect reads are kept.

mod json;
mod messages;
mod protobuf;
mod record;
#[cfg(test)]
mod tests;
mod value;

use eyewit_core::raw::{RawCommand, RawIntent, RawSpan, RawSubject};
use serde::de::DeserializeOwned;

pub(super) use self::messages::{Response, Status};
pub(super) use self::value::from_json_text;
use super::protocol::{Protocol, Signal};
use super::refusal::Refusal;

/// The limit on the memory that one request's spans take once decoded. It is enough for 20,000 spans.
const MAX_DECODED_BYTES: usize = 4 << 20;
/// A longer field is taken to be absent, so that it is never copied.
const MAX_FIELD_BYTES: usize = 1 << 20;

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
    /// How many log records were in no known dialect.
    pub unknown_records: u64,
}

pub(super) fn decode(signal: Signal, protocol: Protocol, message: &[u8]) -> Result<Decoded, Refusal> {
    match protocol {
        Protocol::Json if message.is_empty() => Ok(Decoded::default()),
        Protocol::Json => request(signal, json::Json(str::from_utf8(message).map_err(|_| Refusal::Malformed)?)),
        Protocol::Protobuf | Protocol::Grpc => request(signal, protobuf::Protobuf(message)),
    }
}

fn request(signal: Signal, request: impl Encoded) -> Result<Decoded, Refusal> {
    let (mut spans, mut rejected, mut unknown_records) = (Vec::new(), 0, 0);
    let mut room = MAX_DECODED_BYTES;
    let mut keep = |span: RawSpan| {
        room = room.checked_sub(footprint(&span)).ok_or(Refusal::TooManySpans)?;
        spans.push(span);
        Ok(())
    };
    match signal {
        // No metric says what a call did.
        Signal::Metrics => request.each(messages::METRICS, &mut |_| Ok(()))?,
        Signal::Traces => request.each(messages::SPANS, &mut |encoded| {
            let span = record::span(encoded)?;
            rejected += u64::from(span.is_none());
            span.map_or(Ok(()), &mut keep)
        })?,
        Signal::Logs => request.each(messages::LOG_RECORDS, &mut |encoded| {
            record::log(encoded, &mut unknown_records)?.map_or(Ok(()), &mut keep)
        })?,
    }
    Ok(Decoded { spans, rejected, unknown_records })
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
        + size_of_val(&span.links[..])
        + match &span.subject {
            RawSubject::Tool { name, id, intents, .. } => {
                text(name)
                    + id.as_ref().map_or(0, text)
                    + size_of_val(&intents[..])
                    + intents.iter().map(intent).sum::<usize>()
            }
            RawSubject::Model { server, name, .. } => {
                server.iter().map(|server| &server.host).chain(name).map(text).sum()
            }
            RawSubject::Request { server } => text(&server.host),
            RawSubject::Step { name, .. } => name.as_ref().map_or(0, text),
            RawSubject::Handshake | RawSubject::Other => 0,
        }
}
