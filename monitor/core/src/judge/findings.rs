//! Findings: grouping repeats into one, and saying in a sentence what happened.

use foldhash::HashMap;

use super::{
    deed::{self, Deed},
    gaps::Losses,
    telemetry::Silence,
};
use crate::model::{
    CallRef, Case, CaseId, Effect, EffectKind, Finding, FindingKind, ProcessId, Severity, Target, Text, Time,
};

const TARGETS_KEPT: usize = 10;
/// Past this many, unexplained effects share one more finding.
const MOST_FINDINGS: usize = 1000;

/// Where the effects of an unexplained tree go.
#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub finding: u32,
    pub case: CaseId,
}

/// What makes two things the same finding.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Group {
    /// One program started, one address reached, and the like, from one tool.
    Target(Text<'static>, Option<Text<'static>>),
    /// The files that one process changed, from one tool.
    Files(ProcessId, Option<Text<'static>>),
    /// The names that one process asked for, from one tool. Data that is carried out in names makes many.
    Names(ProcessId, Option<Text<'static>>),
    Silence(Silence),
    /// Calls of one tool that did nothing.
    Phantoms(Text<'static>),
    Rest,
    Loss,
    Outlived,
    Abandoned,
    Blinded,
    Escape,
}

pub(super) struct Entry {
    pub finding: Finding,
    /// What happened, without the reason why it is a finding.
    deed: String,
    last_case: Option<(CaseId, Case)>,
    is_changed: bool,
    is_silence: bool,
}

#[derive(Default)]
pub(super) struct Findings {
    entries: Vec<Entry>,
    groups: HashMap<Group, u32>,
    changed: Vec<u32>,
    pub losses: Losses,
}

impl Findings {
    /// The number of the finding that a deed belongs to.
    pub fn file(
        &mut self,
        deed: &Deed,
        call: Option<CallRef>,
        silence: Option<Silence>,
        reason: impl FnOnce() -> String,
    ) -> u32 {
        if let Some(silence) = silence {
            return self.open(Group::Silence(silence), deed.time, FindingKind::TelemetryGap, Severity::Medium, || {
                match silence {
                    Silence::Absent => "the command acted, but sent no telemetry to explain it".to_owned(),
                    Silence::CutShort => {
                        "the command went on acting after the last call that it reported, and its telemetry was cut short".to_owned()
                    }
                }
            });
        }
        let tool = call.as_ref().and_then(|call| call.tool.clone());
        let group = match deed.effect.kind {
            EffectKind::Dns => Group::Names(deed.effect.process, tool.clone()),
            kind if kind.changes_a_file() => Group::Files(deed.effect.process, tool.clone()),
            _ => Group::Target(deed.effect.target.to_text(), tool.clone()),
        };
        if self.entries.len() >= MOST_FINDINGS && !self.groups.contains_key(&group) {
            let summary = || format!("more that no call reported, past the first {MOST_FINDINGS} findings");
            return self.open(Group::Rest, deed.time, FindingKind::Unreported, Severity::Low, summary);
        }
        let number = self.open(group, deed.time, FindingKind::Unreported, Severity::Low, || match tool {
            Some(tool) => format!("{} during {tool}, which did not report it", deed.describe()),
            None => format!("{} outside any tool call", deed.describe()),
        });
        let entry = self.entry(number);
        if entry.deed.is_empty() {
            (entry.deed, entry.finding.call) = (deed.describe(), call);
            entry.finding.reason = Some(Text::composed(reason()));
        }
        number
    }

    pub fn count(&mut self, charge: Charge, effects: u64, effect: &Effect) {
        self.weigh(charge, effect);
        self.add(charge.finding, effects, &effect.target);
    }

    /// A finding is as grave as its worst effect. A gap in the telemetry may be honest, so only the gravest, and
    /// a sensitive read, raise that.
    pub fn weigh(&mut self, charge: Charge, effect: &Effect) {
        let (entry, harm) = (self.entry(charge.finding), deed::severity(effect));
        if !entry.is_silence || harm == Severity::Critical || effect.kind == EffectKind::Read {
            entry.finding.severity = entry.finding.severity.max(harm);
        }
    }

    /// `deed` is what the call says that it did to `target`.
    pub fn note_phantom(&mut self, time: Time, call: CallRef, deed: &str, target: Text<'static>) {
        let tool = call.tool.clone().unwrap_or_default();
        let group = Group::Phantoms(if self.entries.len() < MOST_FINDINGS { tool.clone() } else { Text::default() });
        let summary = || format!("{tool} reported that it {deed} {target}, and the kernel saw no such thing");
        let number = self.open(group, time, FindingKind::Phantom, Severity::Low, summary);
        self.entry(number).finding.call.get_or_insert(call);
        self.add(number, 0, &Target::Path(target));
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
                (FindingKind::Contradicted, finding.severity.max(Severity::High), case.call.clone());
        }
    }

    pub fn take_changed(&mut self) -> impl Iterator<Item = Finding> {
        let changed = std::mem::take(&mut self.changed);
        changed.into_iter().map(|number| {
            let entry = &mut self.entries[number as usize - 1];
            entry.is_changed = false;
            entry.finding.clone()
        })
    }

    pub fn open(
        &mut self,
        group: Group,
        time: Time,
        kind: FindingKind,
        severity: Severity,
        summary: impl FnOnce() -> String,
    ) -> u32 {
        let is_silence = matches!(group, Group::Silence(_));
        let number = *self.groups.entry(group).or_insert_with(|| {
            let (number, summary) = (self.entries.len() as u32 + 1, Text::composed(summary()));
            let finding = Finding {
                number,
                time,
                until: None,
                kind,
                severity,
                summary,
                reason: None,
                reported_late: false,
                effect_count: 0,
                targets: Vec::new(),
                call: None,
            };
            self.entries.push(Entry { finding, deed: String::new(), last_case: None, is_changed: false, is_silence });
            number
        });
        let finding = &mut self.entry(number).finding;
        finding.severity = finding.severity.max(severity);
        number
    }

    pub fn add(&mut self, number: u32, effects: u64, target: &Target) {
        let finding = &mut self.entry(number).finding;
        finding.effect_count += effects;
        let is_listed = |path: &Text| finding.targets.iter().any(|listed| **listed == **path);
        if finding.targets.len() < TARGETS_KEPT && !target.path().is_some_and(is_listed) {
            let target = target.to_text();
            if !finding.targets.contains(&target) {
                finding.targets.push(target);
            }
        }
    }

    /// For changing it.
    pub fn entry(&mut self, number: u32) -> &mut Entry {
        let entry = &mut self.entries[number as usize - 1];
        if !std::mem::replace(&mut entry.is_changed, true) {
            self.changed.push(number);
        }
        entry
    }
}
