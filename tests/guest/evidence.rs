//! Who can read and change the store, and what happens when it cannot be written.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::RUN;
use crate::machine::list;
use crate::terminal::Terminal;

const DEFAULT_STORE: &str = "/var/lib/eyewit";

/// Mounts a disk of 2 MiB at `disk`.
const SMALL_DISK: &str = "mkdir disk; mount -t tmpfs -o size=2m tmpfs disk";

/// Logs alice in and records a run of hers that creates one file, whose path is returned.
fn alice_after_a_run() -> (Terminal, String) {
    let mut alice = Terminal::login("alice");
    alice.run(&format!("{RUN} touch private-plans")).succeeds();
    let created = format!("{}/private-plans", alice.folder.display());
    (alice, created)
}

/// Whether `eyewit effects` shows this user that the file was created. It must not ask for a password.
fn sees_created(user: &mut Terminal, path: &str) -> bool {
    assert_eq!(user.run("eyewit effects --json > effects").succeeds().text, "");
    let effects = user.read("effects");
    let mut effects = effects.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    effects.any(|effect| effect["kind"] == "create" && effect["target"] == path)
}

#[test]
fn effects_with_no_telemetry_are_a_finding() {
    let mut alice = Terminal::login("alice");
    alice.run("eyewit run -- touch untold").exits(3);
    alice.run("eyewit findings --json").succeeds().says(&["telemetry_gap", "/untold"]);
}

#[test]
fn a_user_reads_their_own_runs_without_sudo() {
    let (mut alice, created) = alice_after_a_run();
    assert!(sees_created(&mut alice, &created));
}

#[test]
fn a_strict_umask_on_the_first_run_does_not_lock_the_user_out() {
    let mut alice = Terminal::login_after("mount -t tmpfs -o mode=755 tmpfs /var/lib", "alice");
    alice.run(&format!("umask 077; {RUN} touch first")).succeeds();
    let created = format!("{}/first", alice.folder.display());
    assert!(sees_created(&mut alice, &created));
}

#[test]
fn a_user_cannot_alter_their_runs() {
    let (mut alice, created) = alice_after_a_run();
    let changes = "chmod u+w {0}; echo > {0}; touch {0}/planted; mv {0} {0}.moved; rm -rf {0}";
    let paths = all_below(DEFAULT_STORE.as_ref());
    assert!(paths.iter().any(|path| path.is_file()));
    for path in paths {
        for change in changes.replace("{0}", path.to_str().unwrap()).split("; ") {
            alice.run(change).fails();
        }
    }
    assert!(sees_created(&mut alice, &created));
}

#[test]
fn another_user_cannot_read_them() {
    let (_alice, created) = alice_after_a_run();
    let mut bob = Terminal::login("bob");
    assert!(!bob.run("eyewit effects --json").text.contains(&created));
    let files: Vec<_> = all_below(DEFAULT_STORE.as_ref()).into_iter().filter(|path| path.is_file()).collect();
    assert!(!files.is_empty());
    for file in files {
        bob.run(&format!("head -c 1 {}", file.display())).fails().says(&["Permission denied"]);
    }
}

#[test]
fn root_creates_nothing_where_the_user_cannot_write() {
    let mut alice = Terminal::login_after("mkdir roots", "alice");
    alice.run("ln -s roots link").succeeds();
    for option in ["--store roots", "--store roots/new", "--store link", "--keys roots", "--keys roots/new"] {
        alice.is_refused(option, &[option.split_once(' ').unwrap().1]);
        assert!(list(alice.folder.join("roots")).is_empty(), "{option} left something");
    }
}

#[test]
fn a_full_disk_is_refused() {
    let mut alice = Terminal::login_after(SMALL_DISK, "alice");
    alice.run("cat /dev/zero > disk/filler").fails();
    alice.is_refused("--store disk/store", &["disk/store", "full"]);
}

#[test]
fn a_disk_that_fills_during_the_run_fails_it() {
    let mut alice = Terminal::login_after(SMALL_DISK, "alice");
    let script = "cat /dev/zero > disk/filler 2> /dev/null; for n in $(seq 5000); do : > $n; done";
    alice
        .run(&format!("eyewit run --store disk/store --fail-on never -- dash -c '{script}'"))
        .exits(125)
        .says(&["full"]);
}

fn all_below(path: &Path) -> Vec<PathBuf> {
    let children = if path.is_dir() { list(path) } else { Vec::new() };
    children.iter().flat_map(|child| all_below(child)).chain([path.to_owned()]).collect()
}
