//! The syscalls that the `syscall` hook set reads, on this machine's architecture.

use anyhow::Result;
use eyewit_ebpf::syscall::{ABSENT, Call, Calls, NUMBERS, Operands, Operation as Op, Registers, WORKING_FOLDER};
use libc::c_long;

use super::btf::Types;

#[cfg(not(target_arch = "x86_64"))]
compile_error!("eyewit's table of syscalls is for x86-64");

const NONE: Operands = Operands::NONE;

const fn descriptor(index: u8) -> Operands {
    Operands { descriptor: index, name: ABSENT }
}

const fn path(index: u8) -> Operands {
    Operands { descriptor: WORKING_FOLDER, name: index }
}

const fn at(descriptor: u8, name: u8) -> Operands {
    Operands { descriptor, name }
}

const fn call(operation: Op, target: Operands, source: Operands, flags: u8) -> Call {
    Call { operation, target, source, flags }
}

/// Each call's native numbers, its 32-bit numbers, and what it does.
const TABLE: &[(&[c_long], &[c_long], Call)] = &[
    (&[libc::SYS_execve], &[11], call(Op::Exec, path(0), NONE, ABSENT)),
    (&[libc::SYS_execveat], &[358], call(Op::Exec, at(0, 1), NONE, ABSENT)),
    (&[libc::SYS_open], &[5], call(Op::Open, path(0), NONE, 1)),
    (&[libc::SYS_openat], &[295], call(Op::Open, at(0, 1), NONE, 2)),
    (&[libc::SYS_open_by_handle_at], &[342], call(Op::Open, descriptor(0), NONE, 2)),
    (&[libc::SYS_openat2], &[437], call(Op::OpenHow, at(0, 1), NONE, 2)),
    (&[libc::SYS_creat], &[8], call(Op::OpenNew, path(0), NONE, ABSENT)),
    (
        &[
            libc::SYS_write,
            libc::SYS_pwrite64,
            libc::SYS_writev,
            libc::SYS_pwritev,
            libc::SYS_pwritev2,
            libc::SYS_sendfile,
        ],
        &[4, 181, 146, 334, 379, 187, 239],
        call(Op::Write, descriptor(0), NONE, ABSENT),
    ),
    (&[libc::SYS_splice, libc::SYS_copy_file_range], &[313, 377], call(Op::Write, descriptor(2), NONE, ABSENT)),
    (&[libc::SYS_fallocate], &[324], call(Op::Allocate, descriptor(0), NONE, ABSENT)),
    (&[libc::SYS_mmap], &[192], call(Op::Map, descriptor(4), NONE, 3)),
    (&[libc::SYS_ioctl], &[54], call(Op::Ioctl, descriptor(0), NONE, 1)),
    (&[libc::SYS_truncate], &[92, 193], call(Op::Truncate, path(0), NONE, ABSENT)),
    (&[libc::SYS_ftruncate], &[93, 194], call(Op::Truncate, descriptor(0), NONE, ABSENT)),
    (&[libc::SYS_mknod], &[14], call(Op::MakeNode, path(0), NONE, ABSENT)),
    (&[libc::SYS_mknodat], &[297], call(Op::MakeNode, at(0, 1), NONE, ABSENT)),
    (&[libc::SYS_mkdir], &[39], call(Op::MakeFolder, path(0), NONE, ABSENT)),
    (&[libc::SYS_mkdirat], &[296], call(Op::MakeFolder, at(0, 1), NONE, ABSENT)),
    (&[libc::SYS_unlink], &[10], call(Op::Delete, path(0), NONE, ABSENT)),
    (&[libc::SYS_unlinkat], &[301], call(Op::Delete, at(0, 1), NONE, 2)),
    (&[libc::SYS_rmdir], &[40], call(Op::DeleteFolder, path(0), NONE, ABSENT)),
    (&[libc::SYS_rename], &[38], call(Op::Rename, path(1), path(0), ABSENT)),
    (&[libc::SYS_renameat], &[302], call(Op::Rename, at(2, 3), at(0, 1), ABSENT)),
    (&[libc::SYS_renameat2], &[353], call(Op::Rename, at(2, 3), at(0, 1), 4)),
    (&[libc::SYS_link], &[9], call(Op::Link, path(1), path(0), ABSENT)),
    (&[libc::SYS_linkat], &[303], call(Op::Link, at(2, 3), at(0, 1), ABSENT)),
    (&[libc::SYS_symlink], &[83], call(Op::Symlink, path(1), path(0), ABSENT)),
    (&[libc::SYS_symlinkat], &[304], call(Op::Symlink, at(1, 2), path(0), ABSENT)),
    (&[libc::SYS_connect], &[362], call(Op::Connect, at(0, 1), NONE, ABSENT)),
    (&[libc::SYS_sendto], &[369], call(Op::SendTo, at(0, 4), NONE, ABSENT)),
    (&[libc::SYS_sendmsg], &[370], call(Op::SendMessage, at(0, 1), NONE, ABSENT)),
    (&[libc::SYS_sendmmsg], &[345], call(Op::SendMessages, at(0, 1), NONE, ABSENT)),
    (&[], &[102], call(Op::Socket, descriptor(0), NONE, ABSENT)),
];

pub fn table() -> Calls {
    let mut calls = [Call::IGNORED; 2 * NUMBERS];
    for (native, compat, call) in TABLE {
        native.iter().for_each(|&number| calls[number as usize] = *call);
        compat.iter().for_each(|&number| calls[NUMBERS + number as usize] = *call);
    }
    calls
}

pub fn registers(types: &Types) -> Result<Registers> {
    /// Set for a 32-bit program's calls, and for `int 0x80` from any.
    const TS_COMPAT: u32 = 0x2;

    let offsets = |names: [&str; 6]| -> Result<[u32; 6]> {
        let mut offsets = [0; 6];
        for (offset, name) in offsets.iter_mut().zip(names) {
            *offset = types.offset(&format!("pt_regs.{name}"))?;
        }
        Ok(offsets)
    };
    Ok(Registers {
        number: types.offset("pt_regs.orig_ax")?,
        native: offsets(["di", "si", "dx", "r10", "r8", "r9"])?,
        compat: offsets(["bx", "cx", "dx", "si", "di", "bp"])?,
        compat_word: types.offset("task_struct.thread_info.status")?,
        compat_bit: TS_COMPAT,
    })
}
