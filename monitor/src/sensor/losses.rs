//! Turning the kernel's counts of what it lost or skipped into gaps.

use std::{
    fs::File,
    io::{self, Seek},
};

use anyhow::{Context, Result};
use aya::maps::{HashMap, MapData};
use eyewit_core::model::{Gap, Time};
use eyewit_ebpf::record::Losses;

use super::probes::Probes;
use crate::clock::Clock;

type Words = [u64; size_of::<Losses>() / 8];

pub struct LossMeter {
    workloads: HashMap<MapData, u64, Words>,
    cgroup_id: u64,
    statistics: Vec<File>,
    last_read: Time,
    losses: Losses,
    skipped: u64,
}

impl LossMeter {
    /// Giving the cgroup its counters is also what makes the probes watch it.
    pub fn start(probes: &mut Probes, cgroup_id: u64, now: Time) -> Result<Self> {
        let mut workloads: HashMap<_, u64, Words> = probes.take_map("WORKLOADS")?;
        workloads.insert(cgroup_id, Words::default(), 0)?;
        let statistics = probes.statistics()?;
        let mut meter =
            Self { workloads, cgroup_id, statistics, last_read: now, losses: Losses::default(), skipped: 0 };
        meter.skipped = meter.count_skipped()?;
        Ok(meter)
    }

    /// What was lost since the last reading, each with the time at which it ended.
    pub fn read(&mut self, now: Time, clock: Clock) -> Result<Vec<(Time, Gap)>> {
        let losses: Losses =
            bytemuck::cast(self.workloads.get(&self.cgroup_id, 0).context("the probes' counters are gone")?);
        let skipped = self.count_skipped()?;
        let since = std::mem::replace(&mut self.last_read, now);
        let (effects, others) = (losses.effects - self.losses.effects, losses.others - self.losses.others);

        let mut gaps = Vec::new();
        if effects + others > 0 {
            gaps.push((clock.at_boot_ns(losses.last_ns), Gap::Overflow { since, effects, others }));
        }
        if skipped > self.skipped {
            gaps.push((now, Gap::Skipped { since, count: skipped - self.skipped }));
        }
        (self.losses, self.skipped) = (losses, skipped.max(self.skipped));
        Ok(gaps)
    }

    /// The kernel does not re-enter a program that is running on the same CPU, and counts those times.
    fn count_skipped(&mut self) -> Result<u64> {
        let count = |page: &mut File| -> Result<u64> {
            page.rewind()?;
            let page = io::read_to_string(page)?;
            let line = page.lines().find_map(|line| line.strip_prefix("recursion_misses:"));
            Ok(line.context("this kernel does not count the probes that it skips")?.trim().parse()?)
        };
        self.statistics.iter_mut().map(count).sum()
    }
}
