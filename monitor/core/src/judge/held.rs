//! New files whose verdict depends on what becomes of them: a draft that is renamed to a claimed path, or a scratch file
//! that is deleted at once. One that meets no such end is a finding.

use std::{rc::Rc, time::Duration};

use super::{calls::Call, tree::Voices};
use crate::{
    model::{CaseId, Effect, EffectKind, Marks, Outcome, Target, Text, Time},
    profile::Rule,
};

/// How long a transient file may last.
pub(super) const TRANSIENT: Duration = Duration::from_secs(1);
const MOST_HELD: usize = 256;

pub(super) struct HeldFile<'a> {
    pub path: Text<'static>,
    pub voices: Voices,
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
    Renamed(Rc<Call>),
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

    /// The held file that an effect starts from.
    pub fn find(&self, effect: &Effect) -> Option<(usize, &HeldFile<'a>)> {
        let path = effect.source.as_ref().unwrap_or(&effect.target);
        let is_it = |file: &HeldFile| matches!(path, Target::Path(path) if *path == file.path);
        self.0.iter().enumerate().find(|(_, file)| is_it(file) && file.voices.own == effect.process)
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
