//! The meter's command line. `cargo xtask bench` starts it, as root.

mod burst;
mod cost;
mod eyewit;
mod memory;
mod peer;
mod workload;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use meter::{Kind, Monitor};

#[derive(Parser)]
enum Task {
    /// Count the instructions of each kind of operation, in a guest
    Cost { monitor: Monitor, kinds: Vec<Kind> },
    /// Time eyewit and weigh its memory, on any machine
    Burst {
        /// Holds `eyewit` and `workload`, and takes the stores
        folder: PathBuf,
        /// Where the workload makes its files
        files: PathBuf,
        effects: u64,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Cost { monitor, kinds } => {
            ensure!(std::env::var_os("EYEWIT_GUEST").is_some(), "peers watch the whole machine, so only in a guest");
            for cost in cost::measure(monitor, &kinds)? {
                println!("{}", serde_json::to_string(&cost)?);
            }
        }
        Task::Burst { folder, files, effects } => {
            println!("{}", serde_json::to_string(&burst::measure(&folder, &files, effects)?)?);
        }
    }
    Ok(())
}
