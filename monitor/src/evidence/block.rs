//! A block: records of one stream, each after the time since the one before, in postcard's encoding.

use anyhow::{Context as _, Result};
use eyewit_core::model::{Activity, Context, Judgement, Time};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Large enough to compress well, and small enough to read for one effect.
const FULL_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Activity = 0,
    Context = 1,
    Judgement = 2,
}

/// The types that evidence is made of. Each holds only what has been through `redact`.
pub trait Record: Serialize {
    const STREAM: Stream;
}

impl Record for Activity<'_> {
    const STREAM: Stream = Stream::Activity;
}

impl Record for Context {
    const STREAM: Stream = Stream::Context;
}

impl Record for Judgement {
    const STREAM: Stream = Stream::Judgement;
}

/// A block that is still being filled.
pub struct Draft(Block);

/// Only a [`Draft`] makes one, so the store takes nothing but records.
pub struct Block {
    pub(super) stream: Stream,
    pub(super) earliest: Time,
    pub(super) latest: Time,
    pub(super) bytes: Vec<u8>,
    previous: Time,
}

/// A stored block, and how far it has been read.
#[derive(Default)]
pub struct Contents {
    bytes: Vec<u8>,
    position: Position,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    offset: usize,
    time: Time,
}

impl Stream {
    /// The class that says how long a block is kept.
    pub(super) fn retention(self) -> &'static str {
        match self {
            Self::Activity | Self::Context => "metadata",
            Self::Judgement => "findings",
        }
    }
}

impl Draft {
    pub fn new(stream: Stream) -> Self {
        Self(Block { stream, earliest: Time::END, latest: Time(0), bytes: Vec::new(), previous: Time(0) })
    }

    pub fn push<R: Record>(&mut self, time: Time, record: &R) {
        let block = &mut self.0;
        assert_eq!(block.stream, R::STREAM);
        let since_previous = time.0.wrapping_sub(block.previous.0) as i64;
        let bytes = std::mem::take(&mut block.bytes);
        block.bytes = postcard::to_extend(&(since_previous, record), bytes).expect("every record has an encoding");
        (block.earliest, block.latest, block.previous) = (block.earliest.min(time), block.latest.max(time), time);
    }

    pub fn is_full(&self) -> bool {
        self.0.bytes.len() >= FULL_BYTES
    }

    /// `None` if nothing was pushed.
    pub fn take(&mut self) -> Option<Block> {
        (!self.0.bytes.is_empty()).then(|| std::mem::replace(self, Self::new(self.0.stream)).0)
    }
}

impl Block {
    pub fn of<R: Record>(time: Time, records: &[R]) -> Option<Self> {
        let mut draft = Draft::new(R::STREAM);
        records.iter().for_each(|record| draft.push(time, record));
        draft.take()
    }
}

impl Contents {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, position: Position::default() }
    }

    /// The next record, with its time and the position after it. It stays the next until [`Self::advance`].
    pub fn peek<'a, R: Record + Deserialize<'a>>(&'a self) -> Result<Option<(Time, R, Position)>> {
        let rest = &self.bytes[self.position.offset..];
        if rest.is_empty() {
            return Ok(None);
        }
        let ((since_previous, record), rest): ((i64, R), _) =
            postcard::take_from_bytes(rest).context("a block of evidence is damaged")?;
        let time = Time(self.position.time.0.wrapping_add_signed(since_previous));
        Ok(Some((time, record, Position { offset: self.bytes.len() - rest.len(), time })))
    }

    pub fn advance(&mut self, position: Position) {
        self.position = position;
    }

    pub fn for_each<R: Record + DeserializeOwned>(mut self, mut visit: impl FnMut(R)) -> Result<()> {
        while let Some((_, record, next)) = self.peek()? {
            self.advance(next);
            visit(record);
        }
        Ok(())
    }
}
