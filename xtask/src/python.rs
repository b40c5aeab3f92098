//! The Python environment that holds the demo agent's libraries and the linters.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::apt;
use crate::host::{Host, say};

/// The folder of a `python` that can run the demo agent.
pub fn for_demo(host: &Host) -> Result<PathBuf> {
    apt::require(host, "git", "git")?;
    install(host, "demo/requirements.txt")
}

/// The same folder, with `ruff` and `mypy`, which checks the agent against its libraries' types.
pub fn for_linting(host: &Host) -> Result<PathBuf> {
    for_demo(host)?;
    install(host, "xtask/requirements.txt")
}

fn install(host: &Host, requirements: &str) -> Result<PathBuf> {
    let sh = &host.sh;
    let venv = venv(host)?;
    let wanted = sh.read_file(requirements)?;
    let installed = venv.join("installed").join(requirements);
    if sh.read_file(&installed).ok().as_ref() != Some(&wanted) {
        say(format_args!("Installing {requirements} into {}", venv.display()));
        cmd!(sh, "{venv}/bin/python -m pip install --quiet --requirement {requirements}").quiet().run()?;
        sh.write_file(installed, wanted)?;
    }
    Ok(venv.join("bin"))
}

fn venv(host: &Host) -> Result<PathBuf> {
    let sh = &host.sh;
    let venv = host.cache("venv");
    if !(venv.join("bin/pip").exists() && venv.join("bin/python").exists()) {
        require_venv(host, "python3")?;
        say("Creating a Python environment");
        cmd!(sh, "python3 -m venv --clear {venv}").quiet().run().context("the tasks need Python 3 with venv")?;
    }
    Ok(venv)
}

/// Debian ships this part of Python separately.
pub fn require_venv(host: &Host, python: &str) -> Result<()> {
    match cmd!(host.sh, "{python} -c 'import ensurepip'").quiet().ignore_stderr().run() {
        Ok(()) => Ok(()),
        Err(_) => apt::install(host, "python3-venv"),
    }
}
