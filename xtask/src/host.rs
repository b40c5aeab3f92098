//! The machine that the tasks run on: its folders, its programs, and how to become root on it.

use std::env;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use xshell::{Cmd, Shell};

pub struct Host {
    /// Starts commands in the workspace's root.
    pub sh: Shell,
    pub root: PathBuf,
    pub target: PathBuf,
    pub is_root: bool,
}

impl Host {
    pub fn new() -> Result<Self> {
        let manifest = env::var_os("CARGO_MANIFEST_DIR").context("run this as `cargo xtask`")?;
        let root = Path::new(&manifest).parent().context("xtask is outside a workspace")?.to_owned();
        // This program is TARGET/PROFILE/xtask, wherever cargo was told to put TARGET.
        let target = env::current_exe()?.ancestors().nth(2).context("xtask is outside a target folder")?.to_owned();
        // These describe xtask. Build scripts that saw them would run again at every change between a task and cargo.
        let is_ours =
            |name: &OsStr| ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it));
        for (name, _) in env::vars_os().filter(|(name, _)| is_ours(name)) {
            // SAFETY: no other thread has been started.
            unsafe { env::remove_var(name) };
        }
        let sh = Shell::new()?;
        sh.change_dir(&root);
        Ok(Self { sh, root, target, is_root: fs::metadata("/proc/self")?.uid() == 0 })
    }

    /// A place for something that is slow to make and safe to delete.
    pub fn cache(&self, name: impl AsRef<Path>) -> PathBuf {
        self.target.join("xtask").join(name)
    }

    /// A command that runs as root, through `sudo` unless we are root already.
    pub fn as_root(&self, program: impl AsRef<OsStr>) -> Cmd<'_> {
        if self.is_root { self.sh.cmd(program.as_ref()) } else { self.sh.cmd("sudo").arg(program) }
    }
}

/// A temporary folder with a short name, in which a witness may leave files that only root can remove.
pub struct Scratch<'a> {
    host: &'a Host,
    folder: TempDir,
}

impl<'a> Scratch<'a> {
    pub fn new(host: &'a Host, name: &str) -> Result<Self> {
        Ok(Self { host, folder: tempfile::Builder::new().prefix(&format!("{name}-")).rand_bytes(3).tempdir()? })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if fs::remove_dir_all(self.path()).is_err() {
            say(format_args!("Removing {}, which holds root's files", self.path().display()));
            let _ = self.host.as_root("rm").arg("-rf").arg(self.path()).quiet().run();
        }
    }
}

/// Says what the task is about to do.
pub fn say(what: impl Display) {
    eprintln!("==> {what}");
}

/// Finds a program on `PATH`.
pub fn which(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// Everything below a folder, in a fixed order, each folder ahead of its contents. Links are not followed.
pub fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut paths = Vec::new();
    for entry in entries {
        paths.push(entry.path());
        if entry.file_type()?.is_dir() {
            paths.extend(walk(&entry.path())?);
        }
    }
    Ok(paths)
}
