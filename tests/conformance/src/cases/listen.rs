//! Opening a port: `listen`, or `bind` of a UDP socket to a port of its choosing.

use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, UnixListener};

use anyhow::Result;

use crate::case::Case;
use crate::expected::{create, effect, unix};
use crate::scene::Scene;
use crate::sys;

pub const CASES: &[Case] = crate::cases![tcp, without_bind, udp, unix_sockets, refused];

fn tcp(s: &Scene) -> Result<()> {
    s.start()?;
    for address in ["127.0.8.2:7000", "127.0.8.2:0", "0.0.0.0:0", "[::1]:0", "[::]:0"] {
        s.expect(effect("listen", TcpListener::bind(address)?.local_addr()?))?;
    }
    Ok(())
}

fn without_bind(s: &Scene) -> Result<()> {
    let address: SocketAddr = "127.0.8.2:7001".parse()?;
    s.start()?;
    // Choosing a source port opens nothing.
    sys!(SYS_bind, &sys::socket(address, libc::SOCK_STREAM)?, sys::sockaddr(address).as_ptr(), 16)?;
    let socket = TcpListener::from(OwnedFd::from(sys::socket(address, libc::SOCK_STREAM)?));
    sys!(SYS_listen, &socket, 1)?;
    s.expect(effect("listen", socket.local_addr()?))
}

fn udp(s: &Scene) -> Result<()> {
    s.start()?;
    UdpSocket::bind("127.0.8.2:0")?;
    for address in ["127.0.8.2:7002", "[::1]:7002"] {
        s.does(effect("listen", address), || UdpSocket::bind(address))?;
    }
    Ok(())
}

fn unix_sockets(s: &Scene) -> Result<()> {
    let name = net::SocketAddr::from_abstract_name("door")?;
    s.start()?;
    s.does(create("socket").by_name(), || UnixListener::bind("socket"))?;
    s.expect(unix("listen", "socket"))?;
    s.does(effect("listen", "unix:@door"), || UnixListener::bind_addr(&name)).map(drop)
}

fn refused(s: &Scene) -> Result<()> {
    sys::become_nobody()?;
    s.start()?;
    s.tries(effect("listen", "127.0.8.2:80").refused(libc::EACCES), || UdpSocket::bind("127.0.8.2:80"))
}
