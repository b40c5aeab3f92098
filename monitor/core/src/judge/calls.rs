//! The claims that can explain an effect, from their arrival until the judge has passed their end.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use foldhash::HashSet;

use super::tree::Voices;
use crate::model::{CallRef, Case, CaseId, Claim, Endpoint, Intent, SpanRef, Subject, Text, Time, Verdict};

/// How far outside its span an effect may fall: SDKs round their clocks, and some end a span early.
pub(super) const EDGE: Duration = Duration::from_millis(5);
/// Effects come in the order in which they were settled, and a connection waits for its handshake.
pub(super) const DISORDER: Duration = Duration::from_secs(1);

/// With this many calls in hand the judge stops waiting, so as to pass some. At a quarter more it takes no new ones.
const CROWD: usize = 32_768;
const ENDPOINTS_KEPT: usize = 1024;

pub(super) struct Call {
    pub claim: Claim,
    /// Whether something that it names has happened.
    pub fulfilled: Cell<bool>,
    /// Whether it has its process tree. It explains no second one.
    pub has_run: Cell<bool>,
    /// The first target that it was taken to mean where it could not be checked. It stands for no other.
    pub taken_for: OnceCell<Text<'static>>,
    /// Its cases for the verdicts `confirmed`, `derived` and `covered`.
    pub cases: [OnceCell<CaseId>; 3],
    /// Unreported effects of the kind that it names. If what it names never happens, they happened in its place.
    pub rivals: RefCell<Vec<(CaseId, Case)>>,
}

#[derive(Default)]
pub(super) struct Calls {
    /// By start, and then by arrival.
    upcoming: BTreeMap<(Time, u64), Rc<Call>>,
    open: Vec<Rc<Call>>,
    /// Exporters retry, and a repeat must not explain a second effect.
    spans: HashSet<SpanRef>,
    arrivals: u64,
    /// Where a connection may still be open, so that a call needs no new one.
    reached: Vec<Endpoint>,
}

impl Call {
    pub fn reference(&self) -> CallRef {
        CallRef { span: self.claim.span, tool: self.claim.subject.tool().cloned() }
    }

    pub fn spans(&self, time: Time) -> bool {
        (self.claim.start.minus(EDGE)..=self.claim.end.plus(EDGE)).contains(&time)
    }

    pub fn take_contradictions(&self) -> impl Iterator<Item = (CaseId, Case)> {
        let rivals = if self.fulfilled.get() { Vec::new() } else { self.rivals.take() };
        rivals
            .into_iter()
            .map(|(id, case)| (id, Case { verdict: Verdict::Contradicted, call: Some(self.reference()), ..case }))
    }
}

impl Calls {
    pub fn add(&mut self, claim: Claim) {
        if claim.subject == Subject::Other || self.spans.len() >= CROWD + CROWD / 4 || !self.spans.insert(claim.span) {
            return;
        }
        self.arrivals += 1;
        let key = (claim.start.minus(EDGE), self.arrivals);
        let (fulfilled, has_run, taken_for, cases, rivals) = Default::default();
        self.upcoming.insert(key, Rc::new(Call { claim, fulfilled, has_run, taken_for, cases, rivals }));
    }

    pub fn is_crowded(&self) -> bool {
        self.spans.len() >= CROWD
    }

    pub fn open_until(&mut self, time: Time) {
        while let Some(next) = self.upcoming.first_entry().filter(|next| next.key().0 <= time) {
            self.open.push(next.remove());
        }
    }

    pub fn retire(&mut self, time: Time) -> Vec<Rc<Call>> {
        let retired: Vec<_> = self.open.extract_if(.., |call| call.claim.end.plus(EDGE + DISORDER) < time).collect();
        for call in &retired {
            self.spans.remove(&call.claim.span);
        }
        retired
    }

    /// The calls that were open at either time, and whose sender speaks for the process.
    pub fn around(&self, voices: Voices, times: [Time; 2]) -> impl Iterator<Item = &Rc<Call>> + Clone {
        let speaks = move |call: &Call| voices.all().contains(&call.claim.sender);
        self.open.iter().filter(move |call| times.iter().any(|time| call.spans(*time)) && speaks(call))
    }

    pub fn note_reached(&mut self, call: &Call) {
        for intent in call.claim.subject.intents() {
            if let Intent::Reach(Some(endpoint)) = intent
                && self.reached.len() < ENDPOINTS_KEPT
                && !self.reached.contains(endpoint)
            {
                self.reached.push(endpoint.clone());
            }
        }
    }

    pub fn has_reached(&self, endpoint: &Endpoint) -> bool {
        self.reached.contains(endpoint)
    }
}
