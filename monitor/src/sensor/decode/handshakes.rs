//! TCP handshakes: joining each start with its end, and remembering who connected to the receiver.

use std::{net::SocketAddr, time::Duration};

use eyewit_core::model::{Marks, ProcessId, Sender, Time};
use foldhash::HashMap;

/// How long an effect is kept back for its outcome. After that it is stored as `attempted`, and settled later.
const PATIENCE: Duration = Duration::from_millis(200);
/// Past this many slow handshakes, more stay `attempted`.
const MOST_UNSETTLED: usize = 4096;

#[derive(Clone, Copy)]
pub struct Dial {
    pub time: Time,
    pub process: ProcessId,
    pub marks: Marks,
    pub remote: SocketAddr,
}

/// A process that connected to the receiver.
pub struct Caller {
    pub sender: Sender,
    pub pid: u32,
    /// The receiver's number for the connection, once it has asked.
    connection: Option<u64>,
}

/// Each is keyed by its socket's address in the kernel.
#[derive(Default)]
pub struct Handshakes {
    waiting: HashMap<u64, Dial>,
    /// With the number of the effect that each was stored as.
    unsettled: HashMap<u64, (Dial, u64)>,
    callers: HashMap<SocketAddr, Caller>,
}

impl Handshakes {
    /// Returns an earlier handshake of that socket whose end was lost.
    pub fn begin(&mut self, socket: u64, dial: Dial) -> Option<Dial> {
        self.unsettled.remove(&socket);
        self.waiting.insert(socket, dial)
    }

    /// Returns the handshake, and its effect's number if it has been stored.
    pub fn end(&mut self, socket: u64) -> Option<(Dial, Option<u64>)> {
        let waiting = self.waiting.remove(&socket).map(|dial| (dial, None));
        waiting.or_else(|| self.unsettled.remove(&socket).map(|(dial, effect)| (dial, Some(effect))))
    }

    pub fn take_overdue(&mut self, now: Time) -> Vec<(u64, Dial)> {
        self.take(|dial| dial.time.plus(PATIENCE) <= now)
    }

    pub fn take_of(&mut self, process: ProcessId) -> Vec<(u64, Dial)> {
        self.take(|dial| dial.process == process)
    }

    fn take(&mut self, is_due: impl Fn(&Dial) -> bool) -> Vec<(u64, Dial)> {
        if self.waiting.is_empty() {
            return Vec::new();
        }
        let mut due: Vec<_> = self.waiting.extract_if(|_, dial| is_due(dial)).collect();
        due.sort_by_key(|(_, dial)| dial.time);
        due
    }

    pub fn leave_unsettled(&mut self, socket: u64, dial: Dial, effect: u64) {
        if self.unsettled.len() < MOST_UNSETTLED {
            self.unsettled.insert(socket, (dial, effect));
        }
    }

    pub fn add_caller(&mut self, local: SocketAddr, sender: Sender, pid: u32) {
        self.callers.insert(local, Caller { sender, pid, connection: None });
    }

    /// An address stands for one connection, so a stranger who reuses the port is not taken for the caller.
    pub fn caller(&mut self, peer: SocketAddr, connection: u64) -> Option<&Caller> {
        let caller = self.callers.get_mut(&SocketAddr::new(peer.ip().to_canonical(), peer.port()))?;
        (*caller.connection.get_or_insert(connection) == connection).then_some(caller)
    }
}
