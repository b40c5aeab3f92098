//! Where the store and the keys are, and who may touch them.

use std::{
    fs::{DirBuilder, File},
    io,
    os::{fd::AsRawFd, unix::fs::DirBuilderExt},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};
use nix::unistd::Uid;
use serde::{Deserialize, Serialize};

const HOME: &str = "/var/lib/eyewit";

#[derive(clap::Args, Clone, Serialize, Deserialize)]
pub struct Places {
    /// Folder of the evidence [default: /var/lib/eyewit/store for root, /var/lib/eyewit/users/UID for others]
    #[arg(long, global = true, env = "EYEWIT_STORE", value_name = "DIR")]
    store: Option<PathBuf>,
    /// Folder of the keys [default: /var/lib/eyewit/keys]
    #[arg(long, global = true, env = "EYEWIT_KEYS", value_name = "DIR")]
    keys: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Place {
    pub folder: PathBuf,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The caller chose the folder, so the witness uses it with the caller's rights and no more.
    Caller,
    Root,
    /// Root writes it, and this user can read it. Their agent runs as them, and so cannot change its own record.
    ReadBy(Uid),
}

impl Places {
    /// The same places, for a process with another working folder.
    pub fn absolute(&self) -> io::Result<Self> {
        let absolute = |folder: &Option<PathBuf>| folder.as_ref().map(path::absolute).transpose();
        Ok(Self { store: absolute(&self.store)?, keys: absolute(&self.keys)? })
    }

    pub fn store(&self, user: Uid) -> Place {
        match &self.store {
            Some(folder) => Place { folder: folder.clone(), access: Access::Caller },
            None if user.is_root() => Place { folder: Path::new(HOME).join("store"), access: Access::Root },
            None => {
                Place { folder: Path::new(HOME).join("users").join(user.to_string()), access: Access::ReadBy(user) }
            }
        }
    }

    pub fn keys(&self) -> Place {
        match &self.keys {
            Some(folder) => Place { folder: folder.clone(), access: Access::Caller },
            None => Place { folder: Path::new(HOME).join("keys"), access: Access::Root },
        }
    }
}

impl Place {
    pub fn create(&self) -> Result<()> {
        DirBuilder::new().recursive(true).create(self.folder.parent().unwrap_or(&self.folder))?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        match self.access {
            Access::ReadBy(user) => let_read(&self.folder, user).context("its file system has no access control lists"),
            Access::Caller | Access::Root => Ok(()),
        }
    }

    /// The mode of the files in it.
    pub fn file_mode(&self) -> u32 {
        if matches!(self.access, Access::ReadBy(_)) { 0o644 } else { 0o600 }
    }
}

/// Sets the folder's ACL to `user::rwx, user:UID:r-x, group::---, mask::r-x, other::---`.
fn let_read(folder: &Path, user: Uid) -> io::Result<()> {
    const VERSION: u32 = 2;
    let entry = |tag: u32, rights: u32, id: u32| [tag | rights << 16, id];
    let entries =
        [entry(0x01, 7, !0), entry(0x02, 5, user.as_raw()), entry(0x04, 0, !0), entry(0x10, 5, !0), entry(0x20, 0, !0)];
    let acl: Vec<u8> = [VERSION].iter().chain(entries.as_flattened()).flat_map(|word| word.to_le_bytes()).collect();
    let (folder, name) = (File::open(folder)?, c"system.posix_acl_access");
    // SAFETY: the name is a C string, and the value is as long as stated.
    let result = unsafe { libc::fsetxattr(folder.as_raw_fd(), name.as_ptr(), acl.as_ptr().cast(), acl.len(), 0) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
