//! The command line: its grammar, and the exit status of each command.

mod filter;
mod list;

use std::{
    ffi::OsString,
    io::{self, Write},
    net::SocketAddr,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Result;
use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use eyewit_core::model::{EffectKind, FindingKind, Hooks, Severity, Word};

use self::filter::Filter;
use crate::{doctor, evidence::Places, launcher, report, witness};

const FOUND: u8 = 3;
const ERROR: u8 = 2;
/// As for `env` and `timeout`: the wrapper failed, and not its command.
const RUN_FAILED: u8 = 125;

/// An independent witness for AI agents: what their processes really did, against what their traces say.
#[derive(Parser)]
#[command(name = "eyewit", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Places")]
    places: Places,
}

#[derive(Subcommand)]
enum Command {
    /// Watch one command, and report on stderr what it did not report itself
    #[command(after_help = "Exits 125 if eyewit failed, else 3 if there is a finding, else as the command did.")]
    Run(RunOptions),
    /// List what the kernel saw, with each effect's verdict
    Effects(Filter<EffectKind>),
    /// List what a person should look at
    Findings(Filter<FindingKind>),
    /// Say what this machine allows, and how to mend what is missing
    Doctor(HookOption),
    #[command(hide = true)]
    Witness { socket: String },
}

#[derive(Args)]
struct RunOptions {
    /// Folder of your own profiles, which add to the shipped ones or replace those of the same name
    #[arg(long, env = "EYEWIT_PROFILES", value_name = "DIR")]
    profiles: Option<PathBuf>,
    /// Loopback address to take OTLP on, for agents that read their endpoint from a file [default: a free port]
    #[arg(long, value_name = "ADDR", value_parser = loopback_address)]
    otlp: Option<SocketAddr>,
    /// The least severity of a finding that makes the exit status 3
    #[arg(long, value_name = "SEVERITY", default_value = "low", value_parser = word_or::<Severity>("never"), ignore_case = true)]
    fail_on: Choice<Severity>,
    /// Also record reads of these paths, beside the usual credentials: a file, a folder or a glob. Can be repeated
    #[arg(long, value_name = "GLOB")]
    sensitive: Vec<String>,
    #[command(flatten)]
    hooks: HookOption,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Args)]
struct HookOption {
    /// Where the probes attach. `auto` takes vfs, and falls back to syscall
    #[arg(long, env = "EYEWIT_HOOKS", value_name = "SET", default_value = "auto", value_parser = word_or::<Hooks>("auto"), ignore_case = true)]
    hooks: Choice<Hooks>,
}

/// `None` is the one other word that an option takes.
#[derive(Clone, Copy)]
struct Choice<T>(Option<T>);

pub fn main() -> ExitCode {
    let Cli { command, places } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return refuse(&error),
    };
    let failure = if matches!(command, Command::Run(_)) { RUN_FAILED } else { ERROR };
    let result = match command {
        Command::Run(options) => run(&options, &places),
        Command::Effects(filter) => list::effects(&filter, &places).map(|()| ExitCode::SUCCESS),
        Command::Findings(filter) => list::findings(&filter, &places).map(|()| ExitCode::SUCCESS),
        Command::Doctor(HookOption { hooks }) => examine(&places, hooks.0),
        Command::Witness { socket } => witness::main(&socket).map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
            && failure == ERROR
        {
            return ExitCode::SUCCESS;
        }
        report::complain(&error);
        failure.into()
    })
}

/// A mistake in the use of `run` must not look like the command's own status 2.
fn refuse(error: &clap::Error) -> ExitCode {
    drop(error.print());
    let lenient = <Cli as clap::CommandFactory>::command().ignore_errors(true).try_get_matches();
    match lenient.as_ref().map(|matches| matches.subcommand_name()) {
        _ if !error.use_stderr() => ExitCode::SUCCESS,
        Ok(Some("run")) => RUN_FAILED.into(),
        _ => ERROR.into(),
    }
}

fn run(options: &RunOptions, places: &Places) -> Result<ExitCode> {
    let RunOptions { command, sensitive, hooks: HookOption { hooks: Choice(hooks) }, .. } = options;
    let otlp = options.otlp.unwrap_or(([127, 0, 0, 1], 0).into());
    let profiles = options.profiles.as_deref();
    let finished = launcher::run(&launcher::Order { command, otlp, hooks: *hooks, sensitive, places, profiles })?;
    // Whether or not anyone reads the report, the status stands.
    drop(anstream::stderr().write_all(finished.report.as_bytes()));
    if options.fail_on.0.is_some_and(|least| finished.worst >= Some(least)) {
        return Ok(FOUND.into());
    }
    let signal = finished.status.signal().inspect(|&signal| launcher::suffer(signal));
    Ok((finished.status.code().unwrap_or(128 + signal.unwrap_or(0)) as u8).into())
}

fn examine(places: &Places, hooks: Option<Hooks>) -> Result<ExitCode> {
    let checks = doctor::examine(places, hooks);
    anstream::stdout().write_all(report::of_checks(&checks).as_bytes())?;
    Ok(if checks.iter().all(|check| check.result.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn loopback_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text).parse::<u16>();
    match port.map(|port| ([127, 0, 0, 1], port).into()).or_else(|_| text.parse::<SocketAddr>()) {
        Ok(address) if address.ip().is_loopback() => Ok(address),
        Ok(_) => Err("telemetry is taken only on loopback, such as 127.0.0.1:4318"),
        Err(_) => Err("expected a port, or an address such as 127.0.0.1:4318"),
    }
}

fn named<T: Word>(word: &str) -> Option<T> {
    T::ALL.iter().copied().find(|value| value.word().eq_ignore_ascii_case(word))
}

fn words<T: Word>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::ALL.iter().map(|value| value.word()))
        .try_map(|word| named(&word).ok_or("unknown word"))
}

fn word_or<T: Word>(other: &'static str) -> impl TypedValueParser<Value = Choice<T>> {
    PossibleValuesParser::new(T::ALL.iter().map(|value| value.word()).chain([other])).map(|word| Choice(named(&word)))
}
