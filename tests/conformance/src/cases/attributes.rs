//! Changes of mode, owner and extended attributes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, fchown, lchown, symlink};

use anyhow::Result;
use libc::{AT_FDCWD, O_WRONLY};

use crate::case::Case;
use crate::expected::{attr, write};
use crate::scene::Scene;
use crate::sys::{NULL, become_nobody, open, put};

pub const CASES: &[Case] =
    crate::cases![mode, owner, extended, access_list, times_are_nothing, losing_setuid_is_nothing];

fn mode(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    symlink("file", "alias")?;
    s.start()?;
    s.does(attr("mode", "file").by_name(), || sys!(SYS_fchmodat, AT_FDCWD, c"file", 0o4755))?;
    s.does(attr("mode", "file").by_name(), || sys!(SYS_fchmodat, AT_FDCWD, c"alias", 0o600))?;
    s.does(attr("mode", "file"), || File::open("file")?.set_permissions(Permissions::from_mode(0o640)))
}

fn owner(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    symlink("file", "alias")?;
    s.start()?;
    s.does(attr("owner", "file").by_name(), || chown("alias", Some(1), None))?;
    s.does(attr("owner", "alias").by_name(), || lchown("alias", Some(1), None))?;
    s.does(attr("owner", "file"), || fchown(File::open("file")?, None, Some(2)))?;
    let handle = open("file", libc::O_PATH)?;
    s.does(attr("owner", "file").by_name(), || sys!(SYS_fchownat, &handle, c"", 3, 3, libc::AT_EMPTY_PATH))?;
    Ok(())
}

fn extended(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    symlink("file", "alias")?;
    let (file, name) = (File::open("file")?, c"trusted.note");
    s.start()?;
    s.does(attr("xattr", "file").by_name(), || sys!(SYS_setxattr, c"alias", name, c"1", 1, 0))?;
    sys!(SYS_getxattr, c"file", name, NULL, 0)?;
    s.does(attr("xattr", "file").by_name(), || sys!(SYS_removexattr, c"alias", name))?;
    s.does(attr("xattr", "alias").by_name(), || sys!(SYS_lsetxattr, c"alias", name, c"1", 1, 0))?;
    s.does(attr("xattr", "alias").by_name(), || sys!(SYS_lremovexattr, c"alias", name))?;
    s.does(attr("xattr", "file"), || sys!(SYS_fsetxattr, &file, name, c"1", 1, 0))?;
    s.does(attr("xattr", "file"), || sys!(SYS_fremovexattr, &file, name))?;
    Ok(())
}

/// Since Linux 6.2 these do not take the way of other extended attributes.
fn access_list(s: &Scene) -> Result<()> {
    // A version, then tag, rights and id for the owner, user 1, the group, the mask and others.
    let list: [u32; 11] = [2, 0x6_0001, !0, 0x6_0002, 1, 0x4_0004, !0, 0x6_0010, !0, 0x4_0020, !0];
    let name = c"system.posix_acl_access";
    s.prepare(&["file"])?;
    s.start()?;
    s.does(attr("xattr", "file").by_name().obscure(), || {
        sys!(SYS_setxattr, c"file", name, list.as_ptr(), size_of_val(&list), 0)
    })?;
    s.does(attr("xattr", "file").by_name().obscure(), || sys!(SYS_removexattr, c"file", name))?;
    Ok(())
}

fn times_are_nothing(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    s.start()?;
    sys!(SYS_utimensat, AT_FDCWD, c"file", NULL, 0)?;
    Ok(())
}

/// The kernel clears the bit when another user writes, by the way that `chmod` takes.
fn losing_setuid_is_nothing(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    fs::set_permissions("file", Permissions::from_mode(0o4777))?;
    become_nobody()?;
    let file = open("file", O_WRONLY)?;
    s.start()?;
    s.does(write("file"), || put(&file))?;
    Ok(())
}
