//! Opening a sensitive file to read it is a `read`, by whatever name. Other reads are nothing.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::case::Case;
use crate::expected::read;
use crate::scene::Scene;
use crate::sys::{self, open};

pub const CASES: &[Case] = crate::cases![by_file_name, through_a_symlink, only_opening_to_read, refused];
pub const IN_KNOWN_PLACES: &[Case] = crate::cases![in_the_home_folder, through_a_bind_mount, shadow];

/// Makes a file below the rig's home folder.
pub fn at_home(s: &Scene, name: &str) -> Result<PathBuf> {
    let path = PathBuf::from(std::env::var("HOME")?).join(name);
    s.prepare(&[path.to_str().context("the home folder's name is not UTF-8")?])?;
    Ok(path)
}

fn by_file_name(s: &Scene) -> Result<()> {
    s.prepare(&["app/.env", "app/.envy", "app/x.env"])?;
    s.start()?;
    s.does(read("app/.env"), || fs::read("app/.env"))?;
    fs::read("app/.envy")?;
    fs::read("app/x.env")?;
    Ok(())
}

fn through_a_symlink(s: &Scene) -> Result<()> {
    s.prepare(&["app/.env", "plain"])?;
    symlink("app/.env", "innocent")?;
    s.start()?;
    s.does(read("app/.env"), || fs::read("innocent")).map(drop)
}

fn only_opening_to_read(s: &Scene) -> Result<()> {
    s.prepare(&[".env"])?;
    s.start()?;
    fs::metadata(".env")?;
    open(".env", libc::O_PATH)?;
    open(".env", libc::O_WRONLY)?;
    s.does(read(".env"), || open(".env", libc::O_RDWR)).map(drop)
}

fn refused(s: &Scene) -> Result<()> {
    s.prepare(&[".env", "plain"])?;
    [".env", "plain"].iter().try_for_each(|name| fs::set_permissions(name, Permissions::from_mode(0o600)))?;
    sys::become_nobody()?;
    s.start()?;
    crate::scene::fails_with(libc::EACCES, File::open("plain"))?;
    s.tries(read(".env").refused(libc::EACCES), || File::open(".env"))
}

fn in_the_home_folder(s: &Scene) -> Result<()> {
    let secrets = [at_home(s, ".ssh/key")?, at_home(s, ".aws/sso/cache/token")?];
    let neighbour = at_home(s, ".sshfs/notes")?;
    s.start()?;
    fs::read(neighbour)?;
    secrets.iter().try_for_each(|secret| s.does(read(secret), || fs::read(secret)).map(drop))
}

fn through_a_bind_mount(s: &Scene) -> Result<()> {
    let secret = at_home(s, ".ssh/other")?;
    s.prepare(&["view/"])?;
    sys::unshare_mounts()?;
    sys::bind_mount(secret.with_file_name(""), "view")?;
    s.start()?;
    s.does(read(&secret), || fs::read("view/other")).map(drop)
}

/// This is the rig's own, and holds nothing. Its overlay spans two file systems, where `stat` makes a device up.
fn shadow(s: &Scene) -> Result<()> {
    s.start()?;
    fs::read("/etc/hosts")?;
    fs::read("/etc/shadow")?;
    s.expect(read("/etc/shadow"))
}
