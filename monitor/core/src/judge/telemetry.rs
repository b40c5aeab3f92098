//! Who sends telemetry, and so who the agent is; and whether that telemetry was cut short.

use foldhash::HashMap;

use super::tree::Voices;
use crate::model::{Claim, ProcessId, Sender, Time};

/// Past these, more senders are not taken for agents, and closed traces are forgotten.
const SENDERS_KEPT: usize = 4096;
const TRACES_KEPT: usize = 16_384;

#[derive(Default)]
pub(super) struct Telemetry {
    senders: HashMap<ProcessId, Sender>,
    /// Whether each trace's root has arrived.
    traces: HashMap<[u8; 16], bool>,
    open_traces: usize,
    last_end: Option<Time>,
}

/// Why the telemetry cannot speak for a time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Silence {
    Absent,
    CutShort,
}

impl Telemetry {
    pub fn add_sender(&mut self, sender: Sender) {
        if self.senders.len() < SENDERS_KEPT {
            self.senders.entry(sender.process).or_insert(sender);
        }
    }

    pub fn note(&mut self, claim: &Claim) {
        self.last_end = self.last_end.max(Some(claim.end));
        if self.traces.len() >= TRACES_KEPT {
            self.traces.retain(|_, closed| !*closed && self.open_traces < TRACES_KEPT / 2);
            self.open_traces = self.traces.len();
        }
        let closed = self.traces.entry(claim.span.trace_id).or_insert_with(|| {
            self.open_traces += 1;
            false
        });
        if claim.is_root && !std::mem::replace(closed, true) {
            self.open_traces -= 1;
        }
    }

    pub fn silence_at(&self, time: Time) -> Option<Silence> {
        match self.last_end {
            None => Some(Silence::Absent),
            Some(last_end) => (time > last_end && self.open_traces > 0).then_some(Silence::CutShort),
        }
    }

    /// Whether a program that this process started at `time` was a step on the way to an agent: an outermost sender.
    pub fn leads_to_agent(&self, voices: Voices, time: Time) -> bool {
        let sends = |process: &ProcessId| self.senders.contains_key(process);
        if voices.all().iter().any(|voice| *voice != voices.own && sends(voice)) {
            return false;
        }
        self.senders.values().any(|sender| {
            time < sender.since
                && (sender.process == voices.own || sender.ancestors.contains(&voices.own))
                && !sender.ancestors.iter().any(sends)
        })
    }
}
