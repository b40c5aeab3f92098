use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::receiver::tests::{describe, json_request, recorded};

fn from_json(request: impl AsRef<[u8]>) -> Result<Decoded, Refusal> {
    decode(Signal::Traces, Protocol::Json, request.as_ref())
}

fn one(fields: Value) -> Option<RawSpan> {
    from_json(json_request([fields])).unwrap().spans.pop()
}

/// The fields of a call to `bash` whose arguments are this `AnyValue`.
fn bash(arguments: Value) -> Value {
    let name = json!({"key": "tool.name", "value": {"stringValue": "bash"}});
    json!({"attributes": [name, {"key": "input.value", "value": arguments}]})
}

/// A protobuf field that holds bytes or a message.
fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(number, &content.to_vec(), &mut encoded);
    encoded
}

/// As `bash`, in protobuf, and decoded.
fn protobuf_bash(arguments: &[u8]) -> String {
    let attribute = |key: &str, value: &[u8]| field(9, &[field(1, key.as_bytes()), field(2, value)].concat());
    let times = [&[7 << 3 | 1][..], &[1; 8], &[8 << 3 | 1], &[1; 8]].concat();
    let name = attribute("tool.name", &field(1, b"bash"));
    let span = [field(1, &[1; 16]), field(2, &[1; 8]), times, name, attribute("input.value", arguments)].concat();
    describe(&decode(Signal::Traces, Protocol::Protobuf, &field(1, &field(2, &field(2, &span)))).unwrap().spans[0])
}

#[test]
fn json_ids_are_hex_in_either_case_and_integers_numbers_or_strings() {
    let span = one(json!({
        "traceId": "aB".repeat(16),
        "startTimeUnixNano": 1e18,
        "endTimeUnixNano": 1_798_909_724_705_078_004_u64,
        "status": {"code": "2", "message": "it failed"},
    }));
    let RawSpan { trace_id, start_unix_ns, end_unix_ns, status, .. } = span.unwrap();
    assert_eq!((trace_id, status), ([0xab; 16], eyewit_core::model::Status::Failed));
    assert_eq!((start_unix_ns, end_unix_ns), (1_000_000_000_000_000_000, 1_798_909_724_705_078_004));
}

