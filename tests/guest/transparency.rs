//! The command finds everything as it would without eyewit.

use crate::RUN;
use crate::machine::{self, status};
use crate::terminal::Terminal;

/// What a command writes to the file `out`, first alone and then watched.
fn alone_and_watched(terminal: &mut Terminal, command: &str) -> [String; 2] {
    ["", RUN].map(|launcher| {
        terminal.run(&format!("rm -f out; {launcher} {command}")).succeeds();
        terminal.read("out")
    })
}

/// After `setup`, the command writes the same either way, and `sign` shows that it looked at the right thing.
#[track_caller]
fn assert_unchanged(setup: &str, command: &str, sign: &str) {
    let mut alice = Terminal::login("alice");
    alice.run(setup).succeeds();
    let [alone, watched] = alone_and_watched(&mut alice, command);
    assert!(alone.contains(sign), "expected {sign:?} in:\n{alone}");
    assert_eq!(watched, alone);
}

#[test]
fn the_command_keeps_its_user_groups_and_capabilities() {
    let command = "grep -E '^(Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp)' /proc/self/status > out";
    assert_unchanged("true", command, "27 100 1000");
}

#[test]
fn the_command_keeps_its_folder_umask_and_limits() {
    let setup = "umask 027 && ulimit -Sn 500";
    assert_unchanged(setup, "dash -c 'pwd -P; umask; ulimit -a' > out", "\n0027\n");
}

#[test]
fn the_command_keeps_its_ignored_and_blocked_signals() {
    assert_unchanged("trap '' HUP", "grep -E '^Sig(Blk|Ign)' /proc/self/status > out", "SigIgn:\t0000000000000001");
}

#[test]
fn the_command_gets_the_callers_descriptors_and_none_of_eyewits() {
    let command = "dash -c 'for fd in /proc/$$/fd/*; do echo ${fd##*/}; readlink $fd || :; done' > out";
    assert_unchanged("exec 7< /etc/hosts", command, "7\n/etc/hosts");
}

#[test]
fn the_command_keeps_the_terminal_and_its_modes() {
    let command = "dash -c 'for n in 0 1 2; do readlink /proc/$$/fd/$n; done | cat > out; stty -a < /dev/tty >> out'";
    assert_unchanged("stty erase ^H rows 31 cols 97", command, "rows 31; columns 97");
}

#[test]
fn the_terminals_modes_are_the_same_afterwards() {
    let mut alice = Terminal::login("alice");
    alice.run(&format!("stty erase ^H; stty -g > before; {RUN} true && stty -g > after")).succeeds();
    assert_eq!(alice.read("after"), alice.read("before"));
}

#[test]
fn the_environment_gains_only_the_otlp_endpoint() {
    let mut alice = Terminal::login("alice");
    alice.run("export PATH=/opt/tools:$PATH MADE_UP_API_KEY=not-a-secret").succeeds();
    let [alone, watched] = alone_and_watched(&mut alice, "env > out");
    let (added, mut kept): (Vec<_>, Vec<_>) = watched.lines().partition(|line| line.starts_with("OTEL_EXPORTER_OTLP_"));
    let mut alone: Vec<_> = alone.lines().collect();
    alone.sort_unstable();
    kept.sort_unstable();
    assert_eq!(kept, alone);
    assert!(kept.contains(&"MADE_UP_API_KEY=not-a-secret"));
    assert!(added.iter().any(|line| line.starts_with("OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:")), "{added:?}");
}

#[test]
fn piped_input_reaches_the_command_whole() {
    let mut alice = Terminal::login("alice");
    alice.run(&format!("seq 50000 | {RUN} cat > out")).succeeds();
    alice.run("seq 50000 | cmp - out").succeeds();
}

#[test]
fn typed_input_reaches_the_command() {
    let mut alice = Terminal::login("alice");
    alice.start("true", "read line; echo \"$line\" > out");
    alice.run("typed by hand").succeeds();
    assert_eq!(alice.read("out"), "typed by hand\n");
}

#[test]
fn the_commands_status_is_the_runs() {
    let mut alice = Terminal::login("alice");
    alice.run(&format!("{RUN} dash -c 'exit 42'")).exits(42);
    alice.run(&format!("{RUN} dash -c 'kill -USR1 $$'")).exits(128 + 10);
}

#[test]
fn the_command_is_the_launchers_child_in_the_callers_process_group() {
    let mut alice = Terminal::login("alice");
    let command = alice.start("true", "read line");
    let launcher = machine::parent(command);
    assert!(machine::running("eyewit").contains(&launcher));
    // The shell made the launcher the leader of the job's group.
    assert_eq!(status(command, "NSpgid"), Some(launcher.to_string()));
    assert_eq!(status(command, "NSsid"), status(machine::parent(launcher), "NSsid"));
    alice.run("").succeeds();
}
