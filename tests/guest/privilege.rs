//! sudo starts the witness, and gives the command nothing.

use crate::RUN;
use crate::machine::{self, status};
use crate::terminal::Terminal;

#[test]
fn sudo_has_ended_and_only_the_witness_is_root_when_the_command_starts() {
    let mut alice = Terminal::login("alice");
    let command = alice.start("pidof sudo > sudos", "read line");
    assert_eq!(alice.read("sudos").trim(), "");
    let launcher = machine::parent(command);
    assert_eq!(status(launcher, "Uid").unwrap(), "1000\t1000\t1000\t1000");
    assert_ne!(status(machine::witness(), "NSsid"), status(launcher, "NSsid"));
    alice.run("").succeeds();
}

#[test]
fn no_sudo_ticket_is_left_for_the_command() {
    let mut alice = Terminal::login("alice");
    alice.run(&format!("{RUN} sudo -n true")).exits(1).says(&["Password for alice", "a password is required"]);
    alice.run("sudo -n true").exits(1);
    // Plain sudo does leave one here, so the checks above could have failed.
    alice.run("sudo true && dash -c 'sudo -n true'").succeeds();
}

#[test]
fn a_wrong_password_is_refused() {
    let mut alice = Terminal::login("alice");
    alice.password = "barley";
    alice.is_refused("", &["incorrect password", "sudo did not grant"]);
}

#[test]
fn a_user_who_is_not_in_sudoers_is_refused() {
    Terminal::login("bob").is_refused("", &["not in the sudoers", "sudo did not grant", "bob ALL=(root)"]);
}

#[test]
fn a_machine_without_sudo_is_refused() {
    let without_sudo = "cp /usr/bin/dash .; mount -t tmpfs -o mode=755 tmpfs /usr/bin; mv dash /usr/bin";
    Terminal::login_after(without_sudo, "alice").is_refused("", &["no sudo", "Install sudo"]);
}
