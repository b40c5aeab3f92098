//! Effects on sockets, and the DNS questions that pass through them.

use std::net::SocketAddr;

use anyhow::{Result, anyhow};
use eyewit_core::{
    model::{EffectKind, Marks, Outcome, ProcessId, Sender, Settlement, Time},
    raw::{RawEffect, RawTarget},
};
use eyewit_ebpf::record::{Kind, Packet, part};

use super::{
    Decoder,
    address::Address,
    handshakes::{Dial, Handshakes},
    paths::Spelling,
    record::Record,
};
use crate::sensor::{Sink, dns};

impl Decoder {
    pub(super) fn dial(&mut self, record: &Record, sink: &mut impl Sink) -> Result<()> {
        let (socket, &Record { time, process, .. }) = (record.header.detail, record);
        let dial = Dial { time, process, marks: record.marks(true), remote: record.inet_address()? };
        if dial.remote.port() == dns::PORT {
            self.dns.open_stream(socket, process);
        }
        if let Some(earlier) = self.handshakes.begin(socket, dial) {
            self.report_dial(earlier, Outcome::Attempted, 0, sink);
        }
        Ok(())
    }

    pub(super) fn answer(&mut self, record: &Record, sink: &mut impl Sink) -> Result<()> {
        let Some((dial, stored)) = self.handshakes.end(record.header.detail) else { return Ok(()) };
        let (outcome, errno) = record.outcome();
        match stored {
            Some(effect) => sink.settlement(Settlement { effect, outcome, errno }),
            None => drop(self.report_dial(dial, outcome, errno, sink)),
        }
        if dial.remote == self.receiver && outcome == Outcome::Completed {
            let sender =
                Sender { process: dial.process, ancestors: self.processes.ancestors(dial.process), since: dial.time };
            self.handshakes.add_caller(record.inet_address()?, sender, record.header.pid);
        }
        Ok(())
    }

    pub fn give_up_on_handshakes(&mut self, now: Time, sink: &mut impl Sink) {
        self.give_up(|handshakes| handshakes.take_overdue(now), sink);
    }

    pub(super) fn give_up(&mut self, take: impl FnOnce(&mut Handshakes) -> Vec<(u64, Dial)>, sink: &mut impl Sink) {
        for (socket, dial) in take(&mut self.handshakes) {
            let effect = self.report_dial(dial, Outcome::Attempted, 0, sink);
            self.handshakes.leave_unsettled(socket, dial, effect);
        }
    }

    fn report_dial(&self, dial: Dial, outcome: Outcome, errno: u8, sink: &mut impl Sink) -> u64 {
        let effect = RawEffect::new(dial.process, EffectKind::Connect, RawTarget::Inet(dial.remote));
        sink.effect(dial.time, self.named(dial.remote, RawEffect { outcome, errno, marks: dial.marks, ..effect }))
    }

    /// Adds what is known of the address that a connect went to.
    fn named<'a>(&'a self, address: SocketAddr, effect: RawEffect<'a>) -> RawEffect<'a> {
        let hosts = self.dns.names.of(address.ip());
        RawEffect { hosts, marks: effect.marks | self.beyond.inet(address, hosts), ..effect }
    }

    pub(super) fn socket(&mut self, record: &Record, kind: EffectKind, sink: &mut impl Sink) {
        let is_connect = kind == EffectKind::Connect;
        let spelling = Spelling { follows: is_connect, ..record.target() };
        let is_whole = match record.address() {
            Some(Address::Inet(address)) => {
                let effect = record.effect(kind, RawTarget::Inet(address), true);
                sink.effect(record.time, if is_connect { self.named(address, effect) } else { effect });
                return;
            }
            Some(Address::UnixAbstract(name)) => {
                self.target = [b"@", name].concat();
                true
            }
            Some(Address::UnixPath(name)) => self.paths.build(Spelling { name, ..spelling }, &mut self.target),
            // Either the walk is the socket, or the address could not be read and the effect is marked as cut.
            None => self.paths.build(Spelling { name: &[], ..spelling }, &mut self.target),
        };
        let mut effect = record.effect(kind, RawTarget::Unix(&self.target), is_whole);
        if is_connect {
            effect.marks |= self.beyond.unix(&self.target);
        }
        sink.effect(record.time, effect);
    }

    pub(super) fn packet(&mut self, record: &Record, sink: &mut impl Sink) -> Result<()> {
        let packet: Packet = bytemuck::try_pod_read_unaligned(record.parts[part::TARGET_NAME])
            .map_err(|_| anyhow!("the probes sent a packet with no origin"))?;
        let (socket, bytes) = (record.header.detail, record.parts[part::SOURCE_NAME]);
        if record.header.kind == Kind::Reply {
            self.dns.hear_reply(socket, &packet, bytes);
            return Ok(());
        }
        let (dialler, questions) = self.dns.hear_query(socket, &packet, bytes);
        // No process has this id, so the judge takes the question for one that it cannot place.
        let process = dialler.or_else(|| self.processes.with_pid(record.header.pid)).unwrap_or(ProcessId(0));
        for question in questions {
            let marks = if question.is_some() { Marks::empty() } else { Marks::CUT };
            let name = RawTarget::Name(question.as_deref().unwrap_or("…").as_bytes());
            sink.effect(record.time, RawEffect { marks, ..RawEffect::new(process, EffectKind::Dns, name) });
        }
        Ok(())
    }
}
