//! An attribute's value as JSON, whether it came structured or as JSON text, within limits on its size and shape.
//!
//! A value past the limits is taken to be absent. That hides nothing, since its sender could have left it out.

use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{Encoded, MAX_FIELD_BYTES, messages};
use crate::receiver::refusal::Refusal;

pub(super) const MAX_NODES: usize = 4096;
/// Each level of a structured value is one more pass over all that is below it. No dialect reads deeper than this.
const MAX_DEPTH: usize = 4;

/// How much more a span's attributes may hold.
pub(super) struct Room {
    bytes: usize,
    nodes: usize,
}

impl Room {
    pub const FOR_A_SPAN: Room = Room { bytes: MAX_FIELD_BYTES, nodes: MAX_NODES };
}

/// The value of a `KeyValue`.
pub(super) fn of_attribute(attribute: impl Encoded, room: &mut Room) -> Result<Value, Refusal> {
    let Some(bytes) = room.bytes.checked_sub(attribute.size_bytes()) else { return Ok(Value::Null) };
    let mut nodes = room.nodes;
    match of_entry(attribute, 0, &mut nodes) {
        Err(Refusal::TooLarge) => Ok(Value::Null),
        result => result.inspect(|_| *room = Room { bytes, nodes }),
    }
}

/// `None` if the text is not JSON, or has too many nodes.
pub fn from_json_text(text: &str) -> Option<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Counted { room: &mut { MAX_NODES } }.deserialize(&mut parser).ok()?;
    parser.end().ok().map(|()| value)
}

fn of_entry(entry: impl Encoded, depth: usize, room: &mut usize) -> Result<Value, Refusal> {
    *room = room.checked_sub(1).ok_or(Refusal::TooLarge)?;
    let mut value = Value::Null;
    entry.each(messages::VALUE, &mut |any| of_any(any, depth, room).map(|decoded| value = decoded))?;
    Ok(value)
}

fn of_any(any: impl Encoded, depth: usize, room: &mut usize) -> Result<Value, Refusal> {
    match any.fields()? {
        messages::AnyValue { string_value: Some(text), .. } => return Ok(lossy(text).into()),
        messages::AnyValue { int_value: Some(integer), .. } => return Ok(integer.into()),
        messages::AnyValue { bool_value: Some(truth), .. } => return Ok(truth.into()),
        messages::AnyValue { double_value: Some(fraction), .. } => return Ok(fraction.into()),
        _ if depth == MAX_DEPTH => return Ok(Value::Null),
        _ => {}
    }
    let (mut elements, mut entries) = (Vec::new(), Map::new());
    any.each(messages::ELEMENTS, &mut |element| {
        *room = room.checked_sub(1).ok_or(Refusal::TooLarge)?;
        elements.push(of_any(element, depth + 1, room)?);
        Ok(())
    })?;
    any.each(messages::ENTRIES, &mut |entry| {
        entries.insert(lossy(entry.fields::<messages::KeyValue>()?.key), of_entry(entry, depth + 1, room)?);
        Ok(())
    })?;
    Ok(match (elements.is_empty(), entries.is_empty()) {
        (false, _) => elements.into(),
        (true, false) => entries.into(),
        (true, true) => Value::Null,
    })
}

fn lossy(text: Vec<u8>) -> String {
    String::from_utf8(text).unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}

/// Builds a `Value` as serde_json does, but only while there is room.
struct Counted<'r> {
    room: &'r mut usize,
}

impl<'a> DeserializeSeed<'a> for Counted<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<Value, D::Error> {
        *self.room = self.room.checked_sub(1).ok_or_else(|| de::Error::custom("too many nodes"))?;
        parser.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Counted<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element_seed(Counted { room: self.room }).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut entries = Map::new();
        while let Some(key) = object.next_key()? {
            entries.insert(key, object.next_value_seed(Counted { room: self.room })?);
        }
        Ok(entries.into())
    }
}
