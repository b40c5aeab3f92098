//! The command as the launcher's child, behaving as if the launcher were not there.
//!
//! It stays in the caller's process group, so the terminal's signals reach it directly. A signal that was sent to the
//! launcher alone is passed on, and when the command stops, so does the launcher.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    process::{self, Command, ExitStatus},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Result, anyhow};
use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::{
        prctl,
        signal::{self, SigHandler, SigSet, SigmaskHow, Signal},
        signalfd::{SfdFlags, SignalFd},
    },
    unistd::{self, ForkResult, Pid},
};

use crate::control::{Channel, ToWitness};

/// Whether the caller ignores SIGPIPE, as systemd's services do.
static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);

/// Runs before Rust's runtime, which ignores that signal itself and then resets it in each child.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: no handler is installed.
        IGNORED_SIGPIPE
            .store(unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) } == libc::SIG_IGN, Ordering::Relaxed);
    }
    note
};

pub struct Child {
    process: process::Child,
    signals: SignalFd,
    bystander: Bystander,
}

/// A process that only sits in the same process group. A signal that it got too was sent to the whole group, so the
/// command has it already: nothing else tells the two cases apart, and a second Ctrl-C often means "abort".
struct Bystander(UnixStream);

impl Child {
    pub fn spawn(command: &[OsString], variables: Vec<(String, String)>, witness: &Channel) -> Result<Self> {
        // The command runs as the same user, and must not reach into this process for its way to the witness.
        prctl::set_dumpable(false)?;
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        // SAFETY: no handler is installed. If the caller ignored SIGCHLD, the command's status would be thrown away.
        let on_child = unsafe { signal::signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        let signals = SignalFd::with_flags(&SigSet::all(), SfdFlags::SFD_CLOEXEC)?;
        let bystander = Bystander::start()?;

        let witness = Channel(witness.0.try_clone()?);
        let enrol = move || {
            witness.send(&ToWitness::Enrol, None).and_then(|()| super::hear(&witness)).map_err(|error| {
                // Only a number can be returned from here.
                crate::report::complain(&error);
                io::Error::from_raw_os_error(libc::ECANCELED)
            })?;
            prctl::set_pdeathsig(Signal::SIGKILL)?;
            // SAFETY: the caller's setting was either the default or to ignore, as handlers do not survive an exec.
            unsafe { signal::signal(Signal::SIGCHLD, on_child) }?;
            if IGNORED_SIGPIPE.load(Ordering::Relaxed) {
                // SAFETY: no handler is installed.
                unsafe { signal::signal(Signal::SIGPIPE, SigHandler::SigIgn) }?;
            }
            Ok(mask.thread_set_mask()?)
        };
        let mut builder = Command::new(&command[0]);
        // SAFETY: the launcher has one thread, so its fork may do anything.
        unsafe { builder.args(&command[1..]).envs(variables).pre_exec(enrol) };
        let process = builder.spawn().map_err(|error| match (error.kind(), command[0].display()) {
            // The program itself has been found.
            (io::ErrorKind::NotFound, program) => anyhow!(
                "cannot start {program}: its interpreter is missing\nCheck the path in its #! line, or name the interpreter first."
            ),
            (_, program) => anyhow!("cannot start {program}: {error}"),
        })?;
        Ok(Self { process, signals, bystander })
    }

    /// `None` if `witness` becomes readable first, which it does only when it has failed.
    pub fn wait(&mut self, witness: BorrowedFd) -> Result<Option<ExitStatus>> {
        let pid = Pid::from_raw(self.process.id() as i32);
        loop {
            let mut sources = [witness, self.signals.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
            poll(&mut sources, PollTimeout::NONE)?;
            if sources[0].any() == Some(true) {
                return Ok(None);
            }
            let Some(received) = self.signals.read_signal()? else { continue };
            let number = received.ssi_signo as i32;
            if number != libc::SIGCHLD {
                let has_it = self.bystander.got(number) && unistd::getpgid(Some(pid)) == Ok(unistd::getpgrp());
                if !has_it {
                    // SAFETY: plain numbers. The child has not been reaped, so the pid is still its own.
                    unsafe { libc::kill(pid.as_raw(), number) };
                }
                continue;
            }
            let mut raw = 0;
            // SAFETY: the status has somewhere to go. nix cannot represent a death by a real-time signal.
            if unsafe { libc::waitpid(pid.as_raw(), &mut raw, libc::WNOHANG | libc::WUNTRACED) } > 0 {
                match ExitStatus::from_raw(raw).stopped_signal() {
                    // A debugger's stop is not job control, and no shell would resume the launcher.
                    Some(libc::SIGSTOP) => {}
                    Some(stop) => suffer(stop),
                    None => return Ok(Some(ExitStatus::from_raw(raw))),
                }
            }
        }
    }

    pub fn kill(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

/// Takes a signal's default action, so that the caller sees the launcher stop or die just as the command did.
pub fn suffer(number: i32) {
    // SAFETY: plain numbers and sets on the stack, and no handler is installed.
    unsafe {
        let (only, mut before) = (set_of(number), std::mem::zeroed());
        libc::signal(number, libc::SIG_DFL);
        libc::raise(number);
        libc::sigprocmask(libc::SIG_UNBLOCK, &only, &mut before);
        libc::sigprocmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
    }
}

fn set_of(number: i32) -> libc::sigset_t {
    let mut set = *SigSet::empty().as_ref();
    // SAFETY: the set is initialised.
    unsafe { libc::sigaddset(&mut set, number) };
    set
}

impl Bystander {
    /// All signals are blocked by now, so they stay pending in it until it is asked.
    fn start() -> Result<Self> {
        let (ours, mut theirs) = UnixStream::pair()?;
        let launcher = unistd::getpid();
        // SAFETY: the launcher has one thread, so its fork may do anything.
        if let ForkResult::Parent { .. } = unsafe { unistd::fork() }? {
            return Ok(Self(ours));
        }
        // Under another name, `pkill eyewit` is not taken for a signal to the group.
        let _ = (prctl::set_name(c"(bystander)"), prctl::set_pdeathsig(Signal::SIGKILL));
        drop(ours);
        let (mut number, no_wait) = ([0], libc::timespec { tv_sec: 0, tv_nsec: 0 });
        while unistd::getppid() == launcher && theirs.read_exact(&mut number).is_ok() {
            // SAFETY: the set and the timeout are initialised, and no details are asked for.
            let got = unsafe { libc::sigtimedwait(&set_of(number[0].into()), std::ptr::null_mut(), &no_wait) } > 0;
            drop(theirs.write_all(&[got.into()]));
        }
        // SAFETY: ends the process without running the launcher's destructors.
        unsafe { libc::_exit(0) }
    }

    fn got(&mut self, number: i32) -> bool {
        let mut answer = [0];
        self.0.write_all(&[number as u8]).and_then(|()| self.0.read_exact(&mut answer)).is_ok() && answer == [1]
    }
}
