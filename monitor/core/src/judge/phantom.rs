//! Calls that claim success at something observable, of which the kernel saw nothing.
//!
//! An effect may have been put down to a rule or to another call, so this asks what was seen, and not what was credited.

use foldhash::{HashMap, HashSet};

use super::{Judge, call::Call, key::Key};
use crate::{
    model::{Claim, Effect, Endpoint, Host, Intent, Status, Subject, Target, Text, Time},
    profile::ToolKind,
};

const KEPT: usize = 16_384;

#[derive(Default)]
pub(super) struct Sightings {
    /// When each file or command was last seen.
    recent: HashMap<Key, Time>,
    /// Where a connection may still be open, so that a call needs no new one.
    reached: HashSet<Key>,
    /// The spans that have an HTTP or RPC call below them, and so may have had their work done elsewhere.
    clients: HashSet<[u8; 8]>,
    /// Until then something may have gone unseen, or been forgotten.
    pub blind_until: Time,
    /// A persistent shell does some commands with no effect at all.
    pub has_shell: bool,
}

impl Sightings {
    pub fn note(&mut self, time: Time, effect: &Effect) {
        if matches!(effect.target, Target::Inet(_) | Target::Name(_)) {
            return Key::of_effect(effect).for_each(|key| self.note_reached(key));
        }
        if self.recent.len() >= KEPT {
            self.recent.clear();
            self.blind_until = self.blind_until.max(time);
        }
        self.recent.extend(Key::of_effect(effect).map(|key| (key, time)));
    }

    pub fn note_reached(&mut self, key: Key) {
        if self.reached.len() < KEPT {
            self.reached.insert(key);
        }
    }

    pub fn note_claim(&mut self, claim: &Claim) {
        if let (Subject::Request { .. }, Some(parent)) = (&claim.subject, claim.parent) {
            if self.clients.len() >= KEPT {
                self.clients.clear();
                self.blind_until = self.blind_until.max(claim.end);
            }
            self.clients.insert(parent);
        }
    }

    /// Where a name's lookup was out of sight, any connection to its port may have been to it.
    pub fn has_reached(&self, server: &Endpoint) -> bool {
        let may_be_unnamed = matches!(&server.host, Host::Name(name) if **name != *"localhost");
        self.reached.len() >= KEPT
            || self.reached.contains(&Key::of_endpoint(server))
            || may_be_unnamed && self.reached.contains(&Key::of(server.port))
    }
}

impl Judge<'_> {
    /// For a call that has been retired with nothing standing against it.
    pub(super) fn check_for_phantom(&mut self, call: &Call) {
        let (Some(tool), Some(stack), seen) = (call.tool(), call.stack.get(), &self.sightings) else { return };
        let is_observable =
            stack.tool.map_or(tool.is_clear, |tool| tool.kind != ToolKind::Remote) && !tool.may_be_remote;
        if call.account.fulfilled.get()
            || call.claim.status != Status::Succeeded
            || !is_observable
            || call.from <= seen.blind_until
        {
            return;
        }
        let is_local = !seen.clients.contains(&call.claim.span.span_id);
        let was_seen = |intent: &Intent| match intent {
            Intent::Reach(Some(server)) => seen.has_reached(server) || !self.launch.proxies.is_empty(),
            _ => Key::of_intent(intent).iter().any(|key| seen.recent.get(key).is_some_and(|time| *time >= call.from)),
        };
        let promised = call.intents().iter().filter_map(|intent| match intent {
            Intent::Run(Some(_)) if is_local && !seen.has_shell => Some(("ran", intent)),
            Intent::Change(Some(_)) if is_local => Some(("changed", intent)),
            Intent::Remove(Some(_)) if is_local => Some(("removed", intent)),
            Intent::Reach(Some(_)) => Some(("reached", intent)),
            _ => None,
        });
        if let Some((deed, intent)) = promised.clone().next().filter(|_| !promised.clone().any(|(_, to)| was_seen(to)))
        {
            self.findings.note_phantom(call.claim.start, call.reference(), deed, Text::composed(intent.to_string()));
        }
    }
}
