//! eyewit in real time: a burst from a flat-out producer, the memory that it takes, and how long `run` takes to start.

use std::io::Read;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use meter::{Burst, Kind, Memory};

use crate::cost::Watcher;
use crate::eyewit::Eyewit;
use crate::memory;
use crate::workload::Run;

const STARTS: usize = 11;
const SAMPLE_EVERY: Duration = Duration::from_millis(5);

pub fn measure(folder: &Path, files: &Path, effects: u64) -> Result<Burst> {
    // The folder's copy of eyewit is ours alone, so whatever runs it is ours to weigh.
    let eyewit = Eyewit::new(&folder.canonicalize()?, folder, "auto");
    let start_up = start_up(&eyewit, &Run { kind: Kind::Syscall, count: 1, folder: files.join("start") })?;

    // Churn makes effects the fastest, and fills no disk.
    let per_operation = eyewit.events_per_operation(Kind::Churn);
    let run = Run { kind: Kind::Churn, count: effects.div_ceil(per_operation), folder: files.to_owned() };
    let mut command = eyewit.command(&run);
    let start = Instant::now();
    let running = thread::spawn(move || (command.output(), start.elapsed()));
    let mut peak = Memory::default();
    while !running.is_finished() {
        // The two peaks need not fall in one sample, so their sum errs high.
        let Memory { process_bytes, map_bytes } = memory::of(&eyewit.program);
        peak =
            Memory { process_bytes: peak.process_bytes.max(process_bytes), map_bytes: peak.map_bytes.max(map_bytes) };
        thread::sleep(SAMPLE_EVERY);
    }
    let (output, took) = running.join().map_err(|_| anyhow!("the burst's thread panicked"))?;
    let produced_ns = run.check(&output?)?;
    eyewit.check_store(&run)?;
    ensure!(peak.map_bytes > 0, "no sample found eyewit's BPF maps");

    Ok(Burst {
        effects: run.count * per_operation,
        produced_ms: produced_ns / 1e6,
        stored_ms: took.as_secs_f64() * 1e3,
        peak,
        start_up_ms: start_up.as_secs_f64() * 1e3,
    })
}

/// The median time to the first byte from a command that prints at once.
fn start_up(eyewit: &Eyewit, run: &Run) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..STARTS {
        let start = Instant::now();
        let mut child = eyewit.command(run).spawn()?;
        let printed = child.stdout.as_mut().context("no pipe from eyewit")?.read(&mut [0])?;
        times.push(start.elapsed());
        let output = child.wait_with_output()?;
        ensure!(printed == 1 && output.status.success(), "`run` failed:\n{}", String::from_utf8_lossy(&output.stderr));
    }
    times.sort();
    Ok(times[STARTS / 2])
}
