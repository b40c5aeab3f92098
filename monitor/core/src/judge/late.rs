//! Claims that come after the judge stopped waiting for them. They mark a finding, and never remove it.

use std::collections::VecDeque;

use super::{Judge, call::Call, fit, scene::Scene, tree::Outer};
use crate::model::{Effect, Time};

const KEPT: usize = 256;

/// The latest effects that began a finding, or added to one, while more telemetry could still come.
#[derive(Default)]
pub(super) struct Unclaimed(VecDeque<Accused>);

struct Accused {
    time: Time,
    effect: Effect<'static>,
    outer: Outer,
    forks: [Time; 2],
    precedes_its_claims: bool,
    finding: u32,
}

impl Judge<'_> {
    pub(super) fn note_unclaimed(&mut self, scene: &Scene, finding: u32) {
        let Scene { time, effect, outer, forks, precedes_its_claims } = *scene;
        if self.now < Time::END {
            self.unclaimed.0.truncate(KEPT - 1);
            let effect = effect.to_static();
            self.unclaimed.0.push_front(Accused { time, effect, outer, forks, precedes_its_claims, finding });
        }
    }

    pub(super) fn mark_late(&mut self, call: &Call) {
        let is_in_reach = |accused: &&Accused| call.from <= accused.time && !call.is_refused();
        let explained = self.unclaimed.0.iter().take_while(is_in_reach).filter(|accused| {
            let Accused { time, ref effect, outer, forks, precedes_its_claims, .. } = **accused;
            let scene = Scene { time, effect, outer, forks, precedes_its_claims };
            scene.admits(call) && fit::of(call, &scene, self.network(&scene)).is_some()
        });
        for finding in explained.map(|accused| accused.finding).collect::<Vec<_>>() {
            self.findings.entry(finding).finding.reported_late = true;
            call.account.fulfilled.set(true);
        }
    }
}
