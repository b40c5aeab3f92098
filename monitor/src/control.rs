//! The conversation between the launcher, which is the caller's, and the witness, which is root's.

use std::{
    io::{IoSlice, IoSliceMut, Read, Write},
    net::SocketAddr,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use anyhow::{Context, Result, ensure};
use eyewit_core::model::{Hooks, Severity};
use nix::sys::socket::{self, ControlMessage, ControlMessageOwned, MsgFlags, UnixCredentials};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{doctor::Check, evidence::Places, receiver::Upstreams, sensor::Sensitive};

const LARGEST_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
pub enum ToWitness {
    /// Comes with the caller's stderr, for the log.
    Watch(Box<Request>),
    Examine(Places, Option<Hooks>),
    /// From the command's own process, just before its exec. The kernel says which process that is.
    Enrol,
    CommandEnded,
}

#[derive(Serialize, Deserialize)]
pub enum ToLauncher {
    /// Comes with the workload's `cgroup.kill`, for the case that the witness dies.
    Ready {
        receiver: SocketAddr,
    },
    Enrolled,
    Finished {
        report: String,
        worst: Option<Severity>,
    },
    Examined(Vec<Check>),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub command: Vec<Vec<u8>>,
    pub folder: Vec<u8>,
    pub home: Vec<u8>,
    pub inherited_files: Vec<Vec<u8>>,
    pub model_urls: Vec<String>,
    pub proxy_urls: Vec<String>,
    pub upstreams: Upstreams,
    pub otlp: SocketAddr,
    pub places: Places,
    pub hooks: Option<Hooks>,
    pub sensitive: Sensitive,
    /// Whether the report goes to a terminal, where commands may be shown as typed.
    pub is_live: bool,
    pub log_filter: String,
    pub setup: crate::stacks::Setup,
}

pub struct Received<T> {
    pub message: T,
    pub descriptor: Option<OwnedFd>,
    /// The process that sent it, if this end asked the kernel with `SO_PASSCRED`.
    pub sender: Option<UnixCredentials>,
}

pub struct Channel(pub UnixStream);

impl Channel {
    pub fn send(&self, message: &impl Serialize, descriptor: Option<BorrowedFd>) -> Result<()> {
        let body = postcard::to_stdvec(message)?;
        let descriptors = descriptor.map(|descriptor| [descriptor.as_raw_fd()]);
        let rights = descriptors.as_ref().map(|descriptors| ControlMessage::ScmRights(descriptors));
        let length = (body.len() as u32).to_ne_bytes();
        socket::sendmsg::<()>(
            self.0.as_raw_fd(),
            &[IoSlice::new(&length)],
            rights.as_slice(),
            MsgFlags::MSG_NOSIGNAL,
            None,
        )?;
        Ok((&self.0).write_all(&body)?)
    }

    /// `None` once the other end is gone.
    pub fn receive<T: DeserializeOwned>(&self) -> Result<Option<Received<T>>> {
        let (mut length, mut space) = ([0; 4], nix::cmsg_space!([i32; 1], UnixCredentials));
        let mut buffers = [IoSliceMut::new(&mut length)];
        let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_WAITALL;
        let header = match socket::recvmsg::<()>(self.0.as_raw_fd(), &mut buffers, Some(&mut space), flags) {
            Ok(header) if header.bytes == 4 => header,
            Ok(_) | Err(nix::Error::ECONNRESET) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let (mut descriptor, mut sender) = (None, None);
        for extra in header.cmsgs()? {
            match extra {
                ControlMessageOwned::ScmRights(all) => {
                    // SAFETY: the kernel has just given this process the descriptor, and nothing else owns it.
                    descriptor = all.first().map(|&raw| unsafe { OwnedFd::from_raw_fd(raw) })
                }
                ControlMessageOwned::ScmCredentials(credentials) => sender = Some(credentials),
                _ => {}
            }
        }
        let length = u32::from_ne_bytes(length) as usize;
        ensure!(length <= LARGEST_MESSAGE_BYTES, "a message between eyewit's processes is too long");
        let mut body = vec![0; length];
        (&self.0).read_exact(&mut body).context("a message between eyewit's processes was cut short")?;
        Ok(Some(Received { message: postcard::from_bytes(&body)?, descriptor, sender }))
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
