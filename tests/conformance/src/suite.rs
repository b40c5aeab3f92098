//! Choosing the cases, batching them into runs, and reporting on each.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::case::{Case, Group, Setting};
use crate::cases::{EXTRAS, GROUPS};
use crate::evidence::Hooks;
use crate::rig::{FileSystem, Rig};
use crate::run::Run;
use crate::stage::{Part, Plan};

/// Longer lines of a failure are cut in the middle, and later lines left out.
const SHOWN: (usize, usize) = (300, 60);

#[derive(clap::Args)]
pub struct Options {
    /// Run only the cases whose names, such as `paths::symlink@ext4`, contain one of these
    filters: Vec<String>,
    /// The program to test
    #[arg(long)]
    eyewit: PathBuf,
    /// The hook sets to test, all of which must attach [default: those that `eyewit doctor` accepts]
    #[arg(long, value_delimiter = ',')]
    hooks: Vec<Hooks>,
    /// Also compare git, cargo and pip with strace
    #[arg(long)]
    real_work: bool,
    /// The seed of the random sequences
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Name the cases that pass too
    #[arg(long)]
    verbose: bool,
}

struct Chosen {
    name: String,
    group: &'static Group,
    case: &'static Case,
    file_system: FileSystem,
}

pub fn check(options: &Options) -> Result<()> {
    let is_guest = std::env::var_os("EYEWIT_GUEST").is_some();
    let (chosen, left_out): (Vec<_>, Vec<_>) =
        choose(options, FileSystem::all(is_guest)).partition(|one| is_guest || !one.group.needs_guest);
    if !left_out.is_empty() {
        let names: Vec<_> = left_out.iter().map(|one| &*one.name).collect();
        println!("Run only in guests: {}", names.join(", "));
    }
    ensure!(!chosen.is_empty(), "no case that can run here has such a name");

    let file_systems = FileSystem::all(is_guest).iter().copied();
    let rig = Rig::build(&options.eyewit, file_systems.filter(|it| chosen.iter().any(|one| one.file_system == *it)))?;
    let sets = if options.hooks.is_empty() { rig.hooks_that_attach()? } else { options.hooks.clone() };
    let mut failed = Vec::new();
    for hooks in sets {
        for (number, batch) in batches(&chosen, hooks).iter().enumerate() {
            let names = run_batch(options, &rig, hooks, &format!("{hooks}-{number}"), batch)?;
            failed.extend(names.iter().map(|name| format!("{hooks} {name}")));
        }
    }
    ensure!(failed.is_empty(), "{} failed:\n  {}", failed.len(), failed.join("\n  "));
    Ok(())
}

fn choose(options: &Options, file_systems: &'static [FileSystem]) -> impl Iterator<Item = Chosen> {
    let groups = GROUPS.iter().chain(if options.real_work { EXTRAS } else { &[] });
    let cases = groups.flat_map(|group| group.cases.iter().map(move |case| (group, case)));
    let all = cases.flat_map(move |(group, case)| {
        let count = if group.on_each_file_system { file_systems.len() } else { 1 };
        file_systems[..count].iter().map(move |&file_system| {
            let place = if group.on_each_file_system { format!("@{file_system}") } else { String::new() };
            Chosen { name: format!("{}::{}{place}", group.name, case.name), group, case, file_system }
        })
    });
    all.filter(|one| options.filters.is_empty() || options.filters.iter().any(|filter| one.name.contains(filter)))
}

fn batches(chosen: &[Chosen], hooks: Hooks) -> Vec<Vec<&Chosen>> {
    let key = |one: &Chosen| (one.group.setting, (one.group.setting == Setting::Apart).then_some(one.group.name));
    let mut batches: Vec<Vec<&Chosen>> = Vec::new();
    for one in chosen.iter().filter(|one| one.group.only_on.is_none_or(|only| only == hooks)) {
        match batches.iter_mut().find(|batch| key(batch[0]) == key(one)) {
            Some(batch) => batch.push(one),
            None => batches.push(vec![one]),
        }
    }
    batches
}

/// Returns the names of the cases that failed.
fn run_batch(options: &Options, rig: &Rig, hooks: Hooks, id: &str, batch: &[&Chosen]) -> Result<Vec<String>> {
    let (began, first) = (Instant::now(), batch[0].group);
    let part = |(number, one): (usize, &&Chosen)| Part {
        group: one.group.name.into(),
        case: one.case.name.into(),
        folder: rig.mount_point(one.file_system).join(id).join(number.to_string()),
        stock: rig.stock(one.file_system, hooks),
    };
    let parts = batch.iter().enumerate().map(part).collect();
    let plan = Plan { hooks, seed: options.seed, marks: rig.open_folder(&format!("marks-{id}"))?, parts };
    let mut results = Vec::new();
    let whole = Run::perform(rig, first.setting, plan, rig.scratch.join(format!("store-{id}"))).and_then(|run| {
        for (number, one) in batch.iter().enumerate() {
            let result = run.observed(number, first.raises).and_then(|observed| {
                let folder = observed.folder.to_string_lossy();
                (one.case.verify)(&observed)
                    .map_err(|error| anyhow::anyhow!(format!("{error:#}").replace(&*folder, ".")))
            });
            if options.verbose && result.is_ok() {
                println!("ok   {hooks} {} in {:.2} s", one.name, run.took(number).as_secs_f32());
            }
            results.push((one.name.clone(), result));
        }
        run.verify_as_a_whole(first.raises)
    });
    let passed = results.iter().filter(|(_, result)| result.is_ok()).count();
    results.push((format!("the run that begins with {}", batch[0].name), whole));

    for (name, result) in &results {
        if let Err(error) = result {
            println!("FAIL {hooks} {name}\n{}", abridge(&format!("{error:#}")));
        }
    }
    let mut groups: Vec<_> = batch.iter().map(|one| one.group.name).collect();
    groups.dedup();
    let seconds = began.elapsed().as_secs_f32();
    println!("{hooks}: {passed} of {} passed in {seconds:.1} s: {}", batch.len(), groups.join(", "));
    Ok(results.into_iter().filter(|(_, result)| result.is_err()).map(|(name, _)| name).collect())
}

fn abridge(text: &str) -> String {
    let (width, height) = SHOWN;
    let shorten = |line: &str| {
        let (head, tail) = (line.floor_char_boundary(width / 2), line.len().saturating_sub(width / 2));
        match line.len() > width {
            true => format!("    {} ... {}", &line[..head], &line[line.ceil_char_boundary(tail)..]),
            false => format!("    {line}"),
        }
    };
    let is_long = text.lines().count() > height;
    let lines = text.lines().filter(|line| !(is_long && line.starts_with("right")));
    let more = lines
        .clone()
        .count()
        .checked_sub(height)
        .filter(|&more| more > 0)
        .map(|more| format!("    ... and {more} lines more"));
    lines.take(height).map(shorten).chain(more).collect::<Vec<_>>().join("\n")
}
