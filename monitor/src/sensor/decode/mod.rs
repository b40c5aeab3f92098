//! From the records of the ring to raw effects and process events.

mod address;
mod beyond;
mod exec;
mod files;
mod handshakes;
mod paths;
mod processes;
mod record;
mod sockets;
mod stages;

use std::net::SocketAddr;

use anyhow::Result;
use eyewit_core::{
    model::{Activity, Aspect, EffectKind, ProcessId, Time},
    raw::{RawEndpoint, RawTarget},
};
use eyewit_ebpf::record::{Header, Kind, UNSEEN, VOID, mark, part};
use globset::GlobSet;

pub use self::handshakes::Caller;
use self::{
    beyond::Beyond, handshakes::Handshakes, paths::Paths, processes::Processes, record::Record, stages::Stages,
};
use super::{Sink, dns::Dns, mounts::Mounts};
use crate::clock::Clock;

pub struct Decoder {
    pub processes: Processes,
    pub handshakes: Handshakes,
    stages: Stages,
    paths: Paths,
    sensitive: GlobSet,
    dns: Dns,
    beyond: Beyond,
    receiver: SocketAddr,
    clock: Clock,
    /// Kept between records, so that an effect costs no allocation.
    target: Vec<u8>,
    source: Vec<u8>,
}

impl Decoder {
    pub fn new(
        mounts: Mounts,
        sensitive: GlobSet,
        dns: Dns,
        proxies: Vec<RawEndpoint>,
        receiver: SocketAddr,
        clock: Clock,
    ) -> Self {
        let (processes, handshakes, stages, target, source) = Default::default();
        let (paths, beyond) = (Paths::new(mounts), Beyond::new(proxies));
        Self { processes, handshakes, stages, paths, sensitive, dns, beyond, receiver, clock, target, source }
    }

    pub fn begin_batch(&mut self) {
        self.paths.begin_batch();
    }

    pub fn decode(&mut self, bytes: &[u8], sink: &mut impl Sink) -> Result<()> {
        let record = Record::parse(bytes, self.clock)?;
        let Record { header, time, process, .. } = record;
        let is_unknown = record.has(mark::ORPHANED)
            && !matches!(header.kind, Kind::Exit | Kind::Answer | Kind::Outcome)
            && !self.processes.is_live(process);
        if header.kind == Kind::Fork || is_unknown {
            let parent = ProcessId(if header.kind == Kind::Fork { header.detail } else { 0 });
            let parent = self.processes.fork(process, parent, header.pid);
            sink.activity(time, Activity::Fork { process, parent, pid: header.pid });
        }
        if !record.has(mark::STAGED) {
            return self.dispatch(&record, sink);
        }
        // The kernel starts some operations again, and then the same is staged twice.
        let is_other = |earlier: &Vec<u8>| earlier[size_of::<Header>()..] != bytes[size_of::<Header>()..];
        let earlier = self.stages.put(header.detail, process, bytes).filter(is_other);
        earlier.map_or(Ok(()), |earlier| self.complete(earlier, None, sink))
    }

    fn dispatch(&mut self, record: &Record, sink: &mut impl Sink) -> Result<()> {
        let Record { ref header, time, process, .. } = *record;
        match header.kind {
            Kind::Fork => {}
            Kind::Exit => self.exit(time, process, sink)?,
            Kind::Escape => sink.activity(time, Activity::Escape { process }),
            Kind::Outcome => {
                if let Some(staged) = self.stages.take(header.detail) {
                    self.complete(staged, Some(header), sink)?;
                }
            }
            Kind::Argv => self.processes.add_argv(process, header.detail, record.parts[part::TARGET_NAME]),
            Kind::Exec if header.errno == 0 => self.exec(record, sink),
            Kind::Trace => {
                sink.effect(time, record.effect(EffectKind::Ptrace, RawTarget::Process(header.detail as u32), true));
            }
            Kind::Dial => self.dial(record, sink)?,
            Kind::Answer => self.answer(record, sink)?,
            Kind::Connect => self.socket(record, EffectKind::Connect, sink),
            Kind::Listen => self.socket(record, EffectKind::Listen, sink),
            Kind::Query | Kind::Reply => self.packet(record, sink)?,
            Kind::Exec => self.file(record, EffectKind::Exec, None, sink),
            Kind::Create => self.file(record, EffectKind::Create, None, sink),
            Kind::Write => self.file(record, EffectKind::Write, None, sink),
            Kind::Truncate => self.file(record, EffectKind::Truncate, None, sink),
            Kind::Delete => self.file(record, EffectKind::Delete, None, sink),
            Kind::Rename => self.file(record, EffectKind::Rename, None, sink),
            Kind::Link => self.file(record, EffectKind::Link, None, sink),
            Kind::Read => self.file(record, EffectKind::Read, None, sink),
            Kind::Mode => self.file(record, EffectKind::Attr, Some(Aspect::Mode), sink),
            Kind::Owner => self.file(record, EffectKind::Attr, Some(Aspect::Owner), sink),
            Kind::Xattr => self.file(record, EffectKind::Attr, Some(Aspect::Xattr), sink),
            Kind::Mount => self.file(record, EffectKind::Mount, None, sink),
            Kind::Unmount => self.file(record, EffectKind::Mount, Some(Aspect::Unmount), sink),
            Kind::Pivot => self.file(record, EffectKind::Mount, Some(Aspect::Pivot), sink),
        }
        Ok(())
    }

    /// Reports a staged record. Without an outcome it was only attempted.
    fn complete(&mut self, staged: Vec<u8>, outcome: Option<&Header>, sink: &mut impl Sink) -> Result<()> {
        let mut record = Record::parse(&staged, self.clock)?;
        record.header.errno = outcome.map_or(UNSEEN, |outcome| outcome.errno);
        if let Some(outcome) = outcome.filter(|outcome| outcome.file.known != 0) {
            record.header.file = outcome.file;
        }
        if record.header.errno != VOID {
            self.dispatch(&record, sink)?;
        }
        self.stages.recycle(staged);
        Ok(())
    }

    fn exit(&mut self, time: Time, process: ProcessId, sink: &mut impl Sink) -> Result<()> {
        self.give_up(|handshakes| handshakes.take_of(process), sink);
        self.abandon_stages(Some(process), sink)?;
        if self.processes.exit(process) {
            sink.activity(time, Activity::Exit { process });
        }
        Ok(())
    }

    /// Those of one process, or of all.
    pub fn abandon_stages(&mut self, process: Option<ProcessId>, sink: &mut impl Sink) -> Result<()> {
        self.stages.abandon(process).into_iter().try_for_each(|staged| self.complete(staged, None, sink))
    }
}
