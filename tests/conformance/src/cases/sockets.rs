//! Connections and first datagrams: their destination and their true outcome.

use std::fs::{self, File};
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{self, UnixDatagram, UnixListener, UnixStream};

use anyhow::{Result, ensure};
use libc::{ECONNREFUSED, EINPROGRESS, SOCK_DGRAM, SOCK_NONBLOCK, SOCK_STREAM};

use crate::case::Case;
use crate::expected::{connect, unix};
use crate::rig::{PROHIBITED, UNREACHABLE};
use crate::scene::{Scene, fails_with};
use crate::sys::{self, Argument, NULL, sockaddr, socket};

pub const CASES: &[Case] = crate::cases![
    each_family,
    refused,
    stopped_by_a_route,
    non_blocking,
    never_answered,
    fast_open,
    datagram_without_connect,
    datagram_after_connect,
    many_datagrams_in_a_call,
    abstract_name,
    delegated,
];

pub const MULTIPATH: &[Case] = crate::cases![multipath];
pub const UNIX: &[Case] = crate::cases![stream, datagram, nobody_there];

const HOST: &str = "127.0.8.1";

fn server(host: &str) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((host, 0))?;
    listener.local_addr().map(|address| (listener, address))
}

fn closed_port() -> io::Result<SocketAddr> {
    server(HOST).map(|(_, address)| address)
}

fn mapped(address: SocketAddr) -> Result<SocketAddr> {
    Ok(format!("[::ffff:{}]:{}", address.ip(), address.port()).parse()?)
}

fn each_family(s: &Scene) -> Result<()> {
    let ((listener, v4), (_other, v6)) = (server(HOST)?, server("::1")?);
    let v4_in_v6 = mapped(v4)?;
    s.start()?;
    let mut stream = s.does(connect(v4), || TcpStream::connect(v4))?;
    // Accepting, and talking on a connection, are nothing.
    io::Write::write_all(&mut listener.accept()?.0, b"hello")?;
    io::Write::write_all(&mut stream, b"hello")?;
    s.does(connect(v6), || TcpStream::connect(v6))?;
    s.does(connect(v4), || TcpStream::connect(v4_in_v6)).map(drop)
}

fn refused(s: &Scene) -> Result<()> {
    let address = closed_port()?;
    s.start()?;
    s.tries(connect(address).refused(ECONNREFUSED), || TcpStream::connect(address))
}

fn stopped_by_a_route(s: &Scene) -> Result<()> {
    s.start()?;
    for (host, errno) in [(PROHIBITED, libc::EACCES), (UNREACHABLE, libc::EHOSTUNREACH)] {
        let address = SocketAddr::new(host.parse()?, 80);
        s.tries(connect(address).refused(errno), || TcpStream::connect(address))?;
        s.tries(connect(address).refused(errno), || send_to(&socket(address, SOCK_DGRAM)?, address, 0))?;
    }
    Ok(())
}

fn begin_connecting(address: SocketAddr) -> Result<File> {
    let socket = socket(address, SOCK_STREAM | SOCK_NONBLOCK)?;
    fails_with(EINPROGRESS, sys::connect(&socket, address))?;
    Ok(socket)
}

fn await_answer(socket: &File) -> io::Result<i64> {
    let mut waiting = libc::pollfd { fd: socket.word() as i32, events: libc::POLLOUT, revents: 0 };
    sys!(SYS_ppoll, &raw mut waiting, 1, NULL, NULL, 0)
}

fn non_blocking(s: &Scene) -> Result<()> {
    let ((_listener, open), closed) = (server(HOST)?, closed_port()?);
    s.start()?;
    let socket = begin_connecting(open)?;
    s.does(connect(open), || await_answer(&socket))?;
    // Some programs ask for the result by connecting again.
    sys::connect(&socket, open)?;
    await_answer(&begin_connecting(closed)?)?;
    s.expect(connect(closed).refused(ECONNREFUSED))
}

/// A listener whose queue is full drops the handshake.
fn never_answered(s: &Scene) -> Result<()> {
    let (listener, address) = server(HOST)?;
    sys!(SYS_listen, &listener, 0)?;
    let _queued = TcpStream::connect(address)?;
    s.start()?;
    begin_connecting(address)?;
    s.expect(connect(address).with(|facts| facts.outcome = "attempted".into()))
}

fn send_to(socket: &File, address: SocketAddr, flags: i32) -> io::Result<i64> {
    let address = sockaddr(address);
    sys!(SYS_sendto, socket, c"data", 4, flags, address.as_ptr(), address.len())
}

fn fast_open(s: &Scene) -> Result<()> {
    let ((_listener, address), yes) = (server(HOST)?, 1);
    s.start()?;
    let first = socket(address, SOCK_STREAM)?;
    s.does(connect(address), || send_to(&first, address, libc::MSG_FASTOPEN))?;
    // Here `connect` returns at once, and the first write begins the handshake.
    let second = socket(address, SOCK_STREAM)?;
    sys!(SYS_setsockopt, &second, libc::IPPROTO_TCP, libc::TCP_FASTOPEN_CONNECT, &raw const yes, 4)?;
    s.does(connect(address), || sys::connect(&second, address).and_then(|_| sys::put(&second))).map(drop)
}

