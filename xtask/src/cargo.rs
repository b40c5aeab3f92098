//! Builds the workspace's programs, and says where they are.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use xshell::cmd;

use crate::apt;
use crate::host::{Host, say};

pub fn debug_eyewit(host: &Host) -> Result<PathBuf> {
    say("Building eyewit");
    build(host, &["--package", "eyewit"])
}

pub fn release_eyewit(host: &Host) -> Result<PathBuf> {
    say("Building eyewit, optimised");
    build(host, &["--package", "eyewit", "--release"])
}

/// Runs `cargo build`, and gives the last program that it made: a test's, if the arguments name a test.
pub fn build(host: &Host, arguments: &[&str]) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Message {
        executable: Option<PathBuf>,
    }

    apt::require(host, "cc", "build-essential")?;
    let sh = &host.sh;
    let build = cmd!(sh, "cargo build --locked --message-format=json-render-diagnostics {arguments...}");
    let output = Command::from(build).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "`cargo build {}` failed", arguments.join(" "));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Message>();
    messages.filter_map(|message| message.ok()?.executable).last().context("cargo built no program")
}
