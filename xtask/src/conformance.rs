//! Builds the conformance suite and runs it: on this machine, or in guests.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::guest::{Architecture, Guest, Kernel};
use crate::host::{Host, say, which};
use crate::{apt, cargo, python};

const PACKAGE: &str = "eyewit-conformance";
const ARM64_TARGET: &str = "aarch64-unknown-linux-gnu";
const ARM64_COMPILER: &str = "aarch64-linux-gnu-gcc";

const TOOLS: &[&str] = &["coreutils", "dnsmasq-base", "e2fsprogs", "strace", "xfsprogs"];
const REAL_WORK_TOOLS: &[&str] = &["cargo", "git", "python3-venv"];

/// What to pass on to the suite.
#[derive(Clone, clap::Args)]
pub struct Selection {
    /// Run only the tests and cases whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    pub filter: Vec<String>,
    /// The hook sets for the conformance suite [default: each that can attach]
    #[arg(long, value_delimiter = ',', value_parser = ["vfs", "syscall"])]
    hooks: Vec<String>,
    /// The seed of its random sequences
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Compare git, cargo and pip with strace in guests too, as on this machine, and suspend them
    #[arg(long)]
    real_work: bool,
    /// Name the cases that pass too
    #[arg(long)]
    verbose: bool,
}

impl Selection {
    /// The `syscall` set does this work on this machine.
    pub fn only_real_work(&self) -> Self {
        Self {
            filter: vec!["real_work".into(), "suspend".into()],
            hooks: vec!["vfs".into()],
            real_work: true,
            ..self.clone()
        }
    }

    fn arguments(&self, eyewit: &str, default_hooks: &[&str]) -> Vec<String> {
        let hooks = if self.hooks.is_empty() { default_hooks.join(",") } else { self.hooks.join(",") };
        let mut arguments = vec!["check".into(), format!("--eyewit={eyewit}"), format!("--seed={}", self.seed)];
        arguments.extend((!hooks.is_empty()).then(|| format!("--hooks={hooks}")));
        arguments.extend(self.real_work.then(|| "--real-work".into()));
        arguments.extend(self.verbose.then(|| "--verbose".into()));
        [arguments, self.filter.clone()].concat()
    }
}

pub fn on_this_machine(host: &Host, selection: &Selection) -> Result<()> {
    for (program, package) in [("dnsmasq", "dnsmasq-base"), ("ip", "iproute2"), ("strace", "strace"), ("git", "git")] {
        // An ordinary user's `PATH` lacks root's programs.
        if !PathBuf::from("/usr/sbin").join(program).exists() {
            apt::require(host, program, package)?;
        }
    }
    python::require_venv(host, "/usr/bin/python3")?;
    let (eyewit, suite) = (cargo::debug_eyewit(host)?, cargo::build(host, &["--package", PACKAGE])?);
    // The real work runs as root with an empty home, where rustup's proxies would find no toolchain.
    let toolchain = cmd!(host.sh, "rustc --print sysroot").read()?;
    let path = format!("PATH={toolchain}/bin:/usr/bin:/bin");

    say("Running the conformance suite on this machine, as root");
    let arguments = Selection { real_work: true, ..selection.clone() }.arguments(&eyewit.to_string_lossy(), &[]);
    host.as_root("env").arg(path).arg(suite).args(arguments).quiet().run().context("the conformance suite failed")
}

pub fn in_guests(host: &Host, architecture: Architecture, kernels: &[Kernel], selection: &Selection) -> Result<()> {
    let (eyewit, suite) = match architecture {
        Architecture::Amd64 => {
            (cargo::release_eyewit(host)?, cargo::build(host, &["--package", PACKAGE, "--release"])?)
        }
        Architecture::Arm64 => (cross_build(host, "eyewit")?, cross_build(host, PACKAGE)?),
    };
    let packages = [TOOLS, if selection.real_work { REAL_WORK_TOOLS } else { &[] }].concat();
    let mut guest = Guest::with_packages(host, architecture, &packages)?;
    guest.modules = &["loop", "overlay", "libcrc32c", "xfs"];
    guest.image.file("/usr/local/bin/eyewit", &eyewit)?;
    guest.image.file("/usr/local/bin/conformance", &suite)?;
    // What the packages' installation scripts would have made.
    guest.image.write("/etc/passwd", 0o644, "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n");
    guest.image.link("/usr/bin/cc", "gcc");
    guest.image.duplicate("/bin/true", "/usr/bin/true")?;
    guest.image.duplicate("/bin/false", "/usr/bin/false")?;

    say(format_args!("Running the conformance suite in {architecture} guests"));
    guest.run_on_each(host, kernels, |kernel| {
        // arm64 has had fentry since Linux 6.4.
        let has_fentry = (architecture, kernel) != (Architecture::Arm64, Kernel::V6_1);
        let hooks = if has_fentry { &["vfs", "syscall"][..] } else { &["syscall"] };
        [vec!["conformance".into()], selection.arguments("/usr/local/bin/eyewit", hooks)].concat()
    })
}

fn cross_build(host: &Host, package: &str) -> Result<PathBuf> {
    let sh = &host.sh;
    if which(ARM64_COMPILER).is_none() {
        apt::install(host, "gcc-aarch64-linux-gnu")?;
        apt::install(host, "libc6-dev-arm64-cross")?;
    }
    if !PathBuf::from(cmd!(sh, "rustc --print target-libdir --target {ARM64_TARGET}").read()?).exists() {
        say(format_args!("Installing Rust's library for {ARM64_TARGET}"));
        cmd!(sh, "rustup target add {ARM64_TARGET}").quiet().run()?;
    }
    say(format_args!("Building {package} for arm64"));
    let linker = format!("target.{ARM64_TARGET}.linker = '{ARM64_COMPILER}'");
    cargo::build(host, &["--package", package, "--release", "--target", ARM64_TARGET, "--config", &linker])
}
