//! Reaching into another process: tracing it, or taking its memory or descriptors.

use eyewit_ebpf::{
    layout::Field,
    record::{Header, Kind, mark},
};

use crate::{fold::Repeat, kernel::Object, pid::Pid, record, watch::Actor};

global! {
    /// A profiler reaches in thousands of times a second, so repeats are folded.
    pub fn report(actor: &Actor, pid: u32, errno: u8, marks: u16) {
        let repeat = Repeat::of(actor, pid.into(), errno.into());
        if !repeat.is_recent() {
            repeat.note();
            let header = record::header(actor, Kind::Trace, pid.into());
            record::submit(actor, &Header { errno, marks: header.marks | marks, ..header });
        }
    }
}

/// Reports nothing if the process is the caller's own.
#[inline(always)]
pub fn report_other(actor: &Actor, other: Pid, errno: u8) {
    if other != Pid::of_process(Object::current_task()) {
        report(actor, other.number(), errno, 0);
    }
}

/// `number` is as the caller's pid namespace has it, and in any other than eyewit's would name the wrong process.
#[inline(always)]
pub fn report_numbered(actor: &Actor, number: u32, errno: u8) {
    let own = Pid::of_process(Object::current_task());
    if number != own.own_number() {
        let (pid, marks) = if own.is_in_our_namespace() { (number, 0) } else { (0, mark::UNVERIFIED) };
        report(actor, pid, errno, marks);
    }
}

/// For a file named `mem`. Returns whether it is a process's memory, wherever its `/proc` is mounted.
#[inline(always)]
pub fn report_memory_file(actor: &Actor, inode: Object) -> bool {
    const PROC_SUPER_MAGIC: u64 = 0x9fa0;

    let is_proc = inode.read::<Object>(Field::InodeSuperblock).read::<u64>(Field::SuperblockMagic) == PROC_SUPER_MAGIC;
    if is_proc {
        report_other(actor, Pid(inode.container(Field::ProcInode).read(Field::ProcPid)), 0);
    }
    is_proc
}

/// The process behind a pidfd, which older kernels keep in the file and newer ones in its inode.
#[inline(always)]
pub fn behind_pidfd(file: Object) -> Pid {
    let in_inode: Object = file.read::<Object>(Field::FileInode).read(Field::InodePrivate);
    Pid(if in_inode.is_null() { file.read(Field::FilePrivate) } else { in_inode })
}
