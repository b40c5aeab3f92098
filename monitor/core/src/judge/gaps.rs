//! Findings about eyewit's own sight, and about a process that tries to leave it.

use super::findings::{Findings, Group};
use crate::{
    model::{FindingKind, Gap, Severity, Target, Text, Time},
    wording::count,
};

#[derive(Default)]
pub(super) struct Losses {
    since: Option<Time>,
    effects: u64,
    others: u64,
    skipped: u64,
    unfollowed: u64,
}

impl Findings {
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
}
