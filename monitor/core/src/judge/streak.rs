//! A process that goes on doing what nothing explains, while no call is near. Its effects would all take the same long
//! way through the rules, and there can be millions.

use super::{Judge, LONGEST_WAIT, findings::Charge, scene::Scene, surroundings, telemetry::Silence};
use crate::model::{Effect, EffectKind, ProcessId, Target};

pub(super) struct Streak {
    process: ProcessId,
    /// The address that it connects to, or `None` if it changes files.
    address: Option<Target<'static>>,
    silence: Option<Silence>,
    charge: Charge,
}

impl Judge<'_> {
    /// For an effect that has just been ruled unexplained.
    pub(super) fn begin_streak(&mut self, scene: &Scene, charge: Charge) {
        let Scene { time, effect, .. } = *scene;
        let is_connect = is_bare_connect(effect);
        self.streak =
            ((is_connect || effect.kind.changes_a_file()) && self.calls.is_none_near(scene)).then(|| Streak {
                process: effect.process,
                address: is_connect.then(|| effect.target.to_static()),
                silence: self.telemetry.silence_at(time, false),
                charge,
            });
    }

    /// Charges the effect as the one before it, if the rules could say nothing else.
    pub(super) fn extend_streak(&mut self, scene: &Scene) -> Option<Charge> {
        let Scene { time, effect, outer, .. } = *scene;
        let streak = self.streak.as_ref().filter(|streak| streak.process == effect.process)?;
        let is_alike = match &streak.address {
            Some(address) => is_bare_connect(effect) && effect.target == *address && self.proxies.is_empty(),
            None => {
                effect.kind.changes_a_file()
                    && surroundings::rule_for(effect, self.network(scene)).is_none()
                    && self.profiles.rule_for(outer.profiles, effect, &self.launch.setup.folders).is_none()
            }
        };
        let is_same = is_alike
            && self.held.is_empty()
            && self.calls.is_none_near(scene)
            && self.wait(time.plus(LONGEST_WAIT)).is_ok()
            && self.telemetry.silence_at(time, false) == streak.silence;
        let (charge, is_listed) = is_same.then_some((streak.charge, streak.address.is_some()))?;
        self.findings.weigh(charge, effect);
        if is_listed {
            self.findings.entry(charge.finding).finding.effect_count += 1
        } else {
            self.findings.add(charge.finding, 1, &effect.target)
        }
        self.note_unclaimed(scene, charge.finding);
        Some(charge)
    }
}

/// Its address is all that the rules could go by.
fn is_bare_connect(effect: &Effect) -> bool {
    effect.kind == EffectKind::Connect && effect.hosts.is_empty() && effect.marks.is_empty()
}
