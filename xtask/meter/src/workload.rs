//! One run of `workload.c`, and what a monitor owes for it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use meter::{Kind, name};

pub struct Run {
    pub kind: Kind,
    pub count: u64,
    /// Where it makes its files.
    pub folder: PathBuf,
}

impl Run {
    /// The command that runs the workload `program`, under a wrapper if there is one.
    pub fn command(&self, wrapper: Option<Command>, program: &Path) -> Command {
        let mut command = match wrapper {
            Some(mut wrapper) => {
                wrapper.arg(program);
                wrapper
            }
            None => Command::new(program),
        };
        command.arg(name(self.kind)).arg(self.count.to_string()).arg(&self.folder);
        // The size of the environment is part of what an exec costs.
        command.env_clear().env("PATH", "/usr/local/bin:/bin").env("HOME", "/root");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Checks that the command did the work, and gives the nanoseconds that the workload took by its own clock.
    pub fn check(&self, output: &std::process::Output) -> Result<f64> {
        let (said, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        ensure!(output.status.success(), "the workload failed ({}):\n{errors}", output.status);
        let nanoseconds = said.trim().strip_prefix(&format!("{} {} ", name(self.kind), self.count));
        Ok(nanoseconds.with_context(|| format!("the workload did not report:\n{said}{errors}"))?.parse()?)
    }
}

/// The effects of one operation, by eyewit's names.
pub fn effects(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Exec => &["exec"],
        Kind::Create => &["create", "write"],
        Kind::Churn => &["create", "rename", "delete"],
        Kind::Connect => &["connect"],
        Kind::Write | Kind::Read | Kind::Syscall => &[],
    }
}

/// The events of one operation under a peer. None of them is set to watch writes.
pub fn peer_events(kind: Kind) -> u64 {
    effects(kind).iter().filter(|effect| **effect != "write").count() as u64
}
