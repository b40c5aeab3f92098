//! The records that make up evidence, in three streams: [`Activity`], [`Context`] and [`Judgement`].
//!
//! These types are the stored format: the order of their fields and variants is part of it.

/// Declares an enum whose variants each have one word, the same in output, in filters and in profiles.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)* }

        impl $crate::model::Word for $name {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad($crate::model::Word::word(*self))
            }
        }
    };
}

mod activity;
mod argv;
mod claim;
mod context;
mod id;
mod judgement;
mod packing;
mod text;
pub mod wire;

pub use activity::{Activity, Aspect, Effect, EffectKind, FileState, Gap, Invocation, Marks, Outcome, Target};
pub use argv::{Arg, Argv, Form, Script};
pub use claim::{
    Claim, ClaimedPath, Command, Intent, Part, Source, Status, StepKind, Subject, Tokens, ToolCall, Trust,
};
pub use context::{Configured, Context, Ending, Endpoint, Folder, Hooks, Host, Launch, Sender, Settlement, Setup};
pub use id::{ProcessId, RunId, SpanRef, Time};
pub use judgement::{CallRef, Case, CaseId, Finding, FindingKind, Judgement, Severity, Verdict};
pub use packing::{Packer, Unpacker};
pub use text::{Pseudonym, Text};

/// A closed set of values that users name by a word.
pub trait Word: Copy + Send + Sync + 'static {
    const ALL: &[Self];

    fn word(self) -> &'static str;
}
