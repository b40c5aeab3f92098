//! The workload's live processes, as far as the sensor needs them.

use std::{iter, sync::Arc};

use eyewit_core::model::ProcessId;
use foldhash::HashMap;

/// An agent is never this far below the launched command. Deeper ancestors are skipped, so that chains stay short.
const DEEPEST: usize = 64;

#[derive(Default)]
pub struct Processes {
    live: HashMap<ProcessId, Process>,
    by_pid: HashMap<u32, ProcessId>,
}

struct Process {
    lineage: Arc<Lineage>,
    pid: u32,
    /// The arguments of an exec whose own record is yet to come.
    argv: Vec<u8>,
}

struct Lineage {
    process: ProcessId,
    parent: Option<Arc<Lineage>>,
    depth: usize,
}

impl Processes {
    /// Returns the parent, if it is known.
    pub fn fork(&mut self, process: ProcessId, parent: ProcessId, pid: u32) -> Option<ProcessId> {
        let known = self.live.get(&parent).map(|parent| &parent.lineage);
        let above = known
            .and_then(|lineage| if lineage.depth < DEEPEST { Some(lineage.clone()) } else { lineage.parent.clone() });
        let parent = known.map(|lineage| lineage.process);
        let depth = above.as_ref().map_or(0, |above| above.depth + 1);
        self.live.insert(
            process,
            Process { lineage: Arc::new(Lineage { process, parent: above, depth }), pid, argv: Vec::new() },
        );
        self.by_pid.insert(pid, process);
        parent
    }

    /// Returns whether it was live. Threads that end together can each report the exit.
    pub fn exit(&mut self, process: ProcessId) -> bool {
        self.live.remove(&process).inspect(|gone| _ = self.by_pid.remove(&gone.pid)).is_some()
    }

    pub fn with_pid(&self, pid: u32) -> Option<ProcessId> {
        self.by_pid.get(&pid).copied()
    }

    pub fn is_live(&self, process: ProcessId) -> bool {
        self.live.contains_key(&process)
    }

    pub fn live(&self) -> impl Iterator<Item = ProcessId> {
        self.live.keys().copied()
    }

    pub fn ancestors(&self, process: ProcessId) -> Vec<ProcessId> {
        let parent = self.live.get(&process).and_then(|process| process.lineage.parent.as_deref());
        iter::successors(parent, |lineage| lineage.parent.as_deref()).map(|lineage| lineage.process).collect()
    }

    pub fn add_argv(&mut self, process: ProcessId, offset: u64, bytes: &[u8]) {
        if let Some(Process { argv, .. }) = self.live.get_mut(&process) {
            argv.truncate(offset as usize);
            argv.extend_from_slice(bytes);
        }
    }

    pub fn take_argv(&mut self, process: ProcessId) -> Vec<u8> {
        self.live.get_mut(&process).map(|process| std::mem::take(&mut process.argv)).unwrap_or_default()
    }
}
