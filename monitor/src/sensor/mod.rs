//! The sensor: loads the probes, and turns their records into raw effects. No other part knows a kernel record.

mod decode;
mod dns;
mod health;
mod load;
mod mounts;
mod sensitive;

use std::{
    fs::{self, File},
    net::SocketAddr,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::MetadataExt,
    },
    path::Path,
};

use anyhow::{Context, Result};
use aya::maps::{MapData, RingBuf};
use eyewit_core::{
    model::{Activity, Gap, Hooks, Settlement, Time},
    raw::{RawEffect, RawEndpoint},
};
use eyewit_ebpf::record::{Header, RING_BYTES};

pub use self::{decode::Caller, dns::Resolver, load::btf::check as check_btf, sensitive::Sensitive};
use self::{
    decode::Decoder,
    dns::Dns,
    health::Health,
    load::{Probes, Setup},
    mounts::Mounts,
};
use crate::clock::Clock;

/// What to watch, and how.
pub struct Brief<'a> {
    /// Each process that starts a program in this cgroup is watched, with all its descendants.
    pub cgroup: &'a Path,
    /// `None` takes the best that attaches.
    pub hooks: Option<Hooks>,
    pub sensitive: &'a Sensitive,
    pub resolver: &'a Resolver,
    pub proxies: Vec<RawEndpoint>,
    /// Where the workload's telemetry goes.
    pub receiver: SocketAddr,
}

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
    health: Health,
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
const BATCHES_IN_RING: usize = RING_BYTES as usize / size_of::<Header>() / BATCH;

impl Sensor {
    pub fn start(brief: Brief, clock: Clock) -> Result<Self> {
        let (mounts, cgroup) = (Mounts::of_this_process()?, File::open(brief.cgroup)?);
        let (cgroup_id, devices, sifting) =
            (cgroup.metadata()?.ino(), mounts.devices(), brief.sensitive.sifting(&mounts));
        let setup = Setup { cgroup: &cgroup, cgroup_id, device_count: devices.len() as u32, sifting: &sifting };
        let mut probes = Probes::load(brief.hooks, &setup)?;
        let health = Health::start(&mut probes, cgroup_id, devices, clock.now())?;
        let ring = probes.take_map("RING")?;
        let network = fs::metadata("/proc/self/ns/net").context("cannot tell eyewit's network namespace")?.ino();
        let dns = Dns::new(brief.resolver, network as u32);
        let decoder = Decoder::new(mounts, brief.sensitive.matcher()?, dns, brief.proxies, brief.receiver, clock);
        Ok(Self { probes, ring, decoder, health, clock })
    }

    /// The hook set in use, and why that is not the preferred one.
    pub fn hooks(&self) -> (Hooks, Option<String>) {
        (self.probes.hooks, self.probes.fallback.clone())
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

    /// Does what is due by the clock and not by a record. Call it twice a second.
    pub fn tick(&mut self, sink: &mut impl Sink) -> Result<()> {
        let now = self.clock.now();
        self.probes.flush_log();
        self.decoder.give_up_on_handshakes(now, sink);
        self.report_gaps(now, false, sink)
    }

    /// The process of the workload that opened this connection to the receiver.
    pub fn caller(&mut self, peer: SocketAddr, connection: u64) -> Option<&Caller> {
        self.decoder.handshakes.caller(peer, connection)
    }

    pub fn has_processes(&self) -> bool {
        self.decoder.processes.live().next().is_some()
    }

    pub fn stop(&mut self, sink: &mut impl Sink) -> Result<()> {
        self.drain_ring(sink, |_| false)?;
        let now = self.clock.now();
        self.decoder.give_up_on_handshakes(Time::END, sink);
        self.decoder.abandon_stages(None, sink)?;
        self.report_gaps(now, true, sink)?;
        if self.has_processes() {
            sink.activity(now, Activity::Gap(Gap::Outlived { processes: self.decoder.processes.live().collect() }));
        }
        Ok(())
    }

    /// The kernel waits out a grace period for each fentry program that it removes, and nobody should wait with it.
    pub fn leave_until_exit(self) {
        std::mem::forget(self);
    }

    /// Takes what is in the ring now, however fast more comes, or until `is_done`.
    pub fn drain_ring(&mut self, sink: &mut impl Sink, mut is_done: impl FnMut(&mut Self) -> bool) -> Result<()> {
        for _ in 0..BATCHES_IN_RING {
            if is_done(self) || self.drain(sink)? != Drained::Some {
                break;
            }
        }
        Ok(())
    }

    fn report_gaps(&mut self, now: Time, is_last: bool, sink: &mut impl Sink) -> Result<()> {
        for (time, gap) in self.health.read(now, self.clock, is_last)? {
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
