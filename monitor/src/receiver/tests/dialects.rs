//! What spans are taken to be about. `recorded/` holds one span of each name from runs of the real stacks.

use eyewit_core::model::{SpanRef, Tokens};

use super::*;

const RUN: &str = r"run_shell: run printf 'b\na\nb\n' | sort | uniq -c > counts.txt";
const TOOLS: [&str; 3] = [RUN, "write_file: change notes.txt", "http_get: reach 127.0.0.1:8002"];
const TOOLS_WITHOUT_ARGUMENTS: [&str; 3] = ["run_shell: run *", "write_file: change *", "http_get: reach *"];

fn subjects(request: &[u8]) -> Vec<String> {
    otlp::decode(Signal::Traces, Protocol::Json, request).unwrap().spans.iter().map(describe).collect()
}

/// Checks a client span with these attributes, all strings.
#[track_caller]
fn check(attributes: &[(&str, &str)], expected: &str) {
    let attributes: Vec<_> = attributes.iter().map(|(k, v)| json!({"key": k, "value": {"stringValue": v}})).collect();
    assert_eq!(subjects(&json_request([json!({"name": "span", "kind": 3, "attributes": attributes})])), [expected]);
}

#[test]
fn recorded_runs_are_understood() {
    let requests = ["request 127.0.0.1:8001", "request 127.0.0.1:8002", "model 127.0.0.1:8001"];
    let runs: [(&[u8], &[&[&str]]); 7] = [
        (RECORDED_JSON, &[&requests, &TOOLS, &["agent"]]),
        (include_bytes!("recorded/vercel-ai.json"), &[&["model"], &TOOLS, &["agent"]]),
        (include_bytes!("recorded/langgraph.json"), &[&["model", "workflow"], &TOOLS, &["agent"; 2]]),
        (include_bytes!("recorded/openai-agents.json"), &[&["model"], &TOOLS, &["agent", "workflow"]]),
        (
            include_bytes!("recorded/openai-agents-redacted.json"),
            &[&["model"], &TOOLS_WITHOUT_ARGUMENTS, &["agent", "workflow"]],
        ),
        (include_bytes!("recorded/mcp.json"), &[&TOOLS_WITHOUT_ARGUMENTS, &TOOLS_WITHOUT_ARGUMENTS, &["other"]]),
        (include_bytes!("recorded/gemini-cli.json"), &[&["model", "run_shell_command: run *", "workflow"]]),
    ];
    for (request, expected) in runs {
        assert_eq!(subjects(request), expected.concat());
    }
}

