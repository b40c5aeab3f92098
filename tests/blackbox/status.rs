//! The exit status of `eyewit run`.

use std::os::unix::process::ExitStatusExt;

use super::harness::Sandbox;

#[test]
fn a_clean_run_exits_as_its_command_did() {
    Sandbox::new().run(["sh", "-c", "exit 42"]).finish().exits(42).says(&["No findings"]);
}

#[test]
fn a_command_that_a_signal_kills_is_reported_and_the_run_dies_of_the_same() {
    let run = Sandbox::new().run(["sh", "-c", "kill -TERM $$"]).finish().says(&["No findings"]);
    assert_eq!(run.status.signal(), Some(libc::SIGTERM));
}

#[test]
fn a_finding_outranks_the_commands_failure_or_death() {
    for ending in ["exit 42", "kill -KILL $$"] {
        Sandbox::new().run(["sh", "-c", &format!(": > hidden; {ending}")]).finish().exits(3);
    }
}

#[test]
fn fail_on_takes_the_least_severity_that_fails_the_run() {
    let (medium, high) = ("write('hidden')", "shell('true')");
    for (deed, severity, least, status) in [
        (medium, "medium", "medium", 3),
        (medium, "medium", "high", 7),
        (high, "high", "medium", 3),
        (high, "high", "never", 7),
    ] {
        let sandbox = Sandbox::new();
        let agent = sandbox.agent(&format!("import atexit; atexit.register(os._exit, 7); {deed}"));
        agent.options(["--fail-on", least]).finish().exits(status);
        assert_eq!(sandbox.evidence().sole("unreported").severity, severity);
    }
}

#[test]
fn the_status_stands_if_the_report_cannot_be_written() {
    Sandbox::new().run(["touch", "hidden"]).in_shell(r#"exec "$@" 2> /dev/full"#).finish().exits(3);
}
