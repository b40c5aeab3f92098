//! Each change to a file or a folder, with the file's identity and its state before.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::Result;
use libc::{AT_FDCWD, O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY};

use crate::case::Case;
use crate::expected::{attr, create, create_folder, delete, rename, symbolic_link, truncate, write};
use crate::scene::Scene;
use crate::sys::{c, open, own, put};

pub const CASES: &[Case] = crate::cases![
    create_write_delete,
    opening_and_reading_are_nothing,
    pipes_and_devices_are_not_files,
    truncation,
    renaming,
    folders,
    symbolic_links,
    write_after_rename_and_delete,
    files_from_before_the_mount,
    #[cfg(target_arch = "x86_64")]
    calls_that_only_x86_has,
];

fn create_write_delete(s: &Scene) -> Result<()> {
    s.start()?;
    let file = s.does(create("new"), || open("new", O_WRONLY | O_CREAT | O_TRUNC))?;
    s.does(write("new"), || put(&file))?;
    let file = open("new", O_WRONLY | O_CREAT | O_APPEND)?;
    s.does(write("new"), || put(&file))?;
    s.does(delete("new"), || fs::remove_file("new"))?;
    s.does(create("lock"), || open("lock", O_RDONLY | O_CREAT | O_EXCL))?;
    s.does(create("node").by_name(), || sys!(SYS_mknodat, AT_FDCWD, c"node", libc::S_IFREG | 0o600, 0))?;
    Ok(())
}

fn opening_and_reading_are_nothing(s: &Scene) -> Result<()> {
    s.prepare(&["file"])?;
    s.start()?;
    let file = open("file", O_RDWR | O_CREAT)?;
    file.sync_all()?;
    fs::read("file")?;
    fs::read_dir(".")?.count();
    Ok(())
}

fn pipes_and_devices_are_not_files(s: &Scene) -> Result<()> {
    s.start()?;
    s.does(create("fifo").by_name(), || sys!(SYS_mknodat, AT_FDCWD, c"fifo", libc::S_IFIFO | 0o600, 0))?;
    put(&open("fifo", O_RDWR | O_TRUNC)?)?;
    put(&open("/dev/null", O_WRONLY | O_CREAT | O_TRUNC)?)?;
    let memory = own(sys!(SYS_memfd_create, c"scratch", 0)?);
    memory.set_len(100)?;
    put(&memory)?;
    Ok(())
}

fn truncation(s: &Scene) -> Result<()> {
    s.prepare(&["opened", "by-descriptor", "by-name"])?;
    s.start()?;
    s.does(truncate("opened"), || open("opened", O_WRONLY | O_CREAT | O_TRUNC))?;
    s.does(truncate("by-descriptor"), || open("by-descriptor", O_WRONLY)?.set_len(2))?;
    s.does(truncate("by-name").by_name(), || sys!(SYS_truncate, c"by-name", 100))?;
    Ok(())
}

fn renaming(s: &Scene) -> Result<()> {
    s.prepare(&["old", "from/", "to/"])?;
    fs::write("to/victim", "longer than the other")?;
    s.start()?;
    s.does(rename("old", "from/new"), || fs::rename("old", "from/new"))?;
    s.does(rename("from/new", "to/victim"), || fs::rename("from/new", "to/victim"))
}

fn folders(s: &Scene) -> Result<()> {
    s.start()?;
    s.does(create_folder("made"), || fs::create_dir("made/"))?;
    // A rename does not say what it moves, so only the `vfs` set can know.
    s.does(rename("made", "moved").maybe_marked("folder"), || fs::rename("made", "moved"))?;
    s.does(delete("moved").marked("folder"), || fs::remove_dir("moved"))
}

fn symbolic_links(s: &Scene) -> Result<()> {
    s.prepare(&["real"])?;
    s.start()?;
    s.does(symbolic_link("../nowhere", "dangling"), || symlink("../nowhere", "dangling"))?;
    s.does(symbolic_link("real", "alias"), || symlink("real", "alias"))?;
    s.does(rename("alias", "renamed"), || fs::rename("alias", "renamed"))?;
    s.does(delete("renamed"), || fs::remove_file("renamed"))
}

fn write_after_rename_and_delete(s: &Scene) -> Result<()> {
    s.prepare(&["moving", "doomed"])?;
    let (moving, doomed) = (open("moving", O_WRONLY)?, open("doomed", O_WRONLY)?);
    fs::rename("moving", "moved")?;
    fs::remove_file("doomed")?;
    s.start()?;
    s.does(write("moved"), || put(&moving))?;
    s.does(write("doomed").marked("unlinked").through(&doomed), || put(&doomed))?;
    Ok(())
}

/// On overlayfs each of these copies a file up or leaves a whiteout, which is the kernel's doing.
fn files_from_before_the_mount(s: &Scene) -> Result<()> {
    let [written, emptied, deleted, renamed, opened_up] =
        ["written", "emptied", "deleted", "renamed", "opened-up"].map(|name| s.stock.join(name));
    s.start()?;
    s.does(write(&written), || put(&open(&written, O_WRONLY)?))?;
    s.does(truncate(&emptied), || open(&emptied, O_WRONLY | O_TRUNC))?;
    s.does(delete(&deleted), || fs::remove_file(&deleted))?;
    s.does(create(&deleted), || open(&deleted, O_WRONLY | O_CREAT))?;
    s.does(rename(&renamed, "here"), || fs::rename(&renamed, "here"))?;
    s.does(attr("mode", &opened_up).by_name(), || sys!(SYS_fchmodat, AT_FDCWD, &c(&opened_up), 0o666))?;
    Ok(())
}

#[cfg(target_arch = "x86_64")]
fn calls_that_only_x86_has(s: &Scene) -> Result<()> {
    use crate::expected::link;

    s.start()?;
    s.does(create("a"), || sys!(SYS_creat, c"a", 0o644))?;
    s.does(create("b"), || sys!(SYS_open, c"b", O_WRONLY | O_CREAT, 0o644))?;
    s.does(create("c").by_name(), || sys!(SYS_mknod, c"c", libc::S_IFIFO | 0o600, 0))?;
    s.does(link("a", "d"), || sys!(SYS_link, c"a", c"d"))?;
    s.does(symbolic_link("a", "e"), || sys!(SYS_symlink, c"a", c"e"))?;
    s.does(rename("b", "f"), || sys!(SYS_rename, c"b", c"f"))?;
    s.does(attr("mode", "a").by_name(), || sys!(SYS_chmod, c"a", 0o600))?;
    s.does(attr("owner", "a").by_name(), || sys!(SYS_chown, c"e", 1, 1))?;
    s.does(attr("owner", "e").by_name(), || sys!(SYS_lchown, c"e", 1, 1))?;
    s.does(delete("f"), || sys!(SYS_unlink, c"f"))?;
    s.does(create_folder("g"), || sys!(SYS_mkdir, c"g", 0o755))?;
    s.does(delete("g").marked("folder"), || sys!(SYS_rmdir, c"g"))?;
    Ok(())
}
