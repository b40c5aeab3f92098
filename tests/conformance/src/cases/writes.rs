//! Every way of putting bytes in a file is a `write`, and repeats through one open file are folded.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use libc::{MAP_PRIVATE, MAP_SHARED, O_RDWR, O_WRONLY, PROT_READ, PROT_WRITE};

use crate::case::Case;
use crate::evidence::Hooks;
use crate::expected::{Expected, write};
use crate::scene::{Scene, fails_with};
use crate::sys::{Argument, NULL, open, own, put};

pub const CASES: &[Case] = crate::cases![
    vectored_and_positioned,
    shared_mapping,
    mapping_made_writable,
    other_mappings_are_nothing,
    sendfile,
    splice,
    copy_file_range,
    fallocate,
    reflink,
    no_bytes,
    asynchronous,
    each_open_file_and_process,
];

pub const FOLDING: &[Case] =
    crate::cases![many_small_writes, again_after_a_quiet_second, descriptor_from_another_process];

/// Expects one write from what `action` does, given a file to read and one to write.
fn copies<T>(s: &Scene, action: impl FnOnce(&File, &File) -> io::Result<T>) -> Result<()> {
    s.prepare(&["from", "to"])?;
    let (from, to) = (File::open("from")?, open("to", O_RDWR)?);
    s.start()?;
    s.does(write("to"), || action(&from, &to)).map(drop)
}

fn vectored_and_positioned(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    let (pieces, file) = ([c"data".word(), 4], || open("file", O_WRONLY));
    s.start()?;
    s.does(write("file"), || sys!(SYS_pwrite64, &file()?, c"data", 4, 10))?;
    s.does(write("file"), || sys!(SYS_writev, &file()?, pieces.as_ptr(), 1))?;
    s.does(write("file"), || sys!(SYS_pwritev, &file()?, pieces.as_ptr(), 1, 20, 0))?;
    s.does(write("file"), || sys!(SYS_pwritev2, &file()?, pieces.as_ptr(), 1, 0, 0, libc::RWF_APPEND))?;
    Ok(())
}

fn map(file: &File, protection: i32, flags: i32) -> io::Result<i64> {
    sys!(SYS_mmap, NULL, 4096, protection, flags, file, 0)
}

fn store(page: i64) {
    // SAFETY: the page has just been mapped writable, and its file is not empty.
    unsafe { std::ptr::with_exposed_provenance_mut::<u8>(page as usize).write_volatile(b'!') };
}

fn shared_mapping(s: &Scene) -> Result<()> {
    copies(s, |_, to| map(to, PROT_READ | PROT_WRITE, MAP_SHARED).map(store))
}

fn mapping_made_writable(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    let page = map(&open("file", O_RDWR)?, PROT_READ, MAP_SHARED)?;
    s.start()?;
    s.does(write("file"), || sys!(SYS_mprotect, page, 4096, PROT_READ | PROT_WRITE).map(|_| store(page)))
}

fn other_mappings_are_nothing(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    let file = open("file", O_RDWR)?;
    s.start()?;
    map(&file, PROT_READ, MAP_SHARED)?;
    store(map(&file, PROT_WRITE, MAP_PRIVATE)?);
    for page in [map(&file, PROT_READ, MAP_PRIVATE)?, map(&file, PROT_READ, MAP_SHARED | libc::MAP_ANONYMOUS)?] {
        sys!(SYS_mprotect, page, 4096, PROT_WRITE)?;
        store(page);
    }
    Ok(())
}

fn sendfile(s: &Scene) -> Result<()> {
    /// The libc crate has no name for it on arm64.
    const SENDFILE: libc::c_long = if cfg!(target_arch = "aarch64") { 71 } else { 40 };
    copies(s, |from, to| crate::sys::call(SENDFILE, &[to.word(), from.word(), NULL, 5]))
}

fn splice(s: &Scene) -> Result<()> {
    let (exit, mut entry) = io::pipe()?;
    entry.write_all(b"data")?;
    copies(s, |_, to| sys!(SYS_splice, &File::from(OwnedFd::from(exit)), NULL, to, NULL, 4, 0))
}

