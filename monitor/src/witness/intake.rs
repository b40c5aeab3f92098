//! The intake: the one thread that takes the sensor's records and the receiver's spans, and gives both to the journal.

use std::{
    os::fd::AsFd,
    sync::{
        Arc,
        mpsc::{self, Receiver, SyncSender, TryRecvError},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use eyewit_core::model::Ending;
use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::eventfd::{EfdFlags, EventFd},
};

use super::journal::Journal;
use crate::{
    receiver::{Busy, Delivery, Tally},
    report::AsTyped,
    sensor::{Drained, Sensor},
};

/// How often blocks go to the clerk, and losses are read.
const TICK: Duration = Duration::from_millis(500);
/// How long records gather in the ring once there are some, so that one wake-up serves many.
const NAP: Duration = Duration::from_millis(5);
/// How long processes that outlive the command are waited for.
const LINGER: Duration = Duration::from_secs(2);
const INBOX_SIZE: usize = 16;

enum Message {
    Delivery(Delivery),
    /// Its sender is dropped when the workload is empty, or has had its time.
    Linger(SyncSender<()>),
    End(Tally),
}

#[derive(Clone)]
pub struct Inbox {
    messages: SyncSender<Message>,
    bell: Arc<EventFd>,
}

pub struct Intake {
    sensor: Sensor,
    journal: Journal,
    messages: Receiver<Message>,
    bell: Arc<EventFd>,
    foreign_requests: u64,
}

impl Inbox {
    pub fn deliver(&self, delivery: Delivery) -> Result<(), Busy> {
        self.messages.try_send(Message::Delivery(delivery)).map_err(|_| Busy)?;
        self.ring();
        Ok(())
    }

    pub fn wait_for_stragglers(&self) {
        let (done, finished) = mpsc::sync_channel(0);
        self.post(Message::Linger(done));
        finished.iter().for_each(drop);
    }

    pub fn end(&self, tally: Tally) {
        self.post(Message::End(tally));
    }

    /// If the intake has failed, joining it says why.
    fn post(&self, message: Message) {
        drop(self.messages.send(message));
        self.ring();
    }

    fn ring(&self) {
        // The counter cannot fill, and the next tick would serve.
        let _ = self.bell.write(1);
    }
}

impl Intake {
    pub fn new(sensor: Sensor, journal: Journal) -> Result<(Self, Inbox)> {
        let (sender, messages) = mpsc::sync_channel(INBOX_SIZE);
        let bell = Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?);
        let inbox = Inbox { messages: sender, bell: bell.clone() };
        Ok((Self { sensor, journal, messages, bell, foreign_requests: 0 }, inbox))
    }

    pub fn run(mut self) -> Result<AsTyped> {
        let (mut next_tick, mut lingering) = (Instant::now() + TICK, None);
        let tally = loop {
            let drained = self.sensor.drain(&mut self.journal)?;
            let mut is_idle = false;
            match self.messages.try_recv() {
                Ok(Message::Delivery(delivery)) => self.take(delivery)?,
                Ok(Message::Linger(done)) => lingering = Some((done, Instant::now() + LINGER)),
                Ok(Message::End(tally)) => break tally,
                Err(TryRecvError::Empty) if self.journal.has_clerk() => is_idle = true,
                Err(_) => break Tally::default(),
            }
            let now = Instant::now();
            lingering.take_if(|(_, until)| !self.sensor.has_processes() || *until <= now);
            if now >= next_tick {
                self.sensor.tick(&mut self.journal)?;
                self.journal.flush();
                next_tick = now + TICK;
            }
            match drained {
                Drained::All if is_idle => thread::sleep(NAP),
                Drained::Nothing if is_idle => self.sleep(next_tick - now)?,
                _ => {}
            }
        };
        self.sensor.stop(&mut self.journal)?;
        self.sensor.leave_until_exit();
        let Tally { refused_requests, relay_failures, unknown_records } = tally;
        let (foreign_requests, refused_requests) =
            (self.foreign_requests, refused_requests.saturating_sub(self.foreign_requests));
        Ok(self.journal.close(Ending {
            refused_requests,
            foreign_requests,
            relay_failures,
            unknown_records,
            ..Ending::default()
        }))
    }

    fn sleep(&self, most: Duration) -> Result<()> {
        let mut sources = [self.sensor.as_fd(), self.bell.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
        poll(&mut sources, PollTimeout::from(most.as_millis() as u16 + 1))?;
        if sources[1].any() == Some(true) {
            self.bell.read()?;
        }
        Ok(())
    }

    /// Telemetry counts only if the kernel saw a process of the workload open the connection that carried it.
    fn take(&mut self, delivery: Delivery) -> Result<()> {
        let Delivery { connection, peer, spans, from_workload } = delivery;
        // The record of that connection is in the ring by now, but perhaps behind others.
        self.sensor.drain_ring(&mut self.journal, |sensor| sensor.caller(peer, connection).is_some())?;
        let caller = self.sensor.caller(peer, connection);
        match caller {
            Some(caller) => self.journal.claims(caller, &spans),
            None => self.foreign_requests += 1,
        }
        // The client may have given up.
        let _ = from_workload.send(caller.is_some());
        Ok(())
    }
}
