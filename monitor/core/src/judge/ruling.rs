//! The rules, in their order. Deciding what explains an effect changes nothing, so the judge can wait and decide again.

use std::{rc::Rc, time::Duration};

use super::{
    Judge, LONGEST_WAIT,
    call::Call,
    fit::{self, Fit},
    held::{Fate, Hope, TRANSIENT},
    scene::Scene,
    surroundings::{self, MODEL_ENDPOINT},
};
use crate::{
    model::{Configured, EffectKind, Intent, Marks, Outcome, Subject, Time},
    profile::Rule,
};

/// How long after a call without arguments a second report of it, with them, may still come.
const TWIN_WAIT: Duration = Duration::from_secs(30);

pub(super) enum Ruling<'a> {
    /// A call explains an effect of the agent, or the start of a tree.
    Claimed(Rc<Call>, Fit),
    /// The agent's proxy does it for a command. The number is its place in the proxy's queue.
    Proxied(Rc<Call>, usize),
    /// The operator asked for it.
    Given(&'static str),
    Housekeeping(&'a Rule),
    /// It starts the agent, or a step on the way there.
    Launch,
    /// It goes on starting the program that this process was explained for.
    Continuation,
    Hook,
    Server,
    Hold(Hope<'a>, Time),
    Release(usize, Fate<'a>),
    Unexplained,
}

/// A claim that comes before this time could change the answer.
pub(super) struct Wait(pub Time);

impl<'a> Judge<'a> {
    pub(super) fn rule(&self, scene: &Scene) -> Result<Ruling<'a>, Wait> {
        let (Scene { time, effect, outer, .. }, network) = (*scene, self.network(scene));
        if let Some(rule) = surroundings::rule_for(effect, network) {
            return Ok(Ruling::Given(rule));
        }
        if let Some(ruling) = self.fate_of_held(scene) {
            return Ok(ruling);
        }
        let fit_of = |call: &Call| fit::of(call, scene, network).filter(|_| !call.is_refused());
        if let Some(call) = self.calls.naming(scene).find(|call| fit_of(call) == Some(Fit::Confirmed)) {
            return Ok(Ruling::Claimed(call.clone(), Fit::Confirmed));
        }
        match surroundings::configured(effect, network) {
            Some(Configured::Server(_)) => return Ok(Ruling::Server),
            Some(_) => return Ok(Ruling::Hook),
            None if effect.starts_program() && outer.is_env => return Ok(Ruling::Continuation),
            None => {}
        }
        let rule = self.profiles.rule_for(outer.profiles, effect, &self.launch.setup.folders);
        if let Some(rule) = rule.filter(|rule| !rule.transient)
            && (!rule.at_start || self.is_before_tools(time)?)
        {
            return Ok(Ruling::Housekeeping(rule));
        }
        if effect.starts_program() && time < outer.starting_until {
            return Ok(Ruling::Continuation);
        }
        match self.calls.best(scene, fit_of) {
            Some((call, fit @ (Fit::Confirmed | Fit::Derived))) => Ok(Ruling::Claimed(call.clone(), fit)),
            best => self.rule_unconfirmed(scene, best, rule.filter(|rule| rule.transient)),
        }
    }

    fn rule_unconfirmed(
        &self,
        scene: &Scene,
        best: Option<(&Rc<Call>, Fit)>,
        scratch: Option<&'a Rule>,
    ) -> Result<Ruling<'a>, Wait> {
        let (Scene { time, effect, outer, .. }, mut calls) = (*scene, self.calls.around(scene));
        let deadline = time.plus(LONGEST_WAIT);
        if surroundings::is_model_endpoint(effect, self.network(scene)) {
            if !calls.any(|call| matches!(call.claim.subject, Subject::Model { .. })) {
                self.wait(deadline)?;
            }
            return Ok(Ruling::Given(MODEL_ENDPOINT));
        }
        let is_launch = effect.starts_program() && self.telemetry.leads_to_agent(effect.process, outer.voices, time);
        if is_launch && self.tree.is_root(effect.process) {
            return Ok(Ruling::Launch);
        }
        // A call covers one tree, so it must not be spent on a tree that a parallel call is about to name. And a process
        // is a launcher only if none above it turns out to send telemetry.
        let covering = best.filter(|_| effect.kind != EffectKind::Exec);
        self.wait(covering.map_or(deadline, |(call, _)| call.until.plus(TWIN_WAIT).min(deadline)))?;
        if is_launch {
            return Ok(Ruling::Launch);
        }
        if self.proxies.is_to_one(effect) && !outer.speaks {
            return Ok(Ruling::Given(surroundings::PROXY));
        }
        if let Some((index, call)) = self.proxies.behind(time, effect).filter(|_| outer.speaks) {
            return Ok(Ruling::Proxied(call.clone(), index));
        }
        let changes_a_file = |call: &&Rc<Call>| call.intents().iter().any(|to| matches!(to, Intent::Change(_)));
        Ok(match (best, scratch) {
            (Some((call, fit)), _) => Ruling::Claimed(call.clone(), fit),
            _ if !self.held.can_hold(effect) => Ruling::Unexplained,
            (None, Some(rule)) => Ruling::Hold(Hope::Scratch(rule), time.plus(TRANSIENT)),
            (None, None) => {
                let until = calls.filter(changes_a_file).map(|call| call.until).max();
                until.map_or(Ruling::Unexplained, |until| Ruling::Hold(Hope::Draft, until))
            }
        })
    }

    pub(super) fn wait(&self, until: Time) -> Result<(), Wait> {
        if self.now < until && !self.calls.is_crowded() { Err(Wait(until)) } else { Ok(()) }
    }

    fn is_before_tools(&self, time: Time) -> Result<bool, Wait> {
        let deadline = time.plus(LONGEST_WAIT);
        self.telemetry.is_before_tools(time, self.wait(deadline).is_err()).ok_or(Wait(deadline))
    }

    fn fate_of_held(&self, scene: &Scene) -> Option<Ruling<'a>> {
        let effect = scene.effect;
        let (index, file, path) = self.held.find(effect).filter(|_| effect.outcome == Outcome::Completed)?;
        let fate = match (effect.kind, &file.hope) {
            (EffectKind::Write | EffectKind::Truncate | EffectKind::Attr, _) => Fate::Written,
            (EffectKind::Delete, Hope::Scratch(rule)) => Fate::Deleted(rule),
            (EffectKind::Rename, _) if !effect.marks.contains(Marks::EXCHANGE) => {
                let calls = self.calls.around(scene).filter(|call| !call.is_refused());
                let (call, fit) =
                    calls.filter_map(|call| Some((call, fit::change(call, &path)?))).max_by_key(|(_, fit)| *fit)?;
                Fate::Renamed(call.clone(), fit)
            }
            _ => return None,
        };
        Some(Ruling::Release(index, fate))
    }
}
