//! A run boiled down for its report: each tool call with a few lines of what it really did, in bounded memory.

use std::collections::BTreeMap;

use anyhow::Result;
use eyewit_core::model::{
    Case, Context, Effect, EffectKind, FindingKind, Marks, Outcome, SpanRef, Subject, Target, Time, Verdict,
};
use foldhash::{HashMap, HashSet};

use super::AsTyped;
use crate::evidence::Run;

/// Calls past this many are shown only if a finding names them.
const CALLS_SHOWN: usize = 100;
const ITEMS_SHOWN: usize = 4;
/// Of the effects that share a call and a verdict. Reading a whole build back would add nothing to its few lines.
const EFFECTS_READ: u64 = 1000;
/// A span that is sent again after this many other calls is counted twice.
const REPEATS_NOTICED: usize = 65_536;

#[derive(Default)]
pub struct Digest {
    pub calls: Vec<Call>,
    pub call_count: u64,
    /// Spans in no dialect that eyewit knows.
    pub unknown_spans: u64,
    /// Whether a call that is shown covers something, and names nothing.
    pub lacks_arguments: bool,
    /// What happened outside any tool call, and is not explained.
    pub outside: Deeds,
    pub unread_outside: u64,
    pub verdicts: BTreeMap<Verdict, u64>,
}

pub struct Call {
    pub start: Time,
    pub tool: String,
    /// What its arguments name.
    pub said: String,
    pub deeds: Deeds,
    /// Effects that are in no line of `deeds`.
    pub unread: u64,
    pub is_phantom: bool,
}

pub type Deeds = BTreeMap<Heading, Items>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Heading {
    /// `derived` is counted with `confirmed`.
    pub verdict: Verdict,
    pub verb: Verb,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Ran,
    LookedUp,
    Reached,
    Served,
    Read,
    Wrote,
    Deleted,
    Mounted,
    Traced,
}

#[derive(Default)]
pub struct Items {
    pub shown: Vec<String>,
    /// Effects on anything else.
    pub others: u64,
}

impl Digest {
    pub fn of(run: &Run, as_typed: &AsTyped) -> Result<Self> {
        let (mut digest, mut positions) = (Self::default(), HashMap::<SpanRef, usize>::default());
        let accused: HashSet<_> =
            run.findings.iter().filter_map(|finding| Some(run.call_of(finding.call.as_ref()?.span))).collect();
        let mut counted = HashSet::default();
        run.each_context(|context| {
            let Context::Claim(claim) = context else { return };
            digest.unknown_spans += u64::from(claim.subject == Subject::Other);
            let Subject::Tool(tool) = claim.subject else { return };
            let span = run.call_of(claim.span);
            if counted.len() >= REPEATS_NOTICED {
                counted.clear();
            }
            digest.call_count += u64::from(span == claim.span && counted.insert(span));
            if digest.calls.len() < CALLS_SHOWN || accused.contains(&span) || positions.contains_key(&span) {
                let position = *positions.entry(span).or_insert_with(|| {
                    let (said, deeds) = Default::default();
                    let is_phantom = run.findings.iter().any(|finding| {
                        finding.kind == FindingKind::Phantom
                            && finding.call.as_ref().is_some_and(|call| call.span == span)
                    });
                    digest.calls.push(Call {
                        start: claim.start,
                        tool: tool.name.to_string(),
                        said,
                        deeds,
                        unread: 0,
                        is_phantom,
                    });
                    digest.calls.len() - 1
                });
                if tool.names_a_target() {
                    let stored = || tool.intents.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
                    digest.calls[position].said = as_typed.calls.get(&claim.span).cloned().unwrap_or_else(stored);
                }
            }
        })?;
        let position = |case: &Case| case.call.as_ref().map(|call| positions.get(&run.call_of(call.span)).copied());
        let totals = run.sample(EFFECTS_READ, |number, effect, case| {
            let deeds = match position(case) {
                Some(position) => position.map(|position| &mut digest.calls[position].deeds),
                None => (case.verdict != Verdict::Ambient).then_some(&mut digest.outside),
            };
            // Nearly every program asks for a name service that is not there.
            let is_noise = effect.errno == libc::ENOENT as u8 && matches!(effect.target, Target::Unix(_));
            if let Some(deeds) = deeds.filter(|_| !is_noise) {
                note(deeds, effect, case.verdict, &run.launch.folder, as_typed.execs.get(&number));
            }
        })?;
        for (case, total) in totals {
            *digest.verdicts.entry(case.verdict).or_default() += total;
            let unread = total.saturating_sub(EFFECTS_READ);
            match position(case) {
                Some(Some(position)) => digest.calls[position].unread += unread,
                None if case.verdict != Verdict::Ambient => digest.unread_outside += unread,
                _ => {}
            }
        }
        let covers = |call: &Call| call.deeds.keys().any(|heading| heading.verdict == Verdict::Covered);
        digest.lacks_arguments = digest.calls.iter().any(|call| call.said.is_empty() && covers(call));
        digest.calls.sort_by_key(|call| call.start);
        Ok(digest)
    }
}

