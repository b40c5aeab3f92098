//! How well one call fits one effect. A call covers only what its arguments imply or, without them, its kind.

use super::{
    call::{Call, EDGE},
    command,
    network::Network,
    scene::Scene,
};
use crate::{
    model::{ClaimedPath, Effect, EffectKind, Intent, Marks, Outcome, Subject, Target, Verdict},
    parse::tool,
};

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// It may be what the call means, and then nothing else is.
    Presumed,
    Covered,
    Derived,
    Confirmed,
}

impl Fit {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Presumed | Self::Covered => Verdict::Covered,
            Self::Derived => Verdict::Derived,
            Self::Confirmed => Verdict::Confirmed,
        }
    }
}

pub(super) fn of(call: &Call, scene: &Scene, network: Network) -> Option<Fit> {
    let effect = scene.effect;
    let fit = match (effect.kind, &effect.target) {
        _ if scene.outer.shell.is_some() => command::in_shell(call, scene),
        (EffectKind::Exec, _) => command::starts_tree(call, effect, network.profiles).map(|(fit, _)| fit),
        // A server is started before it is greeted, but is reached only then.
        _ if call.claim.subject == Subject::Handshake && scene.time.plus(EDGE) < call.claim.start => None,
        (EffectKind::Read, Target::Path(path)) => read(call, path),
        (kind, Target::Path(path)) if kind.changes_a_file() => file(call, effect, path),
        (EffectKind::Connect, Target::Inet(address)) => network.connect(call, *address, &effect.hosts),
        (EffectKind::Dns, Target::Name(name)) => network.question(call, name),
        _ => None,
    }?;
    let is_another = || call.account.taken_for.get().is_some_and(|taken| *taken != effect.target.to_text());
    match fit {
        Fit::Presumed if effect.outcome == Outcome::Completed && is_another() => None,
        _ if effect.marks.contains(Marks::CUT) => Some(fit.min(Fit::Covered)),
        _ => Some(fit),
    }
}

pub(super) fn best(call: &Call, fit: impl Fn(&Intent) -> Option<Fit>) -> Option<Fit> {
    call.intents().iter().filter_map(fit).max()
}

fn file(call: &Call, effect: &Effect, path: &str) -> Option<Fit> {
    let target = match effect.kind {
        // A delete may be on the way to writing the file, but is not the writing.
        EffectKind::Delete => removal(call, path).max(change(call, path).map(|fit| fit.min(Fit::Derived))),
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
        Intent::Change(Some(claimed)) => same_file(claimed, path).or_else(|| moved_into(call, claimed, path)),
        Intent::Mention(claimed) => same_file(claimed, path).map(|fit| fit.min(Fit::Covered)),
        _ => None,
    })
}

/// A copy or a move to a folder keeps the name of its source.
fn moved_into(call: &Call, destination: &ClaimedPath, path: &str) -> Option<Fit> {
    let (folder, name) = path.rsplit_once('/')?;
    let is_source = |intent: &Intent| matches!(intent, Intent::Read(Some(source)) | Intent::Remove(Some(source)) if source.resolved.iter().any(|it| it.file_name() == name));
    same_file(destination, folder).filter(|_| call.intents().iter().any(is_source))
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

/// A tool reads a file in order to edit it, and a search may read all below its folder. A listing reads nothing.
fn read(call: &Call, path: &str) -> Option<Fit> {
    let on_the_way = best(call, |intent| match intent {
        Intent::Read(None) => Some(Fit::Covered),
        Intent::Read(Some(claimed)) => {
            let searches = call.tool().is_some_and(|it| tool::searches(&it.name));
            (searches && claimed.resolved.iter().any(|folder| is_below(path, folder))).then_some(Fit::Covered)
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
        // Made through a descriptor that was closed before eyewit could look, so only its own name is known.
        Intent::Change(Some(claimed))
            if folder.starts_with("/proc/")
                && let Some(name) = folder.rsplit('/').next() =>
        {
            let mut parents = claimed.resolved.iter().flat_map(|path| path.rsplit('/').skip(1));
            parents.any(|parent| parent == name).then_some(Fit::Covered)
        }
        Intent::Change(Some(ClaimedPath { relative: Some(path), .. })) => {
            path.match_indices('/').any(|(end, _)| ends_with(folder, &path[..end])).then_some(Fit::Covered)
        }
        _ => None,
    })
}

pub(super) fn same_file(claimed: &ClaimedPath, path: &str) -> Option<Fit> {
    if claimed.resolved.iter().any(|resolved| **resolved == *path) {
        return Some(Fit::Confirmed);
    }
    claimed.relative.as_ref().filter(|relative| ends_with(path, relative)).map(|_| Fit::Presumed)
}

fn is_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'))
}

fn ends_with(path: &str, relative: &str) -> bool {
    path.strip_suffix(relative).is_some_and(|rest| rest.ends_with('/'))
}
