//! The syscalls that the probes read, on this machine's architecture and its 32-bit one.

use anyhow::Result;
use eyewit_ebpf::{
    record::{
        Kind,
        mark::{EXCHANGE, FOLDER, FOLLOW, FOLLOW_SOURCE, SYMBOLIC},
    },
    syscall::{
        ABSENT, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW, Call, Calls, NUMBERS, Operands, Operation as Op,
        RENAME_EXCHANGE, Registers, WORKING_FOLDER,
    },
};
use syscalls::Sysno;
#[cfg(target_arch = "aarch64")]
use syscalls::arm::Sysno as CompatSysno;
#[cfg(target_arch = "x86_64")]
use syscalls::x86::Sysno as CompatSysno;

use super::btf::Types;

const UMOUNT_NOFOLLOW: u16 = 0x8;

const fn descriptor(index: u8) -> Operands {
    Operands { descriptor: index, name: ABSENT }
}

const fn path(index: u8) -> Operands {
    Operands { descriptor: WORKING_FOLDER, name: index }
}

const fn at(descriptor: u8, name: u8) -> Operands {
    Operands { descriptor, name }
}

const fn call(operation: Op, target: Operands, flags: u8) -> Call {
    Call { operation, target, flags, ..Call::IGNORED }
}

const fn change(kind: Kind, target: Operands, marks: u16) -> Call {
    Call { kind, marks, ..call(Op::Change, target, ABSENT) }
}

const fn from(source: Operands, call: Call) -> Call {
    Call { source, ..call }
}

const fn flipped(flags: u8, flag: u16, flag_marks: u16, call: Call) -> Call {
    Call { flags, flag, flag_marks, ..call }
}

/// An attribute of a file whose last link is followed, unless a flag says not to.
const fn attribute_at(kind: Kind, flags: u8) -> Call {
    flipped(flags, AT_SYMLINK_NOFOLLOW, FOLLOW, change(kind, at(0, 1), FOLLOW))
}

