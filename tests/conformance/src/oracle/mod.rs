//! The independent oracle: work whose effects nobody wrote down, checked against two other accounts of it.
//!
//! [`strace`] says which calls were made, and the [`ledger`] which effects those amount to. Apart from that, a
//! [`snapshot`] from before, with eyewit's effects replayed on it, must come out as the tree is afterwards.

mod ledger;
pub mod random;
mod snapshot;
mod strace;
mod work;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use self::ledger::{Entry, Ledger};
use self::snapshot::Snapshot;
use self::work::{cargo_build, git_clone_and_commit, pip_install};
use crate::case::Case;
use crate::evidence::Facts;
use crate::run::Observed;
use crate::scene::Scene;

pub const RANDOM: &[Case] = crate::cases![random_sequence => agrees];
pub const REAL_WORK: &[Case] =
    crate::cases![git_clone_and_commit => agrees, cargo_build => agrees, pip_install => agrees];

/// Within a case's folder: where the work is done, and the two accounts.
const TREE: &str = "tree";
const LOG: &str = "strace.log";
const BEFORE: &str = "before.json";

fn random_sequence(s: &Scene) -> Result<()> {
    // Each file system and hook set gets a sequence of its own.
    let place = s.stock.iter().rev().take(2).flat_map(|name| name.as_encoded_bytes());
    let seed = place.fold(s.seed, |seed, &byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
    // Only one thing happens at a time, and in a guest, waking strace on another CPU takes most of the time.
    let mut cpu = 0u32;
    sys!(SYS_getcpu, &raw mut cpu)?;
    let mut only = [0u64; 16];
    only[cpu as usize / 64] = 1 << (cpu % 64);
    sys!(SYS_sched_setaffinity, 0, size_of_val(&only), only.as_ptr())?;
    s.prepare(&["tree/a/old", "tree/b/old"])?;
    std::os::unix::fs::symlink("a", "tree/alias")?;
    trace(s, &format!("exec {} random {seed}", std::env::current_exe()?.display()))
}

/// Runs a script in the tree, which is also its home and holds its temporary files.
fn shell(s: &Scene, wrapper: &[&str], script: &str) -> Result<u32> {
    let tree = s.folder.join(TREE);
    let words = [wrapper, &["sh", "-ec", script]].concat();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(&tree).env("HOME", &tree).env("TMPDIR", &tree);
    let child = command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn()?;
    let (pid, output) = (child.id(), child.wait_with_output()?);
    ensure!(output.status.success(), "`{script}` failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(pid)
}

fn trace(s: &Scene, script: &str) -> Result<()> {
    fs::write(BEFORE, serde_json::to_vec(&Snapshot::of(&s.folder.join(TREE))?)?)?;
    s.start()?;
    let (log, calls) = (format!("--output=../{LOG}"), format!("--trace={}", ledger::CALLS.replace(' ', ",?")));
    s.note(shell(s, &[strace::COMMAND, &[&log, &calls]].concat(), script)?.into())
}

fn agrees(observed: &Observed) -> Result<()> {
    let (tree, strace) = (observed.folder.join(TREE), *observed.notes.first().context("strace did not run")?);
    let effects = observed.effects.iter().map(|effect| &effect.facts);
    // strace also forks children that ask to be traced, to see what the kernel can do.
    let is_straces = |it: &Facts| u64::from(it.pid) == strace || u64::from(it.ppid) == strace && it.kind == "ptrace";
    let effects: Vec<_> = effects.filter(|facts| !is_straces(facts)).collect();
    let before: Snapshot = serde_json::from_slice(&fs::read(observed.folder.join(BEFORE))?)?;

    let log = fs::read_to_string(observed.folder.join(LOG))?;
    let allowed = Ledger::of(&strace::calls(&log)?, &tree, &before, observed.hooks)?;
    ensure!(allowed.values().any(|range| *range.start() > 0), "strace saw nothing happen");
    let mut seen = BTreeMap::<Entry, usize>::new();
    effects.iter().for_each(|facts| *seen.entry(Entry::of(facts)).or_default() += 1);

    let unknown = seen.keys().filter(|entry| !allowed.contains_key(entry)).map(|entry| (entry, 0..=0));
    let fault = |(entry, range): (&Entry, std::ops::RangeInclusive<usize>)| {
        let count = seen.get(entry).copied().unwrap_or(0);
        let word = if count < *range.start() { "MISSING " } else { "INVENTED" };
        (!range.contains(&count)).then(|| format!("{word} {entry}: {range:?} by strace, {count} by eyewit"))
    };
    let allowed = allowed.iter().map(|(entry, range)| (entry, range.clone()));
    let mut faults: Vec<_> = allowed.chain(unknown).filter_map(fault).collect();
    faults.extend(before.unexplained(&effects, &Snapshot::of(&tree)?));
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("     {} effects agree with strace and with the tree", effects.len());
    Ok(())
}
