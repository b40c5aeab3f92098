//! Evidence: records, packed into blocks, appended to a SQLite store, and read back with their verdicts.

mod block;
mod keys;
mod places;
mod run;
mod store;

pub use self::{
    block::{Activities, Block, Draft, Stream},
    keys::pseudonym_key,
    places::{Access, Place, Places},
    run::{Run, Witnessed},
    store::{RunEntry, Store},
};
