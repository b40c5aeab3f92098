//! From one encoded span or log record to what it says.

use eyewit_core::{
    model::{Source, SpanRef, Status},
    raw::RawSpan,
};

use super::{Encoded, Field, messages, value};
use crate::receiver::{
    dialect::{
        attributes::{self, Attributes},
        log::{self, Record},
        span::{self, Kind},
    },
    refusal::Refusal,
};

const STATUS_CODE_ERROR: i32 = 2;
/// The flags that say that it is known whether the parent is remote, and that it is.
const PARENT_IS_REMOTE: u32 = 0x300;
const LINKS_KEPT: usize = 16;

/// `None` if its ids or times are invalid.
pub(super) fn span(encoded: impl Encoded) -> Result<Option<RawSpan>, Refusal> {
    let span: messages::Span = encoded.fields()?;
    let (Some(trace_id), Some(span_id)) = (id(&span.trace_id), id(&span.span_id)) else { return Ok(None) };
    let (start_unix_ns, end_unix_ns) = (span.start_time_unix_nano, span.end_time_unix_nano);
    if !matches!(span.parent_span_id.len(), 0 | 8) || !is_interval(start_unix_ns, end_unix_ns) {
        return Ok(None);
    }

    let (mut attributes, mut room) = (Attributes::default(), value::Room::FOR_A_SPAN);
    read_attributes(encoded, messages::SPAN_ATTRIBUTES, &mut attributes, &mut room)?;
    if span::lacks_arguments(&attributes) {
        encoded.each(
            messages::EVENTS,
            &mut |event| match event.fields::<messages::Event>()?.name == span::TOOL_EVENT {
                true => read_attributes(event, messages::EVENT_ATTRIBUTES, &mut attributes, &mut room),
                false => Ok(()),
            },
        )?;
    }
    let mut links = Vec::new();
    encoded.each(messages::LINKS, &mut |link| {
        let link: messages::Link = link.fields()?;
        let ids = id(&link.trace_id).zip(id(&link.span_id)).filter(|_| links.len() < LINKS_KEPT);
        links.extend(ids.map(|(trace_id, span_id)| SpanRef { trace_id, span_id }));
        Ok(())
    })?;
    let kind = match span.kind {
        2 => Kind::Server,
        3 => Kind::Client,
        _ => Kind::Other,
    };
    let (parent, has_failed) = (id(&span.parent_span_id), span.status.is_some_and(|it| it.code == STATUS_CODE_ERROR));
    Ok(Some(RawSpan {
        trace_id,
        span_id: Some(span_id),
        parent,
        links,
        is_root: parent.is_none() || span.flags & PARENT_IS_REMOTE == PARENT_IS_REMOTE,
        start_unix_ns,
        end_unix_ns,
        source: span::source(kind, &attributes),
        status: if has_failed { Status::Failed } else { Status::Succeeded },
        subject: span::subject(&String::from_utf8_lossy(&span.name), kind, &attributes),
    }))
}

/// `None` unless it describes a call.
pub(super) fn log(encoded: impl Encoded, unknown: &mut u64) -> Result<Option<RawSpan>, Refusal> {
    let (record, mut attributes) = (encoded.fields::<messages::LogRecord>()?, Attributes::default());
    read_attributes(encoded, messages::LOG_ATTRIBUTES, &mut attributes, &mut { value::Room::FOR_A_SPAN })?;
    let body = record.body.and_then(|body| body.string_value).unwrap_or_default();
    let names = [&record.event_name, &body].map(|name| str::from_utf8(name).unwrap_or_default());
    let end_unix_ns = if record.time_unix_nano == 0 { record.observed_time_unix_nano } else { record.time_unix_nano };
    match log::read(names, &attributes) {
        Record::Call { subject, status, duration_ms }
            if let start_unix_ns = end_unix_ns.saturating_sub(duration_ms.saturating_mul(1_000_000))
                && is_interval(start_unix_ns, end_unix_ns) =>
        {
            Ok(Some(RawSpan {
                trace_id: id(&record.trace_id).unwrap_or_default(),
                span_id: None,
                parent: id(&record.span_id),
                links: Vec::new(),
                is_root: false,
                start_unix_ns,
                end_unix_ns,
                source: Source::Log,
                status,
                subject,
            }))
        }
        Record::Irrelevant => Ok(None),
        Record::Call { .. } | Record::Unknown => {
            *unknown += 1;
            Ok(None)
        }
    }
}

fn read_attributes(
    encoded: impl Encoded,
    path: &[Field],
    attributes: &mut Attributes,
    room: &mut value::Room,
) -> Result<(), Refusal> {
    encoded.each(path, &mut |attribute| {
        if let Some(key) = attributes::known_key(&attribute.fields::<messages::KeyValue>()?.key) {
            attributes.set(key, value::of_attribute(attribute, room)?);
        }
        Ok(())
    })
}

fn is_interval(start_unix_ns: u64, end_unix_ns: u64) -> bool {
    [1, start_unix_ns, end_unix_ns, i64::MAX as u64].is_sorted()
}

/// An id has a fixed length, and is not all zeros.
fn id<const N: usize>(bytes: &[u8]) -> Option<[u8; N]> {
    bytes.try_into().ok().filter(|id| *id != [0; N])
}
