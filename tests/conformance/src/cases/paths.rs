//! However a file is reached, its effect has the real path.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{chroot, symlink};

use anyhow::Result;
use libc::{AT_FDCWD, O_CREAT, O_TMPFILE, O_WRONLY};

use crate::case::Case;
use crate::expected::{attr, create, create_folder, delete, link, rename, symbolic_link, truncate, write};
use crate::scene::Scene;
use crate::sys::{c, open, own, put};

pub const CASES: &[Case] = crate::cases![
    symlink_to_a_file,
    symlink_to_a_folder,
    proc_self_root,
    proc_self_fd,
    dot_dot,
    in_a_chroot,
    at_calls,
    openat2,
    tmpfile_then_linkat,
    rename_exchange,
    hard_link,
];

pub const BY_HANDLE: &[Case] = crate::cases![open_by_handle];

fn symlink_to_a_file(s: &Scene) -> Result<()> {
    s.prepare(&["real/file"])?;
    symlink("real/file", "alias")?;
    symlink("real/new", "dangling")?;
    s.start()?;
    s.does(write("real/file"), || put(&open("alias", O_WRONLY)?))?;
    s.does(truncate("real/file").by_name(), || sys!(SYS_truncate, c"alias", 0))?;
    s.does(create("real/new"), || open("dangling", O_WRONLY | O_CREAT))?;
    Ok(())
}

/// Makes each kind of change in the folder `real`, reached by another way.
fn changes_through(s: &Scene, way: &str) -> Result<()> {
    let at = |name| format!("{way}/{name}");
    s.start()?;
    let file = s.does(create("real/a"), || open(at("a"), O_WRONLY | O_CREAT))?;
    s.does(write("real/a"), || put(&file))?;
    s.does(rename("real/a", "real/b"), || fs::rename(at("a"), at("b")))?;
    s.does(link("real/b", "real/c"), || fs::hard_link(at("b"), at("c")))?;
    s.does(delete("real/b"), || fs::remove_file(at("b")))?;
    s.does(create_folder("real/d"), || fs::create_dir(at("d")))
}

fn symlink_to_a_folder(s: &Scene) -> Result<()> {
    s.prepare(&["real/"])?;
    symlink(s.folder.join("real"), "alias")?;
    changes_through(s, "alias")
}

fn proc_self_root(s: &Scene) -> Result<()> {
    s.prepare(&["real/"])?;
    changes_through(s, &format!("/proc/self/root{}/real", s.folder.display()))
}

fn proc_self_fd(s: &Scene) -> Result<()> {
    s.prepare(&["real/file"])?;
    let (file, folder) = (File::open("real/file")?, File::open("real")?);
    let by_number = |file: &File| format!("/proc/self/fd/{}", file.as_raw_fd());
    s.start()?;
    s.does(write("real/file"), || put(&open(by_number(&file), O_WRONLY)?))?;
    // The `syscall` set looks the link up afterwards, when the process may be gone.
    let doomed = by_number(&folder) + "/file";
    s.does(delete("real/file").or_marked("unverified"), || fs::remove_file(doomed))
}

/// `..` after a symlink is the parent of where the link leads.
fn dot_dot(s: &Scene) -> Result<()> {
    s.prepare(&["real/inner/", "decoy/"])?;
    symlink("../real/inner", "decoy/alias")?;
    changes_through(s, "./decoy//alias/..")
}

fn in_a_chroot(s: &Scene) -> Result<()> {
    s.prepare(&["real/"])?;
    chroot(".")?;
    changes_through(s, "/real")
}

fn at_calls(s: &Scene) -> Result<()> {
    s.prepare(&["left/", "right/"])?;
    let (left, right) = (File::open("left")?, open("right", libc::O_PATH)?);
    s.start()?;
    s.does(create("left/a"), || sys!(SYS_openat, &left, c"a", O_WRONLY | O_CREAT, 0o644))?;
    s.does(create_folder("right/d"), || sys!(SYS_mkdirat, &right, c"d", 0o755))?;
    s.does(create("right/n").by_name(), || sys!(SYS_mknodat, &right, c"n", libc::S_IFIFO | 0o644, 0))?;
    s.does(link("left/a", "right/b"), || sys!(SYS_linkat, &left, c"a", &right, c"b", 0))?;
    s.does(symbolic_link("a", "left/s"), || sys!(SYS_symlinkat, c"a", &left, c"s"))?;
    s.does(rename("right/b", "left/c"), || sys!(SYS_renameat2, &right, c"b", &left, c"c", libc::RENAME_NOREPLACE))?;
    s.does(attr("mode", "left/a").by_name(), || sys!(SYS_fchmodat, &left, c"a", 0o600))?;
    s.does(attr("owner", "left/a").by_name(), || sys!(SYS_fchownat, &left, c"a", 1, 1, 0))?;
    s.does(delete("left/c"), || sys!(SYS_unlinkat, &right, c"../left/c", 0))?;
    s.does(delete("right/d").marked("folder"), || sys!(SYS_unlinkat, &right, c"d", libc::AT_REMOVEDIR))?;
    // An absolute name ignores the descriptor.
    s.does(delete("right/n"), || sys!(SYS_unlinkat, &left, &c(s.folder.join("right/n")), 0))?;
    Ok(())
}

