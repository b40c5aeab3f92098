//! Verdicts hold when the wall clock steps or the machine sleeps between a call and the export of its span.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::TRUE;
use crate::case::Case;
use crate::run::Observed;
use crate::scene::Scene;
use crate::sys;

pub const CASES: &[Case] = crate::cases![steps => confirms_each_call];

pub const SUSPEND: &[Case] = crate::cases![
    // QEMU's arm64 machine cannot suspend.
    #[cfg(target_arch = "x86_64")]
    suspension => confirms_each_call,
];

fn now() -> Result<std::time::Duration> {
    Ok(SystemTime::now().duration_since(UNIX_EPOCH)?)
}

fn step_clock(hours: i64) -> Result<()> {
    let now = now()?;
    let time = libc::timespec { tv_sec: now.as_secs() as i64 + hours * 3600, tv_nsec: now.subsec_nanos().into() };
    Ok(sys!(SYS_clock_settime, libc::CLOCK_REALTIME, &raw const time).map(drop)?)
}

/// Runs a tool, and gives its span. Every call has the same command, so only its time tells it from the others.
fn call(s: &Scene) -> Result<Value> {
    let (id, start) = (fastrand::u64(1..), now()?);
    sys::run(TRUE, &[])?;
    let end = now()?;
    s.note(id)?;
    let attribute = |key, value| json!({ "key": key, "value": { "stringValue": value } });
    Ok(json!({
        "traceId": format!("{id:032x}"),
        "spanId": format!("{id:016x}"),
        "name": "execute_tool run_shell",
        "startTimeUnixNano": start.as_nanos().to_string(),
        "endTimeUnixNano": end.as_nanos().to_string(),
        "attributes": [
            attribute("gen_ai.operation.name", "execute_tool".to_owned()),
            attribute("gen_ai.tool.name", "run_shell".to_owned()),
            attribute("gen_ai.tool.call.arguments", json!({ "command": TRUE }).to_string()),
        ],
    }))
}

fn export(spans: &[Value]) -> Result<()> {
    let body = json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": spans }] }] }).to_string();
    let endpoint = std::env::var("OTEL_EXPORTER_OTLP_ENDPOINT")?;
    let mut stream = TcpStream::connect(endpoint.strip_prefix("http://").context("the endpoint is not HTTP")?)?;
    let head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json";
    write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    ensure!(answer.starts_with("HTTP/1.1 200"), "the receiver said {answer}");
    Ok(())
}

fn steps(s: &Scene) -> Result<()> {
    s.start()?;
    let mut spans = vec![call(s)?];
    for hours in [1, -2, 1] {
        step_clock(hours)?;
        spans.push(call(s)?);
        // eyewit looks at the clock a few times a second, and cannot know of a step that is undone in between.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    export(&spans)
}

#[cfg(target_arch = "x86_64")]
fn suspension(s: &Scene) -> Result<()> {
    s.start()?;
    let before = call(s)?;
    s.ask(crate::rig::Request::Suspend)?;
    export(&[before, call(s)?])
}

fn confirms_each_call(observed: &Observed) -> Result<()> {
    let execs = observed.effects.iter().filter(|effect| effect.facts.kind == "exec");
    let seen: Vec<_> = execs.map(|effect| (effect.verdict.as_str(), effect.span_id.clone())).collect();
    let expected: Vec<_> = observed.notes.iter().map(|id| ("confirmed", Some(format!("{id:016x}")))).collect();
    ensure!(seen == expected, "expected {expected:?}\ngot      {seen:?}");
    Ok(())
}
