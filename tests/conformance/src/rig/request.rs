//! What a case can have done from outside the workload.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Eyewit, sabotage};
use crate::evidence::Effect;
use crate::sys::{self, c, wait_until};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Have a process that is not watched take this pid, and make this folder.
    Impersonate(i32, PathBuf),
    StopWitness,
    /// Let the witness go on, and wait until it has stored this many execs.
    ResumeWitness(usize),
    // The rest are for guests.
    Suspend,
    DetachProbe,
    EmptyMaps,
    /// Try to delete what the probes keep about this process.
    Unmark(i32),
}

impl Request {
    pub fn serve(self, eyewit: &Eyewit) -> Result<()> {
        match self {
            Self::Impersonate(pid, folder) => {
                let folder = c(folder);
                if sys::fork_as(pid)? == 0 {
                    sys::exit(sys!(SYS_mkdirat, libc::AT_FDCWD, &folder, 0o755).is_err().into());
                }
                ensure!(sys::wait(pid)?.success(), "the impersonator failed");
                Ok(())
            }
            Self::StopWitness => {
                let witness = eyewit.witness()?;
                sys!(SYS_kill, witness, libc::SIGSTOP)?;
                sys!(SYS_wait4, witness, sys::NULL, libc::WUNTRACED, sys::NULL)?;
                Ok(())
            }
            Self::ResumeWitness(execs) => {
                sys!(SYS_kill, eyewit.witness()?, libc::SIGCONT)?;
                let stored = || eyewit.list::<Effect>(&["effects", "--kind", "exec"]);
                wait_until("every exec is stored", || Ok(stored()?.len() >= execs))
            }
            Self::Suspend => {
                fs::write("/sys/class/rtc/rtc0/wakealarm", "+3").context("cannot set the alarm")?;
                fs::write("/sys/power/state", "mem").context("cannot suspend")
            }
            Self::DetachProbe => sabotage::detach_a_probe(eyewit.witness()?),
            Self::EmptyMaps => sabotage::empty_hash_maps(eyewit.witness()?),
            Self::Unmark(pid) => sabotage::unmark(eyewit.witness()?, pid),
        }
    }
}
