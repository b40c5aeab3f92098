//! What the kernel saw, in the order in which it saw it.

use std::{fmt, net::SocketAddr};

use serde::{Deserialize, Serialize};

use super::{Argv, ProcessId, Text, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity<'a> {
    /// Effects are numbered from 0, in the order of this stream.
    Effect(#[serde(borrow)] Effect<'a>),
    /// `parent` is `None` for the launched command, and for a process whose fork was not seen.
    Fork {
        process: ProcessId,
        parent: Option<ProcessId>,
        pid: u32,
    },
    Exit {
        process: ProcessId,
    },
    Gap(Gap),
}

/// One thing that a process of the workload did or tried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect<'a> {
    pub process: ProcessId,
    pub kind: EffectKind,
    pub outcome: Outcome,
    /// 0 unless the outcome is an error.
    pub errno: u8,
    pub marks: Marks,
    #[serde(borrow)]
    pub target: Target<'a>,
    /// The old path of a rename, or what a link points to.
    #[serde(borrow)]
    pub source: Option<Target<'a>>,
    /// Present on an exec that completed.
    pub invocation: Option<Box<Invocation>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub argv: Argv,
    /// The binary that ran, if the target is a script.
    pub interpreter: Option<Text<'static>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target<'a> {
    Path(#[serde(borrow, deserialize_with = "Text::borrowed")] Text<'a>),
    Inet(SocketAddr),
    /// A socket's path, or `@` and its abstract name.
    Unix(#[serde(borrow, deserialize_with = "Text::borrowed")] Text<'a>),
}

words! {
    EffectKind {
        Exec = "exec",
        Connect = "connect",
        Create = "create",
        Write = "write",
        Truncate = "truncate",
        Delete = "delete",
        Rename = "rename",
        Link = "link",
    }
}

words! {
    Outcome {
        Completed = "completed",
        /// Refused for lack of permission.
        Denied = "denied",
        Failed = "failed",
        /// Begun, with no result seen.
        Attempted = "attempted",
    }
}

bitflags::bitflags! {
    /// What else is known of an effect, or is not.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Marks: u16 {
        /// A path or the arguments are incomplete.
        const CUT = 1 << 0;
        /// A path or address was read from the caller's memory, which the caller could have changed.
        const UNVERIFIED = 1 << 1;
        /// The file had been deleted, or never had a name.
        const UNLINKED = 1 << 2;
        const FOLDER = 1 << 3;
        /// A fork or exec in the process's ancestry was lost.
        const ORPHANED = 1 << 4;
        const SYMBOLIC = 1 << 5;
        /// The rename swapped its source and target.
        const EXCHANGE = 1 << 6;
    }
}

/// An interval in which eyewit could not see everything. It ends at the time of its record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gap {
    /// The ring was full.
    Overflow { since: Time, effects: u64, others: u64 },
    /// The kernel did not run a probe this many times, for this workload or another process.
    Skipped { since: Time, count: u64 },
    /// These processes were still running when the watch ended.
    Outlived { processes: Vec<ProcessId> },
    /// The witness died, and what it had not yet stored is lost.
    Abandoned,
}

impl Effect<'_> {
    /// Whether it replaced its process's program.
    pub fn starts_program(&self) -> bool {
        self.invocation.is_some()
    }
}

impl Target<'_> {
    pub fn path(&self) -> Option<&Text<'_>> {
        match self {
            Self::Path(path) => Some(path),
            Self::Inet(_) | Self::Unix(_) => None,
        }
    }

    pub fn to_text(&self) -> Text<'static> {
        Text::composed(self.to_string())
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => f.write_str(path),
            Self::Inet(address) => address.fmt(f),
            Self::Unix(path) => write!(f, "unix:{path}"),
        }
    }
}
