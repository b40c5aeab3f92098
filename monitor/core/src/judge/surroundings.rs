//! Effects that the operator asked for by launching the command as they did.

use std::net::SocketAddr;

use super::fit::{self, Fit};
use crate::model::{Effect, EffectKind, Launch, Target};

pub(super) const LAUNCH: &str = "eyewit/launch";
pub(super) const MODEL_ENDPOINT: &str = "eyewit/model-endpoint";

const DNS_PORT: u16 = 53;

/// The rule that makes an effect housekeeping, whatever the telemetry goes on to say.
pub(super) fn rule_for(effect: &Effect, launch: &Launch) -> Option<&'static str> {
    let is_resolver = |address: &SocketAddr| address.port() == DNS_PORT && launch.resolvers.contains(&address.ip());
    match &effect.target {
        Target::Inet(address) if *address == launch.receiver => Some("eyewit/receiver"),
        Target::Inet(address) if is_resolver(address) => Some("eyewit/resolver"),
        Target::Path(path) if effect.kind == EffectKind::Write && launch.inherited_files.contains(path) => {
            Some("eyewit/inherited-file")
        }
        _ => None,
    }
}

pub(super) fn is_model_endpoint(effect: &Effect, launch: &Launch) -> bool {
    let is_pinned = |address| launch.model_endpoints.iter().any(|at| fit::reaches(at, address) == Some(Fit::Confirmed));
    matches!(effect.target, Target::Inet(address) if is_pinned(address))
}