#[test]
fn older_and_wrapped_arguments_are_read() {
    let ls = r#"{"command": "ls"}"#;
    check(&[("gen_ai.tool.name", "bash"), ("tool_arguments", ls)], "bash: run ls");
    check(&[("ai.operationId", "ai.toolCall"), ("ai.toolCall.name", "bash"), ("ai.toolCall.args", ls)], "bash: run ls");
    for wrapped in [r#"{"args": [], "kwargs": {"command": "ls"}}"#, r#"{"args": ["ls"], "kwargs": {}}"#, "ls", "\"ls\""]
    {
        check(&[("openinference.span.kind", "TOOL"), ("tool.name", "bash"), ("input.value", wrapped)], "bash: run ls");
    }
    let input = ("traceloop.entity.input", r#"{"input_str": "ls", "inputs": null, "kwargs": {"color": "green"}}"#);
    check(&[("traceloop.span.kind", "tool"), ("traceloop.entity.name", "bash"), input], "bash: run ls");
}

#[test]
fn a_bare_script_is_told_from_json_that_was_cut_short() {
    for (arguments, target) in [("[ -f x ]", "[ -f x ]"), ("{ a; }", "{ a; }"), (r#"{"command": "l"#, "*"), ("", "*")] {
        check(&[("tool.name", "bash"), ("input.value", arguments)], &format!("bash: run {target}"));
    }
}

#[test]
fn model_calls_are_known_in_each_dialect() {
    check(&[("ai.operationId", "ai.streamText.doStream")], "model");
    check(&[("llm.request.type", "chat")], "model");
    check(&[("gen_ai.request.model", "m"), ("server.address", "A.test"), ("server.port", "443")], "model a.test:443");
}

#[test]
fn client_calls_are_known_by_old_and_new_names() {
    check(&[("http.request.method", "GET"), ("url.full", "https://a.test/x")], "request a.test:443");
    check(&[("http.method", "GET"), ("http.scheme", "http"), ("net.peer.name", "a.test")], "request a.test:80");
    check(&[("db.system.name", "postgresql"), ("server.address", "db")], "request db:5432");
    check(&[("db.system", "redis"), ("net.peer.ip", "::1"), ("net.peer.port", "7")], "request ::1:7");
    check(&[("db.system", "sqlite")], "other");
}

#[test]
fn a_wide_span_or_a_servers_explains_nothing() {
    let borrowed =
        [("gen_ai.tool.name", "bash"), ("gen_ai.request.model", "m"), ("http.method", "GET"), ("http.url", "http://a")];
    for (wide, kind) in [
        (("gen_ai.operation.name", "invoke_agent"), "agent"),
        (("gen_ai.operation.name", "retrieval"), "retrieval"),
        (("traceloop.span.kind", "handoff"), "handoff"),
        (("openinference.span.kind", "CHAIN"), "workflow"),
        (("ai.operationId", "ai.generateText"), "workflow"),
    ] {
        check(&[&[wide], &borrowed[..]].concat(), kind);
    }
    let served = String::from_utf8_lossy(RECORDED_JSON).replace(r#""kind":3"#, r#""kind":2"#);
    assert_eq!(subjects(served.as_bytes())[..2], ["other"; 2]);
}

#[test]
fn a_greeting_announces_a_server_only_on_a_pipe() {
    let initialize = ("mcp.method.name", "initialize");
    let remote = [("server.address", "tools.test"), ("server.port", "443")];
    check(&[initialize], "handshake");
    check(&[initialize, ("network.transport", "tcp")], "workflow");
    check(&[&[initialize], &remote[..]].concat(), "request tools.test:443");
    let call = [("mcp.method.name", "tools/call"), ("gen_ai.tool.name", "bash")];
    check(&[call, remote].concat(), "bash: reach tools.test:443");
}

#[test]
fn codex_and_claude_code_mark_their_tool_spans_in_their_own_ways() {
    check(&[("codex.tool.phase", "dispatch"), ("tool_name", "exec_command")], "exec_command: run *");
    check(&[("span.type", "tool"), ("tool_name", "Bash")], "Bash: run *");
    check(&[("span.type", "tool.execution"), ("tool_name", "Bash")], "workflow");
    check(&[("tool_name", "exec_command")], "other");
}

#[test]
fn arguments_may_be_in_a_tool_event() {
    let text = |key: &str, value: &str| json!([{"key": key, "value": {"stringValue": value}}]);
    let event = |name, command| json!({"name": name, "attributes": text("content", command)});
    let events = [event("gen_ai.tool.message", r#"{"command": "ls"}"#), event("gen_ai.choice", "result")];
    let request = json_request([json!({"attributes": text("gen_ai.tool.name", "bash"), "events": events})]);
    assert_eq!(subjects(&request), ["bash: run ls"]);
}

#[test]
fn a_span_keeps_its_place_in_the_trace_and_its_tokens_by_their_old_names_too() {
    let attributes = json!([
        {"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}},
        {"key": "gen_ai.request.model", "value": {"stringValue": "m"}},
        {"key": "gen_ai.usage.prompt_tokens", "value": {"intValue": "3"}},
        {"key": "gen_ai.usage.output_tokens", "value": {"doubleValue": 4.0}},
    ]);
    let links = json!([{"traceId": "01".repeat(16), "spanId": "02".repeat(8)}, {"traceId": "bad"}]);
    let request = json_request([json!({"parentSpanId": "03".repeat(8), "links": links, "attributes": attributes})]);
    let span = otlp::decode(Signal::Traces, Protocol::Json, &request).unwrap().spans.remove(0);
    assert_eq!((span.parent, span.links), (Some([3; 8]), vec![SpanRef { trace_id: [1; 16], span_id: [2; 8] }]));
    let RawSubject::Model { name, tokens, .. } = span.subject else { panic!() };
    assert_eq!((name.as_deref(), tokens), (Some("m"), Tokens { input: Some(3), output: Some(4) }));
}
