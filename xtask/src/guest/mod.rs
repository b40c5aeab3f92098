//! A throwaway virtual machine, for whatever must not touch this one: other kernels, users, full disks, peers.
//!
//! A guest is emulated, so it needs neither KVM nor root. It has no network and no disk. It boots an [`Image`], runs
//! one command as root, and powers off. Its three serial ports carry the kernel's console, the command's output and
//! the verdict, so no output can pass for a verdict, and a guest that gives none has failed.

mod accounts;
mod image;

use std::fmt;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use xshell::cmd;

pub use self::image::Image;
use crate::apt;
use crate::host::Host;

/// The longest that any guest may live.
const LIMIT: &str = "25m";

/// A series of Debian's cloud kernels.
#[derive(Clone, Copy, ValueEnum)]
pub enum Kernel {
    #[value(name = "6.1")]
    V6_1,
    #[value(name = "6.12")]
    V6_12,
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

impl Kernel {
    fn vmlinuz(self, host: &Host) -> Result<PathBuf> {
        let pattern = format!("^linux-image-{}\\..*-cloud-amd64$", self.to_string().replace('.', "\\."));
        let tree = apt::unpack_newest(host, &format!("linux-image-{self}-cloud-amd64"), &pattern)?;
        let boot = host.sh.read_dir(tree.join("boot"))?;
        boot.into_iter().find(|path| path.to_string_lossy().contains("/boot/vmlinuz")).context("no vmlinuz in /boot")
    }
}

pub struct Guest {
    pub image: Image,
    /// One CPU, whose clock gains a nanosecond with each instruction, so that timings are counts and repeat.
    pub counts_instructions: bool,
}

impl Guest {
    /// A guest with BusyBox, the usual mounts, cgroup v2 and loopback.
    pub fn new(host: &Host) -> Result<Self> {
        ensure!(cfg!(target_arch = "x86_64"), "guests run this machine's programs, and only x86-64 is provided for");
        apt::require(host, "qemu-system-x86_64", "qemu-system-x86")?;
        let mut image = Image::default();
        image.file("/bin/busybox", &apt::unpack(host, &["busybox-static"])?.join("bin/busybox"))?;
        image.write("/init", 0o755, include_str!("init.sh"));
        Ok(Self { image, counts_instructions: false })
    }

    /// Boots, runs the command, and hands over each line of its output. Succeeds only if the command did.
    pub fn run(&mut self, host: &Host, kernel: Kernel, command: &[String], mut output: impl FnMut(&str)) -> Result<()> {
        let sh = &host.sh;
        let vmlinuz = kernel.vmlinuz(host)?;
        let scratch = tempfile::tempdir_in(sh.create_dir(host.cache("guests"))?)?;
        let _inside = sh.push_dir(scratch.path());
        let words: Vec<_> = command.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
        self.image.write("/command", 0o644, words.join(" "));
        self.image.save(&scratch.path().join("initrd"))?;

        let (machine, settings) = if self.counts_instructions {
            ("-smp 1 -icount shift=0,sleep=off", "nokaslr norandmaps")
        } else {
            ("-smp 2", "")
        };
        let qemu = cmd!(sh, "timeout --foreground {LIMIT} qemu-system-x86_64")
            .args("-accel tcg -cpu max -m 3072 -nic none -display none -no-reboot".split(' '))
            .args(machine.split(' '))
            .args("-serial file:console -serial stdio -serial file:verdict -initrd initrd -kernel".split(' '))
            .arg(vmlinuz)
            .args(["-append", &format!("console=ttyS0 quiet oops=panic panic=-1 {settings}")]);
        let mut qemu = Command::from(qemu).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        for line in BufReader::new(qemu.stdout.take().context("no pipe from QEMU")?).split(b'\n') {
            output(String::from_utf8_lossy(&line?).trim_end());
        }
        let status = qemu.wait()?;

        match sh.read_file("verdict").unwrap_or_default().trim() {
            "0" => Ok(()),
            "" => bail!(
                "the guest crashed or outlived {LIMIT}, and gave no verdict (QEMU's {status}). Its console:\n{}",
                String::from_utf8_lossy(&sh.read_binary_file("console").unwrap_or_default())
            ),
            code => bail!("`{}` exited {code} on Linux {kernel}", command.join(" ")),
        }
    }
}
