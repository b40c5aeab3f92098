//! Comparing the effects that a case expected with those that eyewit reported: every field, in order.

use std::fmt::{Debug, Write};

use anyhow::{Result, ensure};

use crate::evidence::{Effect, Hooks};
use crate::expected::Expected;
use crate::run::Observed;

/// eyewit folds the arguments after these into one pseudonym.
const ARGS_KEPT: usize = 32;
const FILE_KINDS: [&str; 8] = ["create", "write", "truncate", "delete", "rename", "link", "attr", "read"];

/// Nothing is missing, nothing is invented, and no value is wrong.
pub fn exact(observed: &Observed) -> Result<()> {
    compare(&observed.expected, &observed.effects.iter().collect::<Vec<_>>(), observed.hooks)
}

pub fn compare(expected: &[Expected], seen: &[&Effect], hooks: Hooks) -> Result<()> {
    let (mut listing, mut faults) = (String::new(), 0);
    // A question and the connect that carries it come from one call, in no stated order.
    for is_dns in [false, true] {
        let expected = expected.iter().filter(|one| (one.facts.kind == "dns") == is_dns);
        let slots: Vec<_> = expected.flat_map(|one| (0..one.most).map(move |nth| (one, nth < one.least))).collect();
        let seen: Vec<_> = seen.iter().copied().filter(|one| (one.facts.kind == "dns") == is_dns).collect();
        faults += align(&slots, &seen, hooks, &mut listing)?;
    }
    ensure!(faults == 0, "{}", listing.trim_end());
    Ok(())
}

/// Lists the alignment whose faults cost least, and returns that cost. A slot says whether it is required.
fn align(slots: &[(&Expected, bool)], seen: &[&Effect], hooks: Hooks, listing: &mut String) -> Result<usize> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Step {
        Pair,
        Skip,
        Extra,
    }

    // `best[i][j]` is the cost of `slots[i..]` against `seen[j..]`, and its first step.
    let mut best = vec![vec![(0, Step::Pair); seen.len() + 1]; slots.len() + 1];
    for (i, j) in (0..=slots.len()).rev().flat_map(|i| (0..=seen.len()).rev().map(move |j| (i, j))) {
        let (slot, effect) = (slots.get(i), seen.get(j));
        let pair = slot.zip(effect).filter(|((one, _), effect)| one.facts.kind == effect.facts.kind);
        let pair = pair.map(|((one, _), effect)| match differences(one, effect, hooks).is_empty() {
            true => 0,
            false if one.facts.target == effect.facts.target => 1,
            false => 3,
        });
        let steps = [
            pair.map(|cost| (cost + best[i + 1][j + 1].0, Step::Pair)),
            slot.map(|&(_, is_required)| (2 * usize::from(is_required) + best[i + 1][j].0, Step::Skip)),
            effect.map(|_| (2 + best[i][j + 1].0, Step::Extra)),
        ];
        best[i][j] = steps.into_iter().flatten().min().unwrap_or((0, Step::Pair));
    }

    let (mut i, mut j) = (0, 0);
    while i < slots.len() || j < seen.len() {
        let step = best[i][j].1;
        match step {
            Step::Pair => {
                let differences = differences(slots[i].0, seen[j], hooks);
                writeln!(
                    listing,
                    "{} {}",
                    if differences.is_empty() { "right   " } else { "WRONG   " },
                    seen[j].facts
                )?;
                differences.iter().try_for_each(|difference| writeln!(listing, "           {difference}"))?;
            }
            Step::Skip if slots[i].1 => writeln!(listing, "MISSING  {}", slots[i].0.facts)?,
            Step::Skip => {}
            Step::Extra => writeln!(listing, "INVENTED {}", seen[j].facts)?,
        }
        (i, j) = (i + usize::from(step != Step::Extra), j + usize::from(step != Step::Skip));
    }
    Ok(best[0][0].0)
}

#[derive(Default)]
struct Differences(Vec<String>);

impl Differences {
    fn check<T: Debug + PartialEq>(&mut self, field: &str, expected: T, seen: T) {
        if expected != seen {
            self.0.push(format!("{field}: expected {expected:?}, got {seen:?}"));
        }
    }
}

