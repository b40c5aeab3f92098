//! Debian packages: installed on this machine for the tasks, or only unpacked, for a guest.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::host::{Host, say, which};

/// Makes sure that a program is on `PATH`, by installing its package if need be.
pub fn require(host: &Host, program: &str, package: &str) -> Result<()> {
    if which(program).is_some() { Ok(()) } else { install(host, package) }
}

/// Installs a package. Callers first look for what they need, however it was installed.
pub fn install(host: &Host, package: &str) -> Result<()> {
    ensure!(
        which("apt-get").is_some(),
        "there is no apt here: install this system's equivalent of Debian's {package}, and run the task again"
    );
    update(host)?;
    say(format_args!("Installing {package}"));
    host.as_root("env")
        .args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qq", "--no-install-recommends", package])
        .quiet()
        .ignore_stdout()
        .run()
        .with_context(|| format!("cannot install {package}"))
}

/// Unpacks packages into the cache, with those of their dependencies that this machine lacks.
pub fn unpack(host: &Host, packages: &[&str]) -> Result<PathBuf> {
    let sh = &host.sh;
    unpack_as(host, &packages.join("+"), || {
        let plan = cmd!(sh, "apt-get install --simulate --no-install-recommends {packages...}").read()?;
        let lacking = plan.lines().filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next());
        Ok(packages.iter().copied().chain(lacking).map(String::from).collect())
    })
}

/// Unpacks the newest package whose name fits a regular expression, alone.
pub fn unpack_newest(host: &Host, name: &str, pattern: &str) -> Result<PathBuf> {
    let sh = &host.sh;
    unpack_as(host, name, || {
        let found = cmd!(sh, "apt-cache search --names-only {pattern}").read()?;
        let newest = found.lines().filter_map(|line| line.split(' ').next()).max_by_key(|package| numbers(package));
        Ok(vec![newest.with_context(|| format!("apt has no package like {pattern}"))?.to_owned()])
    })
}

fn unpack_as(host: &Host, name: &str, choose: impl Fn() -> Result<Vec<String>>) -> Result<PathBuf> {
    let sh = &host.sh;
    let tree = host.cache("debian").join(name);
    if tree.exists() {
        return Ok(tree);
    }
    let mend = || format!("unpack Debian 12's {name} into {}, and run the task again", tree.display());
    ensure!(which("apt-get").is_some(), "there is no apt here: {}", mend());

    say(format_args!("Downloading {name}, to unpack and not to install"));
    let scratch = tempfile::tempdir_in(sh.create_dir(host.cache("debian"))?)?;
    let _inside = sh.push_dir(scratch.path());
    let download = || -> Result<()> {
        let packages = choose()?;
        Ok(cmd!(sh, "apt-get download -qq -o APT::Sandbox::User=root {packages...}").quiet().run()?)
    };
    // Only fresh lists need root, so try without them first.
    download().or_else(|_| update(host).and_then(|()| download())).with_context(mend)?;
    for package in sh.read_dir(".")? {
        cmd!(sh, "dpkg-deb --extract {package} tree").quiet().run()?;
    }
    fs::rename(scratch.path().join("tree"), &tree)?;
    Ok(tree)
}

/// Refreshes the package lists, once for the whole task.
fn update(host: &Host) -> Result<()> {
    static DONE: AtomicBool = AtomicBool::new(false);
    if !DONE.swap(true, Ordering::Relaxed) {
        say("Refreshing the package lists");
        // One unreachable third-party source fails the command, and need not stop us.
        host.as_root("apt-get").args(["update", "-qq"]).quiet().ignore_status().run()?;
    }
    Ok(())
}

fn numbers(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        assert!(numbers("linux-image-6.12.100+deb12-cloud-amd64") > numbers("linux-image-6.12.99+deb12-cloud-amd64"));
    }
}
