//! A block: records of one stream, each after the time since the one before.

use anyhow::{Context as _, Result};
use eyewit_core::model::{Activity, Context, Judgement, Packer, Time, Unpacker, wire};
use serde::{Serialize, de::DeserializeOwned};

/// Large enough to compress well, and small enough to read for one effect.
const FULL_BYTES: usize = 64 << 10;
const DAMAGED: &str = "a block of evidence is damaged";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Activity = 0,
    Context = 1,
    Judgement = 2,
}

/// The types that evidence is made of. Each holds only what has been through `redact`.
pub trait Record: Serialize {
    const STREAM: Stream;

    fn write(&self, draft: &mut Draft)
    where
        Self: Sized,
    {
        wire::put(&mut draft.block.bytes, self);
    }
}

impl Record for Activity<'_> {
    const STREAM: Stream = Stream::Activity;

    fn write(&self, draft: &mut Draft) {
        draft.block.effects += u32::from(matches!(self, Self::Effect(_)));
        draft.packer.pack(self, &mut draft.block.bytes);
    }
}

impl Record for Context {
    const STREAM: Stream = Stream::Context;
}

impl Record for Judgement {
    const STREAM: Stream = Stream::Judgement;
}

/// A block that is still being filled.
pub struct Draft {
    block: Block,
    previous: Time,
    packer: Packer,
}

/// Only a [`Draft`] makes one, so the store takes nothing but records.
pub struct Block {
    pub(super) stream: Stream,
    pub(super) earliest: Time,
    pub(super) latest: Time,
    pub(super) effects: u32,
    pub(super) bytes: Vec<u8>,
}

/// A stored block.
pub struct Contents(pub(super) Vec<u8>);

/// A stored block of activity, and how far it has been read.
#[derive(Default)]
pub struct Activities {
    bytes: Vec<u8>,
    offset: usize,
    time: Time,
    unpacker: Unpacker,
    is_current: bool,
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
        let block = Block { stream, earliest: Time::END, latest: Time(0), effects: 0, bytes: Vec::new() };
        Self { block, previous: Time(0), packer: Packer::default() }
    }

    pub fn push<R: Record>(&mut self, time: Time, record: &R) {
        let block = &mut self.block;
        assert_eq!(block.stream, R::STREAM);
        wire::put_signed(&mut block.bytes, time.0.wrapping_sub(self.previous.0) as i64);
        (block.earliest, block.latest, self.previous) = (block.earliest.min(time), block.latest.max(time), time);
        record.write(self);
    }

    pub fn is_full(&self) -> bool {
        self.block.bytes.len() >= FULL_BYTES
    }

    /// `None` if nothing was pushed.
    pub fn take(&mut self) -> Option<Block> {
        (!self.block.bytes.is_empty()).then(|| std::mem::replace(self, Self::new(self.block.stream)).block)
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
    /// For the streams other than activity.
    pub fn for_each<R: Record + DeserializeOwned>(self, mut visit: impl FnMut(R)) -> Result<()> {
        let mut rest = &self.0[..];
        while !rest.is_empty() {
            visit(wire::take_signed(&mut rest).and_then(|_| wire::take(&mut rest)).context(DAMAGED)?);
        }
        Ok(())
    }

    pub fn activities(self) -> Activities {
        Activities { bytes: self.0, ..Activities::default() }
    }
}

impl Activities {
    /// The next record, with its time. It stays the next until [`Self::advance`].
    pub fn peek(&mut self) -> Result<Option<(Time, &Activity<'static>)>> {
        if !self.is_current {
            let mut rest = &self.bytes[self.offset..];
            if rest.is_empty() {
                return Ok(None);
            }
            let since_previous = wire::take_signed(&mut rest).filter(|_| self.unpacker.unpack(&mut rest).is_some());
            self.time.0 = self.time.0.wrapping_add_signed(since_previous.context(DAMAGED)?);
            (self.offset, self.is_current) = (self.bytes.len() - rest.len(), true);
        }
        Ok(self.unpacker.current().map(|activity| (self.time, activity)))
    }

    pub fn advance(&mut self) {
        self.is_current = false;
    }
}
