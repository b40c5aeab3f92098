//! New files whose verdict depends on what becomes of them: a draft that is renamed to a claimed path, or a scratch file
//! that is deleted at once. One that meets no such end is a finding.

use std::{borrow::Cow, rc::Rc, time::Duration};

use super::{call::Call, fit::Fit, tree::Outer};
use crate::{
    model::{CaseId, Effect, EffectKind, Marks, Outcome, Text, Time},
    profile::Rule,
};

/// How long a transient file may last.
pub(super) const TRANSIENT: Duration = Duration::from_secs(1);
const MOST_HELD: usize = 256;

pub(super) struct HeldFile<'a> {
    /// The effect that made it.
    pub creation: Effect<'static>,
    pub outer: Outer,
    pub program: Rc<Text<'static>>,
    pub created: Time,
    pub until: Time,
    pub hope: Hope<'a>,
    pub case: CaseId,
    pub effect_count: u64,
}

pub(super) enum Hope<'a> {
    /// A rename to the path that a call claims.
    Draft,
    /// A delete, which makes it housekeeping under this rule.
    Scratch(&'a Rule),
}

/// What an effect does to a file that is held.
pub(super) enum Fate<'a> {
    Written,
    Renamed(Rc<Call>, Fit),
    Deleted(&'a Rule),
}

#[derive(Default)]
pub(super) struct Held<'a>(Vec<HeldFile<'a>>);

impl<'a> Held<'a> {
    /// Only a new file can be held: a change to one that was there is not undone by removing it.
    pub fn can_hold(&self, effect: &Effect) -> bool {
        effect.kind == EffectKind::Create
            && effect.outcome == Outcome::Completed
            && !effect.marks.intersects(Marks::FOLDER | Marks::CUT)
            && self.0.len() < MOST_HELD
    }

    pub fn hold(&mut self, file: HeldFile<'a>) {
        self.0.push(file);
    }

    /// The held file that an effect starts from, and the effect's target.
    ///
    /// A rename through a folder's descriptor may be resolved only after that was closed. One that stays within a folder,
    /// and has a held file's name, is taken to be in that file's folder.
    pub fn find<'e>(&self, effect: &'e Effect) -> Option<(usize, &HeldFile<'a>, Cow<'e, str>)> {
        let mut own = self.0.iter().enumerate().filter(|(_, file)| file.creation.process == effect.process);
        let (target, start) = (effect.target.path()?, effect.source.as_ref().unwrap_or(&effect.target).path()?);
        own.find_map(|(index, file)| {
            let held = file.creation.target.path()?;
            if **held == **start {
                return Some((index, file, Cow::Borrowed(&**target)));
            }
            let folder = |path: &Text| path.len() - path.file_name().len();
            let stays = effect.source.is_some() && start[..folder(start)] == target[..folder(target)];
            (stays && start.starts_with("/proc/") && start.file_name() == held.file_name())
                .then(|| (index, file, format!("{}{}", &held[..folder(held)], target.file_name()).into()))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get_mut(&mut self, index: usize) -> &mut HeldFile<'a> {
        &mut self.0[index]
    }

    pub fn release(&mut self, index: usize) -> HeldFile<'a> {
        self.0.remove(index)
    }

    pub fn take_expired(&mut self, time: Time) -> Option<HeldFile<'a>> {
        self.0.iter().position(|file| file.until < time).map(|index| self.release(index))
    }
}
