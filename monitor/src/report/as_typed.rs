//! Commands as they were typed, less their secrets. They are kept in memory for a live terminal, and go nowhere else.

use eyewit_core::model::SpanRef;
use foldhash::HashMap;

use super::style::shorten;

/// Past these, the report shows commands as the evidence has them.
const MOST_KEPT: usize = 4096;
const LONGEST_CHARS: usize = 100;

#[derive(Default)]
pub struct AsTyped {
    pub(super) calls: HashMap<SpanRef, String>,
    /// By the number of the effect.
    pub(super) execs: HashMap<u64, String>,
}

impl AsTyped {
    pub fn note_call(&mut self, call: SpanRef, command: impl FnOnce() -> String) {
        keep(&mut self.calls, call, command);
    }

    pub fn note_exec(&mut self, effect: u64, command: impl FnOnce() -> String) {
        keep(&mut self.execs, effect, command);
    }
}

fn keep<Key: Eq + std::hash::Hash>(commands: &mut HashMap<Key, String>, key: Key, command: impl FnOnce() -> String) {
    if commands.len() < MOST_KEPT {
        commands.insert(key, shorten(command().trim(), LONGEST_CHARS));
    }
}
