//! An exec that completed: what really ran, with which arguments, and through which interpreter.

use eyewit_core::{
    model::{EffectKind, Marks},
    raw::{RawEffect, RawInvocation, RawTarget},
};
use eyewit_ebpf::record::{mark, part};

use super::{Decoder, paths::Spelling, record::Record};
use crate::{links, sensor::Sink};

/// The options of glibc's and musl's loaders that take a value, and after which they still run a program.
const LOADER_OPTIONS: [&[u8]; 7] = [
    b"--argv0",
    b"--audit",
    b"--glibc-hwcaps-mask",
    b"--glibc-hwcaps-prepend",
    b"--inhibit-rpath",
    b"--library-path",
    b"--preload",
];

impl Decoder {
    pub(super) fn exec(&mut self, record: &Record, sink: &mut impl Sink) {
        // Its connections were made by the program that it is leaving.
        self.give_up(|handshakes| handshakes.take_of(record.process), sink);

        let argv = self.processes.take_argv(record.process);
        let mut is_whole = argv.len() as u64 == record.header.detail;
        if record.has(mark::ANONYMOUS) {
            let label = record.parts[part::TARGET_WALK];
            self.target = [b"/", label.strip_suffix(b"/").unwrap_or(label)].concat();
        } else {
            is_whole &= self.paths.build(record.target(), &mut self.target);
        }

        let (&walked, called) = record.parts[part::SOURCE_NAME].split_first().unwrap_or((&0, &[]));
        let mut args: Vec<_> = argv.strip_suffix(b"\0").unwrap_or(&argv).split(|&byte| byte == 0).skip(1).collect();
        // The kernel has put a script's interpreter, its option and the script's path before the script's arguments.
        let hosted = if record.has(mark::SCRIPT) {
            Some((called, args.iter().position(|word| *word == called).map_or(args.len(), |at| at + 1)))
        } else if record.has(mark::LOADER) && is_system_loader(&self.target) {
            loaded_program(&args).map(|at| (args[at], at + 1))
        } else {
            None
        };
        let Some((called, skipped)) = hosted else {
            let invocation = Some(RawInvocation { called, args, interpreter: None });
            sink.effect(
                record.time,
                RawEffect { invocation, ..record.effect(EffectKind::Exec, RawTarget::Path(&self.target), is_whole) },
            );
            return;
        };

        args.drain(..skipped);
        if record.has(mark::LOADER) && called.starts_with(b"/") {
            self.source = links::resolve(called, record.header.pid);
        } else {
            let name = if record.has(mark::SCRIPT) { called.get(walked.into()..).unwrap_or_default() } else { called };
            is_whole &= self.paths.build(Spelling { name, follows: true, ..record.source() }, &mut self.source);
        }
        let invocation = Some(RawInvocation { called, args, interpreter: Some(&self.target) });
        let mut effect = record.effect(EffectKind::Exec, RawTarget::Path(&self.source), is_whole);
        // The interpreter opens it by name.
        effect.marks |= Marks::UNVERIFIED;
        sink.effect(record.time, RawEffect { invocation, file: None, ..effect });
    }
}

/// A program elsewhere may only be named like one.
fn is_system_loader(path: &[u8]) -> bool {
    let name = links::split_last(path).map_or(path, |(_, name)| name);
    (path.starts_with(b"/usr/lib") || path.starts_with(b"/lib")) && name.windows(3).any(|part| part == b".so")
}

/// Which of a loader's arguments it runs. With `--list`, `--verify` and the like, that is none.
fn loaded_program(args: &[&[u8]]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += match *args.get(at)? {
            option if LOADER_OPTIONS.contains(&option) => 2,
            b"--inhibit-cache" | b"--" => 1,
            // A bare name is looked for as a library is, and not in the working folder.
            other => return (!other.starts_with(b"--") && other.contains(&b'/')).then_some(at),
        };
    }
}
