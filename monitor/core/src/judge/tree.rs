//! The live processes, and the standing that each passes on at a fork. So a background job stays with its call.

use std::rc::Rc;

use foldhash::HashMap;

use super::{calls::Call, findings::Charge};
use crate::{
    model::{ProcessId, Text, Time, Verdict},
    profile::Wrapper,
};

#[derive(Clone)]
pub(super) struct Process {
    pub program: Rc<Text<'static>>,
    pub forked: Time,
    pub standing: Standing,
}

#[derive(Clone)]
pub(super) enum Standing {
    /// The command that was launched, before its exec.
    Starting,
    /// An agent or a launcher, or a fork of one that has started no program. Each of its effects needs explaining.
    Outer { voices: Voices, wrapper: Option<Wrapper> },
    /// In the tree of a call. `at_most` is `confirmed` if the call's command could be checked, and `covered` if not.
    Called { call: Rc<Call>, at_most: Verdict },
    /// In a tree that nothing explains.
    Accused(Charge),
    /// Its ancestry was not seen.
    Unknown,
}

/// The processes whose claims can explain an outer process's effects: those that run the same image.
#[derive(Clone, Copy)]
pub(super) struct Voices {
    pub own: ProcessId,
    pub parent: ProcessId,
    /// The nearest that started a program.
    pub origin: ProcessId,
}

#[derive(Default)]
pub(super) struct Tree {
    live: HashMap<ProcessId, Process>,
    root: Option<ProcessId>,
    unknown: Process,
}

impl Default for Process {
    fn default() -> Self {
        Self { program: Rc::default(), forked: Time::default(), standing: Standing::Unknown }
    }
}

impl Voices {
    pub fn alone(process: ProcessId) -> Self {
        Self { own: process, parent: process, origin: process }
    }

    pub fn all(self) -> [ProcessId; 3] {
        [self.own, self.parent, self.origin]
    }
}

impl Tree {
    pub fn get(&self, process: ProcessId) -> &Process {
        self.live.get(&process).unwrap_or(&self.unknown)
    }

    pub fn is_root(&self, process: ProcessId) -> bool {
        self.root == Some(process)
    }

    pub fn fork(&mut self, process: ProcessId, parent: Option<ProcessId>, time: Time) {
        let mut child = Process { forked: time, ..parent.map_or(&self.unknown, |parent| self.get(parent)).clone() };
        if let Standing::Outer { voices, .. } = &mut child.standing {
            *voices = Voices { own: process, parent: voices.own, origin: voices.origin };
        }
        if *self.root.get_or_insert(process) == process {
            child.standing = Standing::Starting;
        }
        self.live.insert(process, child);
    }

    /// `standing` is `None` if it stays as it was.
    pub fn exec(&mut self, process: ProcessId, program: Text<'static>, standing: Option<Standing>) {
        if let Some(process) = self.live.get_mut(&process) {
            process.program = Rc::new(program);
            if let Some(standing) = standing {
                process.standing = standing;
            }
        }
    }

    pub fn exit(&mut self, process: ProcessId) {
        self.live.remove(&process);
    }
}
