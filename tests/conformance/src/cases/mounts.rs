//! Mounts are effects, and a workload's own mounts disguise nothing.

use std::fs;
use std::os::unix::fs::chroot;

use anyhow::Result;
use libc::{AT_FDCWD, O_CREAT, O_WRONLY};

use crate::case::Case;
use crate::expected::{create, delete, mounted, rename, write};
use crate::scene::Scene;
use crate::sys::{self, bind_mount, open, own, put, unshare_mounts};

pub const CASES: &[Case] =
    crate::cases![mount_and_unmount, bound_folder, bound_file, by_descriptor, own_tmpfs, pivot, refused];

/// An overlay cannot be the upper layer of another.
pub const LAYERED: &[Case] = crate::cases![own_overlay];

const OPEN_TREE_CLONE: u32 = 1;
const MOVE_MOUNT_F_EMPTY_PATH: u32 = 4;

fn mount_and_unmount(s: &Scene) -> Result<()> {
    s.prepare(&["point/"])?;
    unshare_mounts()?;
    s.start()?;
    s.does(mounted("point"), || sys::mount("none", "point", "tmpfs", ""))?;
    s.does(mounted("point").aspect("unmount"), || sys::unmount("point")).map(drop)
}

fn bound_folder(s: &Scene) -> Result<()> {
    s.prepare(&["forbidden/file", "allowed/view/"])?;
    unshare_mounts()?;
    s.start()?;
    // The kernel gets the source as text, so either set has to look it up afterwards.
    s.does(mounted("allowed/view").of("forbidden").maybe_marked("unverified"), || {
        bind_mount("forbidden", "allowed/view")
    })?;
    s.does(write("forbidden/file"), || put(&open("allowed/view/file", O_WRONLY)?))?;
    s.does(create("forbidden/new"), || open("allowed/view/new", O_WRONLY | O_CREAT))?;
    std::env::set_current_dir("allowed/view")?;
    s.does(rename("forbidden/new", "forbidden/newer"), || fs::rename("new", "newer"))?;
    // The `syscall` set has only the name, and the mount is not in eyewit's view.
    let named = s.folder.join("allowed/view/newer");
    s.does(delete("forbidden/newer").or_marked("unverified"), || fs::remove_file(named))
}

fn bound_file(s: &Scene) -> Result<()> {
    s.prepare(&["forbidden", "allowed"])?;
    unshare_mounts()?;
    bind_mount("forbidden", "allowed")?;
    s.start()?;
    s.does(write("forbidden"), || put(&open("allowed", O_WRONLY)?)).map(drop)
}

/// The newer interface, in which a mount can be used before it is anywhere.
fn by_descriptor(s: &Scene) -> Result<()> {
    s.prepare(&["forbidden/file", "view/"])?;
    unshare_mounts()?;
    s.start()?;
    let tree = own(sys!(SYS_open_tree, AT_FDCWD, c"forbidden", OPEN_TREE_CLONE)?);
    s.does(write("forbidden/file"), || put(&own(sys!(SYS_openat, &tree, c"file", O_WRONLY)?)))?;
    let attach = || sys!(SYS_move_mount, &tree, c"", AT_FDCWD, c"view", MOVE_MOUNT_F_EMPTY_PATH);
    s.does(mounted("view").of("forbidden"), attach).map(drop)
}

/// eyewit's view has no such file system, so its files are where the workload put them.
fn own_tmpfs(s: &Scene) -> Result<()> {
    s.prepare(&["point/"])?;
    unshare_mounts()?;
    sys::mount("none", "point", "tmpfs", "")?;
    s.start()?;
    let file = s.does(create("point/new").marked("later_mount"), || open("point/new", O_WRONLY | O_CREAT))?;
    s.does(write("point/new").marked("later_mount").through(&file), || put(&file)).map(drop)
}

/// Each effect is reported once, and none for the layers.
fn own_overlay(s: &Scene) -> Result<()> {
    s.prepare(&["lower/file", "upper/", "work/", "point/"])?;
    unshare_mounts()?;
    sys::mount("none", "point", "overlay", "lowerdir=lower,upperdir=upper,workdir=work")?;
    let file = open("point/file", O_WRONLY)?;
    s.start()?;
    s.does(write("point/file").marked("later_mount").through(&file), || put(&file))?;
    s.does(create("point/new").marked("later_mount"), || open("point/new", O_WRONLY | O_CREAT)).map(drop)
}

fn pivot(s: &Scene) -> Result<()> {
    s.prepare(&["outer/inner/old/", "outer/inner/file"])?;
    unshare_mounts()?;
    // A guest's root is its initramfs, from which there is no pivoting.
    bind_mount("outer", "outer")?;
    bind_mount("outer/inner", "outer/inner")?;
    chroot("outer")?;
    s.start()?;
    s.does(mounted("outer/inner").aspect("pivot"), || sys!(SYS_pivot_root, c"/inner", c"/inner/old"))?;
    s.does(write("outer/inner/file"), || put(&open("/file", O_WRONLY)?)).map(drop)
}

fn refused(s: &Scene) -> Result<()> {
    s.prepare(&["point/"])?;
    sys::become_nobody()?;
    s.start()?;
    s.tries(mounted("point").refused(libc::EPERM), || sys::mount("none", "point", "tmpfs", ""))
}
