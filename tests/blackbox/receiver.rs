//! The port that takes telemetry refuses what is bad, and the run goes on.

use super::harness::{Sandbox, vacant};

#[test]
fn bad_requests_are_refused_and_the_run_goes_on() {
    let sandbox = Sandbox::new();
    let script = r#"
        import gzip
        protobuf, gzipped = {"Content-Type": "application/x-protobuf"}, {"Content-Encoding": "gzip"}
        huge = b"{}" + b" " * (65 << 20)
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
            for method, body in [("Export", b"\x0a\x7f\x00"), ("Export", bytes(65 << 20)), ("Other", b""), ("Export", b"")]:
                call = channel.unary_unary(f"/opentelemetry.proto.collector.trace.v1.TraceService/{method}")
                print(call.future(body, compression=grpc.Compression.Gzip).code().name)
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
fn the_port_can_be_fixed() {
    let (sandbox, (_held, address)) = (Sandbox::new(), vacant());
    let script = format!("environ['OTEL_EXPORTER_OTLP_ENDPOINT'] = 'http://{address}'; write_file('notes')");
    sandbox.agent(&script).options(["--otlp", &address]).finish().exits(0);

    let evidence = sandbox.evidence().clean();
    evidence.judged("ambient", "connect", &address);
    evidence.judged("confirmed", "write", "notes");
}
