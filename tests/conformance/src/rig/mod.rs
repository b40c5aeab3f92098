//! The world that the cases run in: private network and mount namespaces, with their own `/etc` and `/run`.
//!
//! Nothing but loopback exists in it, and every server and socket that a case can reach is the suite's own.

mod eyewit;
mod file_system;
mod request;
pub mod resolver;
mod sabotage;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use tempfile::TempDir;

pub use self::eyewit::{Eyewit, PROXY, cgroup_of_this_process};
pub use self::file_system::FileSystem;
pub use self::request::Request;
use self::resolver::Resolver;
use crate::evidence::Hooks;
use crate::sys;

/// Connections to these loopback addresses are stopped by their routes.
pub const PROHIBITED: &str = "127.9.0.1";
pub const UNREACHABLE: &str = "127.9.0.2";

pub struct Rig {
    eyewit: PathBuf,
    top: PathBuf,
    /// In memory: stores, marks, disk images and the like.
    pub scratch: PathBuf,
    mounted: Vec<PathBuf>,
    resolvers: Vec<Resolver>,
    _temporary: TempDir,
}

impl Rig {
    /// Moves this process into the rig, so it must have one thread.
    pub fn build(eyewit: &Path, file_systems: impl Iterator<Item = FileSystem>) -> Result<Self> {
        sys!(SYS_unshare, libc::CLONE_NEWNET).and_then(|_| sys::unshare_mounts()).context("the suite needs root")?;
        // The witness detaches itself, and so becomes a child that can be told from anyone else's.
        sys!(SYS_prctl, libc::PR_SET_CHILD_SUBREAPER, 1)?;
        sys!(SYS_umask, 0o022)?;
        let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH")?);
        // SAFETY: there is no other thread.
        unsafe { std::env::set_var("PATH", path) };

        let temporary = tempfile::Builder::new().prefix("conformance-").rand_bytes(4).tempdir()?;
        let top = temporary.path().canonicalize()?;
        fs::set_permissions(&top, Permissions::from_mode(0o755))?;
        let (eyewit, scratch) = (eyewit.canonicalize().context("cannot find eyewit")?, top.join("scratch"));
        let mut rig = Self { eyewit, top, scratch, mounted: Vec::new(), resolvers: Vec::new(), _temporary: temporary };
        rig.mount_tmpfs(&rig.scratch.clone())?;
        rig.mount_tmpfs(Path::new("/run"))?;
        rig.mount_overlay(Path::new("/etc"), &rig.scratch.join("etc"), Path::new("/etc"))?;
        for file_system in file_systems {
            rig.provide(file_system).with_context(|| format!("cannot provide {file_system}"))?;
        }

        sys::run("ip link set lo up", &[])?;
        for address in [resolver::CONFIGURED_V6, resolver::ANSWER_V6] {
            sys::run(&format!("ip addr add {address}/128 dev lo"), &[])?;
        }
        sys::run(&format!("ip route add prohibit {PROHIBITED} table 255"), &[])?;
        sys::run(&format!("ip route add unreachable {UNREACHABLE} table 255"), &[])?;
        // For clients and all listeners, with no cookie to fetch first.
        fs::write("/proc/sys/net/ipv4/tcp_fastopen", (0x607).to_string())?;
        replace("/etc/shadow", "nobody:*:::::::\n")?;
        rig.resolvers = resolver::start()?;
        Ok(rig)
    }

    /// Says which hook sets are left out, and why.
    pub fn hooks_that_attach(&self) -> Result<Vec<Hooks>> {
        let mut sets = Vec::new();
        for &hooks in Hooks::value_variants() {
            let doctor = self
                .command(&self.scratch.join("doctor"), &[])
                .env("EYEWIT_HOOKS", hooks.to_string())
                .arg("doctor")
                .output();
            let doctor = doctor.with_context(|| format!("cannot start {}", self.eyewit.display()))?;
            let says = String::from_utf8_lossy(&doctor.stdout);
            // Only a refusal of fentry is the machine's doing. A verifier's complaint is a fault of eyewit's.
            ensure!(
                doctor.status.success() || hooks == Hooks::Vfs && says.contains("with EPERM"),
                "doctor says:\n{says}"
            );
            match doctor.status.success() {
                true => sets.push(hooks),
                false => println!("Not testing the {hooks} set here, as the guests do. `eyewit doctor` says:\n{says}"),
            }
        }
        Ok(sets)
    }

    /// A new folder that any user may write.
    pub fn open_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.scratch.join(name);
        fs::create_dir(&folder)?;
        fs::set_permissions(&folder, Permissions::from_mode(0o777))?;
        Ok(folder)
    }

    /// eyewit, behind a wrapper if one is given, with none of this machine's proxies or telemetry settings.
    fn command(&self, store: &Path, wrapper: &[&str]) -> Command {
        let mut words = wrapper.iter().map(Path::new).chain([&*self.eyewit]);
        let mut command = Command::new(words.next().unwrap_or(&self.eyewit));
        command
            .args(words)
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "EYEWIT_LOG"));
        command.env("HOME", self.scratch.join("home"));
        command.env("EYEWIT_STORE", store).env("EYEWIT_KEYS", self.scratch.join("keys"));
        command
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.mounted.iter().rev().for_each(|point| drop(sys::unmount(point)));
    }
}

/// Replaces a file of the rig's `/etc`, which may have been a link.
fn replace(path: &str, text: &str) -> Result<()> {
    drop(fs::remove_file(path));
    fs::write(path, text).with_context(|| format!("cannot write the rig's {path}"))
}
