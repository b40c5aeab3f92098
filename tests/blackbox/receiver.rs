//! Where telemetry goes: to eyewit's port, which refuses what is bad, and on to where it went before.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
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
            let body = std::io::read_to_string(stream.by_ref().take(length.parse().unwrap())).unwrap();
            sender.send(Request { head, body }).unwrap();
            stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
        }
    });
    (format!("http://{address}"), requests)
}

#[test]
fn bad_requests_are_refused_and_the_run_goes_on() {
    let sandbox = Sandbox::new();
    let script = r#"
        import gzip
        protobuf, gzipped = {"Content-Type": "application/x-protobuf"}, {"Content-Encoding": "gzip"}
        huge = b"{}" + b" " * (5 << 20)
        print("cut JSON", post(b'{"resourceSpans": ['))
        print("deep JSON", post(b'{"resourceSpans": ' + b"[" * 100_000))
        print("cut protobuf", post(b"\x0a\x7f\x00", protobuf))
        print("not gzip", post(b"{}", gzipped))
        print("huge", post(huge))
        print("huge once inflated", post(gzip.compress(huge), gzipped))
        print("other type", post(b"{}", {"Content-Type": "text/plain"}))
        print("other path", post(b"{}", path="/v1/nothing"))
        print("other method", post(b"{}", method="PUT"))
        write_file("notes")
    "#;
    let run = sandbox.agent(script).finish().exits(0).says(&["refused 9 telemetry requests"]);
    let answers = [
        "cut JSON 400",
        "deep JSON 400",
        "cut protobuf 400",
        "not gzip 400",
        "huge 413",
        "huge once inflated 413",
        "other type 415",
        "other path 404",
        "other method 405",
    ];
    assert_eq!(run.stdout().lines().collect::<Vec<_>>(), answers);
    sandbox.evidence().clean().judged("confirmed", "write", "notes");
}

#[test]
fn bad_grpc_requests_are_refused_and_the_run_goes_on() {
    let sandbox = Sandbox::new();
    let script = r#"
        import site
        site.main()
        import grpc
        with grpc.insecure_channel(urlsplit(environ["OTEL_EXPORTER_OTLP_ENDPOINT"]).netloc) as channel:
            for method, body in [("Export", b"\x0a\x7f\x00"), ("Export", bytes(5 << 20)), ("Other", b""), ("Export", b"")]:
                call = channel.unary_unary(f"/opentelemetry.proto.collector.trace.v1.TraceService/{method}")
                print(call.future(body).code().name)
        write_file("notes")
    "#;
    let run = sandbox.agent(script).finish().exits(0);
    assert_eq!(run.stdout(), "INVALID_ARGUMENT\nRESOURCE_EXHAUSTED\nUNIMPLEMENTED\nOK\n");
    sandbox.evidence().clean().judged("confirmed", "write", "notes");
}

#[test]
fn clients_that_stall_or_do_not_speak_http_hold_up_nothing() {
    let sandbox = Sandbox::new();
    let script = r#"
        receiver, held = urlsplit(environ["OTEL_EXPORTER_OTLP_ENDPOINT"]), []
        head = b"POST /v1/traces HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 100\r\n\r\n"
        for opening in [b"", bytes(range(256)), head[:20], head + b"{"]:
            held.append(socket.create_connection((receiver.hostname, receiver.port)))
            held[-1].sendall(opening)
        write_file("notes")
    "#;
    sandbox.agent(script).finish().exits(0);
    sandbox.evidence().clean().judged("confirmed", "write", "notes");
}

#[test]
fn an_invalid_span_explains_nothing_and_the_rest_of_its_request_is_kept() {
    let sandbox = Sandbox::new();
    let script = r#"
        with tool("write_file", path="invalid") as call:
            call["spanId"] = "0" * 16
            write("invalid")
        keep_clear()
        write_file("valid")
    "#;
    sandbox.agent(script).finish().exits(3);

    let evidence = sandbox.evidence();
    evidence.caught("unreported", "write", "invalid");
    evidence.judged("confirmed", "write", "valid");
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
    let script = "print(environ['OTEL_EXPORTER_OTLP_ENDPOINT'] + '/v1/traces'); \
        pause(environ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT'])";
    let mut agent = sandbox.agent(&format!("write_file('notes'); flush(); {script}"));
    agent = agent.env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("{collector}/spans"));
    let mut agent = agent.start();
    assert_eq!(agent.line(), agent.line());
    assert!(next(&requests).head.starts_with("post /spans "));
    agent.finish().exits(0);
}

#[test]
fn an_endpoint_that_never_answers_is_noted_and_does_not_fail_the_run() {
    let (sandbox, (_deaf, address)) = (Sandbox::new(), listen("127.0.0.1"));
    let agent = sandbox.agent("write_file('notes')").env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}"));
    agent.finish().exits(0).says(&["did not take 1 telemetry request"]);
    sandbox.evidence().clean().judged("confirmed", "write", "notes");
}

#[test]
fn the_port_can_be_fixed() {
    // While this is held no other test gets the port, and it is still free on other addresses.
    let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
    let (sandbox, address) = (Sandbox::new(), format!("127.0.0.2:{}", reserved.local_addr().unwrap().port()));
    let script = format!("environ['OTEL_EXPORTER_OTLP_ENDPOINT'] = 'http://{address}'; write_file('notes')");
    sandbox.agent(&script).options(["--otlp", &address]).finish().exits(0);

    let evidence = sandbox.evidence().clean();
    evidence.judged("ambient", "connect", &address);
    evidence.judged("confirmed", "write", "notes");
}

#[track_caller]
fn next(requests: &Receiver<Request>) -> Request {
    requests.recv_timeout(PATIENCE).expect("a request should be relayed")
}
