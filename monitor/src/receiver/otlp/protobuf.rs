//! Messages in protobuf's binary encoding.

use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};

use super::{Encoded, Field, MAX_FIELD_BYTES};
use crate::receiver::refusal::Refusal;

#[derive(Clone, Copy)]
pub(super) struct Protobuf<'a>(pub &'a [u8]);

impl Encoded for Protobuf<'_> {
    fn each(self, path: &[Field], visit: &mut dyn FnMut(Self) -> Result<(), Refusal>) -> Result<(), Refusal> {
        let [Field::One(wanted, _) | Field::List(wanted, _), onward @ ..] = path else { return visit(self) };
        let mut rest = self.0;
        while !rest.is_empty() {
            let (number, wire_type) = decode_key(&mut rest)?;
            if number != *wanted {
                skip_field(wire_type, number, &mut rest, DecodeContext::default())?;
            } else if wire_type == WireType::LengthDelimited {
                let length = prost::decode_length_delimiter(&mut rest)?;
                Protobuf(rest.split_off(..length).ok_or(Refusal::Malformed)?).each(onward, visit)?;
            } else {
                return Err(Refusal::Malformed);
            }
        }
        Ok(())
    }

    fn fields<T: prost::Message + Default>(self) -> Result<T, Refusal> {
        let (mut message, mut rest) = (T::default(), self.0);
        while !rest.is_empty() {
            let start = rest;
            let (number, wire_type) = decode_key(&mut rest)?;
            skip_field(wire_type, number, &mut rest, DecodeContext::default())?;
            let field = &start[..start.len() - rest.len()];
            if field.len() <= MAX_FIELD_BYTES {
                message.merge(field)?;
            }
        }
        Ok(message)
    }

    fn size_bytes(self) -> usize {
        self.0.len()
    }
}

impl From<prost::DecodeError> for Refusal {
    fn from(_: prost::DecodeError) -> Self {
        Refusal::Malformed
    }
}
