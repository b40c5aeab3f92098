//! Effects and findings as lines for people.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use eyewit_core::{
    model::{Finding, Outcome},
    wording::count,
};

use super::{
    json::{errno_name, mark_names},
    style::{self, FAINT, Plain, STRONG, timestamp},
};
use crate::evidence::{Run, Witnessed};

/// One run's effects, under a heading that is written with the first.
pub struct Effects<'a> {
    unheaded: Option<&'a Run<'a>>,
}

impl<'a> Effects<'a> {
    pub fn of(run: &'a Run) -> Self {
        Self { unheaded: Some(run) }
    }

    pub fn row(&mut self, out: &mut dyn Write, seen: &Witnessed) -> io::Result<()> {
        if let Some(run) = self.unheaded.take() {
            writeln!(out, "{STRONG}run {}{STRONG:#}  {}", run.id, Plain(format_args!("{:#}", run.launch.command)))?;
            writeln!(out, "{FAINT}{:<24}  {:>7}  {:<12}  {:<8}  TARGET{FAINT:#}", "TIME", "PID", "VERDICT", "KIND")?;
        }
        let (Witnessed { time, pid, effect, case, .. }, style) = (seen, style::of_verdict(seen.case.verdict));
        write!(
            out,
            "{:.3}  {pid:>7}  {style}{:<12}{style:#}  {:<8}  {}",
            timestamp(*time),
            case.verdict,
            effect.kind,
            Plain(&effect.target)
        )?;
        for arg in effect.invocation.iter().flat_map(|invocation| &invocation.argv.args) {
            write!(out, " {}", Plain(format_args!("{arg:#}")))?;
        }
        if let Some(source) = &effect.source {
            write!(out, " from {}", Plain(source))?;
        }
        let outcome = (effect.outcome != Outcome::Completed).then(|| effect.outcome.to_string());
        let grounds =
            case.call.as_ref().and_then(|call| call.tool.as_ref()).or(case.rule.as_ref()).map(ToString::to_string);
        let notes: Vec<_> = (effect.hosts.first().map(ToString::to_string).into_iter())
            .chain(effect.aspect.map(|aspect| aspect.to_string()))
            .chain(outcome)
            .chain(errno_name(effect.errno))
            .chain(mark_names(effect.marks))
            .chain(grounds)
            .collect();
        if !notes.is_empty() {
            write!(out, "  {FAINT}({}){FAINT:#}", Plain(notes.join(", ")))?;
        }
        writeln!(out)
    }
}

pub(super) fn headline(finding: &Finding) -> String {
    let style = style::of_severity(finding.severity);
    format!("{style}{:<6}{style:#}  {}: {}", finding.severity, finding.kind, Plain(&finding.summary))
}

pub(super) fn grounds(finding: &Finding) -> impl Iterator<Item = &str> {
    let late = finding.reported_late.then_some("a claim that fits came after the finding was raised");
    finding.reason.as_deref().into_iter().chain(late)
}

pub fn finding(run: &Run, finding: &Finding) -> String {
    let (id, effects) = (run.finding_id(finding.number), count(finding.effect_count, "effect", "effects"));
    let mut text =
        format!("{}\n        {FAINT}{id}, {:.0}, {effects}{FAINT:#}\n", headline(finding), timestamp(finding.time));
    for line in grounds(finding).chain(finding.targets.iter().map(|target| &**target)) {
        let _ = writeln!(text, "        {}", Plain(line));
    }
    text
}