fn differences(expected: &Expected, effect: &Effect, hooks: Hooks) -> Vec<String> {
    let (want, got, mut found) = (&expected.facts, &effect.facts, Differences::default());
    macro_rules! same {
        ($($field:ident),*) => { $(found.check(stringify!($field), &want.$field, &got.$field);)* };
    }
    let is_completed = want.outcome == "completed";
    // A refused call may never reach a file, so either set may have only its name.
    let has_only_a_name = expected.by_name && (hooks == Hooks::Syscall || !is_completed);
    let excuse = expected.excuse.as_deref().filter(|mark| got.has(mark));

    same!(aspect, outcome, errno, host, hosts, interpreter, pid, ppid);
    if excuse.is_none() {
        same!(target, source);
    }
    if want.kind != "exec" {
        same!(program);
    }
    let is_tolerated = |mark: &str| {
        expected.tolerated.iter().any(|it| it == mark)
            || if mark == "unverified" { has_only_a_name } else { excuse == Some(mark) }
    };
    let marks = |marks: &[String]| {
        let mut marks: Vec<_> = marks.iter().filter(|mark| !is_tolerated(mark)).cloned().collect();
        marks.sort();
        marks
    };
    found.check("marks", marks(&want.marks), marks(&got.marks));
    if let Some(args) = expected.args.as_ref().filter(|_| excuse.is_none()) {
        let count = effect.argv.as_ref().map(|argv| argv.len() - 1);
        found.check("number of arguments", Some(args.len().min(ARGS_KEPT + 1)), count);
    }

    let needs_file = is_completed && FILE_KINDS.contains(&&*want.kind) && !has_only_a_name && !expected.is_obscure;
    match (&want.file, &got.file) {
        (_, None) => found.check("has file", needs_file, false),
        (None, Some(_)) => {}
        (Some(want), Some(got)) => {
            found.check("file", (&want.device, want.inode), (&got.device, got.inode));
            found.check("file.existed", want.existed, got.existed);
            // What a set cannot know it leaves out. The `vfs` set knows all about a file that was there.
            let knows_all = needs_file && hooks == Hooks::Vfs && want.existed;
            if want.size.is_some() && (knows_all || got.size.is_some()) {
                found.check("file.size", want.size, got.size);
            }
            if knows_all || got.mode.is_some() {
                found.check("file.mode", &want.mode, &got.mode);
            }
        }
    }
    found.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expected::connect;

    fn listing(expected: &[Expected], seen: &[Expected], hooks: Hooks) -> Vec<String> {
        let effect = |one: &Expected| Effect {
            facts: one.facts.clone(),
            time: String::new(),
            argv: None,
            verdict: String::new(),
            span_id: None,
            hooks: None,
        };
        let seen: Vec<_> = seen.iter().map(effect).collect();
        let error = compare(expected, &seen.iter().collect::<Vec<_>>(), hooks).err().map(|error| error.to_string());
        error.unwrap_or_default().lines().filter_map(|line| Some(line.split_whitespace().next()?.to_owned())).collect()
    }

    #[test]
    fn each_kind_of_fault_is_named() {
        let (a, b) = (connect("a"), connect("b"));
        assert_eq!(listing(&[a.clone(), b.clone()], &[connect("b")], Hooks::Vfs), ["MISSING", "right"]);
        assert_eq!(listing(&[connect("a")], &[a.clone(), a.clone()], Hooks::Vfs), ["right", "INVENTED"]);
        assert_eq!(listing(&[a], &[b], Hooks::Vfs), ["WRONG", "target:"]);
    }

    #[test]
    fn only_the_syscall_set_may_take_the_callers_word() {
        let (expected, seen) = ([connect("a").by_name().or_marked("unverified")], [connect("b").marked("unverified")]);
        assert!(listing(&expected, &seen, Hooks::Syscall).is_empty());
        assert_eq!(listing(&expected, &seen, Hooks::Vfs), ["WRONG", "marks:"]);
        assert_eq!(listing(&expected, &[connect("b")], Hooks::Syscall), ["WRONG", "target:"]);
    }
}
