//! The user who asked for the run, as the kernel names them, and doing things with no more than their rights.

use std::{ffi::CString, os::unix::net::UnixStream};

use anyhow::{Context, Result, anyhow};
use eyewit_core::redact::Redactor;
use nix::{
    sys::socket::{getsockopt, sockopt::PeerCredentials},
    unistd::{self, Gid, Uid, User},
};

use crate::evidence::{self, Access, Place};

#[derive(Clone, Copy)]
pub struct Caller {
    pub uid: Uid,
    gid: Gid,
    /// The launcher's.
    pub pid: i32,
}

impl Caller {
    /// Also gives this process the caller's groups, which root has no need of its own for.
    pub(super) fn of(launcher: &UnixStream) -> Result<Self> {
        let peer = getsockopt(launcher, PeerCredentials)?;
        let caller = Self { uid: peer.uid().into(), gid: peer.gid().into(), pid: peer.pid() };
        if !caller.uid.is_root() {
            let user = User::from_uid(caller.uid)?.context("the caller has no account")?;
            unistd::initgroups(&CString::new(user.name)?, caller.gid)?;
        }
        Ok(caller)
    }

    pub fn tenant(self) -> String {
        format!("uid-{}", self.uid)
    }

    /// Files and sockets that `work` opens are opened as the caller, and so are those of any thread that it starts.
    /// Only the ids for file access change, so the caller still cannot signal or trace the witness.
    pub fn act<T>(self, work: impl FnOnce() -> T) -> T {
        let before = (unistd::setfsuid(self.uid), unistd::setfsgid(self.gid));
        let result = work();
        unistd::setfsuid(before.0);
        unistd::setfsgid(before.1);
        result
    }

    /// With the rights that the place calls for.
    pub fn act_in<T>(self, place: &Place, work: impl FnOnce() -> T) -> T {
        if place.access == Access::Caller { self.act(work) } else { work() }
    }

    pub fn redactor(self, keys: &Place) -> Result<Redactor> {
        let key = self.act_in(keys, || keys.create().and_then(|()| evidence::pseudonym_key(&keys.folder)));
        let folder = keys.folder.display();
        let key = key.map_err(|error| {
            anyhow!("cannot use the keys in {folder}: {error:#}\nName a folder that you can write with --keys.")
        })?;
        Ok(Redactor::new(&key, &self.tenant()))
    }
}
