//! The rules, in their order: first deciding what explains an effect, which changes nothing, and then recording that.

use std::{cmp::Reverse, rc::Rc};

use super::{
    Judge,
    calls::{Call, EDGE},
    findings::{Charge, Deed},
    fit::{self, Fit},
    held::{Fate, HeldFile, Hope, TRANSIENT},
    ledger,
    surroundings::{self, LAUNCH, MODEL_ENDPOINT},
    tree::{Process, Standing, Voices},
};
use crate::model::{CaseId, Effect, EffectKind, Intent, Marks, Outcome, Subject, Target, Time, Verdict};

pub(super) enum Ruling<'a> {
    /// A call explains an effect of the agent, or the start of a tree.
    Claimed(Rc<Call>, Fit),
    /// It is in a call's tree.
    Within(Rc<Call>, Verdict),
    Housekeeping(&'a str),
    Hold(Voices, Hope<'a>, Time),
    Release(usize, Fate<'a>),
    Unexplained(Voices),
    /// It is in a tree that is a finding already.
    Charged(Charge),
    Undecidable,
}

impl<'a> Judge<'a> {
    /// `None` if a claim that is yet to come could change the answer.
    pub(super) fn rule(&self, time: Time, effect: &Effect, can_wait: bool) -> Option<Ruling<'a>> {
        let process = self.tree.get(effect.process);
        match &process.standing {
            Standing::Accused(charge) => Some(Ruling::Charged(*charge)),
            Standing::Called { call, at_most } => {
                Some(Ruling::Within(call.clone(), within(call, effect).max(*at_most)))
            }
            Standing::Unknown => Some(Ruling::Undecidable),
            _ if effect.marks.contains(Marks::ORPHANED) => Some(Ruling::Undecidable),
            Standing::Starting => Some(Ruling::Housekeeping(LAUNCH)),
            Standing::Outer { voices, wrapper } => {
                if let Some(rule) = surroundings::rule_for(effect, self.network()) {
                    return Some(Ruling::Housekeeping(rule));
                }
                let calls = self.calls.around(*voices, times_of(time, effect, process));
                if let Some(ruling) = self.fate_of_held(effect, calls.clone()) {
                    return Some(ruling);
                }
                // Of calls that fit alike, the one that ends first has the fewest other effects to choose from.
                let fits = calls.clone().filter_map(|call| Some((call, fit::of(call, effect, self.network())?)));
                let best = fits.max_by_key(|(call, fit)| (*fit, Reverse(call.claim.end)));
                if let Some((call, fit @ (Fit::Confirmed | Fit::Derived))) = best {
                    return Some(Ruling::Claimed(call.clone(), fit));
                }
                match self.profiles.rule_for(effect, &process.program, *wrapper) {
                    Some(rule) if rule.at_start => {
                        if self.telemetry.is_before_tools(time, can_wait)? {
                            return Some(Ruling::Housekeeping(&rule.name));
                        }
                    }
                    Some(rule) if !rule.transient => return Some(Ruling::Housekeeping(&rule.name)),
                    // A claim may yet name the file, and if the file stays, it will need one.
                    Some(rule) if !can_wait && best.is_none() && self.held.can_hold(effect) => {
                        return Some(Ruling::Hold(*voices, Hope::Scratch(rule), time.plus(TRANSIENT)));
                    }
                    _ => {}
                }
                self.rule_unconfirmed(time, effect, *voices, best, calls, can_wait)
            }
        }
    }

    fn rule_unconfirmed<'c>(
        &self,
        time: Time,
        effect: &Effect,
        voices: Voices,
        best: Option<(&Rc<Call>, Fit)>,
        mut calls: impl Iterator<Item = &'c Rc<Call>>,
        can_wait: bool,
    ) -> Option<Ruling<'a>> {
        if surroundings::is_model_endpoint(effect, self.network()) {
            let is_settled = !can_wait || calls.any(|call| matches!(call.claim.subject, Subject::Model { .. }));
            return is_settled.then_some(Ruling::Housekeeping(MODEL_ENDPOINT));
        }
        // A call covers one tree, so it must not be spent on a tree that a parallel call is about to name. And a process
        // is a launcher only if none above it turns out to send telemetry.
        if can_wait && (best.is_none() || effect.kind == EffectKind::Exec) {
            let is_root = self.tree.is_root(effect.process);
            return (is_root && self.is_launch(time, effect, voices)).then_some(Ruling::Housekeeping(LAUNCH));
        }
        if self.is_launch(time, effect, voices) {
            return Some(Ruling::Housekeeping(LAUNCH));
        }
        if let Some((call, fit)) = best {
            return Some(Ruling::Claimed(call.clone(), fit));
        }
        let changes_a_file =
            |call: &&Rc<Call>| call.claim.subject.intents().iter().any(|to| matches!(to, Intent::Change(_)));
        Some(match calls.filter(changes_a_file).map(|call| call.claim.end).max() {
            Some(end) if self.held.can_hold(effect) => Ruling::Hold(voices, Hope::Draft, end.plus(EDGE)),
            _ => Ruling::Unexplained(voices),
        })
    }

    fn is_launch(&self, time: Time, effect: &Effect, voices: Voices) -> bool {
        effect.starts_program() && self.telemetry.leads_to_agent(voices, time)
    }

    fn fate_of_held<'c>(&self, effect: &Effect, mut calls: impl Iterator<Item = &'c Rc<Call>>) -> Option<Ruling<'a>> {
        let (index, file) = self.held.find(effect).filter(|_| effect.outcome == Outcome::Completed)?;
        let fate = match (effect.kind, &file.hope) {
            (EffectKind::Write | EffectKind::Truncate | EffectKind::Attr, _) => Fate::Written,
            (EffectKind::Delete, Hope::Scratch(rule)) => Fate::Deleted(rule),
            (EffectKind::Rename, _) if !effect.marks.contains(Marks::EXCHANGE) => {
                let path = effect.target.path()?;
                Fate::Renamed(calls.find(|call| fit::change(call, path).is_some())?.clone())
            }
            _ => return None,
        };
        Some(Ruling::Release(index, fate))
    }

    pub(super) fn apply(&mut self, time: Time, effect: &Effect, ruling: Ruling<'a>) {
        let (case, standing) = match ruling {
            Ruling::Claimed(call, fit) => {
                let case = self.credit(&call, effect, fit);
                (case, Some(Standing::Called { call, at_most: fit.verdict() }))
            }
            Ruling::Within(call, verdict) => (self.ledger.case_of_call(&call, verdict), None),
            Ruling::Housekeeping(rule) => (self.ledger.case_of_rule(rule), self.outer_standing(effect)),
            Ruling::Hold(voices, hope, until) => (self.hold(time, effect, voices, hope, until), None),
            Ruling::Release(index, fate) => (self.release(index, fate, effect), None),
            Ruling::Unexplained(voices) => {
                let process = self.tree.get(effect.process).clone();
                let deed = Deed::of(time, effect, &process.program);
                let charge = self.accuse(&deed, voices, times_of(time, effect, &process), None);
                (charge.case, Some(Standing::Accused(charge)))
            }
            Ruling::Charged(charge) => {
                self.findings.count(charge, 1, &effect.target);
                (charge.case, None)
            }
            Ruling::Undecidable => {
                self.findings.note_undecidable(time, &effect.target);
                (self.ledger.undecidable(), Some(Standing::Unknown))
            }
        };
        self.ledger.assign(case);
        if let Target::Name(name) = &effect.target {
            self.asked.note(name);
        }
        if effect.starts_program() {
            self.tree.exec(effect.process, effect.target.to_text(), standing);
        }
    }

    fn credit(&mut self, call: &Call, effect: &Effect, fit: Fit) -> CaseId {
        // A failed exec leaves the call free for the next place on the PATH, and a folder is only on the way to a file.
        let is_the_deed = if effect.kind == EffectKind::Exec {
            effect.starts_program()
        } else {
            fit != Fit::Derived && effect.kind != EffectKind::Dns
        };
        if is_the_deed {
            call.fulfilled.set(true);
            call.has_run.set(call.has_run.get() || effect.starts_program());
        }
        if matches!(fit, Fit::Presumed | Fit::Confirmed) && effect.outcome == Outcome::Completed {
            call.taken_for.get_or_init(|| effect.target.to_text());
        }
        if effect.kind == EffectKind::Connect {
            self.calls.note_reached(call);
        }
        self.ledger.case_of_call(call, fit.verdict())
    }

    /// The standing of a process that has started a program as a launcher, or as housekeeping.
    fn outer_standing(&self, effect: &Effect) -> Option<Standing> {
        let program = effect.target.path().filter(|_| effect.starts_program())?;
        let before = match self.tree.get(effect.process).standing {
            Standing::Outer { wrapper, .. } => wrapper,
            _ => None,
        };
        let wrapper = self.profiles.wrapper_after(program, before);
        Some(Standing::Outer { voices: Voices::alone(effect.process), wrapper })
    }

    fn hold(&mut self, created: Time, effect: &Effect, voices: Voices, hope: Hope<'a>, until: Time) -> CaseId {
        let (path, program) = (effect.target.to_text(), self.tree.get(effect.process).program.clone());
        let case = self.ledger.reserve();
        self.held.hold(HeldFile { path, voices, program, created, until, hope, case, effect_count: 1 });
        case
    }

    fn release(&mut self, index: usize, fate: Fate, effect: &Effect) -> CaseId {
        let file = self.held.get_mut(index);
        file.effect_count += 1;
        let held_case = file.case;
        let (conclusion, case) = match fate {
            Fate::Written => return held_case,
            Fate::Deleted(rule) => (ledger::ambient(&rule.name), held_case),
            Fate::Renamed(call) => {
                let fit = effect.target.path().and_then(|path| fit::change(&call, path)).unwrap_or(Fit::Covered);
                (ledger::explained(&call, fit.min(Fit::Derived).verdict()), self.credit(&call, effect, fit))
            }
        };
        self.held.release(index);
        self.ledger.revise(held_case, conclusion);
        case
    }
}

/// A tree belongs to the call that was open at its fork, or at its exec.
fn times_of(time: Time, effect: &Effect, process: &Process) -> [Time; 2] {
    [time, if effect.kind == EffectKind::Exec { process.forked } else { time }]
}

/// The verdict inside a confirmed command's tree.
fn within(call: &Call, effect: &Effect) -> Verdict {
    let names_it = |intent: &Intent| match (intent, &effect.invocation) {
        (Intent::Run(Some(command)), Some(invocation)) => command.parts.contains(&invocation.argv),
        _ => false,
    };
    match effect.marks.contains(Marks::CUT) {
        true => Verdict::Covered,
        false if call.claim.subject.intents().iter().any(names_it) => Verdict::Confirmed,
        false => Verdict::Derived,
    }
}
