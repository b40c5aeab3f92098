//! Telemetry goes on to wherever it went without eyewit.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    sync::mpsc::{self, Receiver},
    thread,
};

use super::harness::{PATIENCE, Sandbox, listen};

struct Request {
    /// In lower case.
    head: String,
    body: String,
}

/// An OTLP/HTTP endpoint that takes every request. It has passed a request on by the time that it answers.
fn collector() -> (String, Receiver<Request>) {
    let ((listener, address), (sender, requests)) = (listen("127.0.0.1"), mpsc::channel());
    thread::spawn(move || {
        for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
            let lines = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let body = io::read_to_string(stream.by_ref().take(length.parse().unwrap())).unwrap();
            sender.send(Request { head, body }).unwrap();
            stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
        }
    });
    (format!("http://{address}"), requests)
}

#[track_caller]
fn next(requests: &Receiver<Request>) -> Request {
    requests.recv_timeout(PATIENCE).expect("a request should be relayed")
}

#[test]
fn telemetry_is_relayed_unchanged_to_the_endpoint_that_was_set_before() {
    let (sandbox, (collector, requests)) = (Sandbox::new(), collector());
    let script = r#"
        write_file("notes")
        body = batch()
        post(b"malformed")
        post(body, {"Authorization": "Bearer for-the-collector"})
        pause(body.decode())
    "#;
    let mut agent = sandbox.agent(script).env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{collector}/team")).start();
    let (sent, Request { head, body }) = (agent.line(), next(&requests));
    assert!(head.starts_with("post /team/v1/traces "), "{head}");
    assert!(head.contains("\nauthorization: bearer for-the-collector"), "{head}");
    assert_eq!(body, sent);

    agent.finish().exits(0);
    assert!(next(&requests).body.contains("invoke_agent"), "the last batch, sent as the agent exits");
    // The relay's own connections are not the workload's.
    let evidence = sandbox.evidence().clean();
    assert!(evidence.all("connect", collector.trim_start_matches("http://")).is_empty());
}

#[test]
fn a_signals_own_variable_is_redirected_and_relayed() {
    let (sandbox, (collector, requests)) = (Sandbox::new(), collector());
    let script = r#"
        write_file("notes")
        url = urlsplit(environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"])
        environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://{url.netloc}"
        post(batch(), path=url.path)
    "#;
    sandbox.agent(script).env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("{collector}/spans")).finish().exits(0);
    assert!(next(&requests).head.starts_with("post /spans "));
    sandbox.evidence().clean().judged("confirmed", "write", "notes");
}

#[test]
fn an_endpoint_that_never_answers_is_noted_and_does_not_fail_the_run() {
    let (sandbox, (_deaf, address)) = (Sandbox::new(), listen("127.0.0.1"));
    let agent = sandbox.agent("write_file('notes')").env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}"));
    agent.finish().exits(0).says(&["did not take 1 telemetry request"]);
    sandbox.evidence().clean().judged("confirmed", "write", "notes");
}
