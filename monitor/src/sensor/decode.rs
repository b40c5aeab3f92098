//! From one record of the ring to raw effects and process events.

use std::net::SocketAddr;

use anyhow::{Context, Result, anyhow};
use eyewit_core::{
    model::{Activity, EffectKind, Marks, Outcome, ProcessId, Sender, Settlement, Time},
    raw::{RawEffect, RawInvocation, RawTarget},
};
use eyewit_ebpf::record::{Header, Kind, mark, part};

use super::{
    Sink,
    address::{self, Address},
    handshakes::{Dial, Handshakes},
    mounts::Mounts,
    paths::{Paths, Spelling},
    processes::Processes,
};
use crate::clock::Clock;

const MARKS: [(u16, Marks); 7] = [
    (mark::CUT, Marks::CUT),
    (mark::UNVERIFIED, Marks::UNVERIFIED),
    (mark::UNLINKED, Marks::UNLINKED),
    (mark::FOLDER, Marks::FOLDER),
    (mark::ORPHANED, Marks::ORPHANED),
    (mark::SYMBOLIC, Marks::SYMBOLIC),
    (mark::EXCHANGE, Marks::EXCHANGE),
];

pub struct Decoder {
    pub processes: Processes,
    pub handshakes: Handshakes,
    paths: Paths,
    receiver: SocketAddr,
    clock: Clock,
    /// Kept between records, so that an effect costs no allocation.
    target: Vec<u8>,
    source: Vec<u8>,
}

struct Record<'a> {
    header: Header,
    parts: [&'a [u8]; 4],
    time: Time,
    process: ProcessId,
}

impl<'a> Record<'a> {
    fn parse(bytes: &'a [u8], clock: Clock) -> Option<Self> {
        let (header, mut body) = bytes.split_at_checked(size_of::<Header>())?;
        let header: Header = bytemuck::checked::try_pod_read_unaligned(header).ok()?;
        let mut parts = [&[][..]; 4];
        for (part, length) in parts.iter_mut().zip(header.parts) {
            *part = body.split_off(..length.into())?;
        }
        Some(Self { header, parts, time: clock.at_boot_ns(header.time_ns), process: ProcessId(header.process) })
    }

    fn has(&self, mark: u16) -> bool {
        self.header.marks & mark != 0
    }

    fn marks(&self, is_whole: bool) -> Marks {
        let marks = MARKS.iter().filter(|(mark, _)| self.has(*mark)).fold(Marks::empty(), |all, (_, one)| all | *one);
        if is_whole { marks } else { marks | Marks::CUT }
    }

    fn spelling(&self, walk_part: usize, follows: bool) -> Spelling<'a> {
        Spelling { walk: self.parts[walk_part], name: self.parts[walk_part + 1], follows, pid: self.header.pid }
    }

    fn address(&self) -> Option<Address<'a>> {
        address::parse(self.parts[part::TARGET_NAME], self.header.detail as u16)
    }

    fn inet_address(&self) -> Result<SocketAddr> {
        match self.address() {
            Some(Address::Inet(address)) => Ok(address),
            _ => Err(anyhow!("the probes sent a handshake with no address")),
        }
    }

    fn effect<'b>(&self, kind: EffectKind, target: RawTarget<'b>, is_whole: bool) -> RawEffect<'b> {
        let (errno, marks) = (self.header.errno, self.marks(is_whole));
        RawEffect { outcome: outcome_of(errno), errno, marks, ..RawEffect::new(self.process, kind, target) }
    }
}

fn outcome_of(errno: u8) -> Outcome {
    match errno.into() {
        0 => Outcome::Completed,
        libc::EPERM | libc::EACCES | libc::EROFS => Outcome::Denied,
        // The socket was closed before its handshake ended.
        libc::ECANCELED => Outcome::Attempted,
        _ => Outcome::Failed,
    }
}

impl Decoder {
    pub fn new(mounts: Mounts, receiver: SocketAddr, clock: Clock) -> Self {
        let (processes, handshakes, target, source) = Default::default();
        Self { processes, handshakes, paths: Paths::new(mounts), receiver, clock, target, source }
    }

    pub fn begin_batch(&mut self) {
        self.paths.begin_batch();
    }

    pub fn decode(&mut self, bytes: &[u8], sink: &mut impl Sink) -> Result<()> {
        let record = Record::parse(bytes, self.clock).context("the probes sent a record that makes no sense")?;
        let Record { header, time, process, .. } = record;
        let may_follow_exit = matches!(header.kind, Kind::Exit | Kind::Answer);
        if header.kind == Kind::Fork
            || record.has(mark::ORPHANED) && !may_follow_exit && !self.processes.is_live(process)
        {
            let parent =
                self.processes.fork(process, ProcessId(if header.kind == Kind::Fork { header.detail } else { 0 }));
            sink.activity(time, Activity::Fork { process, parent, pid: header.pid });
        }
        match header.kind {
            Kind::Fork => {}
            Kind::Exit => {
                self.give_up(|handshakes| handshakes.take_of(process), sink);
                if self.processes.exit(process) {
                    sink.activity(time, Activity::Exit { process });
                }
            }
            Kind::Argv => self.processes.add_argv(process, header.detail, record.parts[part::TARGET_NAME]),
            Kind::Exec if header.errno == 0 => self.exec(&record, sink),
            Kind::Dial => {
                let dial = Dial { time, process, marks: record.marks(true), remote: record.inet_address()? };
                if let Some(earlier) = self.handshakes.begin(header.detail, dial) {
                    report_dial(earlier, Outcome::Attempted, 0, sink);
                }
            }
            Kind::Answer => self.answer(&record, sink)?,
            Kind::Connect => self.connect(&record, sink),
            Kind::Exec => self.file(&record, EffectKind::Exec, sink),
            Kind::Create => self.file(&record, EffectKind::Create, sink),
            Kind::Write => self.file(&record, EffectKind::Write, sink),
            Kind::Truncate => self.file(&record, EffectKind::Truncate, sink),
            Kind::Delete => self.file(&record, EffectKind::Delete, sink),
            Kind::Rename => self.file(&record, EffectKind::Rename, sink),
            Kind::Link => self.file(&record, EffectKind::Link, sink),
        }
        Ok(())
    }

