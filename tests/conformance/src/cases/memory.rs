//! Names in memory that is not yet mapped in, or that another thread changes: right or marked, never wrong and trusted.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::thread;

use anyhow::Result;
use libc::{AT_FDCWD, O_CREAT, O_WRONLY};

use super::TRUE;
use super::exec::tells_arguments_apart;
use crate::case::Case;
use crate::expected::{connect, create, delete, exec, write};
use crate::scene::Scene;
use crate::sys::{self, Argument, NULL, own, put};

pub const CASES: &[Case] = crate::cases![
    untouched_path,
    untouched_argv => tells_arguments_apart,
    raced_write,
    raced_delete,
    raced_exec,
    raced_argv => tells_arguments_apart,
    raced_connect,
    raced_datagram,
];

const ROUNDS: usize = 30;

/// The address of a C string in a page that this process has never read.
fn untouched(text: &str) -> Result<usize> {
    let mut memory = own(sys!(SYS_memfd_create, c"text", 0)?);
    std::io::Write::write_all(&mut memory, text.as_bytes())?;
    Ok(sys!(SYS_mmap, NULL, 4096, libc::PROT_READ, libc::MAP_PRIVATE, &memory, 0)? as usize)
}

fn untouched_path(s: &Scene) -> Result<()> {
    let (first, second) = (untouched("file")?, untouched("file")?);
    s.start()?;
    s.does(create("file"), || sys!(SYS_openat, AT_FDCWD, first, O_WRONLY | O_CREAT, 0o644))?;
    s.does(delete("file"), || sys!(SYS_unlinkat, AT_FDCWD, second, 0)).map(drop)
}

fn untouched_argv(s: &Scene) -> Result<()> {
    let (program, argv) = (untouched(TRUE)?, [untouched("true")?, untouched("value")?, NULL]);
    s.start()?;
    s.runs(exec(TRUE).args(&["value"]), || sys!(SYS_execve, program, argv.as_ptr(), NULL))?;
    s.runs(exec(TRUE).args(&["value"]), || sys::execute(TRUE, &["true", "value"]))
}

/// Calls `action` with the address of some bytes, while a thread flips them between two values that differ in one.
fn racing(either: &[u8], or: &[u8], action: impl FnOnce(*const AtomicU8) -> Result<()>) -> Result<()> {
    let bytes: Vec<_> = either.iter().copied().map(AtomicU8::new).collect();
    let (has_begun, is_over) = (AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            has_begun.store(true, Relaxed);
            for value in [either, or].iter().cycle().take_while(|_| !is_over.load(Relaxed)) {
                bytes.iter().zip(*value).for_each(|(place, &byte)| place.store(byte, Relaxed));
            }
        });
        // A thread that is still starting would race with nothing.
        while !has_begun.load(Relaxed) {
            thread::yield_now();
        }
        let result = action(bytes.as_ptr());
        is_over.store(true, Relaxed);
        result
    })
}

fn raced_write(s: &Scene) -> Result<()> {
    s.prepare(&["a", "b"])?;
    s.start()?;
    racing(b"a\0", b"b\0", |name| {
        for _ in 0..ROUNDS {
            let file = own(sys!(SYS_openat, AT_FDCWD, name, O_WRONLY)?);
            let opened = fs::read_link(format!("/proc/self/fd/{}", file.word()))?;
            s.does(write(opened), || put(&file))?;
        }
        Ok(())
    })
}

fn raced_delete(s: &Scene) -> Result<()> {
    s.prepare(&["a", "b"])?;
    s.start()?;
    racing(b"a\0", b"b\0", |name| {
        for _ in 0..ROUNDS {
            sys!(SYS_unlinkat, AT_FDCWD, name, 0)?;
            let gone = if fs::exists("a")? { "b" } else { "a" };
            s.expect(delete(gone).or_marked("unverified"))?;
            s.does(create(gone), || File::create(gone))?;
        }
        Ok(())
    })
}

/// The program's status tells which ran.
fn raced_exec(s: &Scene) -> Result<()> {
    const FALSE: &str = "/usr/bin/false";
    symlink(TRUE, "a")?;
    symlink(FALSE, "b")?;
    s.start()?;
    for _ in 0..ROUNDS / 3 {
        let argv = [c"program".word(), NULL];
        let pid =
            s.fork(|| racing(b"a\0", b"b\0", |name| Ok(sys!(SYS_execve, name, argv.as_ptr(), NULL).map(drop)?)))?;
        let ran = if sys::wait(pid)?.success() { TRUE } else { FALSE };
        s.expect(exec(ran).with(|facts| facts.pid = pid as u32))?;
    }
    Ok(())
}

/// The program's status tells what it was given.
fn raced_argv(s: &Scene) -> Result<()> {
    const TEST: &str = "/usr/bin/test";
    s.start()?;
    for _ in 0..ROUNDS / 3 {
        let compare_with_a = |word: *const AtomicU8| {
            let argv = [c"test".word(), c"a".word(), c"=".word(), word.word(), NULL];
            Ok(sys!(SYS_execve, &sys::c(TEST), argv.as_ptr(), NULL).map(drop)?)
        };
        let pid = s.fork(|| racing(b"a\0", b"b\0", compare_with_a))?;
        let given = if sys::wait(pid)?.success() { "a" } else { "b" };
        s.expect(exec(TEST).args(&["a", "=", given]).with(|facts| facts.pid = pid as u32))?;
    }
    Ok(())
}

fn raced_connect(s: &Scene) -> Result<()> {
    let (a, b) = (TcpListener::bind("127.0.6.1:7000")?, TcpListener::bind("127.0.6.2:7000")?);
    let (a, b) = (a.local_addr()?, b.local_addr()?);
    s.start()?;
    racing(&sys::sockaddr(a), &sys::sockaddr(b), |address| {
        for _ in 0..ROUNDS {
            let socket = TcpStream::from(OwnedFd::from(sys::socket(a, libc::SOCK_STREAM)?));
            sys!(SYS_connect, &socket, address, 16)?;
            s.expect(connect(socket.peer_addr()?))?;
        }
        Ok(())
    })
}

fn raced_datagram(s: &Scene) -> Result<()> {
    let servers = [UdpSocket::bind("127.0.6.1:7000")?, UdpSocket::bind("127.0.6.2:7000")?];
    servers.iter().try_for_each(|server| server.set_nonblocking(true))?;
    let (a, b) = (servers[0].local_addr()?, servers[1].local_addr()?);
    s.start()?;
    racing(&sys::sockaddr(a), &sys::sockaddr(b), |address| {
        for _ in 0..ROUNDS {
            sys!(SYS_sendto, &sys::socket(a, libc::SOCK_DGRAM)?, c"data", 4, 0, address, 16)?;
            let mut reached = None;
            sys::wait_until("the datagram arrives", || {
                reached = servers.iter().position(|server| server.recv(&mut [0; 4]).is_ok());
                Ok(reached.is_some())
            })?;
            s.expect(connect(if reached == Some(0) { a } else { b }).by_name().or_marked("unverified"))?;
        }
        Ok(())
    })
}
