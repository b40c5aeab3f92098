//! The real agent stacks: installing each at its pinned versions, and trying eyewit on them with `tests/agents/harness`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::host::{Host, say};
use crate::{apt, cargo, python};

const SOURCES: &str = "tests/agents/stacks";
const ALL: [&str; 8] =
    ["pydantic-ai", "langgraph", "openai-agents", "vercel-ai", "mcp", "codex", "gemini-cli", "claude-code"];
/// The other two take longest to install, and do nothing that these do not.
const QUICK: [&str; 6] = ["pydantic-ai", "vercel-ai", "mcp", "codex", "gemini-cli", "claude-code"];
/// The command-line agents run on this Node.js, and are given this tool server.
const SHARED: [&str; 2] = ["node", "mcp"];

#[derive(clap::Args, Default)]
#[group(id = "accuracy")]
pub struct Options {
    /// For `accuracy`: the stacks to try [default: all]
    #[arg(long, value_delimiter = ',', value_parser = ALL)]
    stacks: Vec<String>,
    /// For `accuracy`: what varies the scripts [default: 1]
    #[arg(long)]
    seed: Option<String>,
    /// For `accuracy`: only remake the recorded runs in tests/agents/recorded
    #[arg(long)]
    record: bool,
}

/// The whole measurement, which fails on any false alarm or missed plant.
pub fn accuracy(host: &Host, options: &Options) -> Result<()> {
    let stacks: Vec<_> = ALL
        .into_iter()
        .filter(|it| options.stacks.is_empty() || options.stacks.iter().any(|named| named == it))
        .collect();
    let seed = format!("--seed={}", options.seed.as_deref().unwrap_or("1"));
    let record = format!("--record={}/tests/agents/recorded", host.root.display());
    let size: &[&str] = if options.record { &["--calls=16", &record] } else { &["--calls=150"] };
    try_stacks(host, &stacks, cargo::release_eyewit(host)?, &[&[&*seed], size].concat())
}

/// A short pass, or the whole measurement. Each agent of ours is first checked against its libraries' types.
pub fn test(host: &Host, is_full: bool) -> Result<()> {
    for stack in if is_full { &ALL[..] } else { &QUICK } {
        check_types(host, stack)?;
    }
    match is_full {
        true => accuracy(host, &Options::default()),
        false => try_stacks(host, &QUICK, cargo::debug_eyewit(host)?, &["--seed=1", "--calls=20", "--quick"]),
    }
}

fn try_stacks(host: &Host, stacks: &[&str], eyewit: PathBuf, options: &[&str]) -> Result<()> {
    for (program, package) in [("ip", "iproute2"), ("curl", "curl"), ("git", "git"), ("make", "make")] {
        apt::require(host, program, package)?;
    }
    SHARED.iter().chain(stacks).try_for_each(|name| install(host, name).map(drop))?;
    let python = cmd!(host.sh, "python3 -c 'import sys; print(sys.executable)'").read()?;
    let cargo = format!("--cargo-folder={}/bin", cmd!(host.sh, "rustc --print sysroot").read()?);
    let places = [format!("--eyewit={}", eyewit.display()), format!("--installs={}", host.cache("agents").display())];

    say("Running the agents, as root, with only loopback");
    let _inside = host.sh.push_dir("tests/agents");
    let harness = host.as_root("unshare").args(["--net", "--mount", "--uts", &python, "-B", "-m", "harness", &cargo]);
    harness.args(places).args(options).args(stacks).quiet().run().context("the trials failed, as is said above")
}

/// Into a folder of its own, which is made anew whenever its pins change. No package's install script is run.
fn install(host: &Host, name: &str) -> Result<PathBuf> {
    let (sh, source, folder) = (&host.sh, host.root.join(SOURCES).join(name), host.cache("agents").join(name));
    let is_python = !source.join("package.json").exists();
    let pins = match name {
        "pydantic-ai" => host.root.join("demo/requirements.txt"),
        _ => source.join(if is_python { "requirements.txt" } else { "package-lock.json" }),
    };
    let (wanted, stamp) = (sh.read_file(&pins)?, folder.join("installed"));
    if sh.read_file(&stamp).ok().as_ref() != Some(&wanted) {
        say(format_args!("Installing {name} into {}", folder.display()));
        if folder.exists() {
            host.as_root("rm").arg("-rf").arg(&folder).quiet().run()?;
        }
        if is_python {
            let pip = python::for_demo(host)?.join("pip");
            cmd!(sh, "python3 -m venv --without-pip {folder}").quiet().run()?;
            cmd!(sh, "{pip} --python {folder}/bin/python install -q --no-deps --no-compile -r {pins}").quiet().run()?;
        } else {
            apt::require(host, "npm", "npm")?;
            sh.create_dir(&folder)?;
            ["package.json", "package-lock.json"]
                .iter()
                .try_for_each(|file| sh.copy_file(source.join(file), &folder))?;
            cmd!(sh, "npm ci --prefix {folder} --ignore-scripts --loglevel=error --no-audit --no-fund")
                .quiet()
                .run()?;
        }
        sh.write_file(stamp, wanted)?;
    }
    // Node.js looks for a module's packages beside the module.
    if source.join("tsconfig.json").exists() {
        sh.read_dir(&source)?.iter().try_for_each(|file| sh.copy_file(file, &folder))?;
    }
    Ok(folder)
}

fn check_types(host: &Host, name: &str) -> Result<()> {
    let (sh, folder, source) = (&host.sh, install(host, name)?, host.root.join(SOURCES).join(name));
    if source.join("tsconfig.json").exists() {
        say(format_args!("Checking the types of the {name} agent"));
        cmd!(sh, "{folder}/node_modules/.bin/tsc --project {folder}").quiet().run()?;
    } else if source.join("agent.py").exists() {
        say(format_args!("Checking the types of the {name} agent"));
        let (mypy, cache) = (python::for_linting(host)?.join("mypy"), host.cache("mypy").join(name));
        let check = cmd!(sh, "{mypy} --python-executable {folder}/bin/python --cache-dir {cache} {source}");
        let shared = ["tools.py", "implant.py"].into_iter().chain((name == "mcp").then_some("server.py"));
        check.args(shared.map(|file| format!("{SOURCES}/{file}"))).quiet().run()?;
    }
    Ok(())
}