fn note(deeds: &mut Deeds, effect: &Effect, verdict: Verdict, workspace: &str, as_typed: Option<&String>) {
    let verb = match effect.kind {
        EffectKind::Exec => Verb::Ran,
        EffectKind::Connect => Verb::Reached,
        EffectKind::Delete => Verb::Deleted,
        EffectKind::Dns => Verb::LookedUp,
        EffectKind::Listen => Verb::Served,
        EffectKind::Read => Verb::Read,
        EffectKind::Mount => Verb::Mounted,
        EffectKind::Ptrace => Verb::Traced,
        EffectKind::Create
        | EffectKind::Write
        | EffectKind::Truncate
        | EffectKind::Rename
        | EffectKind::Link
        | EffectKind::Attr => Verb::Wrote,
    };
    let verdict = if verdict == Verdict::Derived { Verdict::Confirmed } else { verdict };
    let heading = Heading { verdict, verb, outcome: effect.outcome };

    // What is in a folder that the call made goes without saying.
    let path = effect.target.path().map(|path| relative(path, workspace));
    let is_in = |item: &String| path.is_some_and(|path| item.ends_with('/') && path.starts_with(item.as_str()));
    if effect.kind.changes_a_file()
        && deeds.get(&Heading { verb: Verb::Wrote, ..heading }).is_some_and(|made| made.shown.iter().any(is_in))
    {
        return;
    }
    let items = deeds.entry(heading).or_default();
    let item = match (&effect.invocation, &effect.target, path) {
        (Some(invocation), ..) if verdict == Verdict::Confirmed => invocation.argv.name.to_string(),
        (Some(invocation), ..) => {
            let command = as_typed.cloned().unwrap_or_else(|| format!("{:#}", invocation.argv));
            // A program can be given any name, so one that is not where programs are installed is shown with its place.
            let place = path.filter(|_| verdict > Verdict::Ambient && !effect.target.to_string().starts_with("/usr/"));
            place.map_or(command.clone(), |place| format!("{command} ({place})"))
        }
        (_, _, Some(path)) if effect.marks.contains(Marks::FOLDER) => format!("{path}/"),
        (_, _, Some(path)) => path.to_owned(),
        (_, Target::Inet(address), _)
            if !address.ip().is_loopback()
                && let Some(host) = effect.hosts.first() =>
        {
            format!("{host}:{}", address.port())
        }
        (_, target, None) => target.to_string(),
    };
    match items.shown.contains(&item) {
        true => {}
        false if items.shown.len() < ITEMS_SHOWN => items.shown.push(item),
        false => items.others += 1,
    }
}

fn relative<'a>(path: &'a str, workspace: &str) -> &'a str {
    path.strip_prefix(workspace).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}
