//! Long, deep and odd names: exact up to 4,096 bytes and 256 levels, and beyond that exact or marked as cut.

use std::env::set_current_dir;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use libc::{O_CREAT, O_WRONLY};

use crate::case::Case;
use crate::expected::{Expected, create, delete, rename, write};
use crate::scene::Scene;
use crate::sys::{open, put};

pub const CASES: &[Case] = crate::cases![longest_path, too_long_a_path, deepest_path, too_deep_a_path, odd_bytes];

fn descend(levels: usize, name: &str) -> Result<PathBuf> {
    for _ in 0..levels {
        fs::create_dir(name)?;
        set_current_dir(name)?;
    }
    Ok(vec![name; levels].iter().collect())
}

/// The file is in the working folder, which is `folder`.
fn life_of_a_file(s: &Scene, folder: PathBuf, name: &OsStr, may_be_cut: bool) -> Result<()> {
    let allow = |expected: Expected| if may_be_cut { expected.or_marked("cut") } else { expected };
    let (path, other) = (folder.join(name), folder.join("z"));
    let file = s.does(allow(create(&path)), || open(name, O_WRONLY | O_CREAT))?;
    s.does(allow(write(&path)).through(&file), || put(&file))?;
    s.does(allow(rename(&path, &other)), || fs::rename(name, "z"))?;
    s.does(allow(rename(&other, &path)), || fs::rename("z", name))?;
    s.does(allow(delete(&path)), || fs::remove_file(name))
}

/// 4,096 bytes with its terminator.
fn longest_path(s: &Scene) -> Result<()> {
    let room = 4095 - s.folder.as_os_str().len() - 2;
    let folder = descend(room / 200, &"a".repeat(199))?;
    s.start()?;
    life_of_a_file(s, folder, "b".repeat(room % 200 + 1).as_ref(), false)
}

fn too_long_a_path(s: &Scene) -> Result<()> {
    let folder = descend(24, &"a".repeat(255))?;
    s.start()?;
    life_of_a_file(s, folder, "b".as_ref(), true)
}

fn deepest_path(s: &Scene) -> Result<()> {
    let folder = descend(256 - s.folder.iter().count(), "a")?;
    s.start()?;
    life_of_a_file(s, folder, "b".as_ref(), false)
}

fn too_deep_a_path(s: &Scene) -> Result<()> {
    let folder = descend(300, "a")?;
    s.start()?;
    life_of_a_file(s, folder, "b".as_ref(), true)
}

fn odd_bytes(s: &Scene) -> Result<()> {
    s.start()?;
    let names: [&[u8]; 5] = [b"two\nlines", b"\x1b[2J\x07", b"\xff\xfe \\xff", b"x (deleted)", "…é\u{202e}".as_bytes()];
    names.iter().try_for_each(|name| life_of_a_file(s, PathBuf::new(), OsStr::from_bytes(name), false))
}
