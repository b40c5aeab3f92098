//! What eyewit knows and decides, with no I/O and no clock.
//!
//! Values arrive as [`raw`] types, are understood by [`parse`], and lose their content in [`redact`].

#![forbid(unsafe_code)]

pub mod parse;
pub mod raw;
pub mod redact;
