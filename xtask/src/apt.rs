//! Debian packages that the tasks need.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};

use crate::host::{Host, say, which};

/// Installs packages on this machine. Callers first look for what they need, however it was installed.
pub fn install(host: &Host, packages: &[&str]) -> Result<()> {
    let names = packages.join(" ");
    ensure!(
        which("apt-get").is_some(),
        "there is no apt here: install this system's equivalent of Debian's {names}, and run the task again"
    );
    update(host)?;
    say(format_args!("Installing {names}"));
    host.as_root("env")
        .args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qq", "--no-install-recommends"])
        .args(packages)
        .quiet()
        .ignore_stdout()
        .run()
        .with_context(|| format!("cannot install {names}"))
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
