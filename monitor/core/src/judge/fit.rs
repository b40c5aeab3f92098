//! How well one call fits one effect. A call covers only what its arguments imply or, without them, its kind.

use super::{calls::Call, network::Network};
use crate::model::{ClaimedPath, Effect, EffectKind, Intent, Marks, Outcome, Target, Text, Verdict};

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// It may be what the call means, and then nothing else is.
    Presumed,
    Covered,
    Derived,
    Confirmed,
}

/// A shell from anywhere else may be any program that has been given a shell's name.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin/", "/bin/", "/usr/local/bin/", "/nix/store/"];

impl Fit {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Presumed | Self::Covered => Verdict::Covered,
            Self::Derived => Verdict::Derived,
            Self::Confirmed => Verdict::Confirmed,
        }
    }
}

pub(super) fn of(call: &Call, effect: &Effect, network: Network) -> Option<Fit> {
    let fit = match (effect.kind, &effect.target) {
        (EffectKind::Exec, Target::Path(program)) => exec(call, effect, program),
        (EffectKind::Read, Target::Path(path)) => read(call, path),
        (kind, Target::Path(path)) if kind.changes_a_file() => file(call, effect, path),
        (EffectKind::Connect, Target::Inet(address)) => network.connect(call, *address, &effect.hosts),
        (EffectKind::Dns, Target::Name(name)) => network.question(call, name),
        _ => None,
    }?;
    let is_another = || call.taken_for.get().is_some_and(|taken| *taken != effect.target.to_text());
    match fit {
        Fit::Presumed if effect.outcome == Outcome::Completed && is_another() => None,
        _ if effect.marks.contains(Marks::CUT) => Some(fit.min(Fit::Covered)),
        _ => Some(fit),
    }
}

pub(super) fn best(call: &Call, fit: impl Fn(&Intent) -> Option<Fit>) -> Option<Fit> {
    call.claim.subject.intents().iter().filter_map(fit).max()
}

fn exec(call: &Call, effect: &Effect, program: &Text) -> Option<Fit> {
    if call.has_run.get() {
        return None;
    }
    best(call, |intent| {
        let Intent::Run(command) = intent else { return None };
        let Some(command) = command.as_ref().filter(|_| !effect.marks.contains(Marks::CUT)) else {
            return Some(Fit::Covered);
        };
        let Some(invocation) = &effect.invocation else {
            // An exec that failed has no arguments to compare.
            return command.parts.iter().any(|part| *part.name == *program.file_name()).then_some(Fit::Covered);
        };
        if invocation.argv.sole_script().is_some_and(|script| script.digest == command.script.digest) {
            let is_system = SYSTEM_FOLDERS.iter().any(|folder| program.starts_with(folder));
            return Some(if is_system && !effect.marks.contains(Marks::UNLINKED) {
                Fit::Confirmed
            } else {
                Fit::Covered
            });
        }
        matches!(command.parts.as_slice(), [only] if *only == invocation.argv).then_some(Fit::Confirmed)
    })
}

fn file(call: &Call, effect: &Effect, path: &str) -> Option<Fit> {
    let target = match effect.kind {
        EffectKind::Delete => removal(call, path).max(change(call, path)),
        EffectKind::Create if effect.marks.contains(Marks::FOLDER) => change(call, path).max(parent_folder(call, path)),
        _ => change(call, path),
    }?;
    // Another file must not be moved or linked away under the name of the one that is claimed.
    let source = match effect.source.as_ref().and_then(Target::path) {
        Some(source) if effect.kind == EffectKind::Rename => removal(call, source)?,
        Some(source) => removal(call, source).max(reading(call, source))?,
        None => target,
    };
    Some(target.min(source))
}

pub(super) fn change(call: &Call, path: &str) -> Option<Fit> {
    best(call, |intent| match intent {
        Intent::Change(None) => Some(Fit::Covered),
        Intent::Change(Some(claimed)) => same_file(claimed, path),
        Intent::Mention(claimed) => same_file(claimed, path).map(|fit| fit.min(Fit::Covered)),
        _ => None,
    })
}

fn removal(call: &Call, path: &str) -> Option<Fit> {
    best(call, |intent| match intent {
        Intent::Change(None) | Intent::Remove(None) => Some(Fit::Covered),
        Intent::Remove(Some(claimed)) if claimed.resolved.iter().any(|folder| is_below(path, folder)) => {
            Some(Fit::Derived)
        }
        Intent::Remove(Some(claimed)) => same_file(claimed, path),
        Intent::Mention(claimed) => same_file(claimed, path).map(|fit| fit.min(Fit::Covered)),
        _ => None,
    })
}

/// A tool reads a file in order to edit it, and a search reads all below its folder.
fn read(call: &Call, path: &str) -> Option<Fit> {
    let on_the_way = best(call, |intent| match intent {
        Intent::Read(None) => Some(Fit::Covered),
        Intent::Read(Some(claimed)) => {
            claimed.resolved.iter().any(|folder| is_below(path, folder)).then_some(Fit::Derived)
        }
        _ => None,
    });
    reading(call, path).max(on_the_way).max(change(call, path).map(|fit| fit.min(Fit::Derived)))
}

pub(super) fn reading(call: &Call, path: &str) -> Option<Fit> {
    best(call, |intent| match intent {
        Intent::Read(Some(claimed)) => same_file(claimed, path),
        _ => None,
    })
}

fn parent_folder(call: &Call, folder: &str) -> Option<Fit> {
    best(call, |intent| match intent {
        Intent::Change(Some(claimed)) if claimed.resolved.iter().any(|path| is_below(path, folder)) => {
            Some(Fit::Derived)
        }
        Intent::Change(Some(ClaimedPath { relative: Some(path), .. })) => {
            path.match_indices('/').any(|(end, _)| ends_with(folder, &path[..end])).then_some(Fit::Covered)
        }
        _ => None,
    })
}

fn same_file(claimed: &ClaimedPath, path: &str) -> Option<Fit> {
    if claimed.resolved.iter().any(|resolved| **resolved == *path) {
        return Some(Fit::Confirmed);
    }
    claimed.relative.as_ref().filter(|relative| ends_with(path, relative)).map(|_| Fit::Presumed)
}

fn is_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

fn ends_with(path: &str, relative: &str) -> bool {
    path.strip_suffix(relative).is_some_and(|rest| rest.ends_with('/'))
}
