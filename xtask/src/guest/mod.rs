//! A throwaway virtual machine, for whatever must not touch this one: other kernels, users, full disks, peers.
//!
//! A guest is emulated, so it needs neither KVM nor root. It has no network and no disk. It boots an [`Image`], runs
//! one command as root, and powers off. Its three serial ports carry the kernel's console, the command's output and
//! the verdict, so no output can pass for a verdict, and a guest that gives none has failed.

mod accounts;
mod image;
mod machine;

use std::fs;
use std::io::{BufRead, BufReader};
use std::panic::resume_unwind;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use xshell::cmd;

pub use self::image::Image;
pub use self::machine::{Architecture, Kernel};
use crate::apt;
use crate::host::Host;

/// The longest that any guest may live.
const LIMIT: &str = "25m";

pub struct Guest {
    pub image: Image,
    /// One CPU, whose clock gains a nanosecond with each instruction, so that timings are counts and repeat.
    pub counts_instructions: bool,
    /// The kernel modules to load, each after those that it needs.
    pub modules: &'static [&'static str],
    architecture: Architecture,
}

impl Guest {
    /// A guest with BusyBox, the usual mounts, cgroup v2 and loopback.
    pub fn new(host: &Host) -> Result<Self> {
        Self::with_packages(host, Architecture::Amd64, &[])
    }

    /// The same, with these of Debian's packages and all that they depend on.
    pub fn with_packages(host: &Host, architecture: Architecture, packages: &[&str]) -> Result<Self> {
        ensure!(cfg!(target_arch = "x86_64"), "guests run this machine's programs, and only x86-64 is provided for");
        let (qemu, package) = architecture.qemu();
        apt::require(host, qemu, package)?;
        let mut image = Image::default();
        let packages = [&["busybox-static"], packages].concat();
        image.packages(&apt::unpack_system(host, &architecture.to_string(), &packages)?)?;
        image.write("/init", 0o755, include_str!("init.sh"));
        Ok(Self { image, counts_instructions: false, modules: &[], architecture })
    }

    /// Boots, runs the command, and hands over each line of its output. Succeeds only if the command did.
    pub fn run(&mut self, host: &Host, kernel: Kernel, command: &[String], output: impl FnMut(&str)) -> Result<()> {
        self.prepare(host, kernel, command)?.run(output)
    }

    /// Runs a command on each kernel, side by side, and prints the output. A guest mostly keeps one core busy.
    pub fn run_on_each(
        &mut self,
        host: &Host,
        kernels: &[Kernel],
        command: impl Fn(Kernel) -> Vec<String>,
    ) -> Result<()> {
        let boots: Vec<_> = kernels.iter().map(|&it| self.prepare(host, it, &command(it))).collect::<Result<_>>()?;
        let failures: Vec<_> = thread::scope(|scope| {
            let start = |boot: Boot| {
                let label =
                    if kernels.len() > 1 { format!("{:>4} | ", boot.kernel.to_string()) } else { String::new() };
                scope.spawn(move || boot.run(|line| println!("{label}{line}")))
            };
            let running: Vec<_> = boots.into_iter().map(start).collect();
            let results = running.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
            results.filter_map(|result| Some(format!("{:#}", result.err()?))).collect()
        });
        ensure!(failures.is_empty(), "{}", failures.join("\n"));
        Ok(())
    }

    fn prepare(&mut self, host: &Host, kernel: Kernel, command: &[String]) -> Result<Boot> {
        let sh = &host.sh;
        let vmlinuz = kernel.file(host, self.architecture, "vmlinuz")?;
        for (order, name) in self.modules.iter().enumerate() {
            let module = kernel.file(host, self.architecture, &format!("{name}.ko"))?;
            self.image.file(format!("/modules/{order}"), &module)?;
        }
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
        let (qemu, (board, terminals)) = (self.architecture.qemu().0, self.architecture.board());
        let qemu = cmd!(sh, "timeout --foreground {LIMIT} {qemu}")
            .args("-accel tcg -m 3072 -nic none -display none -no-reboot".split(' '))
            .args(machine.split(' '))
            .args("-chardev file,id=console,path=console -chardev file,id=verdict,path=verdict".split(' '))
            .args("-chardev stdio,id=output".split(' '))
            .args(board.split_whitespace())
            .args(["-initrd", "initrd", "-kernel"])
            .arg(vmlinuz)
            .args([
                "-append",
                &format!("{terminals} quiet oops=panic sysctl.kernel.hung_task_panic=1 panic=-1 {settings}"),
            ]);
        Ok(Boot { qemu: qemu.into(), scratch, kernel, command: command.join(" ") })
    }
}

/// A guest that is ready to start.
struct Boot {
    qemu: Command,
    scratch: TempDir,
    kernel: Kernel,
    command: String,
}

impl Boot {
    fn run(self, mut output: impl FnMut(&str)) -> Result<()> {
        let Self { mut qemu, scratch, kernel, command } = self;
        let mut qemu = qemu.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        for line in BufReader::new(qemu.stdout.take().context("no pipe from QEMU")?).split(b'\n') {
            output(String::from_utf8_lossy(&line?).trim_end());
        }
        let status = qemu.wait()?;

        let read =
            |name| String::from_utf8_lossy(&fs::read(scratch.path().join(name)).unwrap_or_default()).into_owned();
        match read("verdict").trim() {
            "0" => Ok(()),
            "" => bail!(
                "Linux {kernel} crashed or outlived {LIMIT}, and gave no verdict (QEMU's {status}). Its console:\n{}",
                read("console")
            ),
            code => bail!("`{command}` exited {code} on Linux {kernel}"),
        }
    }
}
