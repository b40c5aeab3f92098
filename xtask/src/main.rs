//! The project's tasks, run as `cargo xtask TASK`. This file owns their command line.

mod apt;
mod host;
mod probes;

use anyhow::Result;
use clap::Parser;

use crate::host::Host;

/// Builds, tests, demonstrates and measures eyewit. Each task installs what it lacks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Rebuild the committed eBPF object
    Probes {
        /// Build nothing, and fail if the object is stale
        #[arg(long)]
        check: bool,
    },
}

fn main() -> std::process::ExitCode {
    match run(Task::parse()) {
        Ok(()) => std::process::ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            std::process::ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    let host = Host::new()?;
    match task {
        Task::Probes { check: true } => probes::check(&host),
        Task::Probes { check: false } => probes::build(&host),
    }
}