fn copy_file_range(s: &Scene) -> Result<()> {
    copies(s, |from, to| sys!(SYS_copy_file_range, from, NULL, to, NULL, 5, 0))
}

fn fallocate(s: &Scene) -> Result<()> {
    copies(s, |_, to| sys!(SYS_fallocate, to, 0, 0, 8192))?;
    let hole = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    s.does(write("to"), || sys!(SYS_fallocate, &open("to", O_WRONLY)?, hole, 0, 4096)).map(drop)
}

/// A file system without reflinks says so, and then nothing has been written.
fn reflink(s: &Scene) -> Result<()> {
    s.prepare(&["from", "trial", "to"])?;
    let clone = |to| sys!(SYS_ioctl, &open(to, O_WRONLY)?, libc::FICLONE, &File::open("from")?);
    let has_reflinks = clone("trial").is_ok();
    ensure!(has_reflinks || !s.folder.iter().any(|name| name == "xfs"), "XFS should have reflinks");
    s.start()?;
    match has_reflinks {
        true => s.does(write("to"), || clone("to")).map(drop),
        false => fails_with(libc::EOPNOTSUPP, clone("to")).and_then(|()| s.expect(allowed_in_vain(s, "to"))),
    }
}

/// The `vfs` set records a write once it is allowed, and does not wait to see whether any bytes move.
fn allowed_in_vain(s: &Scene, name: &str) -> Expected {
    write(name).times(0, usize::from(s.hooks == Hooks::Vfs))
}

fn no_bytes(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    s.start()?;
    s.does(allowed_in_vain(s, "file"), || sys!(SYS_write, &open("file", O_WRONLY)?, c"", 0)).map(drop)
}

/// The kernel's older interface, from before io_uring.
fn asynchronous(s: &Scene) -> Result<()> {
    const PWRITE: usize = 1;
    s.prepare(&["file"])?;
    let to = &open("file", O_WRONLY)?;
    s.start()?;
    s.does(write("file").by_name(), || {
        // An `iocb`: data, key, opcode and descriptor, buffer, length, offset, and two words unused.
        let request = [0, 0, PWRITE | to.word() << 32, c"data".word(), 4, 0, 0, 0];
        let (mut context, mut event, requests) = (0usize, [0usize; 4], [request.as_ptr()]);
        sys!(SYS_io_setup, 1, &raw mut context)?;
        sys!(SYS_io_submit, context, 1, requests.as_ptr())?;
        sys!(SYS_io_getevents, context, 1, 1, event.as_mut_ptr(), NULL).map(drop)
    })
}

fn each_open_file_and_process(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    s.start()?;
    for _ in 0..3 {
        s.does(write("file"), || put(&open("file", O_WRONLY)?))?;
    }
    let shared = open("file", O_WRONLY | libc::O_APPEND)?;
    s.does(write("file"), || put(&shared))?;
    s.in_child(|| s.does(write("file"), || put(&shared)).map(drop))
}

fn many_small_writes(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    let file = open("file", O_WRONLY)?;
    s.start()?;
    let began = Instant::now();
    (0..5000).try_for_each(|_| put(&file).map(drop))?;
    s.expect(write("file").times(1, 1 + began.elapsed().as_secs() as usize))
}

fn again_after_a_quiet_second(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    let file = open("file", O_WRONLY)?;
    s.start()?;
    s.does(write("file"), || put(&file))?;
    // The passing of time is what this case is about.
    thread::sleep(Duration::from_millis(1100));
    s.does(write("file"), || put(&file)).map(drop)
}

/// The writer never opened the file, and did not inherit it.
fn descriptor_from_another_process(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    let file = open("file", O_WRONLY)?;
    let (number, owner) = (file.word(), std::process::id());
    s.in_child(|| {
        sys!(SYS_close, number)?;
        let taken = own(sys!(SYS_pidfd_getfd, &own(sys!(SYS_pidfd_open, owner, 0)?), number, 0)?);
        s.start()?;
        s.does(write("file"), || put(&taken)).map(drop)
    })
}
