//! The launcher: the process that the user started. It has no privilege, and is the command's parent.

mod child;
mod environment;
pub mod summon;

use std::{ffi::OsString, fs::File, io, net::SocketAddr, os::fd::AsFd, process::ExitStatus};

use anyhow::{Context, Result, anyhow, bail};
use eyewit_core::model::{Hooks, Severity};

use self::child::Child;
pub use self::child::suffer;
use crate::{
    cgroup,
    control::{Channel, Received, ToLauncher, ToWitness},
    evidence::Places,
    receiver,
};

/// What the user asked for.
pub struct Order<'a> {
    pub command: &'a [OsString],
    pub otlp: SocketAddr,
    pub hooks: Option<Hooks>,
    pub sensitive: &'a [String],
    pub places: &'a Places,
}

pub struct Finished {
    pub status: ExitStatus,
    pub report: String,
    /// The severity of the worst finding.
    pub worst: Option<Severity>,
}

pub fn run(order: &Order) -> Result<Finished> {
    environment::find_program(&order.command[0])?;
    let request = environment::describe(order)?;
    let witness = summon::witness()?;
    witness.send(&ToWitness::Watch(Box::new(request)), Some(io::stderr().as_fd()))?;
    let Received { message: ToLauncher::Ready { receiver }, descriptor: Some(kill_switch), .. } = hear(&witness)?
    else {
        bail!("the witness answered out of turn");
    };

    let variables = receiver::redirections(receiver, environment::variable);
    let mut child = Child::spawn(order.command, variables, &witness)?;
    let Some(status) = child.wait(witness.as_fd())? else {
        // The cgroup may be gone already, and the command may have left it.
        drop(cgroup::kill(&File::from(kill_switch)));
        child.kill();
        return Err(hear(&witness).err().unwrap_or_else(|| anyhow!("the witness ended early")))
            .context("the command was stopped");
    };

    // If the witness has gone, its last words say why.
    drop(witness.send(&ToWitness::CommandEnded, None));
    match hear(&witness).inspect_err(|_| drop(cgroup::kill(&File::from(kill_switch))))?.message {
        ToLauncher::Finished { report, worst } => Ok(Finished { status, report, worst }),
        _ => bail!("the witness answered out of turn"),
    }
}

pub fn hear(witness: &Channel) -> Result<Received<ToLauncher>> {
    match witness.receive()?.context("the witness died")? {
        Received { message: ToLauncher::Failed(cause), .. } => Err(anyhow!(cause)),
        received => Ok(received),
    }
}
