//! Instructions per operation, all in: everything that the guest's one CPU does besides idling.
//!
//! The guest's clock counts instructions. Each kind runs N and then 2N times, and its cost is the difference over N,
//! so that starting and stopping cancel out.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use meter::{Cost, Kind, Monitor, name};

use crate::eyewit::Eyewit;
use crate::peer::{Bare, Peer};
use crate::workload::Run;

pub const WORKLOAD: &str = "/bin/workload";
pub const CGROUP: &str = "/sys/fs/cgroup/workload";

/// Work left over from booting doubles every figure. The guest skips idle time, so waiting it out is free.
const SETTLE: Duration = Duration::from_secs(30);
/// A monitor has drained its backlog once it has written nothing for this long.
const QUIET: Duration = Duration::from_secs(3);

/// A monitor that is ready to watch.
pub trait Watcher {
    /// The command that makes this run, watched.
    fn command(&self, run: &Run) -> Command;
    /// Whether it is started for each run, and has finished its work when the command returns.
    fn wraps(&self) -> bool {
        false
    }
    /// Whether a part of it that was started for a run is still there.
    fn lingers(&self) -> bool {
        false
    }
    /// A size that grows by what the monitor writes about this run.
    fn bytes_written(&self, run: &Run) -> u64;
    fn events_per_operation(&self, kind: Kind) -> u64;
    /// Fails unless every event of these runs was recorded.
    fn finish(&mut self, runs: &[Run]) -> Result<()>;
}

pub fn measure(monitor: Monitor, kinds: &[Kind]) -> Result<Vec<Cost>> {
    fs::create_dir(CGROUP)?;
    sleep(SETTLE);
    let eyewit = || Eyewit::new("/bin".as_ref(), "/var/lib".as_ref(), monitor.hooks().unwrap_or("auto"));
    let mut watcher: Box<dyn Watcher> = match monitor {
        Monitor::Bare => Box::new(Bare),
        Monitor::Auditd => Box::new(Peer::auditd()?),
        Monitor::Bpftrace | Monitor::BpftraceFentry => Box::new(Peer::bpftrace(monitor)?),
        Monitor::Eyewit | Monitor::EyewitSyscall => Box::new(eyewit()),
        Monitor::Unwatched | Monitor::UnwatchedSyscall => Box::new(eyewit().watch_elsewhere()?),
    };
    // Our children inherit the cgroup that bpftrace watches. The monitor, already started, stays outside.
    fs::write(Path::new(CGROUP).join("cgroup.procs"), "0")?;
    sleep(SETTLE);

    let start = Clocks::read()?;
    sleep(SETTLE);
    let at_rest = Clocks::read()?.since(start);

    let mut runs = Vec::new();
    let mut costs = Vec::new();
    for &kind in kinds {
        let mut sample = |count| -> Result<(f64, f64)> {
            let run = Run { kind, count, folder: PathBuf::from(format!("/tmp/run-{:06}", runs.len())) };
            let (spent, bytes) = observe(watcher.as_ref(), &run).with_context(|| format!("{} {count}", name(kind)))?;
            runs.push(run);
            Ok((spent.busy - at_rest.busy * spent.elapsed / at_rest.elapsed, bytes as f64))
        };
        let n = operations(kind);
        // This one takes whatever only a first run costs.
        if !watcher.wraps() {
            sample(3)?;
        }
        let (once, twice) = (sample(n)?, sample(2 * n)?);
        let events = n * watcher.events_per_operation(kind);
        costs.push(Cost {
            kind,
            instructions: (twice.0 - once.0) / n as f64,
            bytes_per_event: (events > 0).then(|| (twice.1 - once.1) / events as f64),
        });
    }
    watcher.finish(&runs)?;
    Ok(costs)
}

/// N: enough that a figure repeats to about 1%.
fn operations(kind: Kind) -> u64 {
    match kind {
        Kind::Exec => 2_000,
        Kind::Churn => 4_000,
        Kind::Create | Kind::Connect => 8_000,
        Kind::Read => 20_000,
        Kind::Write => 100_000,
        Kind::Syscall => 400_000,
    }
}

/// Makes one run, and gives the time and the bytes that it took until the monitor fell quiet.
///
/// Attaching and removing a wrapper's probes varies by more than a run costs, so both are left out: the clock starts
/// when the command is let through a gate, and stops when the wrapper has stored and judged everything and has returned.
fn observe(watcher: &dyn Watcher, run: &Run) -> Result<(Clocks, u64)> {
    fs::create_dir(&run.folder)?;
    fs::set_permissions(&run.folder, Permissions::from_mode(0o777))?;
    let before = watcher.bytes_written(run);
    let mut child = watcher.command(run).env("WORKLOAD_GATE", "1").stdin(Stdio::piped()).spawn()?;
    child.stdout.as_mut().context("no pipe from the workload")?.read_exact(&mut [0])?;
    sleep(QUIET);
    let start = Clocks::read()?;
    let output = child.wait_with_output()?;
    let returned = Clocks::read()?;
    let written = loop {
        let so_far = watcher.bytes_written(run);
        sleep(QUIET);
        if watcher.bytes_written(run) == so_far && !watcher.lingers() {
            break so_far - before;
        }
    };
    let end = if watcher.wraps() { returned } else { Clocks::read()? };
    run.check(&output)?;
    Ok((end.since(start), written))
}

/// Nanoseconds, which here are instructions. Interrupts and kernel threads count as busy.
#[derive(Clone, Copy)]
struct Clocks {
    elapsed: f64,
    busy: f64,
}

impl Clocks {
    fn read() -> Result<Self> {
        // `/proc/stat` has the same figures, but only in hundredths of a second.
        let timers = fs::read_to_string("/proc/timer_list")?;
        let after = |label: &str| -> Result<f64> {
            let number = timers.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
            Ok(number.with_context(|| format!("no `{label}` in /proc/timer_list"))?.parse()?)
        };
        let (now, idle) = (after("now at")?, after(".idle_sleeptime :")?);
        Ok(Self { elapsed: now, busy: now - idle })
    }

    fn since(self, start: Self) -> Self {
        Self { elapsed: self.elapsed - start.elapsed, busy: self.busy - start.busy }
    }
}
