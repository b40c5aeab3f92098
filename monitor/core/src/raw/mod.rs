//! Content as the workload gave it, secrets and all.
//!
//! These types implement neither `Serialize` nor, outside tests, `Debug`, so they cannot be stored or logged.

mod effect;
mod span;

pub use effect::{RawConfigured, RawEffect, RawInvocation, RawLaunch, RawSetup, RawTarget};
pub use span::{RawCommand, RawEndpoint, RawIntent, RawSpan, RawSubject};
