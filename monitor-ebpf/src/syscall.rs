//! How the probes read a syscall. The sensor fills these in for the machine, so one object serves any ABI.

use bytemuck::{NoUninit, Pod, Zeroable};

use crate::record::Kind;

/// Syscall numbers are below this.
pub const NUMBERS: usize = 512;

/// The native calls, then the 32-bit ones.
pub type Calls = [Call; 2 * NUMBERS];

/// Where a call's number and arguments are, as offsets into `pt_regs`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Registers {
    pub number: u32,
    pub native: [u32; 6],
    pub compat: [u32; 6],
    /// The word of `task_struct`, and the bit in it, that says that the call is a 32-bit one.
    pub compat_word: u32,
    pub compat_bit: u32,
}

/// What a call does, and which of its arguments hold what.
#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub struct Call {
    pub operation: Operation,
    /// What an [`Operation::Change`] is recorded as.
    pub kind: Kind,
    pub target: Operands,
    pub source: Operands,
    pub flags: u8,
    pub _padding: u8,
    pub marks: u16,
    /// If this bit is among the flags, `flag_marks` are flipped.
    pub flag: u16,
    pub flag_marks: u16,
}

/// A descriptor, and a name that starts from it.
#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub struct Operands {
    pub descriptor: u8,
    pub name: u8,
}

pub const RENAME_EXCHANGE: u16 = 0x2;
pub const AT_SYMLINK_NOFOLLOW: u16 = 0x100;
pub const AT_REMOVEDIR: u16 = 0x200;
pub const AT_SYMLINK_FOLLOW: u16 = 0x400;

/// Stands for an argument that the call lacks, and reads as 0.
pub const ABSENT: u8 = 6;
/// Stands for an argument that the call lacks, and reads as `AT_FDCWD`.
pub const WORKING_FOLDER: u8 = 7;

#[derive(Clone, Copy, PartialEq, Eq, NoUninit)]
#[repr(u8)]
pub enum Operation {
    Ignore,
    Exec,
    Open,
    /// `openat2`, whose flags are behind a pointer.
    OpenHow,
    /// `creat`, whose flags are implied.
    OpenNew,
    Write,
    /// `fallocate`, which returns no length.
    Allocate,
    /// `mmap`, whose protection is the argument before its flags.
    Map,
    /// The first 32-bit `mmap`, whose arguments are behind a pointer.
    MapIndirect,
    Protect,
    Ioctl,
    /// `io_submit`.
    Submit,
    /// Changes the file that the operands name or, without a name, the descriptor's.
    Change,
    Mount,
    Bind,
    Listen,
    /// `ptrace`, whose request is its flags. The pid stands in the descriptor's place, here and in `ReachPid`.
    Trace,
    ReachPid,
    ReachPidfd,
    /// The address's length is the argument after it, here and in `SendTo`.
    Connect,
    SendTo,
    SendMessage,
    SendMessages,
    /// The 32-bit `socketcall`, whose arguments are behind a pointer.
    Socket,
}

impl Operands {
    pub const NONE: Self = Self { descriptor: ABSENT, name: ABSENT };
}

impl Call {
    pub const IGNORED: Self = Self {
        operation: Operation::Ignore,
        kind: Kind::Write,
        target: Operands::NONE,
        source: Operands::NONE,
        flags: ABSENT,
        _padding: 0,
        marks: 0,
        flag: 0,
        flag_marks: 0,
    };
}
