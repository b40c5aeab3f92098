//! A run's cgroup. It is made inside the caller's, so the command keeps the caller's limits and login session.

use std::{
    ffi::OsStr,
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use eyewit_core::model::RunId;

use crate::{
    lease::{Lease, Leases},
    mountinfo,
};

const LEASES: &str = "/run/eyewit";
/// How often, and how far apart, to try to remove a cgroup whose processes are still dying.
const REMOVAL: (u32, Duration) = (200, Duration::from_millis(10));

pub struct Cgroup {
    pub folder: PathBuf,
    /// Its path as `/proc/PID/cgroup` gives it.
    pub name: PathBuf,
    lease: Option<Lease>,
}

/// The folder and the name of a process's cgroup. `pid` may be `self`.
pub fn of_process(pid: impl std::fmt::Display) -> Result<(PathBuf, PathBuf)> {
    let (membership, mounts) = (fs::read(format!("/proc/{pid}/cgroup"))?, fs::read("/proc/self/mountinfo")?);
    let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
    let name = membership.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"0::")).map(path);
    let mut mounts = mountinfo::entries(&mounts).filter(|mount| mount.file_system == b"cgroup2");
    let folder =
        mounts.find_map(|mount| Some(path(&mount.point).join(name.as_ref()?.strip_prefix(path(&mount.root)).ok()?)));
    folder.zip(name).context(
        "cgroup v2 is not mounted\n\
         Boot with systemd.unified_cgroup_hierarchy=1, or mount it: mount -t cgroup2 none /sys/fs/cgroup/unified",
    )
}

impl Cgroup {
    /// First kills and removes any that a dead witness left.
    pub fn create(caller_pid: i32, run: RunId) -> Result<Self> {
        let (parent, parent_name) = of_process(caller_pid)?;
        let leaf = format!("eyewit-{run}");
        let (folder, name) = (parent.join(&leaf), parent_name.join(&leaf));
        let leases = Leases::lock(Path::new(LEASES))?;
        for (lease, note) in leases.abandoned()? {
            let left = Self { folder: OsStr::from_bytes(&note).into(), name: PathBuf::new(), lease: Some(lease) };
            // A run that was started from inside it must not kill itself.
            if note.is_empty() || !folder.starts_with(&left.folder) { drop(left) } else { left.abandon() }
        }
        let cgroup = Self { lease: Some(leases.take(&leaf, folder.as_os_str().as_bytes())?), folder, name };
        fs::create_dir(&cgroup.folder)
            .with_context(|| format!("cannot make a cgroup in {}", parent.display()))
            .map_err(|error| {
                anyhow::anyhow!("{error:#}\nThe witness has to be root, with cgroup v2 mounted writable.")
            })?;
        Ok(cgroup)
    }

    pub fn add(&self, pid: i32) -> Result<()> {
        fs::write(self.folder.join("cgroup.procs"), pid.to_string()).context("cannot move the command into its cgroup")
    }

    /// A file that kills all in the cgroup when [`kill`] writes to it, whoever holds it.
    pub fn kill_switch(&self) -> io::Result<File> {
        OpenOptions::new().write(true).open(self.folder.join("cgroup.kill"))
    }

    /// Moves what is still running to the caller's cgroup, where it would have been without eyewit.
    pub fn let_go(&self) {
        let outside = self.folder.with_file_name("cgroup.procs");
        // A process can fork between the listing and its move.
        for _ in 0..REMOVAL.0 {
            let members: String = subtree(&self.folder)
                .iter()
                .filter_map(|folder| fs::read_to_string(folder.join("cgroup.procs")).ok())
                .collect();
            if members.lines().filter(|pid| fs::write(&outside, pid).is_ok()).count() == 0 {
                break;
            }
        }
    }

    fn abandon(mut self) {
        self.lease = None;
    }

    fn remove(&self) -> io::Result<()> {
        match self.kill_switch() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !self.folder.join("cgroup.procs").exists() => {
                return Ok(());
            }
            switch => kill(&switch?)?,
        }
        let remove = || subtree(&self.folder).iter().rev().try_for_each(fs::remove_dir);
        for _ in 1..REMOVAL.0 {
            if remove().is_ok() {
                return Ok(());
            }
            thread::sleep(REMOVAL.1);
        }
        remove()
    }
}

/// Nothing that is still in it goes on unwatched.
impl Drop for Cgroup {
    fn drop(&mut self) {
        if let Some(lease) = self.lease.take()
            && let Err(error) = self.remove().map_err(anyhow::Error::from).and_then(|()| lease.release())
        {
            log::warn!("cannot remove {}, and the next run will try again: {error:#}", self.folder.display());
        }
    }
}

pub fn kill(mut switch: &File) -> io::Result<()> {
    switch.write_all(b"1")
}

/// A cgroup and those below it, each after its parent.
fn subtree(top: &Path) -> Vec<PathBuf> {
    let (mut folders, mut next) = (vec![top.to_owned()], 0);
    while let Some(folder) = folders.get(next) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
        );
        next += 1;
    }
    folders
}
