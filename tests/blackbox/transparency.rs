//! The command gets its arguments, environment, descriptors and signals as it would without eyewit.

use std::{collections::BTreeSet, ffi::OsStr, os::unix::ffi::OsStrExt};

use nix::sys::signal::Signal;

use super::harness::{Job, Sandbox};

/// What a command prints alone and then watched, each time started by `prepare`.
fn alone_and_watched(command: &[&str], prepare: impl Fn(Job) -> Job) -> [Vec<u8>; 2] {
    let sandbox = Sandbox::new();
    [sandbox.outside(command), sandbox.run(command).never_failing()].map(|job| prepare(job).finish().exits(0).stdout)
}

#[track_caller]
fn assert_unchanged(shell_script: &str, command: &[&str], sign: &str) {
    let printed = alone_and_watched(command, |job| job.in_shell(shell_script));
    let [alone, watched] = printed.map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(alone.contains(sign), "expected {sign:?} in:\n{alone}");
    assert_eq!(watched, alone);
}

#[test]
fn arguments_arrive_exactly_even_if_they_look_like_eyewits() {
    let arguments = [&b""[..], b"two words\n", b"--", b"--store", b"--help", b"\xff\xfe"].map(OsStr::from_bytes);
    let run = Sandbox::new().run(["printf", "%s|"]).operands(arguments).finish().exits(0);
    assert_eq!(run.stdout, b"|two words\n|--|--store|--help|\xff\xfe|");
}

#[test]
fn the_environment_gains_only_the_otlp_endpoint() {
    let printed =
        alone_and_watched(&["env", "-0"], |job| job.env("ODD", OsStr::from_bytes(b"a=\n\xff")).env("EMPTY", ""));
    let [alone, watched] = printed.map(|bytes| {
        bytes.split(|&byte| byte == 0).map(|variable| variable.escape_ascii().to_string()).collect::<BTreeSet<_>>()
    });
    assert!(alone.contains(r"ODD=a=\n\xff") && alone.is_subset(&watched), "{watched:?}");
    let added: Vec<_> = watched.difference(&alone).collect();
    assert!(
        matches!(added[..], [only] if only.starts_with("OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:")),
        "{added:?}"
    );
}

#[test]
fn any_bytes_pass_from_stdin_to_stdout_and_the_report_follows_on_stderr() {
    let (sandbox, input) = (Sandbox::new(), (0..=u8::MAX).cycle().take(1 << 20).collect::<Vec<_>>());
    let mut cat = sandbox.run(["sh", "-c", "echo first >&2; exec cat"]).never_failing().start();
    cat.send(&input);
    let cat = cat.finish().exits(0).says(&["eyewit run"]);
    assert!(cat.stdout == input);
    assert!(cat.stderr.starts_with("first\n"));
}

#[test]
fn input_that_the_command_does_not_read_is_left_for_the_next() {
    assert_unchanged(r#"printf 'one\ntwo\n' | { "$@"; cat; }"#, &["sh", "-c", "read line"], "two");
}

#[test]
fn the_command_has_the_callers_descriptors_and_no_others() {
    assert_unchanged(r#"exec "$@" 7< /etc/passwd"#, &["ls", "/proc/self/fd"], "7");
}

#[test]
fn signals_that_the_caller_ignores_stay_ignored() {
    // A service manager starts its services with SIGPIPE ignored.
    assert_unchanged(r#"trap '' PIPE USR1; exec "$@""#, &["grep", "^SigIgn", "/proc/self/status"], "SigIgn");
}

#[test]
fn a_closed_pipe_ends_the_command_as_usual() {
    assert_unchanged(r#"exec 3>&1; { "$@"; echo "status $?" >&3; } | head -n 0"#, &["yes"], "status 141");
}

#[test]
fn signals_to_the_launcher_reach_the_command() {
    let sandbox = Sandbox::new();
    let script = r#"
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        print("paused", flush=True)
        while (received := signal.sigwait(signal.valid_signals())) != signal.SIGTERM:
            print(received.name, flush=True)
        write_file("shut-down")
    "#;
    let mut agent = sandbox.agent(script).until_paused();
    for signal in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGUSR1, Signal::SIGWINCH, Signal::SIGINT] {
        agent.signal(signal);
        assert_eq!(agent.line(), signal.as_str());
    }
    agent.signal(Signal::SIGTERM);
    assert_eq!(agent.finish().exits(0).stdout(), "");
    sandbox.evidence().clean().judged("confirmed", "write", "shut-down");
}
