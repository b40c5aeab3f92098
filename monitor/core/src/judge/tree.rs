//! The live processes, and the standing that each passes on at a fork. So a background job stays with its call.

use std::rc::Rc;

use foldhash::HashMap;

use super::{call::Call, findings::Charge};
use crate::{
    model::{CaseId, ProcessId, Text, Time, Verdict},
    profile::Selection,
};

const DEPARTED_KEPT: usize = 4096;

#[derive(Clone, Default)]
pub(super) struct Process {
    pub program: Rc<Text<'static>>,
    pub forked: Time,
    pub standing: Standing,
}

#[derive(Clone, Default)]
pub(super) enum Standing {
    /// The command that was launched, before its exec.
    Starting,
    /// Each of its effects needs explaining.
    Outer(Outer),
    /// In the tree of a call. `at_most` is `confirmed` if the call's command could be checked, and `covered` if not.
    Called { call: Rc<Call>, at_most: Verdict },
    /// In the tree of a hook.
    Excused(CaseId),
    /// In a tree that nothing explains.
    Accused(Charge),
    /// Its ancestry was not seen.
    #[default]
    Unknown,
}

/// An agent, a launcher, a tool server, a persistent shell or a helper, or a fork of one that has started no program.
#[derive(Clone, Copy)]
pub(super) struct Outer {
    pub voices: Voices,
    pub profiles: Selection,
    /// Whether its own claims count. A helper's and a shell's do not.
    pub speaks: bool,
    /// Whether it outlives calls, so that each of its forks starts afresh.
    pub is_anchor: bool,
    /// When its line was forked from the nearest anchor.
    pub branched: Time,
    /// The persistent shell that it is, or is a fork of.
    pub shell: Option<ProcessId>,
    /// Whether it is `env`, as the interpreter of a script, and so has yet to start the real one.
    pub is_env: bool,
    /// Until then it is a tool server's start script, which may put the server in its place.
    pub starting_until: Time,
}

/// The processes whose claims can explain an outer process's effects.
#[derive(Clone, Copy)]
pub(super) struct Voices {
    pub own: ProcessId,
    pub parent: ProcessId,
    /// The nearest that started a program and speaks for itself.
    pub origin: ProcessId,
    /// The agent that a tool server works for.
    pub patron: ProcessId,
}

#[derive(Default)]
pub(super) struct Tree {
    live: HashMap<ProcessId, Process>,
    /// The profiles of anchors that have exited, whose last claims may be heard after that.
    departed: HashMap<ProcessId, Selection>,
    root: Option<ProcessId>,
    unknown: Process,
}

impl Voices {
    pub fn of(origin: ProcessId, patron: ProcessId) -> Self {
        Self { own: origin, parent: origin, origin, patron }
    }

    pub fn all(self) -> [ProcessId; 4] {
        [self.own, self.parent, self.origin, self.patron]
    }
}

impl Outer {
    /// A program that speaks for itself, and takes calls from `patron` too.
    pub fn anchor(process: ProcessId, patron: ProcessId, profiles: Selection) -> Self {
        let (voices, (branched, shell, is_env, starting_until)) = (Voices::of(process, patron), Default::default());
        Self { voices, profiles, speaks: true, is_anchor: true, branched, shell, is_env, starting_until }
    }
}

impl Tree {
    pub fn get(&self, process: ProcessId) -> &Process {
        self.live.get(&process).unwrap_or(&self.unknown)
    }

    pub fn is_root(&self, process: ProcessId) -> bool {
        self.root == Some(process)
    }

    /// `None` unless the process's claims count.
    pub fn profiles_of_sender(&self, process: ProcessId) -> Option<Selection> {
        match self.get(process).standing {
            Standing::Outer(outer) => outer.speaks.then_some(outer.profiles),
            _ => self.departed.get(&process).copied(),
        }
    }

    pub fn fork(&mut self, process: ProcessId, parent: Option<ProcessId>, time: Time) {
        let mut child = Process { forked: time, ..parent.map_or(&self.unknown, |parent| self.get(parent)).clone() };
        if let Standing::Outer(outer) = &mut child.standing {
            if outer.speaks {
                (outer.voices.parent, outer.voices.own) = (outer.voices.own, process);
            }
            if outer.is_anchor {
                outer.branched = time;
            }
            (outer.is_anchor, outer.is_env, outer.starting_until) = Default::default();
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
        if let Some(Process { standing: Standing::Outer(outer), .. }) = self.live.remove(&process)
            && outer.is_anchor
            && outer.speaks
            && self.departed.len() < DEPARTED_KEPT
        {
            self.departed.insert(process, outer.profiles);
        }
    }
}
