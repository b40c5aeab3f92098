//! Requests through io_uring have the effects of the calls that they stand for, whichever thread carries them out.

use std::ffi::CStr;
use std::io;
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsRawFd;

use anyhow::Result;
use io_uring::squeue::{Entry, Flags};
use io_uring::types::{DestinationSlot, Fd, Fixed};
use io_uring::{IoUring, opcode};
use libc::{O_CREAT, O_WRONLY};

use crate::case::Case;
use crate::expected::{
    attr, connect, create, create_folder, delete, link, read, rename, symbolic_link, truncate, write,
};
use crate::scene::Scene;
use crate::sys::{self, own};

pub const CASES: &[Case] = crate::cases![inline, by_a_worker, sqpoll, refused];
pub const SLOTS: &[Case] = crate::cases![registered_file];
pub const SLOTS_OR_A_GAP: &[Case] = crate::cases![registered_file => super::gaps::is_seen_or_noticed];

const HERE: Fd = Fd(libc::AT_FDCWD);

struct Ring(IoUring, Flags);

impl Ring {
    fn complete(&mut self, request: Entry) -> io::Result<i64> {
        // SAFETY: all that the request points to outlives the wait below.
        unsafe { self.0.submission().push(&request.flags(self.1)) }.map_err(io::Error::other)?;
        self.0.submit_and_wait(1)?;
        match self.0.completion().next().ok_or(io::ErrorKind::UnexpectedEof)?.result() {
            error @ ..0 => Err(io::Error::from_raw_os_error(-error)),
            result => Ok(result.into()),
        }
    }
}

fn opening(name: &CStr, flags: i32) -> opcode::OpenAt {
    opcode::OpenAt::new(HERE, name.as_ptr()).flags(flags).mode(0o644)
}

fn everything(s: &Scene, mut ring: Ring) -> Result<()> {
    s.prepare(&["sub/", "old", ".env"])?;
    let (sub, tcp, udp) =
        (std::fs::File::open("sub")?, TcpListener::bind("127.0.8.3:0")?, UdpSocket::bind("127.0.8.3:0")?);
    let (sub, [a, b, c, d, e]) = (Fd(sub.as_raw_fd()), [c"a", c"b", c"c", c"d", c"e"].map(CStr::as_ptr));
    s.start()?;
    let mut does = |expected, request| s.does(expected, || ring.complete(request));

    let file = own(does(create("a"), opening(c"a", O_WRONLY | O_CREAT).build())?);
    let file = Fd(file.as_raw_fd());
    does(write("a"), opcode::Write::new(file, a.cast(), 1).build())?;
    does(attr("xattr", "a"), opcode::FSetXattr::new(file, c"trusted.note".as_ptr(), a.cast(), 1).build())?;
    does(truncate("old"), opening(c"old", O_WRONLY | libc::O_TRUNC).build())?;
    let old = sys::open("old", O_WRONLY)?;
    does(write("old"), opcode::Fallocate::new(Fd(old.as_raw_fd()), 100).build())?;
    does(read(".env"), opening(c".env", libc::O_RDONLY).build())?;
    does(rename("a", "sub/b"), opcode::RenameAt::new(HERE, a, sub, b).build())?;
    does(link("sub/b", "c"), opcode::LinkAt::new(sub, b, HERE, c).build())?;
    does(symbolic_link("b", "sub/d"), opcode::SymlinkAt::new(sub, b, d).build())?;
    does(delete("sub/b"), opcode::UnlinkAt::new(sub, b).build())?;
    does(create_folder("e"), opcode::MkDirAt::new(HERE, e).mode(0o755).build())?;

    let (tcp, udp) = (tcp.local_addr()?, udp.local_addr()?);
    let (stream, datagrams) = (sys::socket(tcp, libc::SOCK_STREAM)?, sys::socket(udp, libc::SOCK_DGRAM)?);
    let (to_tcp, to_udp) = (sys::sockaddr(tcp), sys::sockaddr(udp));
    does(connect(tcp), opcode::Connect::new(Fd(stream.as_raw_fd()), to_tcp.as_ptr().cast(), 16).build())?;
    let pieces = [a.expose_provenance(), 1];
    let message = [to_udp.as_ptr().expose_provenance(), 16, pieces.as_ptr().expose_provenance(), 1, 0, 0, 0];
    does(connect(udp).by_name(), opcode::SendMsg::new(Fd(datagrams.as_raw_fd()), message.as_ptr().cast()).build())?;
    Ok(())
}

fn inline(s: &Scene) -> Result<()> {
    everything(s, Ring(IoUring::new(4)?, Flags::empty()))
}

fn by_a_worker(s: &Scene) -> Result<()> {
    everything(s, Ring(IoUring::new(4)?, Flags::ASYNC))
}

fn sqpoll(s: &Scene) -> Result<()> {
    everything(s, Ring(IoUring::builder().setup_sqpoll(1).build(4)?, Flags::empty()))
}

/// The file never has a descriptor.
fn registered_file(s: &Scene) -> Result<()> {
    let mut ring = Ring(IoUring::new(4)?, Flags::empty());
    ring.0.submitter().register_files_sparse(1)?;
    let slot = DestinationSlot::try_from_slot_target(0).ok();
    s.start()?;
    s.does(create("a").by_name(), || ring.complete(opening(c"a", O_WRONLY | O_CREAT).file_index(slot).build()))?;
    s.does(write("a"), || ring.complete(opcode::Write::new(Fixed(0), b"data".as_ptr(), 4).build())).map(drop)
}

fn refused(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    sys::become_nobody()?;
    let mut ring = Ring(IoUring::new(4)?, Flags::empty());
    s.start()?;
    s.tries(write("file").refused(libc::EACCES), || ring.complete(opening(c"file", O_WRONLY).build()))?;
    s.tries(delete("file").refused(libc::EACCES), || {
        ring.complete(opcode::UnlinkAt::new(HERE, c"file".as_ptr()).build())
    })
}
