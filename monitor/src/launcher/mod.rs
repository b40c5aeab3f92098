//! The launcher: the process that the user started. It has no privilege, and is the command's parent.

mod child;
mod environment;
pub mod summon;

use std::{ffi::OsString, fs::File, io, net::SocketAddr, os::fd::AsFd, path::Path, process::ExitStatus};

use anyhow::{Context, Result, anyhow, bail};
use eyewit_core::model::{Hooks, Severity};

use self::child::Child;
pub use self::child::suffer;
use crate::{
    cgroup,
    control::{Channel, Received, ToLauncher, ToWitness},
    evidence::Places,
    receiver, report,
    stacks::{self, Surroundings},
};

/// What the user asked for.
pub struct Order<'a> {
    pub command: &'a [OsString],
    pub otlp: SocketAddr,
    pub hooks: Option<Hooks>,
    pub sensitive: &'a [String],
    pub places: &'a Places,
    pub profiles: Option<&'a Path>,
}

pub struct Finished {
    pub status: ExitStatus,
    pub report: String,
    /// The severity of the worst finding.
    pub worst: Option<Severity>,
}

pub fn run(order: &Order) -> Result<Finished> {
    let program = environment::find_program(&order.command[0])?;
    let mut request = environment::describe(order)?;
    let switch;
    (request.setup, switch) = stacks::prepare(order.profiles, &Surroundings::of(order.command, &program, &request))?;
    switch.withheld.iter().for_each(|advice| report::advise(advice));
    let witness = summon::witness()?;
    witness.send(&ToWitness::Watch(Box::new(request)), Some(io::stderr().as_fd()))?;
    let Received { message: ToLauncher::Ready { receiver }, descriptor: Some(kill_switch), .. } = hear(&witness)?
    else {
        bail!("the witness answered out of turn");
    };

    let mut variables = receiver::redirections(receiver, environment::variable);
    variables.extend(switch.variables(receiver));
    let mut child = Child::spawn(&switch.command(order.command, receiver), variables, &witness)?;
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
