//! Writing and reading one value of a block, in postcard's encoding. A read gives `None` if the bytes are damaged.

pub fn put(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    postcard::to_io(value, out).expect("every record has an encoding");
}

pub fn take<T: serde::de::DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    postcard::take_from_bytes(bytes).ok().map(|(value, rest)| {
        *bytes = rest;
        value
    })
}

/// As postcard writes a number, at a fraction of its cost for one alone.
#[inline]
pub fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[inline]
pub fn put_signed(out: &mut Vec<u8>, number: i64) {
    put_number(out, (number << 1 ^ number >> 63) as u64);
}

#[inline]
pub fn take_signed(bytes: &mut &[u8]) -> Option<i64> {
    take_number(bytes).map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
}
