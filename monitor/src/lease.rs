//! Leases: files that a witness keeps locked for as long as it lives, so that the next can tell what a dead one left.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

/// A folder of leases. While this is held, no other witness takes a lease there or looks for abandoned ones.
pub struct Leases {
    folder: PathBuf,
    _lock: File,
}

pub struct Lease {
    path: PathBuf,
    _lock: File,
}

impl Leases {
    pub fn lock(folder: &Path) -> Result<Self> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let lock = File::open(folder)?;
            lock.lock()?;
            io::Result::Ok(Self { folder: folder.to_owned(), _lock: lock })
        };
        lock().with_context(|| format!("cannot use {}", folder.display()))
    }

    pub fn take(&self, name: &str, note: &[u8]) -> Result<Lease> {
        let path = self.folder.join(name);
        let take = || {
            let mut file = File::create_new(&path)?;
            file.lock()?;
            file.write_all(note).map(|()| file)
        };
        let lock = take().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Lease { path, _lock: lock })
    }

    /// The leases whose holders have died, each with its note.
    pub fn abandoned(&self) -> Result<Vec<(Lease, Vec<u8>)>> {
        let claim = |path: PathBuf| {
            let file = File::open(&path).ok()?;
            file.try_lock().ok()?;
            let note = fs::read(&path).ok()?;
            Some((Lease { path, _lock: file }, note))
        };
        Ok(fs::read_dir(&self.folder)?.filter_map(|entry| claim(entry.ok()?.path())).collect())
    }
}

impl Lease {
    /// Says that nothing is left to clear. A lease that is only dropped counts as abandoned.
    pub fn release(self) -> Result<()> {
        fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()))
    }
}
