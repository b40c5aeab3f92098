//! The calls that can explain an effect, from their arrival until the judge has passed their end.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, VecDeque},
    rc::Rc,
    time::Duration,
};

use foldhash::HashSet;

use super::{
    call::{Call, Stack},
    fit::Fit,
    key::Key,
    scene::Scene,
    twins::{self, Twins},
};
use crate::model::{Claim, EffectKind, ProcessId, SpanRef, Subject, Time, ToolCall};

/// Effects come in the order in which they were settled, and a connection waits for its handshake.
const DISORDER: Duration = Duration::from_secs(1);
/// With this much in hand the judge stops waiting, so as to pass some. At a quarter more it takes no new calls.
const CROWD_BYTES: usize = 16 << 20;
const PAST_BYTES: usize = 1 << 20;
/// At least this many spans are remembered, which is more than can be in hand.
const SPANS_KEPT: usize = 65_536;
/// How many reports of one call are taken.
const MOST_REPORTS: usize = 8;

#[derive(Default)]
pub(super) struct Calls {
    /// By `from`.
    upcoming: BTreeMap<(Time, u64), Rc<Call>>,
    /// By `until`. Of calls that fit alike, the one that ends first has the fewest other effects to choose from.
    open: BTreeMap<(Time, u64), Rc<Call>>,
    /// The open calls again, by what they name.
    named: BTreeMap<(Key, Time, u64), Rc<Call>>,
    /// The open calls that may yet start a tree.
    unspent: BTreeMap<(Time, u64), Rc<Call>>,
    /// How many open tool calls name a target.
    exact: usize,
    /// The tool calls that retired last, the latest first. A background job or a second report may yet refer to them.
    past: VecDeque<Rc<Call>>,
    past_bytes: usize,
    twins: Twins,
    /// Exporters retry, and a repeat must not explain a second effect. The newer set is first.
    spans: [HashSet<SpanRef>; 2],
    arrivals: u64,
    size_bytes: usize,
    /// Until then, no call opens or retires.
    quiet_until: Time,
}

/// What became of a claim.
pub(super) struct Added {
    pub call: Rc<Call>,
    /// The span that the call no longer goes by, if it was reported before.
    pub merged: Option<SpanRef>,
}

impl Calls {
    pub fn add(&mut self, claim: Claim) -> Option<Added> {
        let explains_nothing = matches!(claim.subject, Subject::Step { .. } | Subject::Other);
        if explains_nothing || self.size_bytes >= CROWD_BYTES + CROWD_BYTES / 4 || self.is_repeat(claim.span) {
            return None;
        }
        self.arrivals += 1;
        let (call, merged) = match self.twins.find(&claim).filter(|twin| twin.sources.len() < MOST_REPORTS) {
            Some(twin) => {
                self.remove(&twin);
                self.twins.remove(&twin);
                let (both, sources) =
                    (twins::merge(&twin.claim, &claim), [&twin.sources[..], &[claim.source]].concat());
                let other = if both.span == claim.span { twin.claim.span } else { claim.span };
                (Call::new(both, self.arrivals, sources, twin.account.clone()), Some(other))
            }
            None => {
                let sources = vec![claim.source];
                (Call::new(claim, self.arrivals, sources, Rc::default()), None)
            }
        };
        Some(Added { call: self.insert(call), merged })
    }

    /// For a sender that has started a program, and so has other profiles than when its calls were opened.
    pub fn reopen(&mut self, sender: ProcessId) {
        for call in self.open.values().filter(|call| call.claim.sender == sender).cloned().collect::<Vec<_>>() {
            self.remove(&call);
            self.insert(Call::new(call.claim.clone(), call.number, call.sources.clone(), call.account.clone()));
        }
    }

    fn insert(&mut self, call: Call) -> Rc<Call> {
        let call = Rc::new(call);
        self.size_bytes += call.size_bytes();
        self.quiet_until = self.quiet_until.min(call.from);
        self.twins.add(&call);
        self.upcoming.insert((call.from, call.number), call.clone());
        call
    }

    fn is_repeat(&mut self, span: SpanRef) -> bool {
        let [newer, older] = &mut self.spans;
        if newer.len() >= SPANS_KEPT {
            *older = std::mem::take(newer);
        }
        older.contains(&span) || !newer.insert(span)
    }

