//! Effects that the operator asked for by launching the command as they did.

use std::net::SocketAddr;

use super::{command, fit::Fit, network::Network};
use crate::model::{Configured, Effect, EffectKind, Marks, Target};

pub(super) const LAUNCH: &str = "eyewit/launch";
pub(super) const MODEL_ENDPOINT: &str = "eyewit/model-endpoint";
pub(super) const TOOL_SERVER: &str = "eyewit/tool-server";
pub(super) const HOOK: &str = "eyewit/hook";
pub(super) const PROXY: &str = "eyewit/proxy";
const RESOLVER: &str = "eyewit/resolver";

const DNS_PORT: u16 = 53;

/// The rule that makes an effect housekeeping, whatever the telemetry goes on to say.
pub(super) fn rule_for(effect: &Effect, network: Network) -> Option<&'static str> {
    let launch = network.launch;
    let is_resolver = |address: &SocketAddr| address.port() == DNS_PORT && launch.resolvers.contains(&address.ip());
    let remote_servers = || {
        network.configured().filter_map(|configured| match configured {
            Configured::RemoteServer(endpoint) => Some(endpoint),
            _ => None,
        })
    };
    let is_remote_server = |address| {
        network.servers.remote.contains(&address)
            || remote_servers().any(|server| network.reaches(server, address, &effect.hosts) == Some(Fit::Confirmed))
    };
    let is_given = |name| {
        let mut given = network.pinned().chain(&launch.proxies).chain(remote_servers());
        given.any(|endpoint| network.is_named(&endpoint.host, name))
            || [&launch.host_name, "localhost"].iter().any(|own| network.is_spelling_of(own, name))
    };
    match (effect.kind, &effect.target) {
        (EffectKind::Connect, Target::Inet(address)) if *address == launch.receiver => Some("eyewit/receiver"),
        (EffectKind::Connect, Target::Inet(address)) if is_resolver(address) => Some(RESOLVER),
        (EffectKind::Connect, Target::Inet(address)) if is_remote_server(*address) => Some(TOOL_SERVER),
        (EffectKind::Dns, Target::Name(name)) if is_given(name) => Some(RESOLVER),
        (EffectKind::Write, Target::Path(path)) if launch.inherited_files.contains(path) => {
            Some("eyewit/inherited-file")
        }
        _ => None,
    }
}

pub(super) fn is_model_endpoint(effect: &Effect, network: Network) -> bool {
    let (EffectKind::Connect, Target::Inet(address)) = (effect.kind, &effect.target) else { return false };
    network.pinned().any(|endpoint| network.reaches(endpoint, *address, &effect.hosts) == Some(Fit::Confirmed))
}

/// The hook or tool server that an exec starts, to the letter, as the stack's settings had it at launch.
pub(super) fn configured<'a>(effect: &Effect, network: Network<'a>) -> Option<&'a Configured> {
    let argv = &effect.invocation.as_ref().filter(|_| !effect.marks.contains(Marks::CUT))?.argv;
    network.configured().find(|configured| match configured {
        Configured::Hook(given) | Configured::Server(given) => {
            command::is_run_by(given, effect, network.profiles, network.selection) == Some(Fit::Confirmed)
        }
        Configured::Notifier(given) => given.parts.first().is_some_and(|part| {
            part.argv.name == argv.name && argv.args.split_last().is_some_and(|(_, args)| args == part.argv.args)
        }),
        Configured::RemoteServer(_) | Configured::Model(_) => false,
    })
}
