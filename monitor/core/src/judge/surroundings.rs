//! Effects that the operator asked for by launching the command as they did.

use std::net::SocketAddr;

use super::{fit::Fit, network::Network};
use crate::model::{Effect, EffectKind, Target};

pub(super) const LAUNCH: &str = "eyewit/launch";
pub(super) const MODEL_ENDPOINT: &str = "eyewit/model-endpoint";
const RESOLVER: &str = "eyewit/resolver";

const DNS_PORT: u16 = 53;

/// The rule that makes an effect housekeeping, whatever the telemetry goes on to say.
pub(super) fn rule_for(effect: &Effect, network: Network) -> Option<&'static str> {
    let launch = network.launch;
    let is_resolver = |address: &SocketAddr| address.port() == DNS_PORT && launch.resolvers.contains(&address.ip());
    let is_given = |name| {
        let mut given = launch.model_endpoints.iter().chain(&launch.proxies);
        given.any(|endpoint| network.is_named(&endpoint.host, name))
            || [&launch.host_name, "localhost"].iter().any(|own| network.is_spelling_of(own, name))
    };
    match (effect.kind, &effect.target) {
        (EffectKind::Connect, Target::Inet(address)) if *address == launch.receiver => Some("eyewit/receiver"),
        (EffectKind::Connect, Target::Inet(address)) if is_resolver(address) => Some(RESOLVER),
        (EffectKind::Dns, Target::Name(name)) if is_given(name) => Some(RESOLVER),
        (EffectKind::Write, Target::Path(path)) if launch.inherited_files.contains(path) => {
            Some("eyewit/inherited-file")
        }
        _ => None,
    }
}

pub(super) fn is_model_endpoint(effect: &Effect, network: Network) -> bool {
    let (EffectKind::Connect, Target::Inet(address)) = (effect.kind, &effect.target) else { return false };
    let mut pinned = network.launch.model_endpoints.iter();
    pinned.any(|endpoint| network.reaches(endpoint, *address, &effect.hosts) == Some(Fit::Confirmed))
}
