//! One record of the ring, parsed.

use std::net::SocketAddr;

use anyhow::{Result, anyhow};
use eyewit_core::{
    model::{EffectKind, FileState, Marks, Outcome, ProcessId, Time},
    raw::{RawEffect, RawTarget},
};
use eyewit_ebpf::record::{Header, UNSEEN, known, mark, part};

use super::{
    address::{self, Address},
    paths::Spelling,
};
use crate::clock::Clock;

const MARKS: [(u16, Marks); 8] = [
    (mark::LATER_MOUNT, Marks::LATER_MOUNT),
    (mark::CUT, Marks::CUT),
    (mark::UNVERIFIED, Marks::UNVERIFIED),
    (mark::UNLINKED | mark::ANONYMOUS, Marks::UNLINKED),
    (mark::FOLDER, Marks::FOLDER),
    (mark::ORPHANED, Marks::ORPHANED),
    (mark::SYMBOLIC, Marks::SYMBOLIC),
    (mark::EXCHANGE, Marks::EXCHANGE),
];

pub struct Record<'a> {
    pub header: Header,
    pub parts: [&'a [u8]; 4],
    pub time: Time,
    pub process: ProcessId,
}

impl<'a> Record<'a> {
    pub fn parse(bytes: &'a [u8], clock: Clock) -> Result<Self> {
        let parse = || {
            let (header, mut body) = bytes.split_at_checked(size_of::<Header>())?;
            let header: Header = bytemuck::checked::try_pod_read_unaligned(header).ok()?;
            let mut parts = [&[][..]; 4];
            for (part, length) in parts.iter_mut().zip(header.parts) {
                *part = body.split_off(..length.into())?;
            }
            Some(Self { header, parts, time: clock.at_boot_ns(header.time_ns), process: ProcessId(header.process) })
        };
        parse().ok_or_else(|| anyhow!("the probes sent a record that makes no sense"))
    }

    pub fn has(&self, mark: u16) -> bool {
        self.header.marks & mark != 0
    }

    pub fn marks(&self, is_whole: bool) -> Marks {
        let marks = MARKS.iter().filter(|(mark, _)| self.has(*mark)).fold(Marks::empty(), |all, (_, one)| all | *one);
        if is_whole { marks } else { marks | Marks::CUT }
    }

    pub fn target(&self) -> Spelling<'a> {
        self.spelling(part::TARGET_WALK, self.has(mark::FOLLOW))
    }

    pub fn source(&self) -> Spelling<'a> {
        self.spelling(part::SOURCE_WALK, self.has(mark::FOLLOW_SOURCE))
    }

    fn spelling(&self, walk_part: usize, follows: bool) -> Spelling<'a> {
        Spelling { walk: self.parts[walk_part], name: self.parts[walk_part + 1], follows, pid: self.header.pid }
    }

    pub fn address(&self) -> Option<Address<'a>> {
        address::parse(self.parts[part::TARGET_NAME], self.header.detail as u16)
    }

    pub fn inet_address(&self) -> Result<SocketAddr> {
        match self.address() {
            Some(Address::Inet(address)) => Ok(address),
            _ => Err(anyhow!("the probes sent a handshake with no address")),
        }
    }

    /// The outcome, and the error if there was one.
    pub fn outcome(&self) -> (Outcome, u8) {
        match self.header.errno {
            0 => (Outcome::Completed, 0),
            UNSEEN => (Outcome::Attempted, 0),
            errno if matches!(errno.into(), libc::EPERM | libc::EACCES | libc::EROFS) => (Outcome::Denied, errno),
            errno => (Outcome::Failed, errno),
        }
    }

    pub fn effect<'b>(&self, kind: EffectKind, target: RawTarget<'b>, is_whole: bool) -> RawEffect<'b> {
        let ((outcome, errno), state) = (self.outcome(), self.header.file);
        let is_known = |bit| state.known & bit != 0;
        let file = is_known(known::IDENTITY).then(|| FileState {
            device: state.device,
            inode: state.inode,
            existed: is_known(known::EXISTED),
            size: is_known(known::SIZE).then_some(state.size),
            mode: is_known(known::MODE).then_some(state.mode),
        });
        RawEffect { outcome, errno, marks: self.marks(is_whole), file, ..RawEffect::new(self.process, kind, target) }
    }
}
