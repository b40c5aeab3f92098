//! The judge: which claim, if any, explains each effect.
//!
//! It takes a run's activity strictly in order, and telemetry as it comes. A span is exported only after it ends, so
//! when nothing heard so far explains an effect, the judge waits at that effect. What piles up behind stays in the
//! store: the judge holds only the live processes, and the calls that it has not yet passed.
//!
//! Most effects are in a tree that is accounted for, and cost one lookup. Only the rest go through [`ruling`].

mod accusation;
mod call;
mod calls;
mod command;
mod deed;
mod findings;
mod fit;
mod gaps;
mod held;
mod key;
mod late;
mod ledger;
mod network;
mod phantom;
mod proxy;
mod recording;
mod ruling;
mod scene;
mod streak;
mod surroundings;
mod telemetry;
#[cfg(test)]
mod tests;
mod tree;
mod twins;

use std::time::Duration;

use self::{
    call::{Call, Stack},
    calls::{Added, Calls},
    findings::Findings,
    held::Held,
    late::Unclaimed,
    ledger::Ledger,
    network::{Asked, Network, Servers},
    phantom::Sightings,
    proxy::Proxies,
    ruling::Wait,
    scene::Scene,
    streak::Streak,
    telemetry::Telemetry,
    tree::{Standing, Tree},
};
use crate::{
    model::{
        Activity, Argv, Claim, Context, Effect, EffectKind, Gap, Intent, Judgement, Launch, Marks, Source, Target,
        Time, Trust, Verdict,
    },
    profile::{Profiles, Selection, Tool, ToolKind},
};

/// How long an effect waits for its claim while the run goes on, and so the longest call that cannot raise a finding.
pub const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

pub struct Judge<'a> {
    launch: Launch,
    profiles: &'a Profiles,
    telemetry: Telemetry,
    calls: Calls,
    tree: Tree,
    held: Held<'a>,
    asked: Asked,
    servers: Servers,
    proxies: Proxies,
    sightings: Sightings,
    unclaimed: Unclaimed,
    findings: Findings,
    streak: Option<Streak>,
    ledger: Ledger,
    now: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    Judged,
    /// The activity was not judged. Offer it again after more telemetry, or at this time.
    Waiting {
        until: Time,
    },
}

impl<'a> Judge<'a> {
    pub fn new(launch: Launch, profiles: &'a Profiles) -> Self {
        let (telemetry, calls, tree, held, asked, servers, proxies, sightings, unclaimed, findings, now) =
            Default::default();
        let ledger = Ledger::new();
        Self {
            launch,
            profiles,
            telemetry,
            calls,
            tree,
            held,
            asked,
            servers,
            proxies,
            sightings,
            unclaimed,
            findings,
            streak: None,
            ledger,
            now,
        }
    }

    pub fn hear(&mut self, context: Context) {
        match context {
            Context::Sender(sender) => self.telemetry.add_sender(sender),
            Context::Claim(claim) => {
                self.telemetry.note(&claim);
                self.sightings.note_claim(&claim);
                if let Some(Added { call, merged }) = self.calls.add(claim) {
                    merged.into_iter().for_each(|span| self.ledger.note_merged(span, call.claim.span));
                    self.mark_late(&call);
                }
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
                if let Err(Wait(until)) = self.judge(time, effect) {
                    return Progress::Waiting { until };
                }
            }
        }
        Progress::Judged
    }

    /// Says that all activity before `time` has been witnessed. [`Time::END`] concludes whatever is left.
    pub fn pass(&mut self, time: Time) {
        if self.calls.is_quiet_at(time) && self.held.is_empty() {
            return;
        }
        while let Some(file) = self.held.take_expired(time) {
            self.accuse_held(file);
        }
        let stack_of = |claim: &Claim| {
            let (profiles, tool) = (self.tree.profiles_of_sender(claim.sender)?, claim.subject.tool()?);
            let known = match claim.source == Source::McpClient && self.servers.are_all_remote() {
                true => Some(Tool { kind: ToolKind::Remote, returns: Trust::Untrusted }),
                false => self.profiles.tool(profiles, &tool.name),
            };
            Some(Stack::new(profiles, known, &tool.intents))
        };
        for call in self.calls.pass(time, stack_of) {
            let mut contradictions = call.take_contradictions().peekable();
            if contradictions.peek().is_none() {
                self.check_for_phantom(&call);
            }
            for (id, case) in contradictions {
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

    fn judge(&mut self, time: Time, effect: &Effect) -> Result<(), Wait> {
        let process = self.tree.get(effect.process);
        let (case, standing) = match process.standing {
            Standing::Called { ref call, at_most } => {
                if self.proxies.is_to_one(effect) {
                    self.proxies.note_command(time, call);
                }
                (self.ledger.case_of_call(call, within(call, effect).max(at_most)), None)
            }
            Standing::Excused(case) => (case, None),
            Standing::Accused(charge) => {
                self.findings.count(charge, 1, effect);
                (charge.case, None)
            }
            Standing::Starting if !effect.marks.contains(Marks::ORPHANED) => {
                self.launched(effect, Selection::default())
            }
            Standing::Outer(outer) if !effect.marks.contains(Marks::ORPHANED) => {
                let has_sent = effect.kind == EffectKind::Exec && self.telemetry.has_sent_before(effect.process, time);
                let scene = Scene::new(time, effect, process, outer, has_sent);
                match self.extend_streak(&scene) {
                    Some(charge) => (charge.case, None),
                    None => {
                        let ruling = self.rule(&scene)?;
                        self.record(&scene, ruling)
                    }
                }
            }
            _ => {
                self.findings.note_undecidable(time, &effect.target);
                self.sightings.blind_until = self.sightings.blind_until.max(time);
                (self.ledger.undecidable(), Some(Standing::Unknown))
            }
        };
        self.ledger.assign(case);
        if let Target::Name(name) = &effect.target {
            self.asked.note(name);
        }
        if effect.starts_program() {
            self.streak = None;
            self.tree.exec(effect.process, effect.target.to_text(), standing);
            if self.telemetry.has_sent_before(effect.process, Time::END) {
                self.calls.reopen(effect.process);
            }
        }
        Ok(())
    }

    fn network(&self, scene: &Scene) -> Network<'_> {
        Network {
            launch: &self.launch,
            asked: &self.asked,
            servers: &self.servers,
            profiles: self.profiles,
            selection: scene.outer.profiles,
        }
    }

    fn note_gap(&mut self, time: Time, gap: &Gap) {
        let mut programs = Vec::new();
        match gap {
            Gap::Outlived { processes } => {
                programs.extend(processes.iter().map(|id| self.tree.get(*id).program.to_static()))
            }
            Gap::Abandoned | Gap::Blinded { .. } => self.sightings.blind_until = Time::END,
            _ => self.sightings.blind_until = self.sightings.blind_until.max(time),
        }
        self.findings.note_gap(time, gap, programs);
    }
}

/// The verdict inside a confirmed command's tree.
fn within(call: &Call, effect: &Effect) -> Verdict {
    let names = |argv: &Argv| {
        let is_part =
            |intent: &Intent| matches!(intent, Intent::Run(Some(it)) if it.parts.iter().any(|part| part.argv == *argv));
        call.intents().iter().any(is_part)
    };
    match &effect.invocation {
        _ if effect.marks.contains(Marks::CUT) => Verdict::Covered,
        Some(invocation) if names(&invocation.argv) => Verdict::Confirmed,
        _ => Verdict::Derived,
    }
}
