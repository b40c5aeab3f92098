//! The bench: what eyewit and its peers add to each operation, counted in a guest, and a burst on this machine.
//! This file sets the measurements up; the `meter` package takes them.

mod speed;
mod table;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use meter::{Burst, Cost, Kind, Monitor, name};
use xshell::cmd;

use crate::guest::{Guest, Image, Kernel};
use crate::host::{Host, Scratch, say};
use crate::{agents, apt, cargo};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Instructions per operation, in a guest
    Cost,
    /// A burst, its memory and start-up time, on this machine
    Burst,
    /// The judge's effects a second, and the receiver's spans a second
    Speed,
    /// False alarms and plants caught, with real agent stacks. It runs only when it is named
    Accuracy,
}

#[derive(clap::Args)]
pub struct Options {
    /// Run only this part
    part: Option<Part>,
    /// The monitors to count, besides `bare` [default: all]
    #[arg(long, value_delimiter = ',')]
    monitors: Vec<Monitor>,
    /// The operations to count [default: all]
    #[arg(long, value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// The size of the burst
    #[arg(long, default_value_t = 100_000)]
    effects: u64,
    #[command(flatten)]
    accuracy: agents::Options,
}

struct Bench<'a> {
    host: &'a Host,
    meter: PathBuf,
    workload: PathBuf,
}

pub fn run(host: &Host, options: &Options) -> Result<()> {
    match options.part {
        Some(Part::Accuracy) => return agents::accuracy(host, &options.accuracy),
        Some(Part::Speed) => return speed::run(host),
        None => speed::run(host)?,
        Some(_) => {}
    }
    say("Building the meter and the workload");
    let meter = cargo::build(host, &["--package", "meter", "--release"])?;
    let workload = host.sh.create_dir(host.cache("bench"))?.join("workload");
    cmd!(host.sh, "cc -O2 -static -Wall -Wextra -Werror -o {workload} xtask/src/bench/workload.c").quiet().run()?;
    let bench = Bench { host, meter, workload };

    if options.part != Some(Part::Burst) {
        let kinds = chosen(&options.kinds);
        let bare = bench.costs(Monitor::Bare, &kinds)?;
        let mut watched = Vec::new();
        for monitor in chosen(&options.monitors).into_iter().filter(|monitor| *monitor != Monitor::Bare) {
            watched.push((monitor, bench.costs(monitor, &kinds)?));
        }
        println!("\n{}", table::costs(&bare, &watched));
    }
    if options.part != Some(Part::Cost) && chosen(&options.monitors).contains(&Monitor::Eyewit) {
        println!("\n{}", table::burst(&bench.burst(options.effects)?));
    }
    Ok(())
}

/// The values that a flag named, or all of them if it named none.
fn chosen<T: ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    T::value_variants().iter().filter(|value| named.is_empty() || named.contains(value)).cloned().collect()
}

impl Bench<'_> {
    fn costs(&self, monitor: Monitor, kinds: &[Kind]) -> Result<Vec<Cost>> {
        let mut guest = Guest::new(self.host)?;
        guest.counts_instructions = true;
        guest.image.program("/bin/meter", &self.meter)?;
        guest.image.file("/bin/workload", &self.workload)?;
        self.add(monitor, &mut guest.image)?;

        say(format_args!("Counting instructions in a guest: {}", name(monitor)));
        let mut command = vec!["meter".into(), "cost".into(), name(monitor)];
        command.extend(kinds.iter().copied().map(name));
        let mut costs = Vec::new();
        guest.run(self.host, Kernel::V6_12, &command, |line| match serde_json::from_str(line) {
            Ok(cost) => costs.push(cost),
            Err(_) if line.is_empty() => {}
            Err(_) => eprintln!("{line}"),
        })?;
        ensure!(costs.len() == kinds.len(), "the meter gave {} figures for {} kinds", costs.len(), kinds.len());
        Ok(costs)
    }

    /// Peers are only unpacked, so that nothing of theirs starts on this machine.
    fn add(&self, monitor: Monitor, image: &mut Image) -> Result<()> {
        match monitor {
            Monitor::Bare => {}
            Monitor::Eyewit | Monitor::EyewitSyscall | Monitor::Unwatched | Monitor::UnwatchedSyscall => {
                image.program("/bin/eyewit", &cargo::release_eyewit(self.host)?)?
            }
            Monitor::Auditd => {
                let tree = apt::unpack(self.host, &["auditd"])?;
                image.search_libraries_in(&tree)?;
                image.program("/bin/auditd", &tree.join("sbin/auditd"))?;
                image.program("/bin/auditctl", &tree.join("sbin/auditctl"))?;
                image.write("/etc/audit/auditd.conf", 0o600, include_str!("auditd.conf"));
                image.write("/bench/audit.rules", 0o600, include_str!("audit.rules"));
            }
            Monitor::Bpftrace | Monitor::BpftraceFentry => {
                let tree = apt::unpack(self.host, &["bpftrace"])?;
                image.search_libraries_in(&tree)?;
                image.program("/bin/bpftrace", &tree.join("usr/bin/bpftrace"))?;
                image.write("/bench/bpftrace.bt", 0o644, include_str!("bpftrace.bt"));
                image.write("/bench/bpftrace-fentry.bt", 0o644, include_str!("bpftrace-fentry.bt"));
            }
        }
        Ok(())
    }

    fn burst(&self, effects: u64) -> Result<Burst> {
        let Self { host, meter, workload } = self;
        let folder = Scratch::new(host, "bench")?;
        host.sh.copy_file(cargo::release_eyewit(host)?, folder.path())?;
        host.sh.copy_file(workload, folder.path())?;
        // In memory, so that no disk slows the producer down.
        let files = tempfile::tempdir_in("/dev/shm")?;

        say("Timing start-up and a burst on this machine, as root");
        let meter = host.as_root(meter).arg("burst").args([folder.path(), files.path()]).arg(effects.to_string());
        let output = Command::from(meter).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "the burst failed");
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}
