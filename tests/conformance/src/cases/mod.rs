//! Every case, by subject.

mod attributes;
mod clock;
#[cfg(target_arch = "x86_64")]
mod compat;
mod dns;
mod exec;
mod files;
mod gaps;
mod io_uring;
mod lineage;
mod listen;
mod memory;
mod mounts;
mod names;
mod paths;
mod ptrace;
mod refusals;
mod sensitive;
mod settings;
mod sockets;
mod writes;

use crate::case::{Case, Group, Setting};
use crate::evidence::Hooks;
use crate::oracle;

/// A program that does nothing.
const TRUE: &str = "/usr/bin/true";

pub const GROUPS: &[Group] = &[
    Group::new("files", files::CASES).on_each_file_system(),
    Group::new("attributes", attributes::CASES).on_each_file_system(),
    Group::new("paths", paths::CASES).on_each_file_system(),
    Group::new("handles", paths::BY_HANDLE),
    Group::new("names", names::CASES).on_each_file_system(),
    Group::new("writes", writes::CASES).on_each_file_system(),
    Group::new("folding", writes::FOLDING),
    Group::new("refusals", refusals::CASES).on_each_file_system(),
    Group::new("sensitive", sensitive::CASES).on_each_file_system(),
    Group::new("secrets", sensitive::IN_KNOWN_PLACES),
    Group::new("mounts", mounts::CASES).on_each_file_system(),
    Group::new("layers", mounts::LAYERED),
    Group::new("exec", exec::CASES).on_each_file_system(),
    Group::new("argv", exec::ARGV),
    Group::new("memory", memory::CASES),
    #[cfg(target_arch = "x86_64")]
    Group::new("compat", compat::CASES),
    Group::new("sockets", sockets::CASES),
    Group::new("mptcp", sockets::MULTIPATH).in_a_guest(),
    Group::new("unix", sockets::UNIX).on_each_file_system(),
    Group::new("listen", listen::CASES),
    Group::new("dns", dns::CASES),
    Group::new("ptrace", ptrace::CASES),
    Group::new("lineage", lineage::CASES),
    Group::new("io_uring", io_uring::CASES).on_each_file_system(),
    Group::new("io_uring_slots", io_uring::SLOTS).on_each_file_system().only_on(Hooks::Vfs),
    Group::new("unmarked", gaps::UNMARKED).in_a_guest(),
    Group::new("oracle", oracle::RANDOM).on_each_file_system(),
    Group::new("configured", settings::CONFIGURED).with(Setting::Configured),
    Group::new("contained", settings::ANYWHERE).with(Setting::Contained),
    Group::new("hybrid", settings::ANYWHERE).with(Setting::Hybrid).in_a_guest(),
    Group::new("automatic", settings::AUTOMATIC).with(Setting::Automatic).in_a_guest(),
    Group::new("escape", lineage::ESCAPE).raising("tamper"),
    // Both sets share the probes on forks.
    Group::new("born_outside", lineage::BORN_OUTSIDE).raising("tamper").only_on(Hooks::Syscall),
    Group::new("overload", gaps::OVERLOAD).raising("sensor_gap"),
    Group::new("detached", gaps::DETACHED).raising("sensor_gap").in_a_guest(),
    Group::new("emptied", gaps::EMPTIED).raising("sensor_gap").in_a_guest(),
    Group::new("io_uring_gap", io_uring::SLOTS_OR_A_GAP).raising("sensor_gap").only_on(Hooks::Syscall),
    Group::new("clock", clock::CASES).with(Setting::Apart).in_a_guest(),
];

/// What guests run only in the full suite. Real work is slow there, and an emulated machine now and then resets as it wakes.
pub const EXTRAS: &[Group] = &[
    Group::new("real_work", oracle::REAL_WORK).with(Setting::Apart),
    Group::new("suspend", clock::SUSPEND).with(Setting::Apart).in_a_guest(),
];

pub fn find(group: &str, case: &str) -> Option<&'static Case> {
    let mut groups = GROUPS.iter().chain(EXTRAS);
    groups.find(|its| its.name == group)?.cases.iter().find(|its| its.name == case)
}