    pub fn give_up_on_handshakes(&mut self, now: Time, sink: &mut impl Sink) {
        self.give_up(|handshakes| handshakes.take_overdue(now), sink);
    }

    fn give_up(&mut self, take: impl FnOnce(&mut Handshakes) -> Vec<(u64, Dial)>, sink: &mut impl Sink) {
        for (socket, dial) in take(&mut self.handshakes) {
            let effect = report_dial(dial, Outcome::Attempted, 0, sink);
            self.handshakes.leave_unsettled(socket, dial, effect);
        }
    }

    fn file(&mut self, record: &Record, kind: EffectKind, sink: &mut impl Sink) {
        let follows = matches!(kind, EffectKind::Exec | EffectKind::Write | EffectKind::Truncate);
        let mut is_whole = self.paths.build(record.spelling(part::TARGET_WALK, follows), &mut self.target);
        let source = match kind {
            EffectKind::Link if record.has(mark::SYMBOLIC) => Some(record.parts[part::SOURCE_NAME]),
            EffectKind::Link | EffectKind::Rename => {
                is_whole &= self.paths.build(record.spelling(part::SOURCE_WALK, false), &mut self.source);
                Some(&self.source[..])
            }
            _ => None,
        };
        sink.effect(record.time, RawEffect { source, ..record.effect(kind, RawTarget::Path(&self.target), is_whole) });
    }

    fn exec(&mut self, record: &Record, sink: &mut impl Sink) {
        // Its connections were made by the program that it is leaving.
        self.give_up(|handshakes| handshakes.take_of(record.process), sink);

        let argv = self.processes.take_argv(record.process);
        let mut is_whole = argv.len() as u64 == record.header.detail;
        if record.has(mark::ANONYMOUS) {
            let label = record.parts[part::TARGET_WALK];
            self.target = [b"/", label.strip_suffix(b"/").unwrap_or(label)].concat();
        } else {
            is_whole &= self.paths.build(record.spelling(part::TARGET_WALK, false), &mut self.target);
        }

        let called = record.parts[part::SOURCE_NAME];
        let words = argv.strip_suffix(b"\0").unwrap_or(&argv).split(|&byte| byte == 0).skip(1);
        let (target, invocation) = if record.has(mark::SCRIPT) {
            is_whole &= self.paths.build(record.spelling(part::SOURCE_WALK, true), &mut self.source);
            // The kernel has put the interpreter, its option and the script's path before the script's arguments.
            let args = words.skip_while(|word| *word != called).skip(1).collect();
            (&self.source, RawInvocation { called, args, interpreter: Some(&self.target) })
        } else {
            (&self.target, RawInvocation { called, args: words.collect(), interpreter: None })
        };
        let mut effect = record.effect(EffectKind::Exec, RawTarget::Path(target), is_whole);
        effect.marks.set(Marks::UNLINKED, record.has(mark::UNLINKED | mark::ANONYMOUS));
        sink.effect(record.time, RawEffect { invocation: Some(invocation), ..effect });
    }

    fn answer(&mut self, record: &Record, sink: &mut impl Sink) -> Result<()> {
        let Some((dial, stored)) = self.handshakes.end(record.header.detail) else { return Ok(()) };
        let outcome = outcome_of(record.header.errno);
        let errno = if outcome == Outcome::Attempted { 0 } else { record.header.errno };
        match stored {
            Some(effect) => sink.settlement(Settlement { effect, outcome, errno }),
            None => drop(report_dial(dial, outcome, errno, sink)),
        }
        if dial.remote == self.receiver && outcome == Outcome::Completed {
            let sender =
                Sender { process: dial.process, ancestors: self.processes.ancestors(dial.process), since: dial.time };
            self.handshakes.add_caller(record.inet_address()?, sender, record.header.pid);
        }
        Ok(())
    }

    fn connect(&mut self, record: &Record, sink: &mut impl Sink) {
        let spelling = record.spelling(part::TARGET_WALK, true);
        let is_whole = match record.address() {
            Some(Address::Inet(address)) => {
                sink.effect(record.time, record.effect(EffectKind::Connect, RawTarget::Inet(address), true));
                return;
            }
            Some(Address::UnixAbstract(name)) => {
                self.target = [b"@", name].concat();
                true
            }
            Some(Address::UnixPath(name)) => self.paths.build(Spelling { name, ..spelling }, &mut self.target),
            // Either the walk is the socket, or the address could not be read and the effect is marked as cut.
            None => self.paths.build(Spelling { name: &[], ..spelling }, &mut self.target),
        };
        sink.effect(record.time, record.effect(EffectKind::Connect, RawTarget::Unix(&self.target), is_whole));
    }
}

fn report_dial(dial: Dial, outcome: Outcome, errno: u8, sink: &mut impl Sink) -> u64 {
    let Dial { time, process, marks, remote } = dial;
    let (kind, target) = (EffectKind::Connect, RawTarget::Inet(remote));
    sink.effect(time, RawEffect { outcome, errno, marks, ..RawEffect::new(process, kind, target) })
}
