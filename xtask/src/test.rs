//! The test suite: which checks there are, and in what order they run. The quickest to fail come first.

use anyhow::Result;
use clap::ValueEnum;
use xshell::cmd;

use crate::conformance::{self, Selection};
use crate::guest::{Architecture, Guest, Kernel};
use crate::host::{Host, say};
use crate::{agents, apt, cargo, demo, probes, python};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Suite {
    /// Only the short pass with real agent stacks
    Agents,
    /// Only the conformance suite, on this machine
    Host,
    /// Only the conformance suite, in guests
    Conformance,
    /// Only the tests with ordinary users at a terminal, in guests
    Users,
    /// Only what runs in guests: `conformance` and `users`
    Guest,
    /// Only the conformance suite, in arm64 guests
    Arm64,
    /// Everything: the default, and then real work in a guest and the demo
    Full,
}

#[derive(clap::Args)]
pub struct Options {
    suite: Option<Suite>,
    /// The kernels for guests [default: all]
    #[arg(long, value_delimiter = ',')]
    kernel: Vec<Kernel>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(host: &Host, options: &Options) -> Result<()> {
    let (suite, selection) = (options.suite, &options.selection);
    let kernels = if options.kernel.is_empty() { Kernel::value_variants() } else { &options.kernel };
    let is_full = suite == Some(Suite::Full);
    let is_in = |parts: &[Suite]| is_full || suite.is_none_or(|suite| parts.contains(&suite));
    if is_in(&[]) {
        probes::check(host)?;
        lint_python(host)?;
        lint_shell(host)?;
        lint_rust(host)?;
        unit_tests(host)?;
        black_box_tests(host)?;
    }
    if is_in(&[Suite::Agents]) {
        agents::test(host, is_full)?;
    }
    if is_in(&[Suite::Host]) {
        conformance::on_this_machine(host, selection)?;
    }
    if is_in(&[Suite::Guest, Suite::Conformance]) {
        conformance::in_guests(host, Architecture::Amd64, kernels, selection)?;
    }
    if is_in(&[Suite::Guest, Suite::Users]) {
        user_tests(host, kernels, &selection.filter)?;
    }
    if is_full {
        conformance::in_guests(host, Architecture::Amd64, kernels, &selection.only_real_work())?;
    }
    if suite == Some(Suite::Arm64) {
        conformance::in_guests(host, Architecture::Arm64, kernels, selection)?;
    }
    if is_full {
        demo::run(host)?;
    }
    say("All passed");
    Ok(())
}

fn lint_python(host: &Host) -> Result<()> {
    let (sh, python) = (&host.sh, python::for_linting(host)?);
    say("Checking the Python");
    cmd!(sh, "{python}/ruff check").quiet().run()?;
    cmd!(sh, "{python}/ruff format --check").quiet().run()?;
    cmd!(sh, "{python}/mypy").quiet().run()?;
    Ok(())
}

fn lint_shell(host: &Host) -> Result<()> {
    let sh = &host.sh;
    apt::require(host, "shellcheck", "shellcheck")?;
    say("Checking the shell scripts");
    let marks = "^(#!.*[/ ](ba|da)?sh$|# shellcheck shell=)";
    let scripts = cmd!(sh, "git grep --untracked -lE {marks} -- :!*.md :!*.rs :!*.py").read()?;
    cmd!(sh, "shellcheck").args(scripts.lines()).quiet().run()?;
    Ok(())
}

fn lint_rust(host: &Host) -> Result<()> {
    let sh = &host.sh;
    apt::require(host, "cc", "build-essential")?;
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if cmd!(sh, "cargo {subcommand} --version").read().is_err() {
            say(format_args!("Installing {component}"));
            cmd!(sh, "rustup component add {component}").quiet().run()?;
        }
    }
    say("Checking the Rust");
    cmd!(sh, "cargo fmt --all --check").quiet().run()?;
    cmd!(sh, "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings").quiet().run()?;
    // `--all-targets` leaves out the tests that plain `cargo test` does not run.
    cmd!(sh, "cargo clippy --locked --workspace --test * --all-features -- -D warnings").quiet().run()?;
    Ok(())
}

fn unit_tests(host: &Host) -> Result<()> {
    let sh = &host.sh;
    say("Running the unit tests");
    cmd!(sh, "cargo test --locked --workspace --exclude eyewit").quiet().run()?;
    cmd!(sh, "cargo test --locked --package eyewit --bins").quiet().run()?;
    Ok(())
}

fn black_box_tests(host: &Host) -> Result<()> {
    let python = python::for_demo(host)?.join("python");
    say("Running the black-box tests, as root");
    let mut tests = cmd!(host.sh, "cargo test --locked --package eyewit --test blackbox");
    if !host.is_root {
        // Only the test binary is root's: cargo and the build stay the user's.
        let runner = r#"target.'cfg(unix)'.runner = ["sudo", "--preserve-env=EYEWIT_TEST_PYTHON,RUST_BACKTRACE"]"#;
        tests = tests.args(["--config", runner]);
    }
    Ok(tests.env("EYEWIT_TEST_PYTHON", python).quiet().run()?)
}

fn user_tests(host: &Host, kernels: &[Kernel], filter: &[String]) -> Result<()> {
    // Under emulation a debug build spends most of each test reading the kernel's BTF.
    let eyewit = cargo::release_eyewit(host)?;
    let tests = cargo::build(host, &["--package", "eyewit-guest-tests", "--test", "guest"])?;
    let mut guest = Guest::new(host)?;
    guest.image.program("/usr/local/bin/eyewit", &eyewit)?;
    guest.image.program("/usr/local/bin/guest-tests", &tests)?;
    guest.add_accounts(host)?;

    // They count the kernel's BPF programs and eyewit's processes, so they take turns.
    let mut command = vec!["guest-tests".into(), "--test-threads=1".into()];
    command.extend_from_slice(filter);
    say("Running the users' tests in guests");
    guest.run_on_each(host, kernels, |_| command.clone())
}
