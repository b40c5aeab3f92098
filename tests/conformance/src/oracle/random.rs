//! A seeded sequence of file, process and socket operations. It expects nothing, and many of its calls fail.

use std::fs::{self, File, Permissions};
use std::io;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::{PermissionsExt, chown, fchown, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anyhow::Result;
use fastrand::Rng;
use libc::{O_APPEND, O_CREAT, O_EXCL, O_RDWR, O_TRUNC};

use crate::sys::{self, NULL, c, open, put};

const STEPS: usize = 400;
/// Spellings of the two folders that are never moved. `alias` is a link to `a`.
const WAYS: [&str; 5] = ["a", "b", "alias", "b/../a", "./b/"];
/// So few that operations keep meeting each other's files.
const FILES: [&str; 5] = ["old", "x", "y", "d/x", "e/y"];
const FOLDERS: [&str; 2] = ["d", "e"];

struct Actor {
    rng: Rng,
    tree: PathBuf,
    /// Written long after it was opened.
    held: Option<File>,
    tcp: Vec<TcpListener>,
    unix: Vec<UnixListener>,
}

pub fn sequence(seed: u64) -> Result<()> {
    let (rng, tree) = (Rng::with_seed(seed), std::env::current_dir()?);
    Actor { rng, tree, held: None, tcp: Vec::new(), unix: Vec::new() }.steps(STEPS);
    Ok(())
}

impl Actor {
    fn steps(&mut self, count: usize) {
        for _ in 0..count {
            drop(match self.rng.u8(..20) {
                0..7 => self.change_content(),
                7..14 => self.change_names(),
                14..16 => self.change_attributes(),
                16..18 => self.use_a_socket(),
                _ => self.delegate(count / 40),
            });
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn path(&mut self, names: &[&str]) -> PathBuf {
        let start = if self.rng.bool() { self.tree.clone() } else { PathBuf::new() };
        start.join(self.pick(&WAYS)).join(self.pick(names))
    }

    /// A folder's descriptor, and a name in it.
    fn at(&mut self, names: &[&str]) -> io::Result<(File, std::ffi::CString)> {
        Ok((File::open(self.pick(&WAYS))?, c(self.pick(names))))
    }

    fn change_content(&mut self) -> io::Result<()> {
        let flags = O_RDWR | self.pick(&[0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_CREAT | O_TRUNC, O_TRUNC, O_APPEND]);
        let file = open(self.path(&FILES), flags)?;
        match self.rng.u8(..9) {
            0 => file.set_len(self.rng.u64(..100))?,
            1 => drop(sys!(SYS_fallocate, &file, 0, 0, self.rng.u64(1..9000))?),
            2 => drop(sys!(SYS_copy_file_range, &File::open(self.path(&FILES))?, NULL, &file, NULL, 3, 0)?),
            3 => drop(sys!(SYS_truncate, &c(self.path(&FILES)), 1)?),
            4 => {
                let page = sys!(SYS_mmap, NULL, 4096, libc::PROT_WRITE, libc::MAP_SHARED, &file, 0)?;
                sys!(SYS_munmap, page, 4096)?;
            }
            _ => (0..self.rng.u8(..4)).try_for_each(|_| put(&file).map(drop))?,
        }
        Ok(())
    }

    fn change_names(&mut self) -> io::Result<()> {
        let (file, other, folder) = (self.path(&FILES), self.path(&FILES), self.path(&FOLDERS));
        let ((left, old), (right, new)) = (self.at(&FILES)?, self.at(&FILES)?);
        match self.rng.u8(..13) {
            0 => fs::remove_file(file),
            1 => sys!(SYS_unlinkat, &left, &old, 0).map(drop),
            // Renaming a file to another of its own names succeeds, and does nothing.
            2 if !is_same(&file, &other) => fs::rename(file, other),
            3 => sys!(SYS_renameat2, &left, &old, &right, &new, libc::RENAME_NOREPLACE).map(drop),
            4 if !is_same(&file, &other) => {
                sys!(SYS_renameat2, libc::AT_FDCWD, &c(file), libc::AT_FDCWD, &c(other), libc::RENAME_EXCHANGE)
                    .map(drop)
            }
            5 => sys!(SYS_linkat, &left, &old, &right, &new, 0).map(drop),
            6 => symlink(self.pick(&FILES), self.path(&["link"])),
            7 => fs::remove_file(self.path(&["link"])),
            8 | 9 => fs::create_dir(folder),
            10 => fs::remove_dir(folder),
            11 => {
                let other = self.path(&FOLDERS);
                if is_same(&folder, &other) { Ok(()) } else { fs::rename(folder, other) }
            }
            _ => self.write_later(),
        }
    }

    /// The held file has a name of its own, which no other operation opens.
    fn write_later(&mut self) -> io::Result<()> {
        let path = self.path(&["held", "d/held"]);
        match self.held.take() {
            Some(file) => put(&file).map(drop),
            None => open(path, O_RDWR | O_CREAT).map(|file| self.held = Some(file)),
        }
    }

    fn change_attributes(&mut self) -> io::Result<()> {
        let (path, mode, id) = (self.path(&FILES), Permissions::from_mode(self.rng.u32(..0o777)), self.rng.u32(..3));
        match self.rng.u8(..6) {
            0 => fs::set_permissions(path, mode),
            1 => File::open(path)?.set_permissions(mode),
            2 => chown(path, Some(id), None),
            3 => fchown(File::open(path)?, None, Some(id)),
            4 => sys!(SYS_setxattr, &c(path), c"trusted.note", c"1", 1, 0).map(drop),
            _ => sys!(SYS_fremovexattr, &File::open(path)?, c"trusted.note").map(drop),
        }
    }

    fn use_a_socket(&mut self) -> io::Result<()> {
        let (address, name) =
            ((self.pick(&["127.0.8.4", "::1"]), self.rng.u16(7100..7104)), self.pick(&["a/s", "b/s"]));
        match self.rng.u8(..8) {
            0 => self.tcp.push(TcpListener::bind(address)?),
            1 => drop(UdpSocket::bind(address)?),
            2 if !Path::new(name).exists() => self.unix.push(UnixListener::bind(name)?),
            3 => drop(UnixStream::connect(name)?),
            4 => drop(UdpSocket::bind((address.0, 0))?.send_to(b"data", address)?),
            _ => drop(TcpStream::connect(address)?),
        }
        Ok(())
    }

    /// Has a program, a thread or a child do something, and waits for it.
    fn delegate(&mut self, steps: usize) -> io::Result<()> {
        let (choice, rng, tree) = (self.rng.u8(..4), self.rng.fork(), self.tree.clone());
        let mut helper = Self { rng, tree, held: None, tcp: Vec::new(), unix: Vec::new() };
        match choice {
            0 => drop(Command::new("true").current_dir(self.pick(&WAYS)).status()?),
            1 => drop(thread::spawn(move || helper.steps(steps)).join()),
            // SAFETY: any other thread is only waiting for this one.
            _ => match unsafe { libc::fork() } {
                0 => {
                    helper.steps(steps);
                    sys::exit(0)
                }
                child => drop(sys::wait(child)?),
            },
        }
        Ok(())
    }
}

fn is_same(one: &Path, other: &Path) -> bool {
    let inode = |path: &Path| path.metadata().ok().map(|status| std::os::unix::fs::MetadataExt::ino(&status));
    inode(one).is_some() && inode(one) == inode(other)
}
