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
    unpack_as(host, &packages.join("+"), None, |options| with_dependencies(host, options, packages))
}

/// Unpacks packages for any architecture with all their dependencies, which makes a root file system.
pub fn unpack_system(host: &Host, architecture: &str, packages: &[&str]) -> Result<PathBuf> {
    let name = format!("{}+{architecture}", packages.join("+"));
    unpack_as(host, &name, Some(architecture), |options| with_dependencies(host, options, packages))
}

/// Unpacks the newest package whose name fits a regular expression, alone.
pub fn unpack_newest(host: &Host, architecture: &str, name: &str, pattern: &str) -> Result<PathBuf> {
    unpack_as(host, name, Some(architecture), |options| {
        let found = cmd!(host.sh, "apt-cache {options...} search --names-only {pattern}").read()?;
        let newest = found.lines().filter_map(|line| line.split(' ').next()).max_by_key(|package| numbers(package));
        Ok(vec![newest.with_context(|| format!("apt has no package like {pattern}"))?.to_owned()])
    })
}

fn with_dependencies(host: &Host, options: &[String], packages: &[&str]) -> Result<Vec<String>> {
    let plan = cmd!(host.sh, "apt-get {options...} install --simulate --no-install-recommends {packages...}").read()?;
    let lacking = plan.lines().filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next());
    Ok(packages.iter().copied().chain(lacking).map(String::from).collect())
}

/// With an architecture, apt is asked as if on an empty machine of that kind. `choose` gets apt's options.
fn unpack_as(
    host: &Host,
    name: &str,
    architecture: Option<&str>,
    choose: impl Fn(&[String]) -> Result<Vec<String>>,
) -> Result<PathBuf> {
    let sh = &host.sh;
    let tree = host.cache("debian").join(name);
    if tree.exists() {
        return Ok(tree);
    }
    let mend = || format!("unpack Debian 12's {name} into {}, and run the task again", tree.display());
    ensure!(which("apt-get").is_some(), "there is no apt here: {}", mend());

    say(format_args!("Downloading {name}, to unpack and not to install"));
    let mut options = vec!["-oAPT::Sandbox::User=root".to_owned()];
    if let Some(architecture) = architecture {
        options.extend(empty_machine(host, architecture)?);
    }
    let options = &options[..];
    let scratch = tempfile::tempdir_in(sh.create_dir(host.cache("debian"))?)?;
    let _inside = sh.push_dir(scratch.path());
    let download = || -> Result<()> {
        let packages = choose(options)?;
        Ok(cmd!(sh, "apt-get {options...} download -qq {packages...}").quiet().run()?)
    };
    let refresh = || match architecture {
        Some(_) => Ok(cmd!(sh, "apt-get {options...} update -qq").quiet().ignore_status().run()?),
        None => update(host),
    };
    // This machine's own lists need root to refresh, so try without that first.
    let is_unlisted = architecture.is_some_and(|it| sh.read_dir(lists(host, it)).is_ok_and(|lists| lists.len() < 2));
    if is_unlisted || download().is_err() {
        refresh().and_then(|()| download()).with_context(mend)?;
    }
    for package in sh.read_dir(".")? {
        cmd!(sh, "dpkg-deb --extract {package} tree").quiet().run()?;
    }
    fs::rename(scratch.path().join("tree"), &tree)?;
    Ok(tree)
}

fn lists(host: &Host, architecture: &str) -> PathBuf {
    host.cache("apt").join(architecture).join("lists")
}

/// The options that give apt this machine's sources, but a state of its own in the cache.
fn empty_machine(host: &Host, architecture: &str) -> Result<Vec<String>> {
    host.sh.create_dir(lists(host, architecture).join("partial"))?;
    let state = host.cache("apt").join(architecture);
    host.sh.write_file(state.join("status"), "")?;
    let state = state.display();
    Ok(vec![
        format!("-oAPT::Architecture={architecture}"),
        format!("-oAPT::Architectures={architecture}"),
        format!("-oDir::State={state}"),
        format!("-oDir::State::status={state}/status"),
        format!("-oDir::Cache={state}"),
    ])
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
