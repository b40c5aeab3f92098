//! What eyewit knows and decides, with no I/O and no clock.
//!
//! Values arrive as [`raw`] types, are understood by [`parse`], and lose their content in [`redact`]. What comes out is
//! the [`model`]: all that is stored, and all that the [`judge`] sees.

#![forbid(unsafe_code)]

pub mod judge;
pub mod model;
pub mod parse;
pub mod profile;
pub mod raw;
pub mod redact;
pub mod wording;
