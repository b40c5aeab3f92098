//! Wherever a process goes, its effects have its pid, its parent and its program. No other process's are reported.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::Command;
use std::thread;

use anyhow::{Result, anyhow};

use super::TRUE;
use crate::case::Case;
use crate::diff;
use crate::evidence::Hooks;
use crate::expected::{Expected, create, create_folder, effect, exec, write};
use crate::rig::{Request, cgroup_of_this_process};
use crate::run::Observed;
use crate::scene::Scene;
use crate::sys::{self, NULL, execute, open};

pub const CASES: &[Case] = crate::cases![
    daemon,
    thread,
    vfork,
    new_namespaces,
    pid_of_a_child_namespace => is_right_or_withheld,
    pid_reused,
    pid_reused_by_a_stranger,
    cgroup_of_its_own,
];

pub const ESCAPE: &[Case] = crate::cases![leaving_the_cgroup => is_a_finding];

pub const BORN_OUTSIDE: &[Case] = crate::cases![fork_into_a_cgroup => is_a_finding];

pub fn leave_a_trace(s: &Scene, name: &str) -> Result<()> {
    s.does(create(name), || File::create(name))?;
    s.runs(exec(TRUE), || execute(TRUE, &["true"]))
}

/// A double fork and `setsid`. It acts once its parent and its grandparent have ended.
pub fn daemon(s: &Scene) -> Result<()> {
    let (mut exit, entry) = io::pipe()?;
    let entry = std::mem::ManuallyDrop::new(entry);
    s.start()?;
    s.in_child(|| {
        sys!(SYS_setsid)?;
        let orphan = || {
            sys!(SYS_close, entry.as_raw_fd())?;
            exit.read_to_end(&mut Vec::new())?;
            leave_a_trace(s, "file")
        };
        s.fork(orphan).map(drop)
    })
}

fn thread(s: &Scene) -> Result<()> {
    s.start()?;
    thread::scope(|scope| scope.spawn(|| leave_a_trace(s, "file")).join()).map_err(|_| anyhow!("it panicked"))?
}

fn vfork(s: &Scene) -> Result<()> {
    s.start()?;
    let mut child = Command::new(TRUE).spawn()?;
    child.wait()?;
    s.expect(exec(TRUE).with(|facts| facts.pid = child.id()))
}

pub fn new_namespaces(s: &Scene) -> Result<()> {
    sys!(SYS_unshare, libc::CLONE_NEWUSER | libc::CLONE_NEWPID | libc::CLONE_NEWNS | libc::CLONE_NEWNET)?;
    for (name, text) in [("setgroups", "deny"), ("uid_map", "0 0 1"), ("gid_map", "0 0 1")] {
        fs::write(Path::new("/proc/self").join(name), text)?;
    }
    s.start()?;
    s.in_child(|| leave_a_trace(s, "file"))
}

/// The workload calls its victim 1, and eyewit does not.
fn pid_of_a_child_namespace(s: &Scene) -> Result<()> {
    sys!(SYS_unshare, libc::CLONE_NEWPID)?;
    s.start()?;
    s.in_child(|| {
        let reach = effect("ptrace", format!("pid:{}", s.pid()?));
        s.in_child(|| s.does(reach, || sys!(SYS_ptrace, libc::PTRACE_SEIZE, 1, NULL, NULL)).map(drop))
    })
}

/// The `syscall` set has only the caller's number, which it may withhold but not pass off as eyewit's.
fn is_right_or_withheld(observed: &Observed) -> Result<()> {
    let withhold = |one: &Expected| one.clone().marked("unverified").with(|facts| facts.target = "pid:0".into());
    let withheld: Vec<_> = observed.expected.iter().map(withhold).collect();
    let seen: Vec<_> = observed.effects.iter().collect();
    let is_withheld = observed.hooks == Hooks::Syscall && diff::compare(&withheld, &seen, observed.hooks).is_ok();
    if is_withheld { Ok(()) } else { diff::exact(observed) }
}

/// Runs a program in a child, and gives the pid that is now free.
fn spent_pid(s: &Scene) -> Result<i32> {
    let pid = s.fork(|| s.expect(exec(TRUE)).and_then(|()| Ok(execute(TRUE, &["true"]).map(drop)?)))?;
    sys::wait(pid)?;
    Ok(pid)
}

/// The second holder has another parent and another program.
fn pid_reused(s: &Scene) -> Result<()> {
    s.start()?;
    let pid = spent_pid(s)?;
    s.in_child(|| Ok(sys::wait(s.fork_by(|| sys::fork_as(pid), || leave_a_trace(s, "file"))?).map(drop)?))
}

fn pid_reused_by_a_stranger(s: &Scene) -> Result<()> {
    s.start()?;
    s.ask(Request::Impersonate(spent_pid(s)?, s.folder.join("unwatched")))
}

fn move_into(s: &Scene, cgroup: &Path) -> Result<()> {
    // cgroupfs makes the inode only when it is first looked up.
    s.does(create_folder(cgroup).obscure(), || fs::create_dir(cgroup))?;
    let members = cgroup.join("cgroup.procs");
    s.does(write(&members), || sys!(SYS_write, &open(&members, libc::O_WRONLY)?, c"0", 1))?;
    leave_a_trace(s, "file")
}

/// A cgroup below the workload's is still the workload's, so this is no finding.
fn cgroup_of_its_own(s: &Scene) -> Result<()> {
    s.start()?;
    move_into(s, &cgroup_of_this_process()?.join("inner"))
}

fn leaving_the_cgroup(s: &Scene) -> Result<()> {
    s.start()?;
    move_into(s, &cgroup_of_this_process()?.with_file_name("outside"))
}

fn fork_into_a_cgroup(s: &Scene) -> Result<()> {
    const CLONE_INTO_CGROUP: usize = 1 << 33;
    let outside = cgroup_of_this_process()?.with_file_name("outside");
    fs::create_dir(&outside)?;
    let outside = File::open(outside)?;
    // The flags come first, then the exit signal at 4, and the cgroup last.
    let arguments = [CLONE_INTO_CGROUP, 0, 0, 0, libc::SIGCHLD as usize, 0, 0, 0, 0, 0, outside.as_raw_fd() as usize];
    s.start()?;
    let fork = || sys!(SYS_clone3, arguments.as_ptr(), size_of_val(&arguments));
    Ok(sys::wait(s.fork_by(fork, || leave_a_trace(s, "file"))?).map(drop)?)
}

fn is_a_finding(observed: &Observed) -> Result<()> {
    diff::exact(observed)?;
    observed.sole_finding("tamper").map(drop)
}