fn openat2(s: &Scene) -> Result<()> {
    s.prepare(&["jail/file"])?;
    let jail = File::open("jail")?;
    let how = [(O_WRONLY | O_CREAT | libc::O_TRUNC) as u64, 0o644, libc::RESOLVE_IN_ROOT];
    let open = |name| sys!(SYS_openat2, &jail, &c(name), how.as_ptr(), size_of_val(&how)).map(own);
    s.start()?;
    s.does(create("jail/new"), || open("/../new"))?;
    let file = s.does(truncate("jail/file"), || open("/file"))?;
    s.does(write("jail/file"), || put(&file))?;
    Ok(())
}

/// The kernel calls a file with no name `#` and its inode's number. Linux 6.1's overlayfs has no such files.
fn tmpfile_then_linkat(s: &Scene) -> Result<()> {
    let file = match open(".", O_WRONLY | O_TMPFILE) {
        Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => {
            s.start()?;
            return s.tries(write(s.folder).refused(libc::EOPNOTSUPP), || open(".", O_WRONLY | O_TMPFILE));
        }
        file => file?,
    };
    let by_number = format!("/proc/self/fd/{}", file.as_raw_fd());
    let shown = fs::read_link(&by_number)?.to_string_lossy().replace(" (deleted)", "");
    s.start()?;
    s.does(write(&shown).marked("unlinked").through(&file), || put(&file))?;
    let named = |name| link(&shown, name).through(&file).maybe_marked("unlinked");
    s.does(named("named"), || sys!(SYS_linkat, &file, c"", AT_FDCWD, c"named", libc::AT_EMPTY_PATH))?;
    s.does(write("named"), || put(&open("named", O_WRONLY)?))?;
    Ok(())
}

fn rename_exchange(s: &Scene) -> Result<()> {
    s.prepare(&["left/a", "right/b"])?;
    let right = File::open("right")?;
    s.start()?;
    let swap = || sys!(SYS_renameat2, AT_FDCWD, c"left/a", &right, c"b", libc::RENAME_EXCHANGE);
    s.does(rename("left/a", "right/b").marked("exchange"), swap)?;
    s.does(write("left/a"), || put(&open("left/a", O_WRONLY)?))?;
    Ok(())
}

fn hard_link(s: &Scene) -> Result<()> {
    s.prepare(&["forbidden/file", "allowed/"])?;
    symlink("../forbidden/file", "allowed/alias")?;
    s.start()?;
    s.does(link("forbidden/file", "allowed/twin"), || fs::hard_link("forbidden/file", "allowed/twin"))?;
    s.does(write("allowed/twin"), || put(&open("allowed/twin", O_WRONLY)?))?;
    let following =
        || sys!(SYS_linkat, AT_FDCWD, c"allowed/alias", AT_FDCWD, c"allowed/third", libc::AT_SYMLINK_FOLLOW);
    s.does(link("forbidden/file", "allowed/third"), following)?;
    Ok(())
}

fn open_by_handle(s: &Scene) -> Result<()> {
    s.prepare(&["real/file"])?;
    // The handle's first word says how much room follows its second.
    let (mut handle, mut mount) = ([0u32; 34], 0);
    handle[0] = 128;
    sys!(SYS_name_to_handle_at, AT_FDCWD, c"real/file", handle.as_mut_ptr(), &raw mut mount, 0)?;
    s.start()?;
    let open = || sys!(SYS_open_by_handle_at, AT_FDCWD, handle.as_ptr(), O_WRONLY | libc::O_TRUNC).map(own);
    let file = s.does(truncate("real/file"), open)?;
    s.does(write("real/file"), || put(&file)).map(drop)
}
