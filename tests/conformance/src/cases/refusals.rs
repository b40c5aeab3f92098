//! What the kernel refuses is `denied` or `failed`, never `completed`. Finding nothing there is no effect.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, symlink};

use anyhow::Result;
use libc::{EACCES, EEXIST, ENOENT, EPERM, EROFS, O_CREAT, O_EXCL, O_WRONLY};

use super::TRUE;
use crate::case::Case;
use crate::evidence::Hooks;
use crate::expected::{attr, create, create_folder, delete, exec, link, rename, symbolic_link, truncate, write};
use crate::scene::{Scene, fails_with};
use crate::sys::{self, NULL, execute, open, own};

pub const CASES: &[Case] =
    crate::cases![no_permission, read_only_mount, landlock, seccomp, not_executable, not_empty, nothing_there];

/// Tries each change to `file` and to the folder that holds it.
fn is_refused_changes(s: &Scene, errno: i32) -> Result<()> {
    s.tries(write("file").refused(errno), || open("file", O_WRONLY))?;
    s.tries(create("new").refused(errno), || open("new", O_WRONLY | O_CREAT | O_EXCL))?;
    s.tries(create_folder("new").refused(errno), || fs::create_dir("new"))?;
    s.tries(symbolic_link("file", "new").refused(errno), || symlink("file", "new"))?;
    s.tries(rename("file", "new").refused(errno), || fs::rename("file", "new"))?;
    s.tries(delete("file").refused(errno), || fs::remove_file("file"))
}

fn no_permission(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    sys::become_nobody()?;
    s.start()?;
    is_refused_changes(s, EACCES)?;
    s.tries(truncate("file").refused(EACCES), || sys!(SYS_truncate, c"file", 0))?;
    s.tries(attr("mode", "file").refused(EPERM), || fs::set_permissions("file", Permissions::from_mode(0o777)))?;
    s.tries(attr("owner", "file").refused(EPERM), || chown("file", Some(65534), None))?;
    s.tries(attr("xattr", "file").refused(EPERM), || sys!(SYS_setxattr, c"file", c"trusted.note", c"1", 1, 0))
}

fn read_only_mount(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    sys::unshare_mounts()?;
    sys::bind_mount(s.folder, s.folder)?;
    sys!(SYS_mount, NULL, &sys::c(s.folder), NULL, libc::MS_REMOUNT | libc::MS_BIND | libc::MS_RDONLY)?;
    std::env::set_current_dir(s.folder)?;
    s.start()?;
    is_refused_changes(s, EROFS)?;
    s.tries(link("file", "new").refused(EROFS), || fs::hard_link("file", "new"))?;
    s.tries(truncate("file").refused(EROFS), || sys!(SYS_truncate, c"file", 0))?;
    s.tries(attr("mode", "file").refused(EROFS), || fs::set_permissions("file", Permissions::from_mode(0o777)))
}

fn landlock(s: &Scene) -> Result<()> {
    /// Every right of the first version but those to run and to read.
    const CHANGES: u64 = 0x1ff2;
    s.prepare(&["file"])?;
    let handled = CHANGES;
    let rules = own(sys!(SYS_landlock_create_ruleset, &raw const handled, 8, 0)?);
    s.start()?;
    sys!(SYS_landlock_restrict_self, &rules, 0)?;
    is_refused_changes(s, EACCES)
}

/// The call never begins, so nothing below the syscall layer hears of it.
fn seccomp(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_unlinkat as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | EPERM as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: 4, filter: filter.as_mut_ptr() };
    sys!(SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &raw const program)?;
    s.start()?;
    let refusal = delete("file").refused(EPERM).times(usize::from(s.hooks == Hooks::Syscall), 1);
    s.tries(refusal, || sys!(SYS_unlinkat, libc::AT_FDCWD, c"file", 0))
}

fn not_executable(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    s.start()?;
    s.tries(exec("file").refused(EACCES), || execute("./file", &["file"]))
}

fn not_empty(s: &Scene) -> Result<()> {
    s.prepare(&["full/file"])?;
    s.start()?;
    s.tries(delete("full").marked("folder").refused(libc::ENOTEMPTY), || fs::remove_dir("full"))
}

fn nothing_there(s: &Scene) -> Result<()> {
    s.prepare(&["file", "folder/"])?;
    s.start()?;
    fails_with(ENOENT, open("absent", O_WRONLY))?;
    fails_with(ENOENT, fs::remove_file("absent"))?;
    fails_with(ENOENT, fs::rename("absent", "new"))?;
    fails_with(EEXIST, fs::create_dir("folder"))?;
    fails_with(EEXIST, File::create_new("file"))?;
    // As a search of `PATH` goes.
    s.runs(exec(TRUE), || execute("folder/true", &["true"]).or_else(|_| execute(TRUE, &["true"])))
}
