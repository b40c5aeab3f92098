//! The witness: the privileged process of a run, and the wiring of its parts.
//!
//! ```text
//! probes ─ sensor ─┐
//!                  ├─ intake: redact, pack ─ clerk: store, judge ─ report
//! agent ─ receiver ┘
//! ```

mod caller;
mod clerk;
mod court;
mod intake;
mod journal;
#[cfg(test)]
mod recorded;
mod run;

use std::{
    fs::File,
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixStream},
    },
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sys::{
        signal::{SigSet, Signal},
        socket::{setsockopt, sockopt::PassCred},
        stat::{Mode, umask},
    },
    unistd::{self, ForkResult},
};

pub use self::{caller::Caller, clerk::Clerk};
use crate::{
    control::{Channel, Received, ToLauncher, ToWitness},
    doctor,
};

/// Serves the launcher that listens at `socket`. The process that was started returns at once, and its child goes on.
pub fn main(socket: &str) -> Result<()> {
    ensure!(unistd::geteuid().is_root(), "`eyewit run` starts the witness, as root");
    let stream =
        UnixStream::connect_addr(&SocketAddr::from_abstract_name(socket)?).context("no launcher is waiting")?;
    setsockopt(&stream, PassCred, &true)?;
    let caller = Caller::of(&stream)?;
    if detach()? {
        let launcher = Channel(stream);
        let last = serve(&launcher, &caller).unwrap_or_else(|error| ToLauncher::Failed(format!("{error:#}")));
        // Whoever reads the caller's stderr to its end must not have to wait for the probes to be removed.
        unistd::dup2_stderr(File::open("/dev/null")?)?;
        // The launcher may be why the run ended.
        drop(launcher.send(&last, None));
    }
    Ok(())
}

/// Leaves `sudo`, its terminal and the caller's process group. Returns whether this is the process that goes on.
fn detach() -> Result<bool> {
    // The witness ends when its command does. A service manager sends these to both, and the command's end is evidence.
    SigSet::from_iter([Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM]).thread_block()?;
    // SAFETY: no other thread has been started.
    if let ForkResult::Parent { .. } = unsafe { unistd::fork() }? {
        return Ok(false);
    }
    unistd::setsid()?;
    unistd::chdir("/")?;
    umask(Mode::from_bits_truncate(0o022));
    Ok(true)
}

fn serve(launcher: &Channel, caller: &Caller) -> Result<ToLauncher> {
    match launcher.receive()? {
        Some(Received { message: ToWitness::Watch(request), descriptor: Some(stderr), .. }) => {
            unistd::dup2_stderr(File::from(stderr))?;
            env_logger::Builder::new().parse_filters(&format!("aya=error,{}", request.log_filter)).init();
            run::watch(*request, launcher, caller)
        }
        Some(Received { message: ToWitness::Examine(places, hooks), .. }) => {
            Ok(ToLauncher::Examined(doctor::as_witness(caller, &places, hooks)))
        }
        _ => bail!("the launcher spoke out of turn"),
    }
}