#[test]
fn json_fields_may_be_unknown_missing_null_or_empty() {
    for request in ["{}", r#"{"resourceSpans": null, "new": [1]}"#, r#"{"resourceSpans": [{}, {"scopeSpans": [{}]}]}"#]
    {
        assert!(from_json(request).unwrap().spans.is_empty(), "{request}");
    }
    let nulls =
        json!({"name": null, "kind": null, "status": null, "parentSpanId": null, "attributes": null, "new": {}});
    assert!(one(nulls).is_some());
    for empty in [json!(null), json!({}), json!({"stringValue": null}), json!({"arrayValue": {}}), json!({"new": 1})] {
        assert_eq!(describe(&one(bash(empty)).unwrap()), "bash: run *");
    }
    assert_eq!(describe(&one(bash(json!({"new": [], "stringValue": "ls"}))).unwrap()), "bash: run ls");
}

#[test]
fn json_of_the_wrong_shape_is_malformed() {
    for request in ["[]", "null", "{} {}", r#"{"resourceSpans": {}}"#, r#"{"resourceSpans": [[]]}"#] {
        assert_eq!(from_json(request).err(), Some(Refusal::Malformed), "{request}");
    }
    for fields in [json!({"name": 1}), json!({"flags": -1}), json!({"kind": 1.5}), json!({"attributes": [[]]})] {
        assert_eq!(from_json(json_request([fields])).err(), Some(Refusal::Malformed));
    }
}

#[test]
fn a_span_with_invalid_ids_or_times_is_rejected() {
    for fields in [
        json!({"traceId": "00".repeat(16)}),
        json!({"traceId": "ab"}),
        json!({"spanId": "zz".repeat(8)}),
        json!({"parentSpanId": "not hex"}),
        json!({"startTimeUnixNano": 0}),
        json!({"startTimeUnixNano": 3}),
        json!({"endTimeUnixNano": u64::MAX}),
    ] {
        assert!(one(fields.clone()).is_none(), "{fields}");
    }
}

#[test]
fn a_span_is_a_root_unless_its_parent_is_in_its_own_process() {
    let parent = "ef".repeat(8);
    for (parent, flags, is_root) in
        [("", 0, true), (&parent, 0, false), (&parent, 0x101, false), (&parent, 0x301, true)]
    {
        assert_eq!(one(json!({"parentSpanId": parent, "flags": flags})).unwrap().is_root, is_root);
    }
}

#[test]
fn arguments_may_be_structured() {
    let argv = json!({"arrayValue": {"values": [{"stringValue": "sleep"}, {"intValue": 1}]}});
    let arguments = json!({"kvlistValue": {"values": [{"key": "cmd", "value": argv}]}});
    assert_eq!(describe(&one(bash(arguments)).unwrap()), "bash: exec sleep|1");

    let argv = field(5, &[field(1, &field(1, b"sleep")), field(1, &[3 << 3, 1])].concat());
    assert_eq!(
        protobuf_bash(&field(6, &field(1, &[field(1, b"cmd"), field(2, &argv)].concat()))),
        "bash: exec sleep|1"
    );
}

#[test]
fn text_cut_within_a_character_costs_nothing_else() {
    assert_eq!(protobuf_bash(&field(1, b"ls \xc3")), "bash: run ls \u{fffd}");
    let request = String::from_utf8(json_request([bash(json!({"stringValue": "ls CUT"}))])).unwrap();
    assert!(describe(&from_json(request.replace("CUT", r"\ud83d")).unwrap().spans[0]).starts_with("bash: run ls "));
}

#[test]
fn a_value_past_the_limits_is_absent() {
    let words = |count| json!({"cmd": vec!["a"; count]}).to_string();
    assert!(protobuf_bash(&field(1, words(value::MAX_NODES - 2).as_bytes())).starts_with("bash: exec a|a"));
    for value in [
        field(1, words(value::MAX_NODES).as_bytes()),
        field(1, &vec![b'a'; MAX_FIELD_BYTES]),
        field(1, "[{\"a\":".repeat(100_000).as_bytes()),
        field(5, &field(1, &field(1, b"a")).repeat(value::MAX_NODES)),
    ] {
        assert_eq!(protobuf_bash(&value), "bash: run *");
    }
}

#[test]
fn a_field_past_the_limit_is_absent() {
    let name = "a".repeat(MAX_FIELD_BYTES);
    let decoded: [messages::Span; 2] = [
        protobuf::Protobuf(&[field(5, name.as_bytes()), vec![6 << 3, 3]].concat()).fields().unwrap(),
        json::Json(&json!({"name": name, "kind": 3}).to_string()).fields().unwrap(),
    ];
    assert!(decoded.iter().all(|span| span.name.is_empty() && span.kind == 3));
}

#[test]
fn deep_nesting_is_passed_over() {
    assert_eq!(protobuf_bash(&(0..5000).fold(Vec::new(), |inner, _| field(5, &field(1, &inner)))), "bash");
    assert!(from_json(format!(r#"{{"new": {}{}}}"#, "[".repeat(1 << 20), "]".repeat(1 << 20))).is_ok());
    let groups = [15 << 3 | 3].repeat(1 << 20);
    assert_eq!(decode(Signal::Traces, Protocol::Protobuf, &groups).err(), Some(Refusal::Malformed));
}

#[test]
fn what_a_request_decodes_to_is_limited() {
    let repeated = |span: Value, count| from_json(json_request(vec![span; count])).map(|decoded| decoded.spans.len());
    assert_eq!(repeated(json!({}), 20_000), Ok(20_000));
    assert_eq!(repeated(json!({}), MAX_DECODED_BYTES / size_of::<RawSpan>() + 1), Err(Refusal::TooManySpans));
    let wordy = bash(json!({"stringValue": json!({"cmd": vec!["a"; 4000]}).to_string()}));
    assert_eq!(repeated(wordy, 100), Err(Refusal::TooManySpans));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_request_gives_valid_spans_or_is_malformed(
        protocol in prop::sample::select(&[Protocol::Json, Protocol::Protobuf]),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut request = recorded(protocol).to_vec();
        damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut request) = byte);
        match decode(Signal::Traces, protocol, &request) {
            Ok(decoded) => prop_assert!(decoded.spans.iter().all(|span| span.start_unix_ns <= span.end_unix_ns)),
            Err(refusal) => prop_assert_eq!(refusal, Refusal::Malformed),
        }
    }
}
