//! A sandbox's proxy: a command connects to the agent, and the agent connects onward in the command's place.

use std::{collections::VecDeque, rc::Rc, time::Duration};

use super::call::Call;
use crate::model::{Effect, EffectKind, Target, Time};

const KEPT: usize = 64;
/// How long the proxy may take over one connection, asking the user included.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Proxies {
    sockets: VecDeque<Target<'static>>,
    /// The connections that commands have made to them, and that have not been passed on.
    waiting: VecDeque<(Time, Rc<Call>)>,
}

impl Proxies {
    pub fn add(&mut self, socket: &Target) {
        // The first are the agent's own, which last. The later ones come and go with each command's sandbox.
        if self.sockets.len() >= KEPT {
            self.sockets.remove(KEPT / 4);
        }
        self.sockets.push_back(socket.to_static());
    }

    pub fn is_empty(&self) -> bool {
        self.sockets.is_empty()
    }

    pub fn is_to_one(&self, effect: &Effect) -> bool {
        effect.kind == EffectKind::Connect && self.sockets.iter().any(|socket| *socket == effect.target)
    }

    pub fn note_command(&mut self, time: Time, call: &Rc<Call>) {
        self.waiting.truncate(KEPT - 1);
        self.waiting.push_front((time, call.clone()));
    }

    /// The place in the queue, and the call, of the connection that this effect of the agent may be passing on.
    pub fn behind(&self, time: Time, effect: &Effect) -> Option<(usize, &Rc<Call>)> {
        let is_outward =
            matches!((effect.kind, &effect.target), (EffectKind::Connect, Target::Inet(_)) | (EffectKind::Dns, _));
        let index = self.waiting.iter().rposition(|(since, _)| is_outward && time <= since.plus(PATIENCE))?;
        Some((index, &self.waiting[index].1))
    }

    pub fn pass_on(&mut self, index: usize) {
        self.waiting.truncate(index);
    }
}
