//! `eyewit run` as an ordinary user meets it: at a terminal, through Debian's own sudo.
//!
//! These tests are root in a throwaway guest, where they mount, kill and fill disks freely. They refuse to run anywhere
//! else. `alice` may use sudo, and `bob` may not.

#![cfg(test)]

mod evidence;
mod machine;
mod privilege;
mod requirements;
mod signals;
mod terminal;
mod transparency;
mod witness;

/// These commands send no telemetry, so any effect of theirs is a finding. This lets their own status through.
const RUN: &str = "eyewit run --fail-on never --";

/// A login's setup that leaves eyewit to choose its hook set.
const WITH_THE_BEST_HOOKS: &str = "unset EYEWIT_HOOKS";
