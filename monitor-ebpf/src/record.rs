//! The records in the ring. Each is a [`Header`], then up to four parts whose lengths the header gives.
//!
//! A file is told as a *walk* and a *name*. The walk is the kernel's own path: its components from the leaf to the root of
//! the file system, each followed by `/`, then an [`Anchor`]. The name, if any, is a path as the caller spelled it, which
//! starts from the walk. A socket address is a name that holds a `sockaddr`.
//!
//! Where a path can only be told before an operation, and its result only after, the record is *staged*: a
//! [`Kind::Outcome`] with the same `detail` completes it.

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

pub const RING_BYTES: u32 = 8 << 20;
/// The last stretch of the ring is kept for the process tree, so that a flood of file events cannot cost it an event.
pub const RING_RESERVE_BYTES: u32 = RING_BYTES / 8;
/// The longest walk or name.
pub const PATH_BYTES: usize = 4096;
/// Arguments past this many bytes are left out, and the exec is marked as cut.
pub const ARGV_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern, NoUninit)]
#[repr(u8)]
pub enum Kind {
    /// `detail` is the parent's id, or 0 for a process that entered the workload from outside.
    Fork,
    Exit,
    /// The process was moved out of the workload's cgroup.
    Escape,
    /// Completes a staged record with its `errno` and, if that had none, its `file`.
    Outcome,
    /// The target name is a stretch of the arguments of the `Exec` that follows, and `detail` is its offset.
    Argv,
    /// The target is the binary, the source is the file as named to `execve`, and `detail` is the arguments' length. The
    /// source name's first byte says how many of the others the source walk stands for.
    Exec,
    /// A TCP handshake began. `detail` tells the socket.
    Dial,
    /// That handshake ended, with `errno`. The target name is the local address.
    Answer,
    /// Any other connection or first datagram, with its outcome. `detail` is the socket's family.
    Connect,
    Listen,
    /// Bytes that were sent to port 53. `detail` tells the socket, the target name is a [`Packet`], and the source name
    /// is the bytes. It has no `process`, and for TCP no `pid`.
    Query,
    /// Likewise, from port 53.
    Reply,
    Create,
    Write,
    Truncate,
    Delete,
    Rename,
    Link,
    Mode,
    Owner,
    Xattr,
    /// A file that passed the sieve was opened to be read.
    Read,
    Mount,
    Unmount,
    Pivot,
    /// `detail` is the pid of the process that was reached into.
    Trace,
}

impl Kind {
    /// Whether it is no effect, but tells how to read others.
    pub const fn is_context(self) -> bool {
        matches!(self, Self::Fork | Self::Exit | Self::Escape | Self::Outcome | Self::Argv | Self::Answer | Self::Reply)
    }
}

/// The `errno` of an operation whose result was not seen.
pub const UNSEEN: u8 = 254;
/// The `errno` of an [`Kind::Outcome`] that says that the staged record was no attempt at an effect.
pub const VOID: u8 = 255;

/// The bits of [`Header::marks`].
pub mod mark {
    /// A path or the arguments are incomplete.
    pub const CUT: u16 = 1 << 0;
    /// A name came from the caller's memory, where another thread can change it.
    pub const UNVERIFIED: u16 = 1 << 1;
    /// The target has no name in its folder any more, or never had one.
    pub const UNLINKED: u16 = 1 << 2;
    /// The target is in no file system: a memfd. Its walk is its label, with no anchor.
    pub const ANONYMOUS: u16 = 1 << 3;
    pub const FOLDER: u16 = 1 << 4;
    /// The source of an exec is a script, and the target is its interpreter.
    pub const SCRIPT: u16 = 1 << 5;
    /// A fork or exec in this process's ancestry was lost.
    pub const ORPHANED: u16 = 1 << 6;
    /// A link is symbolic, and its source name is its text.
    pub const SYMBOLIC: u16 = 1 << 7;
    /// A rename swapped its source and target.
    pub const EXCHANGE: u16 = 1 << 8;
    pub const STAGED: u16 = 1 << 9;
    /// The call acts on what a link at the end of the target name points to.
    pub const FOLLOW: u16 = 1 << 10;
    pub const FOLLOW_SOURCE: u16 = 1 << 11;
    /// The target of an exec may be the dynamic loader, and the source walk is the working folder.
    pub const LOADER: u16 = 1 << 12;
    /// A walk began in a file system that the workload did not start with.
    pub const LATER_MOUNT: u16 = 1 << 13;
}

/// Indexes of [`Header::parts`], in the order in which the parts follow the header.
pub mod part {
    pub const TARGET_WALK: usize = 0;
    pub const TARGET_NAME: usize = 1;
    pub const SOURCE_WALK: usize = 2;
    pub const SOURCE_NAME: usize = 3;
}

#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct Header {
    /// `CLOCK_BOOTTIME`, which neither steps nor stops in a suspend.
    pub time_ns: u64,
    /// Unlike a pid, never reused.
    pub process: u64,
    pub detail: u64,
    pub pid: u32,
    pub kind: Kind,
    pub errno: u8,
    pub marks: u16,
    pub parts: [u16; 4],
    pub file: FileState,
}

/// A file's identity, and its state before the effect.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FileState {
    pub inode: u64,
    pub size: u64,
    pub device: u32,
    pub mode: u16,
    /// Bits of [`known`].
    pub known: u16,
}

/// The bits of [`FileState::known`].
pub mod known {
    pub const IDENTITY: u16 = 1 << 0;
    pub const EXISTED: u16 = 1 << 1;
    pub const SIZE: u16 = 1 << 2;
    pub const MODE: u16 = 1 << 3;
    pub const ALL: u16 = IDENTITY | EXISTED | SIZE | MODE;
}

/// Where some bytes of DNS went to or came from.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Packet {
    /// An IPv4 address is given as IPv4-mapped.
    pub server: [u8; 16],
    /// The inode number of the socket's network namespace.
    pub network: u32,
    /// TCP's number for the first of the bytes.
    pub sequence: u32,
    pub is_stream: u32,
}

/// Where a walk ended: the root of this file system, reached through this mount.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Anchor {
    /// In the kernel's encoding: the major number, then 20 bits of minor.
    pub device: u32,
    pub mount_id: u32,
}

/// What the probes could not put in the ring for one workload, since it was first watched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Losses {
    pub effects: u64,
    /// Forks, exits and other records that are no effects.
    pub others: u64,
    /// Requests that the hooks could not follow, and that may have been effects.
    pub unfollowed: u64,
    pub last_ns: u64,
}
