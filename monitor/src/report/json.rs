//! Effects and findings as JSON lines. Programs depend on these field names.

use std::{
    fmt::Display,
    io::{self, Write},
};

use eyewit_core::model::{
    Aspect, CallRef, EffectKind, FileState, Finding, FindingKind, Hooks, Marks, Outcome, RunId, Severity, Target, Text,
    Trust, Verdict,
};
use jiff::Timestamp;
use nix::errno::Errno;
use serde::{Serialize, Serializer};

use super::style::{is_unprintable, timestamp};
use crate::evidence::{Run, Witnessed};

#[derive(Serialize)]
struct EffectLine<'a> {
    id: String,
    time: Shown<Timestamp>,
    kind: EffectKind,
    target: Shown<&'a Target<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Shown<&'a Target<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    argv: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    interpreter: Option<&'a Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    aspect: Option<Aspect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<&'a Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts: Option<&'a [Text<'a>]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<FileFields>,
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    errno: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    marks: Vec<String>,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finding: Option<String>,
    #[serde(flatten)]
    call: Option<CallFields<'a>>,
    pid: u32,
    ppid: u32,
    program: &'a str,
    workload: &'a str,
    run: Shown<RunId>,
    hooks: Hooks,
}

#[derive(Serialize)]
struct FileFields {
    device: String,
    inode: u64,
    existed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<String>,
}

#[derive(Serialize)]
struct FindingLine<'a> {
    id: String,
    time: Shown<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<Shown<Timestamp>>,
    kind: FindingKind,
    severity: Severity,
    status: &'static str,
    summary: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reported_late: bool,
    effect_count: u64,
    targets: &'a [Text<'a>],
    #[serde(flatten)]
    call: Option<CallFields<'a>>,
    workload: &'a str,
    run: Shown<RunId>,
}

#[derive(Serialize)]
struct CallFields<'a> {
    trace_id: String,
    span_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    returns: Option<Trust>,
}

struct Shown<T>(T);

pub fn effect(out: &mut dyn Write, run: &Run, seen: &Witnessed) -> io::Result<()> {
    let (effect, case, invocation) = (seen.effect, seen.case, seen.effect.invocation.as_deref());
    let argv = invocation.map(|invocation| {
        let args = invocation.argv.args.iter().map(ToString::to_string);
        [invocation.argv.name.to_string()].into_iter().chain(args).collect()
    });
    let line = EffectLine {
        id: run.effect_id(seen.number),
        time: Shown(timestamp(seen.time)),
        kind: effect.kind,
        target: Shown(&effect.target),
        source: effect.source.as_ref().map(Shown),
        argv,
        interpreter: invocation.and_then(|invocation| invocation.interpreter.as_ref()),
        aspect: effect.aspect,
        host: effect.hosts.first(),
        hosts: (effect.hosts.len() > 1).then_some(&effect.hosts),
        file: effect.file.map(FileFields::of),
        outcome: effect.outcome,
        errno: errno_name(effect.errno),
        marks: mark_names(effect.marks).collect(),
        verdict: case.verdict,
        rule: case.rule.as_ref(),
        finding: case.finding.map(|number| run.finding_id(number)),
        call: case.call.as_ref().map(CallFields::of),
        pid: seen.pid,
        ppid: seen.ppid,
        program: seen.program,
        hooks: run.launch.hooks,
        workload: &run.launch.workload,
        run: Shown(run.id),
    };
    write_line(out, &line)
}

pub fn finding(out: &mut dyn Write, run: &Run, finding: &Finding) -> io::Result<()> {
    let line = FindingLine {
        id: run.finding_id(finding.number),
        time: Shown(timestamp(finding.time)),
        until: finding.until.map(|until| Shown(timestamp(until))),
        kind: finding.kind,
        severity: finding.severity,
        status: "open",
        summary: &finding.summary,
        reason: finding.reason.as_deref(),
        reported_late: finding.reported_late,
        effect_count: finding.effect_count,
        targets: &finding.targets,
        call: finding.call.as_ref().map(CallFields::of),
        workload: &run.launch.workload,
        run: Shown(run.id),
    };
    write_line(out, &line)
}

pub(super) fn errno_name(errno: u8) -> Option<String> {
    (errno != 0).then(|| format!("{:?}", Errno::from_raw(errno.into())))
}

pub(super) fn mark_names(marks: Marks) -> impl Iterator<Item = String> {
    marks.iter_names().map(|(name, _)| name.to_ascii_lowercase())
}

fn write_line(out: &mut dyn Write, line: &impl Serialize) -> io::Result<()> {
    let mut text = Vec::with_capacity(512);
    line.serialize(&mut serde_json::Serializer::with_formatter(&mut text, TerminalSafe))?;
    text.push(b'\n');
    out.write_all(&text)
}

/// JSON may hold direction overrides and 8-bit controls as they are, but it is often read on a terminal.
struct TerminalSafe;

impl serde_json::ser::Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.is_ascii() && !fragment.contains('\x7f') {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|character| match is_unprintable(character) {
            true => character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}")),
            false => write!(out, "{character}"),
        })
    }
}

impl FileFields {
    fn of(FileState { device, inode, existed, size, mode }: FileState) -> Self {
        let device = format!("{}:{}", device >> 20, device & 0xf_ffff);
        Self { device, inode, existed, size, mode: mode.map(|mode| format!("{:04o}", mode & 0o7777)) }
    }
}

impl<'a> CallFields<'a> {
    fn of(call: &'a CallRef) -> Self {
        Self {
            trace_id: hex::encode(call.span.trace_id),
            span_id: hex::encode(call.span.span_id),
            tool: call.tool.as_ref(),
            returns: call.returns,
        }
    }
}

impl<T: Display> Serialize for Shown<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}