    fn remove(&mut self, call: &Call) {
        let was_open = self.open.remove(&(call.until, call.number)).is_some();
        if was_open {
            self.unspent.remove(&(call.until, call.number));
            self.exact -= usize::from(call.tool().is_some_and(ToolCall::names_a_target));
            Key::of_call(call).into_iter().for_each(|key| drop(self.named.remove(&(key, call.until, call.number))));
        }
        if was_open || self.upcoming.remove(&(call.from, call.number)).is_some() {
            self.size_bytes -= call.size_bytes();
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.size_bytes >= CROWD_BYTES
    }

    pub fn is_quiet_at(&self, time: Time) -> bool {
        time < self.quiet_until
    }

    /// Opens the calls that have begun, and returns those that no effect from `time` on can fall in.
    pub fn pass(&mut self, time: Time, stack_of: impl Fn(&Claim) -> Option<Stack>) -> Vec<Rc<Call>> {
        while let Some(call) = self.upcoming.first_entry().filter(|next| next.key().0 <= time).map(|next| next.remove())
        {
            if let Some(stack) = stack_of(&call.claim) {
                call.stack.get_or_init(|| stack);
            }
            self.named
                .extend(Key::of_call(&call).into_iter().map(|key| ((key, call.until, call.number), call.clone())));
            if call.may_yet_run() || call.claim.subject == Subject::Handshake {
                self.unspent.insert((call.until, call.number), call.clone());
            }
            self.exact += usize::from(call.tool().is_some_and(ToolCall::names_a_target));
            self.open.insert((call.until, call.number), call);
        }
        let retired: Vec<_> =
            self.open.values().take_while(|call| call.until.plus(DISORDER) <= time).cloned().collect();
        retired.iter().for_each(|call| self.retire(call));
        let opening = self.upcoming.first_key_value().map_or(Time::END, |(_, call)| call.from);
        self.quiet_until = self.open.values().next().map_or(opening, |call| call.until.plus(DISORDER).min(opening));
        retired
    }

    fn retire(&mut self, call: &Rc<Call>) {
        self.remove(call);
        if call.tool().is_some() {
            self.past_bytes += call.size_bytes();
            self.past.push_front(call.clone());
        }
        while let Some(oldest) = self.past.pop_back_if(|_| self.past_bytes > PAST_BYTES) {
            self.past_bytes -= oldest.size_bytes();
            self.twins.remove(&oldest);
        }
    }

    /// The calls that could be behind an effect, the first to end first.
    pub fn around<'s>(&'s self, scene: &'s Scene) -> impl Iterator<Item = &'s Rc<Call>> + Clone {
        let earliest = scene.earliest();
        let past = self.past.iter().take_while(move |call| earliest <= call.until);
        past.chain(self.open.range((earliest, 0)..).map(|(_, call)| call)).filter(|call| scene.admits(call))
    }

    /// The one of them that fits best, given that none of [`Self::naming`] is confirmed. Of equals, the first to end.
    pub fn best<'s>(&'s self, scene: &'s Scene, fit: impl Fn(&Call) -> Option<Fit>) -> Option<(&'s Rc<Call>, Fit)> {
        let fitted = |call: &'s Rc<Call>| Some((call, fit(call).filter(|_| scene.admits(call))?));
        let (effect, earliest) = (scene.effect, scene.earliest());
        let is_recent = self.is_after_the_past(scene) && scene.outer.shell.is_none();
        // In these two cases nothing can fit better than the first that covers it.
        let first = |calls: &'s BTreeMap<_, _>| calls.range((earliest, 0)..).map(|(_, call)| call).find_map(fitted);
        match effect.kind {
            EffectKind::Exec if is_recent => first(&self.unspent),
            kind if kind.changes_a_file() && is_recent && self.exact == 0 => first(&self.open),
            _ => self
                .around(scene)
                .filter_map(fitted)
                .max_by_key(|(call, fit)| (*fit, Reverse((call.until, call.number)))),
        }
    }

    pub fn note_spent(&mut self, call: &Call) {
        if !call.may_yet_run() {
            self.unspent.remove(&(call.until, call.number));
        }
    }

    /// Whether no call could be behind an effect at that time, of this process or any other.
    pub fn is_none_near(&self, scene: &Scene) -> bool {
        self.open.is_empty() && self.is_after_the_past(scene)
    }

    /// Whether every retired call had ended before the effect could begin.
    fn is_after_the_past(&self, scene: &Scene) -> bool {
        self.past.front().is_none_or(|call| call.until < scene.earliest())
    }

    /// Those of them that may name its very target, found without looking at the rest.
    pub fn naming<'s>(&'s self, scene: &'s Scene) -> impl Iterator<Item = &'s Rc<Call>> {
        let under = |key| self.named.range((key, scene.earliest(), 0)..=(key, Time::END, u64::MAX));
        Key::of_effect(scene.effect).flat_map(under).map(|(_, call)| call).filter(|call| scene.admits(call))
    }

    /// The tool call in hand that is closest to a time.
    pub fn nearest_tool(&self, time: Time) -> Option<&Rc<Call>> {
        let next = self.upcoming.values().find(|call| call.tool().is_some());
        let tools = self.open.values().filter(|call| call.tool().is_some()).chain(self.past.front()).chain(next);
        tools.min_by_key(|call| time.since(call.claim.end).max(call.claim.start.since(time)))
    }
}
