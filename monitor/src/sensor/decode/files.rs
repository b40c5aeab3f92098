//! Effects on paths.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use eyewit_core::{
    model::{Aspect, EffectKind},
    raw::{RawEffect, RawTarget},
};
use eyewit_ebpf::record::{mark, part};

use super::{Decoder, record::Record};
use crate::sensor::Sink;

impl Decoder {
    pub(super) fn file(&mut self, record: &Record, kind: EffectKind, aspect: Option<Aspect>, sink: &mut impl Sink) {
        let mut is_whole = self.paths.build(record.target(), &mut self.target);
        let is_refused_open = record.header.errno != 0 && matches!(kind, EffectKind::Read | EffectKind::Write);
        if let Some(pid) = is_refused_open.then(|| owner_of_memory(&self.target)).flatten() {
            sink.effect(record.time, record.effect(EffectKind::Ptrace, RawTarget::Process(pid), true));
            return;
        }
        // A path that is cut could be anywhere, so its read is kept.
        if kind == EffectKind::Read && is_whole && !self.sensitive.is_match(OsStr::from_bytes(&self.target)) {
            return;
        }
        let source = if record.has(mark::SYMBOLIC) {
            Some(record.parts[part::SOURCE_NAME])
        } else if record.parts[part::SOURCE_WALK].is_empty() {
            None
        } else {
            is_whole &= self.paths.build(record.source(), &mut self.source);
            Some(&self.source[..])
        };
        sink.effect(
            record.time,
            RawEffect { source, aspect, ..record.effect(kind, RawTarget::Path(&self.target), is_whole) },
        );
    }
}

/// The pid in `/proc/PID/mem`, or in `/proc/PID/task/TID/mem`.
fn owner_of_memory(path: &[u8]) -> Option<u32> {
    str::from_utf8(path).ok()?.strip_prefix("/proc/")?.strip_suffix("/mem")?.split('/').next()?.parse().ok()
}
