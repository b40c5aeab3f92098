//! eyewit as a monitor under measurement. Each run gets a new store, which is then checked for every effect.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use meter::{Kind, name};
use serde::Deserialize;

use crate::cost::Watcher;
use crate::workload::{Run, effects};

pub struct Eyewit {
    pub program: PathBuf,
    workload: PathBuf,
    state: PathBuf,
}

impl Eyewit {
    /// `programs` holds `eyewit` and `workload`. Stores and keys go below `state`.
    pub fn new(programs: &Path, state: &Path) -> Self {
        Self { program: programs.join("eyewit"), workload: programs.join("workload"), state: state.to_owned() }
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
        wrapper.args(["--fail-on", "never", "--"]);
        run.command(Some(wrapper), &self.workload)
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

/// The bytes in a file, or in all the files below a folder.
fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}
