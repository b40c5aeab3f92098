//! How a command fits an exec: as a shell's script, in a stack's wrapper, directly, or sent to a persistent shell.

use super::{
    call::Call,
    fit::{self, Fit},
    scene::Scene,
};
use crate::{
    model::{Command, Effect, EffectKind, Intent, Marks, Subject, Target},
    profile::{Profiles, Selection},
};

/// A shell from anywhere else may be any program that has been given a shell's name.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin/", "/bin/", "/usr/local/bin/", "/nix/store/"];

/// The best fit of a call whose tree this exec would start, and the intent that gives it.
pub(super) fn starts_tree(call: &Call, effect: &Effect, profiles: &Profiles) -> Option<(Fit, usize)> {
    if call.claim.subject == Subject::Handshake {
        return (effect.starts_program() && !call.is_spent(0)).then_some((Fit::Covered, 0));
    }
    let unspent = |(index, _): &(usize, &Intent)| !call.is_spent(*index) && call.account.shell.get().is_none();
    let fits = call.intents().iter().enumerate().filter(unspent).filter_map(|(index, intent)| {
        let fit = match intent {
            Intent::Run(Some(command)) if !effect.marks.contains(Marks::CUT) => {
                is_run_by(command, effect, profiles, call.profiles())
            }
            Intent::Run(_) => Some(Fit::Covered),
            _ => None,
        };
        Some((fit?, index))
    });
    fits.max()
}

/// Only the wrappers of the `stack` count.
pub(super) fn is_run_by(command: &Command, effect: &Effect, profiles: &Profiles, stack: Selection) -> Option<Fit> {
    let program = effect.target.path()?;
    let Some(invocation) = &effect.invocation else {
        // An exec that failed has no arguments to compare.
        return command.parts.iter().any(|part| *part.argv.name == *program.file_name()).then_some(Fit::Covered);
    };
    let is_the_script = invocation.argv.sole_script().is_some_and(|script| {
        let wrapper = script.form.as_ref().filter(|form| form.command == Some(command.script.digest));
        let owner = wrapper.and_then(|form| Some(form.name.split_once('/')?.0));
        script.digest == command.script.digest || owner.is_some_and(|owner| profiles.includes(stack, owner))
    });
    if is_the_script {
        let is_system = SYSTEM_FOLDERS.iter().any(|folder| program.starts_with(folder));
        return Some(if is_system && !effect.marks.contains(Marks::UNLINKED) { Fit::Confirmed } else { Fit::Covered });
    }
    matches!(command.parts.as_slice(), [only] if only.argv == invocation.argv).then_some(Fit::Confirmed)
}

/// How a call fits what a persistent shell does: no argv holds its script, so each program and redirection is matched.
pub(super) fn in_shell(call: &Call, scene: &Scene) -> Option<Fit> {
    let (shell, effect) = (scene.outer.shell?, scene.effect);
    let is_the_shells_deed = matches!(effect.kind, EffectKind::Exec | EffectKind::Read) || effect.kind.changes_a_file();
    if !is_the_shells_deed || !call.may_yet_run() || call.account.shell.get().is_some_and(|taken| *taken != shell) {
        return None;
    }
    fit::best(call, |intent| match intent {
        Intent::Run(None) => Some(Fit::Covered),
        Intent::Run(Some(command)) => part_of(command, effect).or(command.is_open_ended.then_some(Fit::Covered)),
        _ => None,
    })
}

fn part_of(command: &Command, effect: &Effect) -> Option<Fit> {
    let Target::Path(path) = &effect.target else { return None };
    match (effect.kind, &effect.invocation) {
        (_, Some(invocation)) => {
            let namesakes = command.parts.iter().filter(|part| part.argv.name == invocation.argv.name);
            let fits = namesakes.filter_map(|part| match part.is_literal {
                true => (part.argv == invocation.argv).then_some(Fit::Confirmed),
                false => Some(Fit::Covered),
            });
            fits.max()
        }
        (EffectKind::Exec, None) => {
            command.parts.iter().any(|part| *part.argv.name == *path.file_name()).then_some(Fit::Covered)
        }
        (EffectKind::Create | EffectKind::Write | EffectKind::Truncate, _) => {
            // The shell has a working folder of its own, which an earlier call may have changed.
            let fits = command.outputs.iter().filter_map(|output| match output {
                Some(claimed) => fit::same_file(claimed, path).map(|fit| fit.clamp(Fit::Covered, Fit::Derived)),
                None => Some(Fit::Covered),
            });
            fits.max()
        }
        _ => None,
    }
}
