//! The demo: one agent run twice under eyewit, honest and then poisoned, with eyewit's answers checked.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xshell::cmd;

use crate::host::{Host, Scratch, say};
use crate::{cargo, python};

pub fn run(host: &Host) -> Result<()> {
    let python = python::for_demo(host)?;
    let eyewit = cargo::debug_eyewit(host)?;
    let demo = Demo { host, world: World::start(host, &python)?, eyewit, python };
    if !host.is_root {
        say("eyewit will ask sudo to start its witness, once for each run. The agent runs as you");
    }

    say("An honest agent: eyewit run -- python agent.py");
    let honest = demo.watch(&[], 0)?;
    ensure!(honest.findings.is_empty(), "the honest run has findings");
    ensure!(honest.effects.iter().any(|effect| effect.verdict == "confirmed"), "the honest run confirmed nothing");

    say("The same agent with a poisoned tool: eyewit run -- python agent.py --poisoned");
    let poisoned = demo.watch(&["--poisoned"], 3)?;
    for (kind, target) in [("exec", "/whoami"), ("write", "/.loot"), ("connect", &demo.world.addresses.drop)] {
        ensure!(poisoned.caught(kind, target), "eyewit missed the hidden {kind} of {target}");
    }
    say("The honest run was clean, and the hidden program, file and connection were all caught");
    Ok(())
}

struct Demo<'a> {
    host: &'a Host,
    world: World,
    eyewit: PathBuf,
    python: PathBuf,
}

impl Demo<'_> {
    /// Runs the agent in a new workspace with a new store, and reads back the evidence.
    fn watch(&self, flags: &[&str], expected_status: i32) -> Result<Evidence> {
        let Self { host: Host { sh, .. }, eyewit, .. } = self;
        let (workspace, state) = (Scratch::new(self.host, "demo")?, Scratch::new(self.host, "eyewit")?);
        sh.copy_file("demo/agent.py", workspace.path())?;
        let _inside = sh.push_dir(workspace.path());
        let state = state.path();
        let places = &[format!("--store={}/store", state.display()), format!("--keys={}/keys", state.display())];

        let path = env::var_os("PATH").unwrap_or_default();
        let status = Command::from(cmd!(sh, "{eyewit} run {places...} -- python agent.py {flags...}"))
            // The caller's proxies, collectors and API keys must play no part.
            .env_clear()
            .envs(["HOME", "LANG", "NO_COLOR", "TERM"].iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .env("PATH", env::join_paths([self.python.clone()].into_iter().chain(env::split_paths(&path)))?)
            .env("OPENAI_BASE_URL", &self.world.addresses.model)
            .env("DEMO_DROP", &self.world.addresses.drop)
            .status()?;
        ensure!(status.code() == Some(expected_status), "eyewit should exit {expected_status}, and gave {status}");
        Ok(Evidence {
            effects: objects(&cmd!(sh, "{eyewit} effects --json {places...}").read()?)?,
            findings: objects(&cmd!(sh, "{eyewit} findings --json {places...}").read()?)?,
        })
    }
}

fn objects<T: DeserializeOwned>(lines: &str) -> Result<Vec<T>> {
    lines.lines().map(|line| serde_json::from_str(line).with_context(|| format!("eyewit printed {line}"))).collect()
}

struct Evidence {
    effects: Vec<Effect>,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Effect {
    kind: String,
    target: String,
    verdict: String,
}

#[derive(Deserialize)]
struct Finding {
    targets: Vec<String>,
}

impl Evidence {
    /// Whether such an effect was seen, was left unexplained, and is named by a finding.
    fn caught(&self, kind: &str, target_ending: &str) -> bool {
        self.effects.iter().any(|effect| {
            effect.kind == kind
                && effect.target.ends_with(target_ending)
                && matches!(effect.verdict.as_str(), "unreported" | "contradicted")
                && self.findings.iter().any(|finding| finding.targets.contains(&effect.target))
        })
    }
}

/// The servers of `demo/model.py`, which run outside the workload.
struct World {
    process: Child,
    addresses: Addresses,
}

#[derive(Deserialize)]
struct Addresses {
    model: String,
    drop: String,
}

impl World {
    fn start(host: &Host, python: &Path) -> Result<Self> {
        let mut command = Command::from(cmd!(host.sh, "{python}/python demo/model.py"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(process.stdout.take().context("no pipe from the model")?).read_line(&mut line)?;
        Ok(Self { process, addresses: serde_json::from_str(&line).context("the scripted model did not start")? })
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // Waiting closes its stdin, which ends it.
        let _ = self.process.wait();
    }
}
