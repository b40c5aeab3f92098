//! Staged records, kept until their outcomes come.

use eyewit_core::model::ProcessId;
use foldhash::HashMap;

/// There is one for each operation under way, so the number of threads and io_uring requests bounds them.
#[derive(Default)]
pub struct Stages {
    waiting: HashMap<u64, (ProcessId, Vec<u8>)>,
    /// So that a record costs no allocation.
    spare: Vec<u8>,
}

impl Stages {
    /// Returns an earlier record with that key, whose outcome never came.
    pub fn put(&mut self, key: u64, process: ProcessId, record: &[u8]) -> Option<Vec<u8>> {
        let mut copy = std::mem::take(&mut self.spare);
        record.clone_into(&mut copy);
        self.waiting.insert(key, (process, copy)).map(|(_, earlier)| earlier)
    }

    pub fn take(&mut self, key: u64) -> Option<Vec<u8>> {
        self.waiting.remove(&key).map(|(_, record)| record)
    }

    pub fn recycle(&mut self, record: Vec<u8>) {
        self.spare = record;
    }

    /// Those of one process, or of all.
    pub fn abandon(&mut self, process: Option<ProcessId>) -> Vec<Vec<u8>> {
        if self.waiting.is_empty() {
            return Vec::new();
        }
        let is_due = |_: &u64, (owner, _): &mut (ProcessId, _)| process.is_none_or(|process| process == *owner);
        self.waiting.extract_if(is_due).map(|(_, (_, record))| record).collect()
    }
}
