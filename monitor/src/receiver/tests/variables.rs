//! Reading and redirecting the exporters' variables.

use super::*;

const OWN: &str = "127.0.0.1:4318";

/// Where traces, logs and metrics would be relayed, after the trip to the witness's process.
fn urls(variables: &[(&str, &str)], protocol: Protocol) -> [String; 3] {
    let sent = postcard::to_stdvec(&Upstreams::from_env(env(variables)).unwrap()).unwrap();
    let upstreams = postcard::from_bytes::<Upstreams>(&sent).unwrap().without(OWN.parse().unwrap());
    Signal::ALL.map(|signal| {
        let upstream = upstreams[signal as usize].as_ref();
        upstream.map_or(String::new(), |upstream| upstream.uri(signal, protocol).unwrap().to_string())
    })
}

fn redirected(variables: &[(&str, &str)]) -> Vec<String> {
    let variables = redirections(OWN.parse().unwrap(), env(variables));
    variables.iter().map(|(name, value)| format!("{}={value}", name.replace("OTEL_EXPORTER_OTLP_", ""))).collect()
}

#[test]
fn a_signals_own_endpoint_is_used_as_it_is_and_the_general_one_gets_a_path() {
    let variables =
        [("ENDPOINT", "https://a.test/otlp/"), ("LOGS_ENDPOINT", "http://b.test:1"), ("METRICS_ENDPOINT", "")];
    let expected = ["https://a.test/otlp/v1/traces", "http://b.test:1/", "https://a.test/otlp/v1/metrics"];
    assert_eq!(urls(&variables, Protocol::Json), expected);
}

#[test]
fn a_bare_grpc_endpoint_is_secure_unless_it_is_said_not_to_be() {
    let [traces, logs, _] = urls(&[("ENDPOINT", "a.test:4317"), ("LOGS_INSECURE", "True")], Protocol::Grpc);
    assert_eq!(traces, "https://a.test:4317/opentelemetry.proto.collector.trace.v1.TraceService/Export");
    assert_eq!(logs, "http://a.test:4317/opentelemetry.proto.collector.logs.v1.LogsService/Export");
}

#[test]
fn nothing_is_relayed_without_a_variable_or_to_the_receiver_itself() {
    assert_eq!(urls(&[], Protocol::Json), ["", "", ""]);
    for own in ["http://127.0.0.1:4318", "LOCALHOST:4318", "http://0.0.0.0:4318/x", "http://[::ffff:127.0.0.1]:4318"] {
        assert_eq!(urls(&[("ENDPOINT", own)], Protocol::Json), ["", "", ""], "{own}");
    }
    assert_eq!(urls(&[("ENDPOINT", "http://localhost:4319")], Protocol::Json)[0], "http://localhost:4319/v1/traces");
}

#[test]
fn an_endpoint_that_cannot_be_relayed_to_is_named_but_not_quoted() {
    for endpoint in ["unix:///hunter2", "unix:hunter2", "http://a:hunter2@"] {
        let error = format!("{:#}", Upstreams::from_env(env(&[("LOGS_ENDPOINT", endpoint)])).err().unwrap());
        assert!(error.contains("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn only_the_variables_that_were_set_are_redirected_beside_the_general_one() {
    assert_eq!(redirected(&[]), ["ENDPOINT=http://127.0.0.1:4318"]);
    let variables = [
        ("TRACES_ENDPOINT", "https://a.test"),
        ("LOGS_ENDPOINT", "https://a.test"),
        ("LOGS_PROTOCOL", "grpc"),
        ("INSECURE", "false"),
    ];
    let expected =
        ["TRACES_ENDPOINT=http://127.0.0.1:4318/v1/traces", "LOGS_ENDPOINT=http://127.0.0.1:4318", "INSECURE=true"];
    assert_eq!(redirected(&variables)[1..], expected);
}