fn multipath(s: &Scene) -> Result<()> {
    let (_listener, address) = server(HOST)?;
    let socket = sys::own(sys!(SYS_socket, libc::AF_INET, SOCK_STREAM, libc::IPPROTO_MPTCP)?);
    s.start()?;
    s.does(connect(address), || sys::connect(&socket, address)).map(drop)
}

fn datagram_without_connect(s: &Scene) -> Result<()> {
    let servers = [UdpSocket::bind((HOST, 0))?, UdpSocket::bind((HOST, 0))?, UdpSocket::bind("[::1]:0")?];
    let (first, second, v6) = (servers[0].local_addr()?, servers[1].local_addr()?, servers[2].local_addr()?);
    let (socket, socket_v6, first_in_v6) = (socket(first, SOCK_DGRAM)?, socket(v6, SOCK_DGRAM)?, mapped(first)?);
    s.start()?;
    let began = std::time::Instant::now();
    (0..20).try_for_each(|_| send_to(&socket, first, 0).map(drop))?;
    s.expect(connect(first).by_name().times(1, 1 + began.elapsed().as_secs() as usize))?;
    s.does(connect(second).by_name(), || send_to(&socket, second, 0))?;
    s.does(connect(v6).by_name(), || send_to(&socket_v6, v6, 0))?;
    s.does(connect(first).by_name(), || send_to(&socket_v6, first_in_v6, 0)).map(drop)
}

fn datagram_after_connect(s: &Scene) -> Result<()> {
    let server = UdpSocket::bind((HOST, 0))?;
    let (address, silent) = (server.local_addr()?, closed_port()?);
    s.start()?;
    let socket = socket(address, SOCK_DGRAM)?;
    sys::connect(&socket, silent)?;
    sys::connect(&socket, address)?;
    s.does(connect(address), || sys::put(&socket)).map(drop)
}

fn many_datagrams_in_a_call(s: &Scene) -> Result<()> {
    let servers = [UdpSocket::bind((HOST, 0))?, UdpSocket::bind((HOST, 0))?];
    let addresses = [servers[0].local_addr()?, servers[1].local_addr()?];
    let (names, pieces) = (addresses.map(sockaddr), [c"data".word(), 4]);
    let mut messages = names.each_ref().map(|name| [name.as_ptr().word(), 16, pieces.as_ptr().word(), 1, 0, 0, 0, 0]);
    s.start()?;
    ensure!(sys!(SYS_sendmmsg, &socket(addresses[0], SOCK_DGRAM)?, messages.as_mut_ptr(), 2, 0)? == 2);
    addresses.iter().try_for_each(|address| s.expect(connect(address).by_name()))
}

fn abstract_name(s: &Scene) -> Result<()> {
    let (name, nobodys) = (net::SocketAddr::from_abstract_name("a b")?, net::SocketAddr::from_abstract_name("none")?);
    let _listener = UnixListener::bind_addr(&name)?;
    s.start()?;
    s.does(connect("unix:@a b"), || UnixStream::connect_addr(&name))?;
    s.tries(connect("unix:@none").refused(ECONNREFUSED), || UnixStream::connect_addr(&nobodys))
}

/// The rig's `/run` is empty, and each socket is this case's own.
fn delegated(s: &Scene) -> Result<()> {
    let acting =
        ["docker.sock", "containerd/containerd.sock", "systemd/private", "dbus/system_bus_socket", "user/0/bus"];
    let acting = acting.map(|name| format!("/run/{name}"));
    s.prepare(&["/run/containerd/", "/run/systemd/", "/run/dbus/", "/run/user/0/"])?;
    let paths = acting.iter().map(String::as_str).chain(["/run/database.sock"]);
    let listeners = paths.clone().map(UnixListener::bind).collect::<io::Result<Vec<_>>>();
    symlink("/run/docker.sock", "innocent")?;
    s.start()?;
    let _listeners = listeners?;
    for path in &acting {
        s.does(unix("connect", path).marked("delegated"), || UnixStream::connect(path))?;
    }
    s.does(unix("connect", "/run/docker.sock").marked("delegated"), || UnixStream::connect("innocent"))?;
    s.does(unix("connect", "/run/database.sock"), || UnixStream::connect("/run/database.sock"))?;
    paths.into_iter().try_for_each(|path| s.does(crate::expected::delete(path), || fs::remove_file(path)))
}

fn stream(s: &Scene) -> Result<()> {
    s.prepare(&["real/"])?;
    let _listener = UnixListener::bind("real/socket")?;
    symlink("real/socket", "alias")?;
    s.start()?;
    s.does(unix("connect", "real/socket"), || UnixStream::connect("alias")).map(drop)
}

fn datagram(s: &Scene) -> Result<()> {
    let _server = UnixDatagram::bind("socket")?;
    s.start()?;
    s.does(unix("connect", "socket").maybe_marked("unverified"), || {
        UnixDatagram::unbound()?.send_to(b"data", "socket")
    })?;
    let client = UnixDatagram::unbound()?;
    s.does(unix("connect", "socket"), || client.connect("socket").and_then(|()| client.send(b"data"))).map(drop)
}

fn nobody_there(s: &Scene) -> Result<()> {
    UnixListener::bind("stale")?;
    s.start()?;
    s.tries(unix("connect", "stale").refused(ECONNREFUSED), || UnixStream::connect("stale"))?;
    s.tries(unix("connect", "absent").refused(libc::ENOENT), || UnixStream::connect("absent"))
}
