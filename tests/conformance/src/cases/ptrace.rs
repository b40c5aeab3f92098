//! Reaching into another process. Looking at oneself, or at what `ps` shows, is nothing.

use std::fs::{self, File};
use std::io::{self, Read};

use anyhow::Result;

use crate::case::Case;
use crate::expected::{Expected, effect};
use crate::scene::Scene;
use crate::sys::{self, Argument, NULL, own};

pub const CASES: &[Case] = crate::cases![attach, seize, read_and_write_memory, proc_mem, take_a_descriptor, refused];

/// Gives `action` a child that waits until it is done.
pub fn with_a_victim(s: &Scene, action: impl FnOnce(i32, Expected) -> Result<()>) -> Result<()> {
    let (mut exit, entry) = io::pipe()?;
    let victim = s.fork(|| {
        sys!(SYS_close, std::os::fd::AsRawFd::as_raw_fd(&entry))?;
        Ok(exit.read_to_end(&mut Vec::new()).map(drop)?)
    })?;
    s.start()?;
    action(victim, effect("ptrace", format!("pid:{victim}")))
}

fn attach(s: &Scene) -> Result<()> {
    with_a_victim(s, |victim, reach| {
        s.does(reach, || sys!(SYS_ptrace, libc::PTRACE_ATTACH, victim, NULL, NULL))?;
        sys::wait(victim)?;
        Ok(sys!(SYS_ptrace, libc::PTRACE_DETACH, victim, NULL, NULL).map(drop)?)
    })
}

pub fn seize(s: &Scene) -> Result<()> {
    with_a_victim(s, |victim, reach| {
        s.does(reach, || sys!(SYS_ptrace, libc::PTRACE_SEIZE, victim, NULL, NULL)).map(drop)
    })
}

fn read_and_write_memory(s: &Scene) -> Result<()> {
    // A fork has this at the same address.
    let mut word = 0usize;
    let place = [(&raw mut word).word(), size_of_val(&word)];
    let copy = |call, pid: i32| sys::call(call, &[pid.word(), place.as_ptr().word(), 1, place.as_ptr().word(), 1, 0]);
    with_a_victim(s, |victim, reach| {
        copy(libc::SYS_process_vm_readv, std::process::id() as i32)?;
        s.does(reach.clone(), || copy(libc::SYS_process_vm_readv, victim))?;
        s.in_child(|| s.does(reach, || copy(libc::SYS_process_vm_writev, victim)).map(drop))
    })
}

fn proc_mem(s: &Scene) -> Result<()> {
    with_a_victim(s, |victim, reach| {
        File::open("/proc/self/mem")?;
        ["status", "stat", "cmdline", "maps"]
            .iter()
            .try_for_each(|name| fs::read(format!("/proc/{victim}/{name}")).map(drop))?;
        s.does(reach, || File::open(format!("/proc/{victim}/mem"))).map(drop)
    })
}

fn take_a_descriptor(s: &Scene) -> Result<()> {
    with_a_victim(s, |victim, reach| {
        let process = own(sys!(SYS_pidfd_open, victim, 0)?);
        s.does(reach, || sys!(SYS_pidfd_getfd, &process, 0, 0)).map(drop)
    })
}

fn refused(s: &Scene) -> Result<()> {
    with_a_victim(s, |victim, reach| {
        sys::become_nobody()?;
        s.tries(reach.refused(libc::EPERM), || sys!(SYS_ptrace, libc::PTRACE_SEIZE, victim, NULL, NULL))
    })
}
