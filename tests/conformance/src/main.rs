//! The conformance suite: does things whose effects are known, and compares them with what eyewit reports.
//!
//! This one program is both sides. `check` builds a [`rig`] and starts `eyewit run -- conformance stage`. The [`stage`]
//! acts the [`cases`] one after another, each saying what it expects. `check` then reads the [`evidence`] and shows any
//! [`diff`]erence. Cases share a run wherever they can, since an emulated guest takes seconds to start one.

#[macro_use]
mod sys;

mod case;
mod cases;
mod diff;
mod evidence;
mod expected;
mod oracle;
mod rig;
mod run;
mod scene;
mod stage;
mod suite;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Role {
    /// Run the suite, as root
    Check(suite::Options),
    /// Act the cases that stdin names, under eyewit
    #[command(hide = true)]
    Stage,
    /// Do a random sequence of operations in the working folder
    #[command(hide = true)]
    Random { seed: u64 },
}

fn main() -> ExitCode {
    let result = match Role::parse() {
        Role::Check(options) => suite::check(&options),
        Role::Stage => stage::act(),
        Role::Random { seed } => oracle::random::sequence(seed),
    };
    result.map_or_else(
        |error| {
            eprintln!("conformance: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
