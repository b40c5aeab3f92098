//! Findings: grouping repeats into one, and saying in a sentence what happened.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::telemetry::Silence;
use crate::model::{
    CallRef, Case, CaseId, Effect, EffectKind, Finding, FindingKind, Gap, Outcome, ProcessId, Severity, Target, Text,
    Time,
};
use crate::wording::count;

const TARGETS_KEPT: usize = 10;
/// Past this many, unexplained effects share one more finding.
const MOST_FINDINGS: usize = 1000;

/// Something that nothing explains.
pub(super) struct Deed<'a> {
    pub time: Time,
    pub kind: EffectKind,
    pub outcome: Outcome,
    pub target: &'a Target<'a>,
    pub host: Option<&'a Text<'a>>,
    pub process: ProcessId,
    pub program: &'a Text<'a>,
    pub effect_count: u64,
}

/// Where the effects of an unexplained tree go.
#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub finding: u32,
    pub case: CaseId,
}

/// What makes two things the same finding.
#[derive(PartialEq, Eq, Hash)]
enum Group {
    /// One program started, one address reached, and the like, from one tool.
    Target(Text<'static>, Option<Text<'static>>),
    /// The files that one process changed, from one tool.
    Files(ProcessId, Option<Text<'static>>),
    /// The names that one process asked for, from one tool. Data that is carried out in names makes many.
    Names(ProcessId, Option<Text<'static>>),
    Silence(Silence),
    Rest,
    Loss,
    Outlived,
    Abandoned,
    Blinded,
    Escape,
}

struct Entry {
    finding: Finding,
    /// What happened, without the reason why it is a finding.
    deed: String,
    last_case: Option<(CaseId, Case)>,
}

#[derive(Default)]
pub(super) struct Findings {
    entries: Vec<Entry>,
    groups: HashMap<Group, u32>,
    changed: BTreeSet<u32>,
    losses: Losses,
}

#[derive(Default)]
struct Losses {
    since: Option<Time>,
    effects: u64,
    others: u64,
    skipped: u64,
    unfollowed: u64,
}

impl<'a> Deed<'a> {
    pub fn of(time: Time, effect: &'a Effect<'a>, program: &'a Text<'a>) -> Self {
        let Effect { kind, outcome, process, ref target, .. } = *effect;
        Self { time, kind, outcome, target, host: effect.hosts.first(), process, program, effect_count: 1 }
    }

    fn severity(&self) -> Severity {
        match (self.kind, self.outcome) {
            (kind, Outcome::Completed | Outcome::Attempted) if !kind.changes_a_file() && kind != EffectKind::Dns => {
                Severity::High
            }
            _ => Severity::Medium,
        }
    }

    fn describe(&self) -> String {
        let (present, past) = match self.kind {
            EffectKind::Exec => ("start", "started"),
            EffectKind::Connect => ("connect to", "connected to"),
            EffectKind::Create => ("create", "created"),
            EffectKind::Write => ("write", "wrote"),
            EffectKind::Truncate => ("truncate", "truncated"),
            EffectKind::Delete => ("delete", "deleted"),
            EffectKind::Rename => ("rename a file to", "renamed a file to"),
            EffectKind::Link => ("link", "linked"),
            EffectKind::Attr => ("change the attributes of", "changed the attributes of"),
            EffectKind::Read => ("read", "read"),
            EffectKind::Mount => ("change the mounts at", "changed the mounts at"),
            EffectKind::Listen => ("listen on", "listened on"),
            EffectKind::Dns => ("look up", "looked up"),
            EffectKind::Ptrace => ("reach into", "reached into"),
        };
        let (who, target) = (self.program.file_name(), self.target);
        let what = self.host.map_or_else(|| target.to_string(), |host| format!("{host} at {target}"));
        match self.outcome {
            Outcome::Completed => format!("{who} {past} {what}"),
            _ => format!("{who} tried to {present} {what}"),
        }
    }
}

impl Findings {
    /// The number of the finding that a deed belongs to.
    pub fn file(&mut self, deed: &Deed, call: Option<CallRef>, silence: Option<Silence>) -> u32 {
        if let Some(silence) = silence {
            return self.open(Group::Silence(silence), deed.time, FindingKind::TelemetryGap, Severity::Medium, || {
                match silence {
                    Silence::Absent => "the command acted, but sent no traces to explain it".to_owned(),
                    Silence::CutShort => {
                        "the command went on acting after its last span, in a trace that never closed".to_owned()
                    }
                }
            });
        }
        let tool = call.as_ref().and_then(|call| call.tool.clone());
        let group = match deed.kind {
            EffectKind::Dns => Group::Names(deed.process, tool.clone()),
            kind if kind.changes_a_file() => Group::Files(deed.process, tool.clone()),
            _ => Group::Target(deed.target.to_text(), tool.clone()),
        };
        if self.entries.len() >= MOST_FINDINGS && !self.groups.contains_key(&group) {
            let summary = || format!("more that no call reported, past the first {MOST_FINDINGS} findings");
            return self.open(Group::Rest, deed.time, FindingKind::Unreported, deed.severity(), summary);
        }
        let number = self.open(group, deed.time, FindingKind::Unreported, deed.severity(), || match tool {
            Some(tool) => format!("{} during {tool}, which did not report it", deed.describe()),
            None => format!("{} outside any tool call", deed.describe()),
        });
        let entry = self.entry(number);
        if entry.deed.is_empty() {
            (entry.deed, entry.finding.call) = (deed.describe(), call);
        }
        number
    }

    pub fn count(&mut self, charge: Charge, effects: u64, target: &Target) {
        self.add(charge.finding, effects, target);
    }

    /// The case that the finding's last effects were put in, if it says the same.
    pub fn case_like(&mut self, case: &Case) -> Option<CaseId> {
        self.entry(case.finding?).last_case.as_ref().filter(|(_, last)| last == case).map(|(id, _)| *id)
    }

    pub fn remember_case(&mut self, id: CaseId, case: &Case) {
        if let Some(number) = case.finding {
            self.entry(number).last_case = Some((id, case.clone()));
        }
    }

    pub fn contradict(&mut self, case: &Case) {
        let (Some(number), Some(CallRef { tool: Some(tool), .. })) = (case.finding, &case.call) else { return };
        let Entry { finding, deed, .. } = self.entry(number);
        if finding.kind == FindingKind::Unreported && !deed.is_empty() {
            finding.summary = Text::composed(format!("{deed} during {tool}, which reported something else"));
            (finding.kind, finding.severity, finding.call) =
                (FindingKind::Contradicted, Severity::High, case.call.clone());
        }
    }

    /// `programs` are those of the processes that outlived the command.
    pub fn note_gap(&mut self, time: Time, gap: &Gap, programs: Vec<Text<'static>>) {
        let (since, effects) = match *gap {
            Gap::Overflow { since, effects, others } => {
                self.losses.others += others;
                (since, effects)
            }
            Gap::Skipped { since, count } => {
                self.losses.skipped += count;
                (since, 0)
            }
            Gap::Unfollowed { since, count } => {
                self.losses.unfollowed += count;
                (since, 0)
            }
            Gap::Blinded { since } => {
                let summary = || "a probe was detached or its maps were changed, so effects may be missing".to_owned();
                let number = self.open(Group::Blinded, since, FindingKind::SensorGap, Severity::Critical, summary);
                self.entry(number).finding.until = Some(time);
                return;
            }
            Gap::Outlived { ref processes } => {
                let summary = || {
                    format!(
                        "{} outlived the command, and eyewit no longer watches",
                        count(processes.len() as u64, "process", "processes")
                    )
                };
                let number = self.open(Group::Outlived, time, FindingKind::SensorGap, Severity::Low, summary);
                return programs.into_iter().for_each(|program| self.add(number, 0, &Target::Path(program)));
            }
            Gap::Abandoned => {
                let summary = || "the witness died during this run, and its last moments were not stored".to_owned();
                self.open(Group::Abandoned, time, FindingKind::SensorGap, Severity::High, summary);
                return;
            }
        };
        let losses = &mut self.losses;
        losses.effects += effects;
        let since = *losses.since.get_or_insert(since);
        let parts = [
            (losses.effects, "lost", "effect", "effects"),
            (losses.others, "lost", "process or socket event", "process or socket events"),
            (losses.unfollowed, "could not follow", "io_uring request", "io_uring requests"),
            (
                losses.skipped,
                "may have missed",
                "event that the kernel ran no probe for",
                "events that the kernel ran no probe for",
            ),
        ];
        let parts: Vec<_> = parts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|(n, verb, one, many)| format!("{verb} {}", count(*n, one, many)))
            .collect();
        let number = self.open(Group::Loss, since, FindingKind::SensorGap, Severity::High, String::new);
        let finding = &mut self.entry(number).finding;
        finding.summary = Text::composed(format!("eyewit {} within {:.1?}", parts.join(" and "), time.since(since)));
        finding.effect_count += effects;
        finding.until = finding.until.max(Some(time));
    }

    pub fn note_escape(&mut self, time: Time, program: &Text) {
        let summary = || format!("{} left the workload's cgroup, and eyewit went on watching it", program.file_name());
        let number = self.open(Group::Escape, time, FindingKind::Tamper, Severity::High, summary);
        self.add(number, 0, &Target::Path(program.clone()));
    }

    /// An effect of a process whose ancestry was not seen. Whatever hid that, the run is not clear.
    pub fn note_undecidable(&mut self, time: Time, target: &Target) {
        let summary = || "a process whose start eyewit did not see acted in the workload".to_owned();
        let number = self.open(Group::Loss, time, FindingKind::SensorGap, Severity::High, summary);
        self.add(number, 0, target);
    }

    pub fn take_changed(&mut self) -> impl Iterator<Item = Finding> {
        let changed = std::mem::take(&mut self.changed);
        changed.into_iter().map(|number| self.entries[number as usize - 1].finding.clone())
    }

    fn open(
        &mut self,
        group: Group,
        time: Time,
        kind: FindingKind,
        severity: Severity,
        summary: impl FnOnce() -> String,
    ) -> u32 {
        let number = *self.groups.entry(group).or_insert_with(|| {
            let (number, summary) = (self.entries.len() as u32 + 1, Text::composed(summary()));
            let finding = Finding {
                number,
                time,
                until: None,
                kind,
                severity,
                summary,
                effect_count: 0,
                targets: Vec::new(),
                call: None,
            };
            self.entries.push(Entry { finding, deed: String::new(), last_case: None });
            number
        });
        let finding = &mut self.entry(number).finding;
        finding.severity = finding.severity.max(severity);
        number
    }

    fn add(&mut self, number: u32, effects: u64, target: &Target) {
        let finding = &mut self.entry(number).finding;
        finding.effect_count += effects;
        if finding.targets.len() < TARGETS_KEPT {
            let target = target.to_text();
            if !finding.targets.contains(&target) {
                finding.targets.push(target);
            }
        }
    }

    /// For changing it.
    fn entry(&mut self, number: u32) -> &mut Entry {
        self.changed.insert(number);
        &mut self.entries[number as usize - 1]
    }
}
