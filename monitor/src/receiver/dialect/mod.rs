//! What a span or a log record is about, in each of the dialects that agent stacks speak.
//!
//! The OpenTelemetry GenAI names are those of semantic conventions 1.45.0, and the older ones that stacks still send.

mod arguments;
pub(super) mod attributes;
pub(super) mod log;
pub(super) mod span;
