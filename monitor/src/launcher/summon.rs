//! Starting the witness: directly for root, and through `sudo` for anyone else.

use std::{
    env,
    io::ErrorKind,
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixListener},
    },
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::{
    sys::socket::{getsockopt, sockopt::PeerCredentials},
    unistd::geteuid,
};

use crate::control::Channel;

/// The witness connects and then detaches, so `sudo` has ended, and has given the terminal back, before this returns.
pub fn witness() -> Result<Channel> {
    let name = format!("eyewit-{:016x}", getrandom::u64()?);
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
    let program = env::current_exe().context("cannot find eyewit's own program\nMount /proc.")?;
    let needs_sudo = !geteuid().is_root();
    let mut command = Command::new(if needs_sudo { "sudo".as_ref() } else { program.as_os_str() });
    if needs_sudo {
        // With -k, sudo leaves no ticket that the agent could use to become root.
        command.args(["-k", "-p", "eyewit needs root for its probes. Password for %p: ", "--"]).arg(&program);
    }
    let status = match command.args(["witness", &name]).stdin(Stdio::null()).stdout(Stdio::null()).status() {
        Err(error) if needs_sudo && error.kind() == ErrorKind::NotFound => {
            bail!("the probes need root, and there is no sudo on your PATH\nInstall sudo, or run eyewit as root.")
        }
        status => status.context("cannot start the witness")?,
    };
    ensure!(
        status.success() || !needs_sudo,
        "the probes need root, and sudo did not grant it\nAsk an administrator for this line in sudoers, or run eyewit as root:\n  {} ALL=(root) {} witness *",
        user_name(),
        program.display()
    );

    listener.set_nonblocking(true)?;
    // Anyone can connect to an abstract socket, but only root is the witness.
    let mut callers = listener.incoming().map_while(Result::ok);
    let witness = callers.find(|stream| getsockopt(stream, PeerCredentials).is_ok_and(|peer| peer.uid() == 0));
    witness.map(Channel).ok_or_else(|| anyhow!("the witness did not start ({status})"))
}

fn user_name() -> String {
    let uid = geteuid();
    nix::unistd::User::from_uid(uid).ok().flatten().map_or_else(|| format!("#{uid}"), |user| user.name)
}
