//! System calls by number. A case is about one particular call, and a library would be free to make another.

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub const NULL: usize = 0;

/// `sys!(SYS_mkdirat, &folder, c"name", 0o755)`. Only the kernel follows the pointers, so it is on the caller to give
/// a buffer of the right size to any call that writes.
macro_rules! sys {
    ($number:ident $(, $argument:expr)* $(,)?) => {
        $crate::sys::call(libc::$number, &[$($crate::sys::Argument::word($argument)),*])
    };
}

pub fn call(number: libc::c_long, arguments: &[usize]) -> io::Result<i64> {
    let word = |index: usize| arguments.get(index).copied().unwrap_or(0);
    // SAFETY: see `sys!`.
    match unsafe { libc::syscall(number, word(0), word(1), word(2), word(3), word(4), word(5)) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

pub trait Argument {
    fn word(self) -> usize;
}

macro_rules! arguments {
    ($($($type:ty),+ => |$value:ident| $word:expr;)*) => {
        $($(impl Argument for $type {
            fn word(self) -> usize {
                let $value = self;
                $word as usize
            }
        })+)*
    };
}

arguments! {
    i32, u32, i64, u64, usize => |number| number;
    &CStr, &CString => |text| text.as_ptr();
    &File, &TcpListener, &TcpStream, &UdpSocket => |open| open.as_raw_fd();
}

impl<T> Argument for *const T {
    fn word(self) -> usize {
        self.expose_provenance()
    }
}

impl<T> Argument for *mut T {
    fn word(self) -> usize {
        self.expose_provenance()
    }
}

/// Takes over the descriptor that a call has just returned.
pub fn own(descriptor: i64) -> File {
    // SAFETY: the descriptor is new, so nothing else owns it.
    unsafe { File::from_raw_fd(descriptor as i32) }
}

pub fn c(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_bytes()).expect("no name here holds a zero byte")
}

pub fn open(path: impl AsRef<OsStr>, flags: i32) -> io::Result<File> {
    sys!(SYS_openat, libc::AT_FDCWD, &c(path), flags | libc::O_CLOEXEC, 0o644).map(own)
}

pub fn put(file: &File) -> io::Result<i64> {
    sys!(SYS_write, file, c"data", 4)
}

pub fn mount(source: impl AsRef<OsStr>, point: impl AsRef<OsStr>, kind: &str, options: &str) -> io::Result<i64> {
    sys!(SYS_mount, &c(source), &c(point), &c(kind), 0, &c(options))
}

pub fn bind_mount(source: impl AsRef<OsStr>, point: impl AsRef<OsStr>) -> io::Result<i64> {
    sys!(SYS_mount, &c(source), &c(point), NULL, libc::MS_BIND)
}

pub fn unmount(point: impl AsRef<OsStr>) -> io::Result<i64> {
    sys!(SYS_umount2, &c(point), libc::MNT_DETACH)
}

/// Gives this process mounts of its own.
pub fn unshare_mounts() -> io::Result<i64> {
    sys!(SYS_unshare, libc::CLONE_NEWNS)?;
    sys!(SYS_mount, NULL, c"/", NULL, libc::MS_REC | libc::MS_PRIVATE)
}

pub fn become_nobody() -> io::Result<i64> {
    const NOBODY: u32 = 65534;
    sys!(SYS_setgroups, 0, NULL)?;
    sys!(SYS_setresgid, NOBODY, NOBODY, NOBODY)?;
    sys!(SYS_setresuid, NOBODY, NOBODY, NOBODY)?;
    // Or it could no longer look at its own folder in /proc.
    sys!(SYS_prctl, libc::PR_SET_DUMPABLE, 1)
}

pub fn wait(pid: i32) -> io::Result<ExitStatus> {
    let mut status = 0;
    sys!(SYS_wait4, pid, &raw mut status, libc::__WALL, NULL)?;
    Ok(std::os::unix::process::ExitStatusExt::from_raw(status))
}

/// Forks, and gives the child this pid in the caller's namespace.
pub fn fork_as(pid: i32) -> io::Result<i64> {
    // flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid, set_tid_size
    let arguments = [0, 0, 0, 0, libc::SIGCHLD as usize, 0, 0, 0, (&raw const pid).word(), 1];
    sys!(SYS_clone3, arguments.as_ptr(), size_of_val(&arguments))
}

pub fn exit(status: i32) -> ! {
    // SAFETY: ends a forked process without running its parent's destructors.
    unsafe { libc::_exit(status) }
}

pub fn execute(program: impl AsRef<OsStr>, argv: &[impl AsRef<OsStr>]) -> io::Result<i64> {
    let words: Vec<_> = argv.iter().map(c).collect();
    let pointers: Vec<_> = words.iter().map(Argument::word).chain([NULL]).collect();
    sys!(SYS_execve, &c(program), pointers.as_ptr(), NULL)
}

pub fn socket(address: SocketAddr, kind: i32) -> io::Result<File> {
    let family = if address.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    sys!(SYS_socket, family, kind | libc::SOCK_CLOEXEC, 0).map(own)
}

/// The bytes of a `sockaddr_in` or a `sockaddr_in6`.
pub fn sockaddr(address: SocketAddr) -> Vec<u8> {
    let (family, rest) = match address {
        SocketAddr::V4(address) => (libc::AF_INET, [&address.ip().octets()[..], &[0; 8]].concat()),
        SocketAddr::V6(address) => (libc::AF_INET6, [&[0; 4], &address.ip().octets()[..], &[0; 4]].concat()),
    };
    [&(family as u16).to_ne_bytes()[..], &address.port().to_be_bytes(), &rest].concat()
}

pub fn connect(socket: &File, address: SocketAddr) -> io::Result<i64> {
    let address = sockaddr(address);
    sys!(SYS_connect, socket, address.as_ptr(), address.len())
}

/// Runs a command whose words are split at spaces, and then these paths.
pub fn run(words: &str, paths: &[&Path]) -> Result<()> {
    let mut split = words.split(' ');
    let output = Command::new(split.next().unwrap_or_default()).args(split).args(paths).output();
    let output = output.with_context(|| format!("cannot start `{words}`"))?;
    ensure!(output.status.success(), "`{words}` failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> Result<bool>) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition()? {
        ensure!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
