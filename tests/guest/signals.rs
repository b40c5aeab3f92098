//! Keys and signals act on the command as they would without eyewit.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::machine::{self, is_stopped, wait_until};
use crate::terminal::{CTRL_C, CTRL_Z, Terminal};

/// The kernel's trace of the signals sent while this lives. A handler cannot count them: two in a row may merge.
struct SentSignals;

impl SentSignals {
    const SWITCH: &str = "/sys/kernel/tracing/events/signal/signal_generate/enable";
    const TRACE: &str = "/sys/kernel/tracing/trace";

    fn record() -> Self {
        fs::write(Self::TRACE, "").unwrap();
        fs::write(Self::SWITCH, "1").unwrap();
        Self
    }

    fn count(&self, signal: Signal, to: Pid) -> usize {
        let (signal, to) = (format!(" sig={} ", signal as i32), format!(" pid={to} "));
        fs::read_to_string(Self::TRACE)
            .unwrap()
            .lines()
            .filter(|line| line.contains(&signal) && line.contains(&to))
            .count()
    }
}

impl Drop for SentSignals {
    fn drop(&mut self) {
        fs::write(Self::SWITCH, "0").unwrap();
    }
}

/// Lives through any signal that it traps, until a line is typed.
const UNTIL_A_LINE: &str = "until read line; do :; done";

#[test]
fn ctrl_c_sends_the_command_exactly_one_sigint() {
    let mut alice = Terminal::login("alice");
    let command = alice.start("trap \"echo interrupted\" INT", UNTIL_A_LINE);
    let sent = SentSignals::record();
    alice.press(CTRL_C);
    alice.expect("interrupted\n");
    alice.run("carry on").succeeds();
    assert_eq!(sent.count(Signal::SIGINT, command), 1);
}

#[test]
fn ctrl_c_ends_a_command_that_does_not_handle_it_and_the_report_still_comes() {
    let mut alice = Terminal::login("alice");
    alice.start("touch before-the-interrupt", "read line");
    alice.press(CTRL_C);
    alice.outcome().exits(130).says(&["telemetry"]);
    alice.run("eyewit effects --json").succeeds().says(&["before-the-interrupt"]);
}

#[test]
fn ctrl_z_suspends_the_command_and_fg_resumes_it() {
    let mut alice = Terminal::login("alice");
    let command = alice.start("true", "read line; touch \"$line\"; exit 7");
    alice.press(CTRL_Z);
    alice.outcome().says(&["Stopped"]);
    wait_until("the command is suspended", || is_stopped(command));
    assert!(!is_stopped(machine::witness()));

    alice.enter("fg");
    wait_until("the command is resumed", || !is_stopped(command));
    alice.run("after-resuming").exits(7);
    alice.run("eyewit effects --json").succeeds().says(&["after-resuming"]);
}

#[test]
fn sigterm_to_the_launcher_reaches_the_command_once() {
    let mut alice = Terminal::login("alice");
    let command = alice.start("trap \"echo terminated\" TERM", UNTIL_A_LINE);
    let sent = SentSignals::record();
    kill(machine::parent(command), Signal::SIGTERM).unwrap();
    alice.expect("terminated\n");
    alice.run("carry on").succeeds();
    assert_eq!(sent.count(Signal::SIGTERM, command), 1);
}

#[test]
fn sigterm_ends_a_command_that_does_not_handle_it() {
    let mut alice = Terminal::login("alice");
    let command = alice.start("true", "read line");
    kill(machine::parent(command), Signal::SIGTERM).unwrap();
    alice.outcome().exits(143);
    assert!(!machine::is_alive(command));
}
