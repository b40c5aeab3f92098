//! The one way from raw content to records.

pub mod secrets;
