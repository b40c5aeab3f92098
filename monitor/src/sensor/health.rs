//! The sensor's check on itself: what the kernel lost or skipped, and whether the probes are still as they were left.

use std::{
    fs::{self, File},
    io::{self, Seek},
    time::Duration,
};

use anyhow::{Context, Result};
use aya::maps::{HashMap, MapData};
use eyewit_core::model::{Gap, Hooks, Time};
use eyewit_ebpf::record::Losses;
use foldhash::HashSet;

use super::load::{FTRACE_SWITCH, Probes};
use crate::clock::Clock;

/// How often all that is not a counter of losses is looked at.
const INSPECTION_INTERVAL: Duration = Duration::from_secs(1);

type Words = [u64; size_of::<Losses>() / 8];

pub struct Health {
    workloads: HashMap<MapData, u64, Words>,
    cgroup_id: u64,
    device_map: HashMap<MapData, u32, u8>,
    devices: HashSet<u32>,
    /// The kernel's page on each program.
    programs: Vec<File>,
    /// Its page on each link, and any setting that the links depend on, each with the text that it has to keep.
    constants: Vec<(File, String)>,
    losses: Losses,
    skipped: u64,
    last_read: Time,
    last_inspected: Time,
}

impl Health {
    /// Fills the probes' maps, which is what makes them watch the cgroup.
    pub fn start(probes: &mut Probes, cgroup_id: u64, devices: HashSet<u32>, now: Time) -> Result<Self> {
        let page = |descriptor| File::open(format!("/proc/self/fdinfo/{descriptor}"));
        let programs = probes.descriptors().into_iter().map(page).collect::<Result<_, _>>();
        let mut health = Self {
            workloads: probes.take_map("WORKLOADS")?,
            cgroup_id,
            device_map: probes.take_map("DEVICES")?,
            devices,
            programs: programs.context("cannot read the probes' statistics in /proc")?,
            constants: constants(probes.hooks).context("cannot read the probes' links in /proc")?,
            losses: Losses::default(),
            skipped: 0,
            last_read: now,
            last_inspected: now,
        };
        health.fill_maps()?;
        health.skipped = health.count_skipped()?;
        Ok(health)
    }

    /// The gaps since the last reading, each with the time at which it ended.
    pub fn read(&mut self, now: Time, clock: Clock, is_last: bool) -> Result<Vec<(Time, Gap)>> {
        let (mut gaps, since) = (Vec::new(), std::mem::replace(&mut self.last_read, now));
        let losses = self.workloads.get(&self.cgroup_id, 0).ok().map(bytemuck::cast::<_, Losses>);
        match losses.and_then(|losses| Some((losses, growth(self.losses, losses)?))) {
            Some((losses, [effects, others, count])) => {
                let until = clock.at_boot_ns(losses.last_ns);
                gaps.extend((effects + others > 0).then_some((until, Gap::Overflow { since, effects, others })));
                gaps.extend((count > 0).then_some((until, Gap::Unfollowed { since, count })));
                self.losses = losses;
            }
            None => gaps.push(self.mend(since, now)),
        }
        if is_last || self.last_inspected.plus(INSPECTION_INTERVAL) <= now {
            let since = std::mem::replace(&mut self.last_inspected, now);
            match self.count_skipped().ok().filter(|_| self.is_intact()) {
                Some(skipped) if skipped > self.skipped => {
                    gaps.push((
                        now,
                        Gap::Skipped { since, count: skipped - std::mem::replace(&mut self.skipped, skipped) },
                    ));
                }
                Some(_) => {}
                None => gaps.push(self.mend(since, now)),
            }
        }
        Ok(gaps)
    }

    /// What cannot be mended is found again at each inspection, and so the gap grows.
    fn mend(&mut self, since: Time, now: Time) -> (Time, Gap) {
        if let Err(error) = self.fill_maps() {
            log::warn!("cannot restore the probes' maps: {error:#}");
        }
        (now, Gap::Blinded { since })
    }

    fn fill_maps(&mut self) -> Result<()> {
        self.devices.iter().try_for_each(|device| self.device_map.insert(device, 1, 0))?;
        Ok(self.workloads.insert(self.cgroup_id, bytemuck::cast::<_, Words>(self.losses), 0)?)
    }

    fn is_intact(&mut self) -> bool {
        self.devices.iter().all(|device| self.device_map.get(device, 0).is_ok())
            && self.constants.iter_mut().all(|(page, text)| reread(page).is_ok_and(|now| now == *text))
    }

    /// The kernel does not re-enter a program that is running on the same CPU, and counts those times.
    fn count_skipped(&mut self) -> Result<u64> {
        let count = |page: &mut File| -> Result<u64> {
            let page = reread(page)?;
            let line = page.lines().find_map(|line| line.strip_prefix("recursion_misses:"));
            Ok(line.context("this kernel does not count the probes that it skips")?.trim().parse()?)
        };
        self.programs.iter_mut().map(count).sum()
    }
}

/// `None` if a counter has gone back, which the probes never do.
fn growth(before: Losses, after: Losses) -> Option<[u64; 3]> {
    Some([
        after.effects.checked_sub(before.effects)?,
        after.others.checked_sub(before.others)?,
        after.unfollowed.checked_sub(before.unfollowed)?,
    ])
}

/// aya keeps its links' descriptors to itself, so they are told from the others by their pages.
fn constants(hooks: Hooks) -> io::Result<Vec<(File, String)>> {
    let with_text = |mut page: File| Some((reread(&mut page).ok()?, page)).map(|(text, page)| (page, text));
    let paths: Vec<_> = fs::read_dir("/proc/self/fdinfo")?.flatten().map(|entry| entry.path()).collect();
    let pages = paths.iter().filter_map(|path| with_text(File::open(path).ok()?));
    let switch = File::open(FTRACE_SWITCH).ok().filter(|_| hooks == Hooks::Vfs).and_then(with_text);
    Ok(pages.filter(|(_, text)| text.contains("link_type:")).chain(switch).collect())
}

fn reread(page: &mut File) -> io::Result<String> {
    page.rewind()?;
    io::read_to_string(page)
}
