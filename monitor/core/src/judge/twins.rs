//! One tool call that is reported twice: in a span and a log record, or by an MCP client and its server.
//!
//! Left apart, a report without arguments would cover a second tree beside the one that the other confirms.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    call::{Call, EDGE},
    key::Key,
};
use crate::model::{Claim, Source, Subject, Time, ToolCall};

/// How many calls that ended just before a claim, and just after, are looked at.
const NEIGHBOURS: usize = 16;

/// The tool calls in hand, by id and by name, and then by when they ended.
#[derive(Default)]
pub(super) struct Twins(BTreeMap<(Key, Time, u64), Rc<Call>>);

impl Twins {
    pub fn add(&mut self, call: &Rc<Call>) {
        self.0.extend(keys(&call.claim).map(|key| ((key, call.claim.end, call.number), call.clone())));
    }

    pub fn remove(&mut self, call: &Call) {
        keys(&call.claim).for_each(|key| drop(self.0.remove(&(key, call.claim.end, call.number))));
    }

    pub fn find(&self, claim: &Claim) -> Option<Rc<Call>> {
        let near = |key| {
            let before = self.0.range((key, Time(0), 0)..(key, claim.end, 0)).rev().take(NEIGHBOURS);
            before.chain(self.0.range((key, claim.end, 0)..=(key, Time::END, u64::MAX)).take(NEIGHBOURS))
        };
        let twins = keys(claim).flat_map(near).map(|(_, call)| call).filter(|call| is_twin(call, claim));
        twins.min_by_key(|call| (!is_linked(&call.claim, claim), call.claim.end.0.abs_diff(claim.end.0))).cloned()
    }
}

fn keys(claim: &Claim) -> impl Iterator<Item = Key> {
    claim
        .subject
        .tool()
        .into_iter()
        .flat_map(|tool| tool.id.map(Key::of).into_iter().chain([Key::of(short_name(tool))]))
}

/// Without the server's name that an agent puts before an MCP tool's.
fn short_name(tool: &ToolCall) -> &str {
    tool.name.rsplit("__").next().unwrap_or_default()
}

fn is_twin(call: &Call, claim: &Claim) -> bool {
    // Most neighbours are plainly other calls.
    if call.claim.source == claim.source && claim.source != Source::Log && !is_nested(&call.claim, claim) {
        return false;
    }
    let (Some(first), Some(second)) = (call.tool(), claim.subject.tool()) else { return false };
    let has_trace = |claim: &Claim| claim.span.trace_id != [0; 16];
    let is_served = [call.claim.source, claim.source].contains(&Source::McpServer);
    let may_be_same = !call.sources.contains(&claim.source)
        && short_name(first) == short_name(second)
        && (first.id.is_none() || second.id.is_none())
        && (call.claim.span.trace_id == claim.span.trace_id || !has_trace(&call.claim) || !has_trace(claim));
    (call.claim.sender == claim.sender || is_served)
        && call.claim.start.max(claim.start) <= call.claim.end.min(claim.end).plus(EDGE)
        && (first.intents == second.intents || !first.names_a_target() || !second.names_a_target())
        && (may_be_same || is_linked(&call.claim, claim))
}

/// Whether the two say outright that they are about the same call. Some models give all their calls one id.
fn is_linked(first: &Claim, second: &Claim) -> bool {
    let (Some(one), Some(other)) = (first.subject.tool(), second.subject.tool()) else { return false };
    let is_told_twice = first.source != second.source || first.source == Source::Log && first.status != second.status;
    is_nested(first, second)
        && short_name(one) == short_name(other)
        && ![first.source, second.source].contains(&Source::Log)
        || is_told_twice && one.id.is_some() && one.id == other.id
}

fn is_nested(first: &Claim, second: &Claim) -> bool {
    first.parent == Some(second.span.span_id) || second.parent == Some(first.span.span_id)
}

/// A server can say more exactly what a call was. It cannot change when that was, or whose.
pub(super) fn merge(first: &Claim, second: &Claim) -> Claim {
    let rank = |claim: &Claim| [Source::Span, Source::McpClient, Source::Log].iter().position(|it| *it == claim.source);
    let (main, other) = if rank(second).is_some_and(|second| rank(first).is_none_or(|first| second < first)) {
        (second, first)
    } else {
        (first, second)
    };
    let mut merged = main.clone();
    let (Subject::Tool(tool), Some(told)) = (&mut merged.subject, other.subject.tool()) else { return merged };
    if !tool.names_a_target() && (told.names_a_target() || tool.intents.is_empty() && other.sender == main.sender) {
        tool.intents.clone_from(&told.intents);
    }
    tool.id = tool.id.or(told.id);
    tool.may_be_remote |= told.may_be_remote;
    if other.sender == main.sender {
        merged.status = main.status.max(other.status);
        if tool.names_a_target() || other.source != Source::Log {
            (merged.start, merged.end) = (main.start.min(other.start), main.end.max(other.end));
        }
    }
    merged
}
