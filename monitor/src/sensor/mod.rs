//! The sensor: loads the probes, and turns their records into raw effects. No other part knows a kernel record.

mod address;
mod btf;
mod calls;
mod decode;
mod handshakes;
mod losses;
mod mounts;
mod paths;
mod probes;
mod processes;

use std::{
    net::SocketAddr,
    os::fd::{AsFd, BorrowedFd},
};

use anyhow::Result;
use aya::maps::{MapData, RingBuf};
use eyewit_core::{
    model::{Activity, Gap, Settlement, Time},
    raw::RawEffect,
};

pub use self::{btf::check as check_btf, handshakes::Caller};
use self::{decode::Decoder, losses::LossMeter, mounts::Mounts, probes::Probes};
use crate::clock::Clock;

/// Takes what the sensor saw, in order.
pub trait Sink {
    /// Returns the effect's number.
    fn effect(&mut self, time: Time, effect: RawEffect) -> u64;
    /// A fork, an exit or a gap.
    fn activity(&mut self, time: Time, activity: Activity<'static>);
    fn settlement(&mut self, settlement: Settlement);
}

pub struct Sensor {
    probes: Probes,
    ring: RingBuf<MapData>,
    decoder: Decoder,
    losses: LossMeter,
    clock: Clock,
}

/// How a call to [`Sensor::drain`] left the ring.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Drained {
    Nothing,
    All,
    Some,
}

/// Records taken in one go, so that a flood leaves time for telemetry.
const BATCH: usize = 4096;

impl Sensor {
    /// Watches each process that starts a program in this cgroup, and all its descendants. `receiver` is where their
    /// telemetry goes.
    pub fn start(cgroup_id: u64, receiver: SocketAddr, clock: Clock) -> Result<Self> {
        let mounts = Mounts::of_this_process()?;
        let mut probes = Probes::load(mounts.devices())?;
        let losses = LossMeter::start(&mut probes, cgroup_id, clock.now())?;
        let ring = probes.take_map("RING")?;
        Ok(Self { probes, ring, decoder: Decoder::new(mounts, receiver, clock), losses, clock })
    }

    pub fn drain(&mut self, sink: &mut impl Sink) -> Result<Drained> {
        self.decoder.begin_batch();
        for taken in 0..BATCH {
            let Some(record) = self.ring.next() else {
                return Ok(if taken == 0 { Drained::Nothing } else { Drained::All });
            };
            self.decoder.decode(&record, sink)?;
        }
        Ok(Drained::Some)
    }

    /// Does what is due by the clock and not by a record. Call it a few times a second.
    pub fn tick(&mut self, sink: &mut impl Sink) -> Result<()> {
        let now = self.clock.now();
        self.probes.flush_log();
        self.decoder.give_up_on_handshakes(now, sink);
        self.report_losses(now, sink)
    }

    /// The process of the workload that opened this connection to the receiver.
    pub fn caller(&mut self, peer: SocketAddr, connection: u64) -> Option<&Caller> {
        self.decoder.handshakes.caller(peer, connection)
    }

    pub fn has_processes(&self) -> bool {
        self.decoder.processes.live().next().is_some()
    }

    pub fn stop(mut self, sink: &mut impl Sink) -> Result<()> {
        self.probes.detach();
        while self.drain(sink)? == Drained::Some {}
        let now = self.clock.now();
        self.decoder.give_up_on_handshakes(Time::END, sink);
        self.report_losses(now, sink)?;
        if self.has_processes() {
            sink.activity(now, Activity::Gap(Gap::Outlived { processes: self.decoder.processes.live().collect() }));
        }
        Ok(())
    }

    fn report_losses(&mut self, now: Time, sink: &mut impl Sink) -> Result<()> {
        for (time, gap) in self.losses.read(now, self.clock)? {
            sink.activity(time, Activity::Gap(gap));
        }
        Ok(())
    }
}

/// Readable when the ring has a record.
impl AsFd for Sensor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.ring.as_fd()
    }
}
