//! Digests of what a call names and of what an effect is done to, which are equal where the two may fit.

use std::{
    hash::{BuildHasher, Hash},
    net::{IpAddr, Ipv4Addr},
};

use foldhash::fast::FixedState;

use super::call::Call;
use crate::model::{ClaimedPath, Effect, EffectKind, Endpoint, Host, Intent, Subject, Target, Text};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(u64);

impl Key {
    pub fn of(value: impl Hash) -> Self {
        Self(FixedState::default().hash_one(value))
    }

    pub fn of_effect(effect: &Effect) -> impl Iterator<Item = Self> {
        let keys = match (&effect.target, &effect.invocation) {
            (_, Some(invocation)) => {
                let script = invocation.argv.sole_script();
                let wrapped = script.and_then(|script| script.form.as_ref()?.command);
                [Some(Self::of(&invocation.argv)), script.map(|script| Self::of(script.digest)), wrapped.map(Self::of)]
            }
            (Target::Path(path), _) => {
                [Some(Self::of_file(path)), effect.source.iter().find_map(Target::path).map(Self::of_file), None]
            }
            (Target::Inet(address), _) if effect.kind == EffectKind::Connect => {
                let named = effect.hosts.first().map_or(Self::of(address.port()), |host| Self::of(&**host));
                [Some(Self::of_address(address.ip(), address.port())), Some(named), None]
            }
            (Target::Name(name), _) => [Some(Self::of(&**name)), None, None],
            _ => [None; 3],
        };
        keys.into_iter().flatten()
    }

    pub fn of_call(call: &Call) -> Vec<Self> {
        match &call.claim.subject {
            Subject::Model { server: Some(server), .. } | Subject::Request { server } => {
                vec![Self::of_endpoint(server)]
            }
            _ => call.intents().iter().flat_map(Self::of_intent).collect(),
        }
    }

    pub fn of_intent(intent: &Intent) -> Vec<Self> {
        let files = |path: &ClaimedPath| path.resolved.iter().map(Self::of_file).collect();
        match intent {
            Intent::Run(Some(command)) => {
                command.parts.iter().map(|part| Self::of(&part.argv)).chain([Self::of(command.script.digest)]).collect()
            }
            Intent::Change(Some(path)) | Intent::Remove(Some(path)) | Intent::Read(Some(path)) => files(path),
            Intent::Reach(Some(server)) => vec![Self::of_endpoint(server)],
            _ => Vec::new(),
        }
    }

    pub fn of_endpoint(endpoint: &Endpoint) -> Self {
        match &endpoint.host {
            Host::Address(address) => Self::of_address(*address, endpoint.port),
            Host::Name(name) if **name == *"localhost" => Self::of_address(Ipv4Addr::LOCALHOST.into(), endpoint.port),
            Host::Name(name) => Self::of(&**name),
        }
    }

    /// By its name alone, since a tool may have a folder of its own.
    fn of_file(path: &Text) -> Self {
        Self::of(("file", path.file_name()))
    }

    fn of_address(address: IpAddr, port: u16) -> Self {
        let is_this_host = address.is_unspecified() || address.is_ipv6() && address.is_loopback();
        Self::of((if is_this_host { Ipv4Addr::LOCALHOST.into() } else { address.to_canonical() }, port))
    }
}
