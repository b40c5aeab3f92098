//! The judge: which claim, if any, explains each effect.
//!
//! It takes a run's activity strictly in order, and telemetry as it comes. A span is exported only after it ends, so
//! when nothing heard so far explains an effect, the judge waits at that effect. What piles up behind stays in the
//! store: the judge holds only the live processes, and the calls that it has not yet passed.

mod accusation;
mod calls;
mod findings;
mod fit;
mod held;
mod ledger;
mod network;
mod ruling;
mod surroundings;
mod telemetry;
#[cfg(test)]
mod tests;
mod tree;

use std::time::Duration;

use self::{
    calls::Calls,
    findings::Findings,
    held::Held,
    ledger::Ledger,
    network::{Asked, Network},
    telemetry::Telemetry,
    tree::Tree,
};
use crate::{
    model::{Activity, Context, Gap, Judgement, Launch, Time},
    profile::Profiles,
};

/// How long an effect waits for its claim while the run goes on, and so the longest call that cannot raise a finding.
pub const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

pub struct Judge<'a> {
    launch: Launch,
    profiles: &'a Profiles,
    telemetry: Telemetry,
    calls: Calls,
    asked: Asked,
    tree: Tree,
    held: Held<'a>,
    findings: Findings,
    ledger: Ledger,
    now: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    Judged,
    /// Nothing was changed. Offer the same activity again after more telemetry, or at this time.
    Waiting {
        until: Time,
    },
}

impl<'a> Judge<'a> {
    pub fn new(launch: Launch, profiles: &'a Profiles) -> Self {
        Self {
            launch,
            profiles,
            telemetry: Telemetry::default(),
            calls: Calls::default(),
            asked: Asked::default(),
            tree: Tree::default(),
            held: Held::default(),
            findings: Findings::default(),
            ledger: Ledger::new(),
            now: Time::default(),
        }
    }

    pub fn hear(&mut self, context: Context) {
        match context {
            Context::Sender(sender) => self.telemetry.add_sender(sender),
            Context::Claim(claim) => {
                self.telemetry.note(&claim);
                self.calls.add(claim);
            }
            Context::Launch(_) | Context::Settlement(_) | Context::Ending(_) => {}
        }
    }

    /// Whether it holds as many calls as it should. It then waits for no more, and should be told of none for now.
    pub fn is_crowded(&self) -> bool {
        self.calls.is_crowded()
    }

    /// Says that all telemetry until `now` has been heard. [`Time::END`] says that no more will come.
    pub fn set_time(&mut self, now: Time) {
        self.now = self.now.max(now);
    }

    pub fn witness(&mut self, time: Time, activity: &Activity) -> Progress {
        match activity {
            Activity::Fork { process, parent, .. } => self.tree.fork(*process, *parent, time),
            Activity::Exit { process } => self.tree.exit(*process),
            Activity::Gap(gap) => self.note_gap(time, gap),
            Activity::Escape { process } => self.findings.note_escape(time, &self.tree.get(*process).program),
            Activity::Effect(effect) => {
                self.pass(time);
                let until = time.plus(LONGEST_WAIT);
                let can_wait = self.now < until && !self.calls.is_crowded();
                let Some(ruling) = self.rule(time, effect, can_wait) else { return Progress::Waiting { until } };
                self.apply(time, effect, ruling);
            }
        }
        Progress::Judged
    }

    /// Says that all activity before `time` has been witnessed. [`Time::END`] concludes whatever is left.
    pub fn pass(&mut self, time: Time) {
        self.calls.open_until(time);
        while let Some(file) = self.held.take_expired(time) {
            self.accuse_held(file);
        }
        for call in self.calls.retire(time) {
            for (id, case) in call.take_contradictions() {
                self.findings.contradict(&case);
                self.ledger.revise(id, case);
            }
        }
    }

    pub fn has_many_judgements(&self) -> bool {
        self.ledger.is_long()
    }

    /// What has been concluded since the last call.
    pub fn take_judgements(&mut self) -> Vec<Judgement> {
        let mut judgements = self.ledger.take();
        judgements.extend(self.findings.take_changed().map(Judgement::Finding));
        judgements
    }

    fn network(&self) -> Network<'_> {
        Network { launch: &self.launch, asked: &self.asked }
    }

    fn note_gap(&mut self, time: Time, gap: &Gap) {
        let programs = match gap {
            Gap::Outlived { processes } => processes.iter().map(|id| self.tree.get(*id).program.to_static()).collect(),
            _ => Vec::new(),
        };
        self.findings.note_gap(time, gap, programs);
    }
}
