//! The report at the end of `eyewit run`: each tool call, what it really did, and then the findings.

use std::fmt::{self, Write};

use anyhow::Result;
use eyewit_core::{
    model::{Ending, FindingKind, Marks, Outcome, Verdict},
    wording::count,
};

use super::{
    AsTyped,
    digest::{Call, Deeds, Digest, Heading, Verb},
    style::{self, BAD, FAINT, GOOD, Plain, STRONG, UNSURE, shorten},
    table,
};
use crate::evidence::Run;

const FINDINGS_SHOWN: usize = 20;
const TOOL_COLUMN: usize = 10;
const ITEM_CHARS: usize = 100;

pub fn of_run(run: &Run, as_typed: &AsTyped, advice: &[String]) -> Result<String> {
    let (digest, mut out) = (Digest::of(run, as_typed)?, String::new());
    let effects = count(digest.verdicts.values().sum(), "effect", "effects");
    let calls = count(digest.call_count, "tool call", "tool calls");
    writeln!(out, "\n{STRONG}eyewit{STRONG:#} run {}: {calls}, {effects} ({} hooks)", run.id, run.launch.hooks)?;
    let verdicts: Vec<_> = digest.verdicts.iter().map(|(verdict, number)| format!("{number} {verdict}")).collect();
    writeln!(out, "{FAINT}{}{FAINT:#}\n", verdicts.join(", "))?;

    digest.calls.iter().try_for_each(|call| write_call(&mut out, call))?;
    let unshown = digest.call_count - digest.calls.len() as u64;
    if unshown > 0 {
        writeln!(out, "  {FAINT}and {}{FAINT:#}", count(unshown, "more call", "more calls"))?;
    }
    if !digest.outside.is_empty() {
        writeln!(out, "{BAD}✗{BAD:#} {STRONG}outside any tool call{STRONG:#}")?;
        write_deeds(&mut out, &digest.outside, digest.unread_outside)?;
    }
    if !out.ends_with("\n\n") {
        out.push('\n');
    }
    write_findings(&mut out, run, &digest)?;
    notices(run, &digest).iter().try_for_each(|notice| writeln!(out, "{FAINT}Note: {notice}{FAINT:#}"))?;
    if digest.call_count == 0 && !run.findings.is_empty() || digest.lacks_arguments {
        advice
            .iter()
            .try_for_each(|advice| writeln!(out, "{FAINT}To report arguments in {}{FAINT:#}", Plain(advice)))?;
    }
    Ok(out)
}

fn write_call(out: &mut String, call: &Call) -> fmt::Result {
    let worst = call.deeds.keys().map(|heading| heading.verdict).max().unwrap_or(Verdict::Confirmed);
    let (style, sign) = match worst {
        _ if call.is_phantom => (BAD, '✗'),
        Verdict::Confirmed => (GOOD, '✓'),
        Verdict::Covered => (UNSURE, '?'),
        _ => (BAD, '✗'),
    };
    let (tool, said) = (Plain(shorten(&call.tool, ITEM_CHARS)).to_string(), Plain(shorten(&call.said, ITEM_CHARS)));
    writeln!(out, "{}", format!("{style}{sign}{style:#} {STRONG}{tool:TOOL_COLUMN$}{STRONG:#}  {said}").trim_end())?;
    write_deeds(out, &call.deeds, call.unread)
}

