//! What log records are taken to be about. `recorded/` holds one record of each name and tool from real runs.

use eyewit_core::model::Status;

use super::*;

const SCRIPT: &str = r"run printf 'b\na\nb\n' | sort | uniq -c > counts.txt";

fn decode(request: &[u8]) -> otlp::Decoded {
    otlp::decode(Signal::Logs, Protocol::Json, request).unwrap()
}

/// A request of one record, written at 9 s, whose attributes are all strings.
fn request(attributes: &[(&str, &str)]) -> Vec<u8> {
    let attributes: Vec<_> = attributes.iter().map(|(k, v)| json!({"key": k, "value": {"stringValue": v}})).collect();
    let record = json!({"observedTimeUnixNano": "9000000000", "attributes": attributes});
    json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}).to_string().into_bytes()
}

fn one(attributes: &[(&str, &str)]) -> Option<RawSpan> {
    decode(&request(attributes)).spans.pop()
}

#[test]
fn recorded_runs_are_understood() {
    let runs: [(&[u8], &[&str]); 3] = [
        (
            include_bytes!("recorded/codex-logs.json"),
            &["model", &format!("exec_command: {SCRIPT}"), "apply_patch: change notes.txt"],
        ),
        (
            include_bytes!("recorded/gemini-cli-logs.json"),
            &["model", &format!("run_shell_command: {SCRIPT}"), "write_file: change notes.txt"],
        ),
        (
            include_bytes!("recorded/claude-code-logs.json"),
            &[
                "model",
                "Read: other *",
                "Bash: run ln -s README.md link-34 && chmod 600 README.md",
                "http_get: reach 127.0.0.1:8002",
                "Write: change /mnt/trial/work/errand.txt",
            ],
        ),
    ];
    for (request, expected) in runs {
        let decoded = decode(request);
        assert_eq!(decoded.spans.iter().map(describe).collect::<Vec<_>>(), expected);
        assert_eq!(decoded.unknown_records, 0);
    }
}

#[test]
fn a_record_is_written_at_the_end_of_its_call() {
    let span = one(&[("event.name", "codex.tool_result"), ("tool_name", "a"), ("duration_ms", "1500")]).unwrap();
    assert_eq!((span.start_unix_ns, span.end_unix_ns), (7_500_000_000, 9_000_000_000));
}

#[test]
fn a_call_may_have_failed_or_been_refused() {
    for (event, outcome, status) in [
        ("codex.tool_result", ("success", "true"), Some(Status::Succeeded)),
        ("codex.tool_result", ("success", "false"), Some(Status::Failed)),
        ("codex.tool_decision", ("decision", "denied"), Some(Status::Refused)),
        ("claude_code.tool_decision", ("decision", "reject"), Some(Status::Refused)),
        ("claude_code.tool_decision", ("decision", "accept"), None),
        ("gemini_cli.tool_call", ("decision", "reject"), Some(Status::Refused)),
    ] {
        assert_eq!(
            one(&[("event.name", event), ("tool_name", "a"), outcome]).map(|span| span.status),
            status,
            "{event}"
        );
    }
}

#[test]
fn a_value_that_claude_code_shortened_names_nothing() {
    let call = [("event.name", "claude_code.tool_result"), ("tool_name", "Bash")];
    let input = ("tool_input", r#"{"command": "echo a…[2015 chars]"}"#);
    assert_eq!(describe(&one(&[call[0], call[1], input]).unwrap()), "Bash: run *");
    let parameters = ("tool_parameters", r#"{"full_command": "echo all"}"#);
    assert_eq!(describe(&one(&[call[0], call[1], input, parameters]).unwrap()), "Bash: run echo all");
}

#[test]
fn an_mcp_tool_is_known_without_its_servers_name() {
    let call =
        [("event.name", "gemini_cli.tool_call"), ("function_name", "mcp_my_box_bash"), ("mcp_server_name", "my_box")];
    let span = one(&call).unwrap();
    assert_eq!(describe(&span), "mcp_my_box_bash: run *");
    assert!(matches!(span.subject, RawSubject::Tool { may_be_remote: true, .. }));
}

#[tokio::test]
async fn records_in_no_dialect_are_counted() {
    let rig = Rig::new();
    for attributes in [&[][..], &[("event.name", "app.started")], &[("event.name", "codex.user_prompt")]] {
        assert!(
            send(export(rig.address, Signal::Logs, Protocol::Json, false, &request(attributes))).await.is_success()
        );
        assert!(rig.spans().is_empty());
    }
    assert_eq!(stop(rig.receiver).await.unknown_records, 2);
}
