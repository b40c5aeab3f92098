//! An effect of the agent, or of a process that works for it, with all that decides which calls it can belong to.

use super::{
    call::Call,
    tree::{Outer, Process},
};
use crate::model::{Effect, EffectKind, Time};

#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub time: Time,
    pub effect: &'a Effect<'a>,
    pub outer: Outer,
    /// Earlier times at which its call may have been open.
    pub forks: [Time; 2],
    /// Whether the process's claims were all sent by the program that this effect starts.
    pub precedes_its_claims: bool,
}

impl<'a> Scene<'a> {
    /// A tree belongs to the call that was open at its fork, or at its exec. So does what a shell's background job does.
    pub fn new(time: Time, effect: &'a Effect<'a>, process: &Process, outer: Outer, has_sent: bool) -> Self {
        let is_exec = effect.kind == EffectKind::Exec;
        let forks = if (is_exec || outer.shell.is_some()) && !outer.is_anchor {
            [process.forked, outer.branched]
        } else {
            [time; 2]
        };
        Self { time, effect, outer, forks, precedes_its_claims: is_exec && !has_sent }
    }

    pub fn earliest(&self) -> Time {
        self.time.min(self.forks[0]).min(self.forks[1])
    }

    /// Whether the call was open, and its sender speaks for the process. No program can explain its own start.
    pub fn admits(&self, call: &Call) -> bool {
        let sender = call.claim.sender;
        (call.spans(self.time) || self.forks.iter().any(|fork| call.spans(*fork)))
            && self.outer.voices.all().contains(&sender)
            && !(call.is_served() && sender == self.outer.voices.origin)
            && !(self.precedes_its_claims && sender == self.effect.process)
    }
}
