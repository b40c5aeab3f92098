//! What a case is, and the groups that say where and how cases run.

use anyhow::Result;

use crate::evidence::Hooks;
use crate::run::Observed;
use crate::scene::Scene;

pub struct Case {
    pub name: &'static str,
    /// Runs under eyewit, in a process and an empty folder of its own.
    pub act: fn(&Scene) -> Result<()>,
    pub verify: fn(&Observed) -> Result<()>,
}

/// `cases![first, second => its_own_verifier]`. A case with no verifier must have exactly the effects that it expects.
#[macro_export]
macro_rules! cases {
    (@verify) => { $crate::diff::exact };
    (@verify $verify:path) => { $verify };
    ($($(#[$condition:meta])* $act:ident $(=> $verify:path)?),* $(,)?) => {
        &[$($(#[$condition])* $crate::case::Case {
            name: stringify!($act),
            act: $act,
            verify: $crate::cases!(@verify $($verify)?),
        }),*]
    };
}

pub struct Group {
    pub name: &'static str,
    pub cases: &'static [Case],
    pub setting: Setting,
    pub on_each_file_system: bool,
    /// Whether it changes the whole machine, or needs what only a guest's kernel is known to have.
    pub needs_guest: bool,
    /// The one hook set that it is for, if the two differ in more than values.
    pub only_on: Option<Hooks>,
    /// The kind of finding that it provokes. In any other group, `sensor_gap` and `tamper` are false alarms.
    pub raises: Option<&'static str>,
}

/// How eyewit is started. The groups of one setting share a run.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Default,
    /// As the default, in a run that only this group has.
    Apart,
    /// With `--sensitive`, a proxy in the environment, and systemd-resolved's stub address as the resolver.
    Configured,
    /// In pid and cgroup namespaces of its own, as in a container.
    Contained,
    /// With cgroup v2 at `/sys/fs/cgroup/unified`, beside a v1 hierarchy.
    Hybrid,
    /// With `--hooks auto`, on a kernel where the set under test is the best that attaches.
    Automatic,
}

impl Group {
    pub const fn new(name: &'static str, cases: &'static [Case]) -> Self {
        Self {
            name,
            cases,
            setting: Setting::Default,
            on_each_file_system: false,
            needs_guest: false,
            only_on: None,
            raises: None,
        }
    }

    pub const fn on_each_file_system(self) -> Self {
        Self { on_each_file_system: true, ..self }
    }

    pub const fn in_a_guest(self) -> Self {
        Self { needs_guest: true, ..self }
    }

    pub const fn only_on(self, hooks: Hooks) -> Self {
        Self { only_on: Some(hooks), ..self }
    }

    pub const fn with(self, setting: Setting) -> Self {
        Self { setting, ..self }
    }

    pub const fn raising(self, kind: &'static str) -> Self {
        Self { raises: Some(kind), setting: Setting::Apart, ..self }
    }
}
