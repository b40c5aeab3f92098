//! What the bench asks the meter for, and what the meter answers, one JSON object a line.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// An operation of the workload.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ValueEnum)]
pub enum Kind {
    Exec,
    Create,
    Churn,
    Connect,
    Write,
    Read,
    Syscall,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Monitor {
    /// Nothing watches
    Bare,
    Auditd,
    /// bpftrace on syscall tracepoints
    Bpftrace,
    /// bpftrace on the kernel's security functions
    BpftraceFentry,
    /// eyewit with the vfs hook set
    Eyewit,
    EyewitSyscall,
    /// eyewit with the vfs hook set, watching some other process
    Unwatched,
    UnwatchedSyscall,
}

impl Monitor {
    /// The hook set, if this is eyewit.
    pub fn hooks(self) -> Option<&'static str> {
        match self {
            Self::Eyewit | Self::Unwatched => Some("vfs"),
            Self::EyewitSyscall | Self::UnwatchedSyscall => Some("syscall"),
            Self::Bare | Self::Auditd | Self::Bpftrace | Self::BpftraceFentry => None,
        }
    }
}

/// A value's name on the command line.
pub fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// What one operation costs under one monitor.
#[derive(Serialize, Deserialize)]
pub struct Cost {
    pub kind: Kind,
    /// The operation's own instructions included.
    pub instructions: f64,
    /// Absent where an operation is not an event.
    pub bytes_per_event: Option<f64>,
}

/// eyewit in real time.
#[derive(Serialize, Deserialize)]
pub struct Burst {
    pub effects: u64,
    /// How long the producer took.
    pub produced_ms: f64,
    /// How long the whole run took.
    pub stored_ms: f64,
    pub peak: Memory,
    /// The median time from starting `run` to its command's first output.
    pub start_up_ms: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Memory {
    /// The launcher's and the witness's proportional set sizes, less their views of BPF maps.
    pub process_bytes: u64,
    pub map_bytes: u64,
}

impl Memory {
    pub fn bytes(self) -> u64 {
        self.process_bytes + self.map_bytes
    }
}
