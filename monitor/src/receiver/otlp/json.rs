//! Messages in OTLP's JSON encoding: ids in hex, integers as numbers or strings, and `null` for any field left out.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serializer};
use serde_json::value::RawValue;

use super::{Encoded, Field, MAX_FIELD_BYTES};
use crate::receiver::refusal::Refusal;

#[derive(Clone, Copy)]
pub(super) struct Json<'a>(pub &'a str);

impl Encoded for Json<'_> {
    fn each(self, path: &[Field], visit: &mut dyn FnMut(Self) -> Result<(), Refusal>) -> Result<(), Refusal> {
        // serde's errors cannot carry a refusal, and they quote the input.
        let mut refusal = Refusal::Malformed;
        let mut visit = |message| visit(message).map_err(|reason| refusal = reason).is_ok();
        let mut parser = serde_json::Deserializer::from_str(self.0);
        let walked = parser.deserialize_map(Walk { path, in_list: false, visit: &mut visit });
        walked.and_then(|()| parser.end()).map_err(|_| refusal)
    }

    fn fields<T: DeserializeOwned>(self) -> Result<T, Refusal> {
        // serde would also fill a struct from a list.
        self.0.starts_with('{').then(|| serde_json::from_str(self.0).ok()).flatten().ok_or(Refusal::Malformed)
    }

    fn size_bytes(self) -> usize {
        self.0.len()
    }
}

/// Follows `path` down from a message, or from each of a list of messages, in one pass.
struct Walk<'w, 'a> {
    path: &'w [Field],
    in_list: bool,
    visit: &'w mut dyn FnMut(Json<'a>) -> bool,
}

impl<'a> DeserializeSeed<'a> for Walk<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<(), D::Error> {
        if self.in_list || !self.path.is_empty() {
            return parser.deserialize_any(self);
        }
        match Option::<&RawValue>::deserialize(parser)? {
            Some(message) if !(self.visit)(Json(message.get())) => Err(de::Error::custom("refused")),
            _ => Ok(()),
        }
    }
}

impl<'a> Visitor<'a> for Walk<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.in_list { "a list" } else { "a message" })
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<(), A::Error> {
        if !self.in_list {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        while list.next_element_seed(Walk { path: self.path, in_list: false, visit: self.visit })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut message: A) -> Result<(), A::Error> {
        let (false, [field @ (Field::One(_, name) | Field::List(_, name)), path @ ..]) = (self.in_list, self.path)
        else {
            return Err(de::Error::invalid_type(de::Unexpected::Map, &self));
        };
        while let Some(key) = message.next_key()? {
            if unquoted(key)?.is_some_and(|key| key == name.as_bytes()) {
                message.next_value_seed(Walk { path, in_list: matches!(field, Field::List(..)), visit: self.visit })?;
            } else {
                message.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// The bytes of a string, which may hold half a surrogate pair. `None` if it is null or too long.
fn unquoted<E: de::Error>(raw: &RawValue) -> Result<Option<Cow<'_, [u8]>>, E> {
    if raw.get().len() > MAX_FIELD_BYTES {
        return Ok(None);
    }
    serde_bytes::deserialize(&mut serde_json::Deserializer::from_str(raw.get())).map_err(|_| E::custom("not a string"))
}

pub(super) fn optional_text<'a, D: Deserializer<'a>>(parser: D) -> Result<Option<Vec<u8>>, D::Error> {
    Ok(unquoted(Deserialize::deserialize(parser)?)?.map(Cow::into_owned))
}

pub(super) fn text<'a, D: Deserializer<'a>>(parser: D) -> Result<Vec<u8>, D::Error> {
    optional_text(parser).map(Option::unwrap_or_default)
}

/// An id that is not hex becomes one of no valid length, so that it costs its own span and not the whole request.
pub(super) fn id<'a, D: Deserializer<'a>>(parser: D) -> Result<Vec<u8>, D::Error> {
    Ok(hex::decode(text(parser)?).unwrap_or_else(|_| vec![0]))
}

pub(super) fn optional_integer<'a, D: Deserializer<'a>, T: TryFrom<i128>>(parser: D) -> Result<Option<T>, D::Error> {
    let Some(raw) = Option::<&RawValue>::deserialize(parser)? else { return Ok(None) };
    let digits = raw.get().trim_matches('"');
    let whole = || digits.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i128);
    let integer = digits.parse().ok().or_else(whole).and_then(|integer| T::try_from(integer).ok());
    integer.map(Some).ok_or_else(|| de::Error::custom("not an integer in range"))
}

/// It may be a string, as `"NaN"` must be.
pub(super) fn optional_fraction<'a, D: Deserializer<'a>>(parser: D) -> Result<Option<f64>, D::Error> {
    Ok(Option::<&RawValue>::deserialize(parser)?.and_then(|raw| raw.get().trim_matches('"').parse().ok()))
}

pub(super) fn integer<'a, D: Deserializer<'a>, T: TryFrom<i128> + Default>(parser: D) -> Result<T, D::Error> {
    optional_integer(parser).map(Option::unwrap_or_default)
}

pub(super) fn decimal<S: Serializer>(integer: &u64, writer: S) -> Result<S::Ok, S::Error> {
    writer.collect_str(integer)
}
