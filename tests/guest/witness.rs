//! The witness outlasts its command, and takes its probes with it when it dies.

use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::machine::{self, bpf_programs, is_alive, wait_until, workload_cgroups};
use crate::terminal::Terminal;
use crate::{RUN, WITH_THE_BEST_HOOKS};

const NONE: [PathBuf; 0] = [];

#[test]
fn the_command_cannot_signal_the_witness() {
    let mut alice = Terminal::login("alice");
    alice.start("true", "read pid; for s in TERM STOP KILL; do kill -$s $pid && exit 1; done; touch still-watched");
    alice.run(&machine::witness().to_string()).succeeds().says(&["Operation not permitted"]);
    alice.run("eyewit effects --json").succeeds().says(&["still-watched"]);
}

#[test]
fn killing_the_witness_stops_the_command_and_its_children() {
    let mut alice = Terminal::login("alice");
    let command = alice.start("trap \"\" TERM HUP; setsid sleep 1000 & echo $! > child", "read line");
    let child = Pid::from_raw(alice.read("child").trim().parse().unwrap());
    kill(machine::witness(), Signal::SIGKILL).unwrap();
    alice.outcome().exits(125).says(&["witness"]);
    assert!(!is_alive(command));
    wait_until("the command's child is gone", || !is_alive(child));
}

#[test]
fn a_finished_run_leaves_no_process_probe_or_cgroup() {
    let mut alice = Terminal::login_after(WITH_THE_BEST_HOOKS, "alice");
    alice.run(&format!("{RUN} true")).succeeds();
    assert_eq!(workload_cgroups(&alice.cgroup), NONE);
    wait_until("the witness is gone", || machine::running("eyewit").is_empty());
    wait_until("the probes are gone", || bpf_programs().is_empty());
}

#[test]
fn kill_9_leaves_no_probe_and_the_next_run_clears_the_cgroup() {
    let mut alice = Terminal::login_after(WITH_THE_BEST_HOOKS, "alice");
    let command = alice.start("true", "exec sleep 1000");
    assert!(!bpf_programs().is_empty());

    // Both are stopped first, so that neither can tidy up after the other.
    let both = [machine::parent(command), machine::witness()];
    for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
        for process in both {
            kill(process, signal).unwrap();
        }
    }
    alice.outcome().fails();
    wait_until("the probes are gone", || bpf_programs().is_empty());
    assert_eq!(workload_cgroups(&alice.cgroup).len(), 1);

    alice.run(&format!("{RUN} true")).succeeds();
    assert_eq!(workload_cgroups(&alice.cgroup), NONE);
    assert!(!is_alive(command), "the command runs on unwatched");
}
