//! How the `syscall` hook set reads a call. The sensor fills these in for the machine, so one object serves any ABI.

use bytemuck::{NoUninit, Pod, Zeroable};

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
    pub target: Operands,
    pub source: Operands,
    pub flags: u8,
}

/// A descriptor, and a name that starts from it.
#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub struct Operands {
    pub descriptor: u8,
    pub name: u8,
}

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
    Ioctl,
    Truncate,
    MakeNode,
    MakeFolder,
    Delete,
    DeleteFolder,
    Rename,
    Link,
    Symlink,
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
    pub const IGNORED: Self =
        Self { operation: Operation::Ignore, target: Operands::NONE, source: Operands::NONE, flags: ABSENT };
}