fn write_deeds(out: &mut String, deeds: &Deeds, unread: u64) -> fmt::Result {
    for (Heading { verdict, verb, outcome }, items) in deeds {
        let verb = match verb {
            Verb::Ran => "ran",
            Verb::Reached => "reached",
            Verb::Wrote => "wrote",
            Verb::Deleted => "deleted",
            Verb::LookedUp => "looked up",
            Verb::Served => "served",
            Verb::Read => "read",
            Verb::Mounted => "mounted",
            Verb::Traced => "traced",
        };
        let shown: Vec<_> = items.shown.iter().map(|item| shorten(item, ITEM_CHARS)).collect();
        write!(out, "    {FAINT}{verb:<9}{FAINT:#} {}", Plain(shown.join(", ")))?;
        if items.others > 0 {
            write!(out, " {FAINT}and {}{FAINT:#}", count(items.others, "more effect", "more effects"))?;
        }
        if *outcome != Outcome::Completed {
            write!(out, " ({outcome})")?;
        }
        if *verdict != Verdict::Confirmed {
            let style = style::of_verdict(*verdict);
            write!(out, "  {style}{verdict}{style:#}")?;
        }
        out.push('\n');
    }
    if unread > 0 {
        writeln!(out, "    {FAINT}and then {}{FAINT:#}", count(unread, "more effect", "more effects"))?;
    }
    Ok(())
}

fn write_findings(out: &mut String, run: &Run, digest: &Digest) -> fmt::Result {
    if run.findings.is_empty() {
        return match digest.verdicts.get(&Verdict::Covered) {
            Some(&covered) => writeln!(
                out,
                "{GOOD}No findings{GOOD:#}, but {} could not be checked.",
                count(covered, "effect", "effects")
            ),
            None => writeln!(out, "{GOOD}No findings.{GOOD:#}"),
        };
    }
    writeln!(out, "{BAD}{}{BAD:#}", count(run.findings.len() as u64, "finding", "findings"))?;
    let mut worst_first: Vec<_> = run.findings.iter().collect();
    worst_first.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    for finding in worst_first.iter().take(FINDINGS_SHOWN) {
        writeln!(out, "  {}", table::headline(finding))?;
        table::grounds(finding).try_for_each(|line| writeln!(out, "          {FAINT}{}{FAINT:#}", Plain(line)))?;
    }
    let listing = if worst_first.len() > FINDINGS_SHOWN { "All of them" } else { "Details" };
    writeln!(out, "{FAINT}{listing}: eyewit findings --run {}{FAINT:#}", run.id)
}

/// What bears on how far the report can be trusted, without being a finding.
fn notices(run: &Run, digest: &Digest) -> Vec<String> {
    let Ending { refused_requests, foreign_requests, relay_failures, unknown_records, marks } =
        run.ending.unwrap_or_default();
    let requests = |number| count(number, "telemetry request", "telemetry requests");
    let is_silent =
        digest.call_count == 0 && run.findings.iter().any(|finding| finding.kind == FindingKind::TelemetryGap);
    let notices = [
        (
            is_silent,
            "the agent has to export OpenTelemetry traces to $OTEL_EXPORTER_OTLP_ENDPOINT, and flush them at exit."
                .to_owned(),
        ),
        (
            refused_requests > 0,
            format!("eyewit refused {} as malformed, too large or too many.", requests(refused_requests)),
        ),
        (
            digest.unknown_spans + unknown_records > 0,
            format!(
                "{} and {} were in no dialect that eyewit knows, and explain nothing.",
                count(digest.unknown_spans, "span", "spans"),
                count(unknown_records, "log record", "log records")
            ),
        ),
        (foreign_requests > 0, format!("eyewit ignored {} from outside the workload.", requests(foreign_requests))),
        (relay_failures > 0, format!("your own endpoint did not take {}.", requests(relay_failures))),
        (
            marks.contains(Marks::DELEGATED),
            "the command reached a service that acts for its callers. What that did is not seen.".to_owned(),
        ),
        (
            marks.contains(Marks::RELAYED),
            "the command used a proxy or an encrypted resolver. Where that led is not seen.".to_owned(),
        ),
        (
            run.launch.fallback.is_some(),
            format!(
                "the vfs hooks are not in use: {}. `eyewit doctor` says what is not seen.",
                run.launch.fallback.as_deref().unwrap_or_default()
            ),
        ),
        (run.launch.uid == 0, "the command ran as root, so it could have blinded its witness.".to_owned()),
    ];
    notices.into_iter().filter(|(applies, _)| *applies).map(|(_, notice)| notice).collect()
}
