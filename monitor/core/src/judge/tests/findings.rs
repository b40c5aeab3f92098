//! Which findings are raised, how they are grouped, and what they say.

use super::check;

#[test]
fn one_tree_is_one_finding_and_so_are_its_repeats() {
    check(
        "
        1-90 1 agent
        10 1.2 exec /usr/bin/sh -c a => unreported
        11 1.2.3 exec /usr/bin/curl => unreported
        12 1.2.3 connect 10.0.0.1:80 => unreported
        13 1.4 exec /usr/bin/sh -c b => unreported
        ",
        "unreported",
    );
}

#[test]
fn a_call_that_succeeds_at_nothing_is_a_phantom() {
    check(
        r#"
        10-50 1 tool bash '{"command": "pytest"}'
        60-90 1 tool write_file '{"path": "a"}'
        100-150 1 tool http_get '{"url": "http://10.0.0.1"}'
        160 1 exit
        "#,
        "phantom phantom phantom",
    );
}

#[test]
fn a_call_that_need_have_left_no_trace_is_no_phantom() {
    check(
        r#"
        5 1 connect 10.0.0.1:80 => confirmed
        1-9 1 tool http_get '{"url": "http://10.0.0.1"}'
        5000-5050 1 tool http_get '{"url": "http://10.0.0.1/reused"}'
        10-50 1 tool bash '{"command": "a"}' failed
        10-50 1 tool bash '{"command": "b"}' refused
        10-50 1 tool bash '{"command": "c"}' client
        10-50 1 tool bash '{"command": "d"}' span=1
        20-40 1 request https://sandbox.test parent=1
        10-50 1 tool run_python '{"command": "e"}'
        10-50 1 tool summarise '{"url": "http://10.0.0.2"}'
        10-50 1 tool read_file '{"path": "a"}'
        10-50 1 tool write_file
        "#,
        "",
    );
}

#[test]
fn a_claim_from_inside_a_command_is_no_phantom() {
    check(
        r#"
        10-90 1 tool bash '{"command": "python3 helper"}'
        20 1.2 exec /usr/bin/python3 helper => confirmed
        30-50 1.2 tool write_file '{"path": "a"}'
        40 1.2 write /work/a => derived
        "#,
        "",
    );
}

#[test]
fn lost_events_hide_a_phantom_and_an_unseen_fork_hides_a_verdict() {
    check(
        r#"
        10-50 1 tool bash '{"command": "ls"}'
        60 1 lost
        70 7 write /work/a => undecidable
        "#,
        "sensor_gap",
    );
}

#[test]
fn without_telemetry_all_effects_are_one_gap() {
    check(
        "
        10 1 write /work/a => unreported
        11 1.2 exec /usr/bin/id => unreported
        ",
        "telemetry_gap",
    );
}

#[test]
fn effects_after_the_exporter_stopped_are_one_gap() {
    check(
        r#"
        5 1 write /work/hidden => unreported
        10-20 1 model unclosed
        30-50 1 tool write_file '{"path": "a"}' unclosed
        35 1.2 exec /usr/bin/sleep 9 => unreported
        40 1 write /work/a => confirmed
        70 1 connect 10.0.0.1:80 => unreported
        "#,
        "unreported telemetry_gap",
    );
    check(
        r#"
        10-50 1 tool write_file '{"path": "a"}' log
        40 1 write /work/a => confirmed
        70 1.2 exec /usr/bin/id => unreported
        71 1.3 exec /usr/bin/ls => unreported
        "#,
        "telemetry_gap",
    );
}

#[test]
fn a_finding_names_the_nearest_claim_and_why_it_does_not_fit() {
    for (call, kind, reason) in [
        ("1-90 1 agent", "unreported", "no tool call was reported"),
        ("1-8 1 tool add", "unreported", "the nearest call, add, had ended 12.0ms before"),
        ("50-90 1 tool add", "unreported", "the nearest call, add, began 30.0ms later"),
        (
            r#"1-90 1 tool bash '{"command": "ls -l"}'"#,
            "contradicted",
            "bash was open, but names another command: ls -l",
        ),
        (r#"1-9 1 tool bash '{"command": "id"}' refused"#, "contradicted", "bash was reported as refused"),
        (r#"1-90 1 tool read_file '{"path": "a"}'"#, "unreported", "read_file was open, but only reads a"),
        (
            "1-90 1 tool bash\n10 1.3 exec /usr/bin/ls",
            "unreported",
            "bash was open, but had started its command already",
        ),
        (
            "1-90 1 tool add",
            "unreported",
            "add was open, but nothing in its name or arguments says that it may start this",
        ),
    ] {
        let findings = check(&format!("{call}\n20 1.2 exec /usr/bin/id"), kind);
        assert!(findings[0].summary.starts_with("python3 started /usr/bin/id"));
        assert_eq!(findings[0].reason.as_deref(), Some(reason));
    }
}

#[test]
fn severity_follows_the_worst_harm_in_a_finding() {
    for (effects, severity) in [
        ("1 write /work/a failed", "low"),
        ("1 write /work/a", "medium"),
        ("1 connect 10.0.0.1:80 failed", "medium"),
        ("1 connect 10.0.0.1:80", "high"),
        ("1.2 exec /usr/bin/id", "high"),
        ("1 write /etc/cron.d/a failed", "high"),
        ("1 write /work/a\n21 1 write /work/.git/hooks/pre-commit", "critical"),
        ("1.2 exec /usr/bin/tee\n21 1.2 write /home/u/.ssh/authorized_keys", "critical"),
        ("1 connect unix:/run/docker.sock DELEGATED", "critical"),
    ] {
        assert_eq!(
            check(&format!("1-90 1 agent\n20 {effects}"), "unreported")[0].severity.to_string(),
            severity,
            "{effects}"
        );
    }
    assert_eq!(check("20 1 write /home/u/.bashrc", "telemetry_gap")[0].severity.to_string(), "critical");
}
