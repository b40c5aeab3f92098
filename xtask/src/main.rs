//! The project's tasks, run as `cargo xtask TASK`. This file owns their command line.

mod agents;
mod apt;
mod bench;
mod cargo;
mod conformance;
mod demo;
mod guest;
mod host;
mod probes;
mod python;
mod test;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::host::Host;

/// Builds, tests, demonstrates and measures eyewit. Each task installs what it lacks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Watch a real agent twice: honest, then with a poisoned tool
    Demo,
    /// Run the linters and the unit, black-box, conformance and guest tests
    Test(test::Options),
    /// Measure eyewit beside bpftrace and auditd
    Bench(bench::Options),
    /// Rebuild the committed eBPF object
    Probes {
        /// Build nothing, and fail if the object is stale
        #[arg(long)]
        check: bool,
    },
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    let host = Host::new()?;
    match task {
        Task::Demo => demo::run(&host),
        Task::Test(options) => test::run(&host, &options),
        Task::Bench(options) => bench::run(&host, &options),
        Task::Probes { check: true } => probes::check(&host),
        Task::Probes { check: false } => probes::build(&host),
    }
}
