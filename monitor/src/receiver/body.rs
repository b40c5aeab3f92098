//! A request's body: reading it within the limits, and taking off its framing and compression.

use std::borrow::Cow;
use std::io::Read;

use bytes::Bytes;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::{Body, Incoming};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::protocol::Protocol;
use super::refusal::Refusal;

/// The limit on one body, before and after decompression. Some stacks put the whole conversation in each span.
/// The unit tests send many bodies of this size, so theirs is smaller.
pub(super) const MAX_BYTES: usize = if cfg!(test) { 4 << 20 } else { 64 << 20 };
/// More than one body, so that one client that stalls at the limit leaves room for others.
pub(super) const MAX_BYTES_IN_FLIGHT: usize = MAX_BYTES * 3 / 2;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Identity,
    Gzip,
    Deflate,
}

impl Compression {
    pub fn of(headers: &HeaderMap, protocol: Protocol) -> Result<Compression, Refusal> {
        let header = if protocol == Protocol::Grpc { "grpc-encoding" } else { "content-encoding" };
        match headers.get(header).map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
            None | Some(b"" | b"identity") => Ok(Compression::Identity),
            Some(b"gzip") => Ok(Compression::Gzip),
            Some(b"deflate") => Ok(Compression::Deflate),
            Some(_) => Err(Refusal::Compression),
        }
    }
}

/// Reads a whole body. It takes from `room` only what has arrived, so to promise a large body reserves nothing.
pub(super) async fn read<'a>(
    body: &mut Incoming,
    room: &'a Semaphore,
) -> Result<(Bytes, SemaphorePermit<'a>), Refusal> {
    let take = |bytes: usize| room.try_acquire_many(bytes as u32).map_err(|_| Refusal::Busy);
    let (mut bytes, mut taken) = (Vec::new(), take(0)?);
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(|_| Refusal::Malformed)?.into_data() else { continue };
        if body.size_hint().lower().saturating_add((bytes.len() + data.len()) as u64) > MAX_BYTES as u64 {
            return Err(Refusal::TooLarge);
        }
        taken.merge(take(data.len())?);
        bytes.extend_from_slice(&data);
    }
    Ok((bytes.into_boxed_slice().into(), taken))
}

pub(super) async fn discard(body: &mut Incoming) {
    while let Some(Ok(_)) = body.frame().await {}
}

/// The encoded OTLP message in a body.
pub(super) fn message(body: &[u8], protocol: Protocol, compression: Compression) -> Result<Cow<'_, [u8]>, Refusal> {
    let (compression, data) =
        if protocol == Protocol::Grpc { unframe(body, compression)? } else { (compression, body) };
    match compression {
        Compression::Identity => Ok(data.into()),
        Compression::Gzip => inflate(MultiGzDecoder::new(data)).map(Cow::Owned),
        Compression::Deflate => inflate(ZlibDecoder::new(data)).map(Cow::Owned),
    }
}

/// A unary gRPC call is one message, after a flag that says whether it is compressed, and its length.
fn unframe(body: &[u8], compression: Compression) -> Result<(Compression, &[u8]), Refusal> {
    let (&[flag, length @ ..], data) = body.split_first_chunk::<5>().ok_or(Refusal::Malformed)?;
    match (flag, compression) {
        _ if u32::from_be_bytes(length) as usize != data.len() => Err(Refusal::Malformed),
        (0, _) => Ok((Compression::Identity, data)),
        (1, Compression::Gzip | Compression::Deflate) => Ok((compression, data)),
        _ => Err(Refusal::Malformed),
    }
}

fn inflate(decoder: impl Read) -> Result<Vec<u8>, Refusal> {
    let (mut bytes, mut decoder) = (Vec::new(), decoder.take(MAX_BYTES as u64));
    decoder.read_to_end(&mut bytes).map_err(|_| Refusal::Malformed)?;
    match decoder.into_inner().read(&mut [0]) {
        Ok(0) => Ok(bytes),
        Ok(_) => Err(Refusal::TooLarge),
        Err(_) => Err(Refusal::Malformed),
    }
}
