//! The program under test, started in each of the settings.

use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use super::{Rig, resolver};
use crate::case::Setting;
use crate::evidence::Hooks;
use crate::sys::{self, NULL, wait_until};

pub const PROXY: &str = "127.0.5.1:3128";
const CGROUPS: &str = "/sys/fs/cgroup";
/// While this is 0, the kernel lists the functions and verifies the programs, but attaches none of them.
const FTRACE_SWITCH: &str = "/proc/sys/kernel/ftrace_enabled";

pub struct Eyewit<'a> {
    rig: &'a Rig,
    setting: Setting,
    /// The set that the run should use.
    pub hooks: Hooks,
    /// Whether eyewit is left to choose it.
    is_automatic: bool,
    store: PathBuf,
    /// eyewit starts in this cgroup, so that a case that leaves eyewit's has one of the suite's to go to.
    cgroup: PathBuf,
}

impl<'a> Eyewit<'a> {
    pub fn arrange(rig: &'a Rig, setting: Setting, hooks: Hooks, store: PathBuf) -> Result<Self> {
        match setting {
            Setting::Configured => resolver::configure(&[resolver::STUB])?,
            _ => resolver::configure(&[resolver::CONFIGURED, resolver::CONFIGURED_V6])?,
        }
        let cgroup = cgroup_of_this_process()?.join(format!("conformance-{}", std::process::id()));
        fs::create_dir(&cgroup)?;
        let mut eyewit = Self { rig, setting, hooks, is_automatic: setting == Setting::Automatic, store, cgroup };
        if setting == Setting::Contained && hooks == Hooks::Vfs && fentry_can_deadlock()? {
            let forced = eyewit.watching_the_stage()?.output()?;
            let says_why = String::from_utf8_lossy(&forced.stderr).contains("deadlock");
            ensure!(forced.status.code() == Some(125) && says_why, "the vfs set should be refused here: {forced:?}");
            (eyewit.hooks, eyewit.is_automatic) = (Hooks::Syscall, true);
        }
        if eyewit.refuses_fentry() {
            fs::write(FTRACE_SWITCH, "0")?;
        }
        Ok(eyewit)
    }

    fn refuses_fentry(&self) -> bool {
        self.setting == Setting::Automatic && self.hooks == Hooks::Syscall
    }

    pub fn command(&self) -> Command {
        self.rig.command(&self.store, &[])
    }

    pub fn watching_the_stage(&self) -> Result<Command> {
        let setting = self.setting;
        let wrapper = if setting == Setting::Contained { &["unshare", "-pf", "--mount-proc"][..] } else { &[] };
        let mut command = self.rig.command(&self.store, wrapper);
        command.args(["run", "--fail-on", "never"]).current_dir(&self.rig.scratch);
        if !self.is_automatic {
            command.env("EYEWIT_HOOKS", self.hooks.to_string());
        }
        if setting == Setting::Configured {
            command
                .args(["--sensitive", "**/payroll.csv", "--sensitive"])
                .arg(self.rig.scratch.join("home/customers/**"));
            command.env("HTTPS_PROXY", format!("http://{PROXY}")).env("http_proxy", "proxy.test:8080");
        }
        command.arg("--").arg(std::env::current_exe()?).arg("stage");

        let members = self.cgroup.join("cgroup.procs");
        // SAFETY: no other thread runs while a run is being started.
        unsafe { command.pre_exec(move || fs::write(&members, "0").and_then(|()| lay_out_cgroups(setting))) };
        Ok(command)
    }

    pub fn list<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<Vec<T>> {
        let output = self.command().args(arguments).arg("--json").output()?;
        ensure!(output.status.success(), "`eyewit {}`: {}", arguments[0], String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?)
    }

    /// The witness of this run: the process of this run's cgroup that has that role.
    pub fn witness(&self) -> Result<i32> {
        let is_witness = |pid: &&str| {
            let words = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            words.split('\0').nth(1) == Some("witness")
        };
        let members = fs::read_to_string(self.cgroup.join("cgroup.procs"))?;
        Ok(members.lines().find(is_witness).context("the witness is not running")?.parse()?)
    }
}

impl Drop for Eyewit<'_> {
    fn drop(&mut self) {
        if self.refuses_fentry() {
            drop(fs::write(FTRACE_SWITCH, "1"));
        }
        // The witness is still detaching its probes when the launcher returns.
        drop(fs::write(self.cgroup.join("cgroup.kill"), "1"));
        if let Err(error) = wait_until("the run's cgroup is empty", || Ok(remove_cgroup(&self.cgroup).is_ok())) {
            eprintln!("{error:#}: {}", self.cgroup.display());
        }
    }
}

/// A kernel without this field hangs if a pid namespace ends while one of its processes is detaching from fentry.
fn fentry_can_deadlock() -> Result<bool> {
    let types = fs::read("/sys/kernel/btf/vmlinux")?;
    Ok(!types.split(|&byte| byte == 0).any(|name| name == b"rcu_tasks_exit_list"))
}

fn remove_cgroup(folder: &Path) -> io::Result<()> {
    let mut children = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    children.try_for_each(|child| remove_cgroup(&child))?;
    fs::remove_dir(folder)
}

fn lay_out_cgroups(setting: Setting) -> io::Result<()> {
    if !matches!(setting, Setting::Contained | Setting::Hybrid) {
        return Ok(());
    }
    sys::unshare_mounts()?;
    sys::unmount(CGROUPS)?;
    if setting == Setting::Contained {
        sys!(SYS_unshare, libc::CLONE_NEWCGROUP)?;
        return sys::mount("cgroup2", CGROUPS, "cgroup2", "").map(drop);
    }
    sys!(SYS_mount, c"tmpfs", &sys::c(CGROUPS), c"tmpfs", 0, NULL)?;
    for (name, kind, options) in [("legacy", "cgroup", "none,name=legacy"), ("unified", "cgroup2", "")] {
        fs::create_dir(Path::new(CGROUPS).join(name))?;
        sys::mount(kind, Path::new(CGROUPS).join(name), kind, options)?;
    }
    Ok(())
}

pub fn cgroup_of_this_process() -> Result<PathBuf> {
    let (mounts, membership) = (fs::read_to_string("/proc/self/mounts")?, fs::read_to_string("/proc/self/cgroup")?);
    let root = mounts.lines().find_map(|line| line.split_once(" cgroup2 ")?.0.split(' ').nth(1));
    let name = membership.lines().find_map(|line| line.strip_prefix("0::/"));
    root.zip(name).map(|(root, name)| Path::new(root).join(name)).context("cgroup v2 is not mounted")
}
