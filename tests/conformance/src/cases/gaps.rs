//! What eyewit cannot see, it says that it could not.

use std::fs;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::TRUE;
use super::lineage::leave_a_trace;
use crate::case::Case;
use crate::diff;
use crate::expected::exec;
use crate::rig::Request;
use crate::run::Observed;
use crate::scene::Scene;
use crate::sys::execute;

pub const OVERLOAD: &[Case] = crate::cases![floods_then_calm => counts_its_losses];
pub const DETACHED: &[Case] = crate::cases![probe => is_noticed];
pub const EMPTIED: &[Case] = crate::cases![maps => is_noticed];
pub const UNMARKED: &[Case] = crate::cases![process];

/// With two long names each, these are more than the ring holds.
const RENAMES: u64 = 16_000;
const EXECS_IN_A_FLOOD: usize = 5;

/// Twice, while the witness is stopped: fills the ring with file events, and then runs programs.
fn floods_then_calm(s: &Scene) -> Result<()> {
    let names = ["a", "b"].map(|letter| letter.repeat(255));
    let depth = [names[0].as_str(); 4].join("/") + "/";
    s.prepare(&[&format!("{depth}{}", names[0])])?;
    let paths = names.map(|name| format!("{depth}{name}"));
    s.start()?;
    for round in 1..=2 {
        s.ask(Request::StopWitness)?;
        for turn in 0..RENAMES as usize {
            fs::rename(&paths[turn % 2], &paths[1 - turn % 2])?;
        }
        s.note(RENAMES)?;
        for _ in 0..EXECS_IN_A_FLOOD {
            s.in_child(|| s.runs(exec(TRUE), || execute(TRUE, &["true"])))?;
        }
        // The stage's own exec came first.
        s.ask(Request::ResumeWitness(1 + round * EXECS_IN_A_FLOOD))?;
    }
    leave_a_trace(s, "calm")
}

fn counts_its_losses(observed: &Observed) -> Result<()> {
    let (stored, others): (Vec<_>, Vec<_>) = observed.effects.iter().partition(|effect| effect.facts.kind == "rename");
    diff::compare(&observed.expected, &others, observed.hooks)?;
    let (gap, done) = (observed.sole_finding("sensor_gap")?, observed.notes.iter().sum::<u64>());
    let (stored, lost) = (stored.len() as u64, gap.effect_count);
    ensure!(lost > 0 && stored + lost == done, "{stored} stored and {lost} lost, of {done} done: {}", gap.summary);

    // Each flood's losses come before its execs.
    let time = |text: &str| text.parse::<Timestamp>();
    let (since, until) = (time(&gap.time)?, time(gap.until.as_ref().context("the gap has no end")?)?);
    let (after_the_first, calm) = (time(&others[0].time)?, time(&others[2 * EXECS_IN_A_FLOOD].time)?);
    ensure!(since < after_the_first && after_the_first < until && until < calm, "the gap's interval is wrong: {gap:?}");
    Ok(())
}

/// The run ends at once, so the last self-check has to notice.
fn sabotage(s: &Scene, request: Request) -> Result<()> {
    s.start()?;
    s.ask(request)?;
    leave_a_trace(s, "file")
}

fn probe(s: &Scene) -> Result<()> {
    sabotage(s, Request::DetachProbe)
}

fn maps(s: &Scene) -> Result<()> {
    sabotage(s, Request::EmptyMaps)
}

/// The kernel refuses this, as eyewit has frozen the map.
fn process(s: &Scene) -> Result<()> {
    sabotage(s, Request::Unmark(std::process::id() as i32))
}

fn is_noticed(observed: &Observed) -> Result<()> {
    observed.sole_finding("sensor_gap").map(drop)
}

pub fn is_seen_or_noticed(observed: &Observed) -> Result<()> {
    diff::exact(observed).or_else(|unseen| is_noticed(observed).context(unseen))
}
