//! eyewit as a monitor under measurement. Each run gets a new store, which is then checked for every effect.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use meter::{Kind, name};
use serde::Deserialize;

use crate::cost::{WORKLOAD, Watcher};
use crate::workload::{Run, effects};

pub struct Eyewit {
    pub program: PathBuf,
    workload: PathBuf,
    state: PathBuf,
    hooks: &'static str,
}

/// eyewit watching an idle command, while the workload runs beside it.
pub struct Elsewhere(Child);

impl Eyewit {
    /// `programs` holds `eyewit` and `workload`. Stores and keys go below `state`.
    pub fn new(programs: &Path, state: &Path, hooks: &'static str) -> Self {
        Self { program: programs.join("eyewit"), workload: programs.join("workload"), state: state.to_owned(), hooks }
    }

    pub fn watch_elsewhere(&self) -> Result<Elsewhere> {
        let mut idle = Command::new(&self.program);
        idle.args(["run", "--hooks", self.hooks, "--", "cat"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut idle = idle.stderr(Stdio::null()).spawn()?;
        // The echo shows that the probes are in place.
        idle.stdin.as_mut().context("no pipe to eyewit")?.write_all(b"!")?;
        idle.stdout.as_mut().context("no pipe from eyewit")?.read_exact(&mut [0]).context("eyewit did not start")?;
        Ok(Elsewhere(idle))
    }

    fn store(&self, run: &Run) -> PathBuf {
        self.state.join(run.folder.file_name().unwrap_or_default())
    }

    fn subcommand(&self, name: &str, run: &Run) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(name).arg("--store").arg(self.store(run)).arg("--keys").arg(self.state.join("keys"));
        command
    }

    /// How many of each kind there are among a run's `effects` or `findings`.
    fn tally(&self, listing: &str, run: &Run) -> Result<HashMap<String, u64>> {
        #[derive(Deserialize)]
        struct Object {
            kind: String,
        }

        let mut reader = self.subcommand(listing, run).arg("--json").stdout(Stdio::piped()).spawn()?;
        let mut tally = HashMap::new();
        for line in BufReader::new(reader.stdout.take().context("no pipe from eyewit")?).lines() {
            *tally.entry(serde_json::from_str::<Object>(&line?)?.kind).or_default() += 1;
        }
        ensure!(reader.wait()?.success(), "`eyewit {listing}` failed");
        Ok(tally)
    }

    /// Fails unless the store holds each of the run's effects once, and no gap.
    pub fn check_store(&self, run: &Run) -> Result<()> {
        let stored = self.tally("effects", run)?;
        let what = format!("{} {}", name(run.kind), run.count);
        for &effect in effects(run.kind) {
            // Starting the workload is one more exec.
            let owed = run.count + u64::from(effect == "exec");
            ensure!(stored.get(effect) == Some(&owed), "{what} should store {owed} of {effect}, and stored {stored:?}");
        }
        ensure!(!self.tally("findings", run)?.contains_key("sensor_gap"), "{what} has a sensor_gap");
        Ok(())
    }
}

impl Watcher for Eyewit {
    fn command(&self, run: &Run) -> Command {
        let mut wrapper = self.subcommand("run", run);
        wrapper.args(["--hooks", self.hooks, "--fail-on", "never", "--"]);
        run.command(Some(wrapper), &self.workload)
    }

    fn wraps(&self) -> bool {
        true
    }

    fn lingers(&self) -> bool {
        // A process that is ending has let go of its program, but keeps its name.
        let is_alive = |status: String| status.contains("(eyewit) ") && !status.contains(") Z ");
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.filter_map(|process| fs::read_to_string(process.path().join("stat")).ok()).any(is_alive)
    }

    fn bytes_written(&self, run: &Run) -> u64 {
        size(&self.store(run))
    }

    fn events_per_operation(&self, kind: Kind) -> u64 {
        effects(kind).len() as u64
    }

    fn finish(&mut self, runs: &[Run]) -> Result<()> {
        runs.iter().try_for_each(|run| self.check_store(run))
    }
}

impl Watcher for Elsewhere {
    fn command(&self, run: &Run) -> Command {
        run.command(None, WORKLOAD.as_ref())
    }

    fn bytes_written(&self, _: &Run) -> u64 {
        0
    }

    fn events_per_operation(&self, _: Kind) -> u64 {
        0
    }

    /// Anything of the workload's that it had recorded would be a finding.
    fn finish(&mut self, _: &[Run]) -> Result<()> {
        let status = self.0.wait()?;
        ensure!(status.success(), "eyewit ended with {status} beside a workload that it did not watch");
        Ok(())
    }
}

/// The bytes in a file, or in all the files below a folder.
fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}
