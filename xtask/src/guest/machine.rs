//! The machines that a guest can be: an architecture, and one of Debian's kernels for it.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::apt;
use crate::host::{Host, walk};

/// By Debian's names.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Architecture {
    Amd64,
    Arm64,
}

/// A series of Debian's cloud kernels.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kernel {
    #[value(name = "6.1")]
    V6_1,
    #[value(name = "6.12")]
    V6_12,
}

fn name(value: &impl ValueEnum, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str(value.to_possible_value().ok_or(fmt::Error)?.get_name())
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        name(self, f)
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        name(self, f)
    }
}

impl Architecture {
    /// The emulator, and its package.
    pub(super) fn qemu(self) -> (&'static str, &'static str) {
        match self {
            Self::Amd64 => ("qemu-system-x86_64", "qemu-system-x86"),
            Self::Arm64 => ("qemu-system-aarch64", "qemu-system-arm"),
        }
    }

    /// QEMU's options for a board with three serial ports, and what the kernel and `init.sh` are told of them.
    pub(super) fn board(self) -> (&'static str, &'static str) {
        match self {
            Self::Amd64 => (
                "-cpu max -serial chardev:console -serial chardev:output -serial chardev:verdict",
                "console=ttyS0 output=/dev/ttyS1 verdict=/dev/ttyS2",
            ),
            // `max` has pointer authentication, which is very slow to emulate.
            Self::Arm64 => (
                "-machine virt -cpu neoverse-n1 -serial chardev:console
                 -device pci-serial,chardev=output -device pci-serial,chardev=verdict",
                "console=ttyAMA0 output=/dev/ttyS0 verdict=/dev/ttyS1",
            ),
        }
    }
}

impl Kernel {
    /// The file of its package whose name starts so.
    pub(super) fn file(self, host: &Host, architecture: Architecture, start: &str) -> Result<PathBuf> {
        let pattern = format!("^linux-image-{}\\..*-cloud-{architecture}$", self.to_string().replace('.', "\\."));
        let name = format!("linux-image-{self}-cloud-{architecture}");
        let tree = apt::unpack_newest(host, &architecture.to_string(), &name, &pattern)?;
        let is_it = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start));
        walk(&tree)?.into_iter().find(is_it).with_context(|| format!("{name} has no {start}"))
    }
}
