//! The guest as root sees it: its processes, cgroups and BPF programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use nix::unistd::Pid;

/// How long anything may take. Emulation on a busy machine is slow.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn assert_is_guest() {
    assert!(std::env::var_os("EYEWIT_GUEST").is_some(), "these tests change the machine: run `cargo xtask test guest`");
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn list(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// A field of `/proc/PID/status`, if the process exists.
pub fn status(process: Pid, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(":\t"))?.to_owned())
}

pub fn is_alive(process: Pid) -> bool {
    status(process, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
}

pub fn is_stopped(process: Pid) -> bool {
    status(process, "State").is_some_and(|state| state.starts_with('T'))
}

pub fn parent(process: Pid) -> Pid {
    Pid::from_raw(status(process, "PPid").unwrap().parse().unwrap())
}

/// The live processes that run the program with this file name.
pub fn running(program: &str) -> Vec<Pid> {
    let runs_it = |folder: &PathBuf| folder.join("exe").read_link().is_ok_and(|exe| exe.ends_with(program));
    let pid = |folder: PathBuf| Some(Pid::from_raw(folder.file_name()?.to_str()?.parse().ok()?));
    list("/proc").into_iter().filter(runs_it).filter_map(pid).collect()
}

/// The one eyewit process that is root's.
pub fn witness() -> Pid {
    let is_roots = |process: &Pid| status(*process, "Uid").is_some_and(|ids| ids.split('\t').nth(1) == Some("0"));
    let witnesses: Vec<_> = running("eyewit").into_iter().filter(is_roots).collect();
    assert_eq!(witnesses.len(), 1, "there should be one witness: {witnesses:?}");
    witnesses[0]
}

/// The names of the loaded BPF programs. Nothing but eyewit loads any here.
pub fn bpf_programs() -> Vec<String> {
    let symbols = fs::read_to_string("/proc/kallsyms").unwrap();
    symbols.lines().filter(|line| line.ends_with("[bpf]") && line.contains(" bpf_prog_")).map(String::from).collect()
}

/// eyewit's cgroups directly below one.
pub fn workload_cgroups(parent: &Path) -> Vec<PathBuf> {
    list(parent).into_iter().filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("eyewit-")).collect()
}
