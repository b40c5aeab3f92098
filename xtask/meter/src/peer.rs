//! The monitors that eyewit is measured beside. Each is filtered to the workload, and writes to a file.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use meter::{Kind, Monitor, name};

use crate::cost::{WORKLOAD, Watcher};
use crate::workload::{Run, peer_events};

/// The user that the audit rules select.
const USER: u32 = 1000;
const LOG: &str = "/var/log/peer.log";
const ERRORS: &str = "/var/log/peer.errors";

pub struct Bare;

impl Watcher for Bare {
    fn command(&self, run: &Run) -> Command {
        as_user(run)
    }

    fn bytes_written(&self, _: &Run) -> u64 {
        0
    }

    fn events_per_operation(&self, _: Kind) -> u64 {
        0
    }

    fn finish(&mut self, _: &[Run]) -> Result<()> {
        Ok(())
    }
}

pub struct Peer {
    process: Child,
    monitor: Monitor,
}

impl Peer {
    pub fn auditd() -> Result<Self> {
        let mut peer = Self::start(Monitor::Auditd, Command::new("auditd").arg("-n"))?;
        let registered = format!("\npid {}\n", peer.process.id());
        peer.wait_until(|| output_of("auditctl", &["-s"]).is_ok_and(|status| status.contains(&registered)))?;
        output_of("auditctl", &["-R", "/bench/audit.rules"])?;
        Ok(peer)
    }

    pub fn bpftrace(monitor: Monitor) -> Result<Self> {
        // At its cheapest: buffered output, and 16 MiB between it and the kernel.
        let mut command = Command::new("bpftrace");
        command.args(["-B", "full", "-o", LOG, &format!("/bench/{}.bt", name(monitor))]);
        let mut peer = Self::start(monitor, command.env("BPFTRACE_PERF_RB_PAGES", "4096"))?;
        // It sets up its event loop once the script has compiled, and attaches straight after.
        let descriptors = format!("/proc/{}/fd", peer.process.id());
        peer.wait_until(|| output_of("ls", &["-l", &descriptors]).is_ok_and(|open| open.contains("eventpoll")))?;
        Ok(peer)
    }

    fn start(monitor: Monitor, command: &mut Command) -> Result<Self> {
        Ok(Self { process: command.stderr(File::create(ERRORS)?).spawn()?, monitor })
    }

    fn wait_until(&mut self, is_ready: impl Fn() -> bool) -> Result<()> {
        while !is_ready() {
            if let Some(status) = self.process.try_wait()? {
                bail!("{} did not start ({status}):\n{}", name(self.monitor), fs::read_to_string(ERRORS)?);
            }
            sleep(Duration::from_secs(1));
        }
        Ok(())
    }
}

impl Watcher for Peer {
    fn command(&self, run: &Run) -> Command {
        as_user(run)
    }

    fn bytes_written(&self, _: &Run) -> u64 {
        fs::metadata(LOG).map_or(0, |log| log.len())
    }

    fn events_per_operation(&self, kind: Kind) -> u64 {
        peer_events(kind)
    }

    fn finish(&mut self, runs: &[Run]) -> Result<()> {
        // Either one flushes its log as it leaves.
        output_of("kill", &["-TERM", &self.process.id().to_string()])?;
        self.process.wait()?;
        let mark = if self.monitor == Monitor::Auditd { "type=SYSCALL" } else { "EV " };
        let recorded = String::from_utf8_lossy(&fs::read(LOG)?).matches(mark).count() as u64;
        // Each run also starts the workload itself.
        let owed: u64 = runs.iter().map(|run| 1 + run.count * peer_events(run.kind)).sum();
        ensure!(recorded >= owed, "{} recorded {recorded} events of {owed}", name(self.monitor));
        Ok(())
    }
}

fn as_user(run: &Run) -> Command {
    let mut command = run.command(None, WORKLOAD.as_ref());
    command.uid(USER).gid(USER);
    command
}

fn output_of(program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).output()?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