/// Calls by name, and what they do. No architecture has them all.
#[rustfmt::skip]
const TABLE: &[(&str, Call)] = &[
    ("execve", call(Op::Exec, path(0), ABSENT)),
    ("execveat", call(Op::Exec, at(0, 1), ABSENT)),

    ("open", call(Op::Open, path(0), 1)),
    ("openat", call(Op::Open, at(0, 1), 2)),
    ("open_by_handle_at", call(Op::Open, descriptor(0), 2)),
    ("openat2", call(Op::OpenHow, at(0, 1), 2)),
    ("creat", call(Op::OpenNew, path(0), ABSENT)),
    ("write pwrite64 writev pwritev pwritev2 sendfile sendfile64 send", call(Op::Write, descriptor(0), ABSENT)),
    ("splice copy_file_range", call(Op::Write, descriptor(2), ABSENT)),
    ("fallocate", call(Op::Allocate, descriptor(0), ABSENT)),
    ("mmap mmap2", call(Op::Map, descriptor(4), 3)),
    ("mprotect pkey_mprotect", call(Op::Protect, Operands::NONE, 2)),
    ("ioctl", call(Op::Ioctl, descriptor(0), 1)),
    ("io_submit", call(Op::Submit, path(2), ABSENT)),

    ("truncate truncate64", change(Kind::Truncate, path(0), FOLLOW)),
    ("ftruncate ftruncate64", change(Kind::Truncate, descriptor(0), 0)),
    ("mknod", change(Kind::Create, path(0), 0)),
    ("mknodat", change(Kind::Create, at(0, 1), 0)),
    ("mkdir", change(Kind::Create, path(0), FOLDER)),
    ("mkdirat", change(Kind::Create, at(0, 1), FOLDER)),
    ("unlink", change(Kind::Delete, path(0), 0)),
    ("unlinkat", flipped(2, AT_REMOVEDIR, FOLDER, change(Kind::Delete, at(0, 1), 0))),
    ("rmdir", change(Kind::Delete, path(0), FOLDER)),
    ("rename", from(path(0), change(Kind::Rename, path(1), 0))),
    ("renameat", from(at(0, 1), change(Kind::Rename, at(2, 3), 0))),
    ("renameat2", flipped(4, RENAME_EXCHANGE, EXCHANGE, from(at(0, 1), change(Kind::Rename, at(2, 3), 0)))),
    ("link", from(path(0), change(Kind::Link, path(1), 0))),
    ("linkat", flipped(4, AT_SYMLINK_FOLLOW, FOLLOW_SOURCE, from(at(0, 1), change(Kind::Link, at(2, 3), 0)))),
    ("symlink", from(path(0), change(Kind::Link, path(1), SYMBOLIC))),
    ("symlinkat", from(path(0), change(Kind::Link, at(1, 2), SYMBOLIC))),

    ("chmod", change(Kind::Mode, path(0), FOLLOW)),
    ("fchmod", change(Kind::Mode, descriptor(0), 0)),
    ("fchmodat", change(Kind::Mode, at(0, 1), FOLLOW)),
    ("fchmodat2", attribute_at(Kind::Mode, 3)),
    ("chown chown32", change(Kind::Owner, path(0), FOLLOW)),
    ("lchown lchown32", change(Kind::Owner, path(0), 0)),
    ("fchown fchown32", change(Kind::Owner, descriptor(0), 0)),
    ("fchownat", attribute_at(Kind::Owner, 4)),
    ("setxattr removexattr", change(Kind::Xattr, path(0), FOLLOW)),
    ("lsetxattr lremovexattr", change(Kind::Xattr, path(0), 0)),
    ("fsetxattr fremovexattr", change(Kind::Xattr, descriptor(0), 0)),
    ("setxattrat removexattrat", attribute_at(Kind::Xattr, 2)),

    ("mount", call(Op::Mount, path(1), 3)),
    ("move_mount", from(at(0, 1), change(Kind::Mount, at(2, 3), 0))),
    ("umount", change(Kind::Unmount, path(0), FOLLOW)),
    ("umount2", flipped(1, UMOUNT_NOFOLLOW, FOLLOW, change(Kind::Unmount, path(0), FOLLOW))),
    ("pivot_root", change(Kind::Pivot, path(0), FOLLOW)),

    ("ptrace", call(Op::Trace, descriptor(1), 0)),
    ("process_vm_readv process_vm_writev", call(Op::ReachPid, descriptor(0), ABSENT)),
    ("pidfd_getfd", call(Op::ReachPidfd, descriptor(0), ABSENT)),

    ("bind", call(Op::Bind, at(0, 1), ABSENT)),
    ("listen", call(Op::Listen, descriptor(0), ABSENT)),
    ("connect", call(Op::Connect, at(0, 1), ABSENT)),
    ("sendto", call(Op::SendTo, at(0, 4), ABSENT)),
    ("sendmsg", call(Op::SendMessage, at(0, 1), ABSENT)),
    ("sendmmsg", call(Op::SendMessages, at(0, 1), ABSENT)),
    ("socketcall", call(Op::Socket, descriptor(0), ABSENT)),
];

fn entries() -> impl Iterator<Item = (&'static str, Call)> {
    TABLE.iter().flat_map(|(names, call)| names.split(' ').map(|name| (name, *call)))
}

pub fn table() -> Calls {
    let mut calls = [Call::IGNORED; 2 * NUMBERS];
    for (name, call) in entries() {
        if let Ok(native) = name.parse::<Sysno>() {
            calls[native.id() as usize] = call;
        }
        if let Ok(compat) = name.parse::<CompatSysno>() {
            calls[NUMBERS + compat.id() as usize] =
                if name == "mmap" { Call { operation: Op::MapIndirect, ..call } } else { call };
        }
    }
    calls
}

#[cfg(target_arch = "x86_64")]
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

#[cfg(target_arch = "aarch64")]
pub fn registers(types: &Types) -> Result<Registers> {
    const TIF_32BIT: u32 = 1 << 22;

    // The result has taken the first argument's register.
    let (first, all) = (types.offset("pt_regs.orig_x0")?, types.offset("pt_regs.regs")?);
    let arguments = std::array::from_fn(|index| if index == 0 { first } else { all + 8 * index as u32 });
    Ok(Registers {
        number: types.offset("pt_regs.syscallno")?,
        native: arguments,
        compat: arguments,
        compat_word: types.offset("task_struct.thread_info.flags")?,
        compat_bit: TIF_32BIT,
    })
}

#[test]
fn every_name_is_a_syscall_somewhere() {
    let is_known =
        |name: &str| name.parse::<syscalls::x86::Sysno>().is_ok() || name.parse::<syscalls::arm::Sysno>().is_ok();
    assert_eq!(entries().map(|(name, _)| name).filter(|name| !is_known(name)).collect::<Vec<_>>(), [""; 0]);
}
