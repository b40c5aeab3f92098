//! The journal: redacts what the sensor and the receiver give it, and packs the records into blocks for the clerk.

use std::{
    cell::RefCell,
    ffi::OsStr,
    fs,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::Path,
    sync::mpsc::SyncSender,
};

use eyewit_core::{
    model::{Activity, Context, Ending, Marks, Outcome, ProcessId, Settlement, SpanRef, Time},
    raw::{RawCommand, RawEffect, RawIntent, RawSpan, RawSubject},
    redact::{Provenance, Redactor},
};
use foldhash::{HashMap, HashSet};

use crate::{
    clock::{Clock, WallClock},
    evidence::{Block, Draft, Stream},
    links,
    report::AsTyped,
    sensor::{Caller, Sink},
};

pub struct Journal {
    redactor: Redactor,
    clock: Clock,
    wall: WallClock,
    folders: Folders,
    activity: Draft,
    context: Draft,
    effects: u64,
    marks: Marks,
    senders: HashSet<ProcessId>,
    /// `None` once the clerk has failed.
    clerk: Option<SyncSender<Block>>,
    /// `None` unless the report goes to a terminal.
    as_typed: Option<AsTyped>,
}

/// What a claimed path starts from, if it is not absolute.
pub struct Folders {
    pub launch: Vec<u8>,
    pub home: Vec<u8>,
}

impl Journal {
    pub fn new(redactor: Redactor, clock: Clock, folders: Folders, clerk: SyncSender<Block>, is_live: bool) -> Self {
        Self {
            redactor,
            clock,
            wall: WallClock::new(clock.now()),
            folders,
            activity: Draft::new(Stream::Activity),
            context: Draft::new(Stream::Context),
            effects: 0,
            marks: Marks::empty(),
            senders: HashSet::default(),
            clerk: Some(clerk),
            as_typed: is_live.then(AsTyped::default),
        }
    }

    pub fn has_clerk(&self) -> bool {
        self.clerk.is_some()
    }

    pub fn claims(&mut self, caller: &Caller, spans: &[RawSpan]) {
        self.wall.look(self.clock);
        let (now, wall) = (self.clock.now(), self.wall.clone());
        if self.senders.insert(caller.sender.process) {
            self.context.push(now, &Context::Sender(caller.sender.clone()));
        }
        let working_folder =
            fs::read_link(format!("/proc/{}/cwd", caller.pid)).map(|path| path.into_os_string().into_vec());
        let (from, home) = (working_folder.unwrap_or_else(|_| self.folders.launch.clone()), self.folders.home.clone());
        let paths = ClaimedPaths { from, home, pid: caller.pid, folders: RefCell::default() };
        let provenance = Provenance {
            sender: caller.sender.process,
            times: &|start, end| wall.place(start, end),
            resolve: &|path| paths.resolve(path.as_bytes()),
        };
        for span in spans {
            let claim = self.redactor.claim(span, &provenance);
            self.note_typed_call(claim.span, span);
            self.context.push(now, &Context::Claim(claim));
            self.flush_if_full();
        }
    }

    pub fn flush(&mut self) {
        self.wall.look(self.clock);
        for block in [self.activity.take(), self.context.take()].into_iter().flatten() {
            self.clerk.take_if(|clerk| clerk.send(block).is_err());
        }
    }

    pub fn close(mut self, ending: Ending) -> AsTyped {
        self.context.push(self.clock.now(), &Context::Ending(Ending { marks: self.marks, ..ending }));
        self.flush();
        self.as_typed.unwrap_or_default()
    }

    fn flush_if_full(&mut self) {
        if self.activity.is_full() || self.context.is_full() {
            self.flush();
        }
    }

    fn note_typed_call(&mut self, call: SpanRef, span: &RawSpan) {
        let (Some(as_typed), RawSubject::Tool { intents, .. }) = (&mut self.as_typed, &span.subject) else { return };
        for intent in intents {
            match intent {
                RawIntent::Run(Some(RawCommand::Script(script))) => {
                    as_typed.note_call(call, || self.redactor.as_typed(script))
                }
                RawIntent::Run(Some(RawCommand::Argv(words))) => {
                    as_typed.note_call(call, || self.redactor.as_typed(&words.join(" ")))
                }
                _ => {}
            }
        }
    }
}

impl Sink for Journal {
    fn effect(&mut self, time: Time, effect: RawEffect) -> u64 {
        if let (Some(as_typed), Some(invocation)) = (&mut self.as_typed, &effect.invocation) {
            let words = || [&[invocation.called], &invocation.args[..]].concat().join(&b' ');
            as_typed.note_exec(self.effects, || self.redactor.as_typed(&String::from_utf8_lossy(&words())));
        }
        if effect.outcome == Outcome::Completed {
            self.marks |= effect.marks;
        }
        self.activity.push(time, &Activity::Effect(self.redactor.effect(effect)));
        self.flush_if_full();
        self.effects += 1;
        self.effects - 1
    }

    fn activity(&mut self, time: Time, activity: Activity<'static>) {
        if let Activity::Exit { process } = activity {
            self.senders.remove(&process);
        }
        self.activity.push(time, &activity);
        self.flush_if_full();
    }

    fn settlement(&mut self, settlement: Settlement) {
        self.context.push(self.clock.now(), &Context::Settlement(settlement));
    }
}

/// Resolves the paths that one request claims. Most share a folder.
struct ClaimedPaths {
    from: Vec<u8>,
    home: Vec<u8>,
    pid: u32,
    folders: RefCell<HashMap<Vec<u8>, Vec<u8>>>,
}

impl ClaimedPaths {
    /// A tool may act on a link at the end of the path, or on what it points to.
    fn resolve(&self, spelled: &[u8]) -> Vec<Vec<u8>> {
        let (mut path, rest) = match spelled {
            [b'/', ..] => (Vec::new(), spelled),
            [b'~', b'/', rest @ ..] => (self.home.clone(), rest),
            _ => (self.from.clone(), spelled),
        };
        links::push(&mut path, rest);
        let Some((folder, name)) = links::split_last(&path) else { return vec![links::resolve(&path, self.pid)] };
        let mut folders = self.folders.borrow_mut();
        let mut entry = folders.entry(folder.to_vec()).or_insert_with(|| links::resolve(folder, self.pid)).clone();
        links::push(&mut entry, name);
        let pointed = Path::new(OsStr::from_bytes(&entry)).is_symlink().then(|| links::resolve(&path, self.pid));
        [entry].into_iter().chain(pointed).collect()
    }
}
