//! Who sends telemetry, and so who the agent is; and whether that telemetry was cut short.

use foldhash::HashMap;

use super::{call::EDGE, tree::Voices};
use crate::model::{Claim, ProcessId, Sender, Source, Subject, Time};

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
    first_tool_start: Option<Time>,
    first_model_end: Option<Time>,
    last_model_end: Option<Time>,
    /// Log records belong to no trace that could close.
    has_logs: bool,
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
        let lower = |first: &mut Option<Time>, time: Time| *first = Some(first.map_or(time, |first| first.min(time)));
        match claim.subject {
            Subject::Tool(_) => lower(&mut self.first_tool_start, claim.start),
            Subject::Model { .. } => {
                lower(&mut self.first_model_end, claim.end);
                self.last_model_end = self.last_model_end.max(Some(claim.end));
            }
            _ => {}
        }
        if claim.source == Source::Log {
            self.has_logs = true;
            return;
        }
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

    /// Whether no tool had yet been called, or `None` if that is not yet known. A model's answer comes before any call.
    pub fn is_before_tools(&self, time: Time, can_wait: bool) -> Option<bool> {
        match self.first_tool_start {
            Some(start) if start.minus(EDGE) <= time => Some(false),
            _ => (!can_wait || self.first_model_end.is_some_and(|end| time < end)).then_some(true),
        }
    }

    /// `is_in_call` says whether a tool call that did report was open.
    pub fn silence_at(&self, time: Time, is_in_call: bool) -> Option<Silence> {
        let Some(last_end) = self.last_end else { return Some(Silence::Absent) };
        // Of the calls that the model asked for last, a slow one may have been lost while a quick one was not.
        let is_in_last_step = self.open_traces > 0 && self.last_model_end.is_some_and(|end| time > end);
        let is_after_all = (self.open_traces > 0 || self.has_logs) && time > last_end && !is_in_call;
        (is_in_last_step || is_after_all).then_some(Silence::CutShort)
    }

    pub fn has_sent_before(&self, process: ProcessId, time: Time) -> bool {
        self.senders.get(&process).is_some_and(|sender| sender.since < time)
    }

    /// Whether a program that this process started at `time` was a step on the way to an agent: an outermost sender.
    pub fn leads_to_agent(&self, process: ProcessId, voices: Voices, time: Time) -> bool {
        let sends = |process: &ProcessId| self.senders.contains_key(process);
        if voices.all().iter().any(|voice| *voice != process && sends(voice)) {
            return false;
        }
        self.senders.values().any(|sender| {
            time < sender.since
                && (sender.process == process || sender.ancestors.contains(&process))
                && !sender.ancestors.iter().any(sends)
        })
    }
}
