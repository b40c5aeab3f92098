//! How a call fits a connection or a DNS question.

use std::net::SocketAddr;

use foldhash::HashSet;

use super::{
    call::Call,
    fit::{Fit, best},
};
use crate::{
    model::{Configured, Endpoint, Host, Intent, Launch, Subject, Text},
    profile::{Profiles, Selection},
};

/// Where a web server may redirect to.
const WEB_PORTS: [u16; 2] = [80, 443];
const SERVERS_KEPT: usize = 64;
const NAMES_KEPT: usize = 4096;

/// The names that the workload was seen to ask for.
#[derive(Default)]
pub(super) struct Asked(HashSet<String>);

/// The tool servers that have been greeted or started.
#[derive(Default)]
pub(super) struct Servers {
    pub remote: Vec<SocketAddr>,
    pub is_any_local: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Network<'a> {
    pub launch: &'a Launch,
    pub asked: &'a Asked,
    pub servers: &'a Servers,
    pub profiles: &'a Profiles,
    /// Those of the process in question.
    pub selection: Selection,
}

impl Servers {
    pub fn add_remote(&mut self, address: SocketAddr) {
        if self.remote.len() < SERVERS_KEPT && !self.remote.contains(&address) {
            self.remote.push(address);
        }
    }

    /// Whether an MCP call must have run elsewhere, and so covers nothing here.
    pub fn are_all_remote(&self) -> bool {
        !self.is_any_local && !self.remote.is_empty()
    }
}

impl Asked {
    pub fn note(&mut self, name: &str) {
        if self.0.len() < NAMES_KEPT && !self.0.contains(name) {
            self.0.insert(name.to_owned());
        }
    }
}

impl<'a> Network<'a> {
    /// What the settings of the process's stack held at launch.
    pub fn configured(self) -> impl Iterator<Item = &'a Configured> {
        let all = self.launch.setup.configured.iter();
        all.filter(move |(profile, _)| self.profiles.includes(self.selection, profile))
            .map(|(_, configured)| configured)
    }

    /// The model endpoints that the launch pins.
    pub fn pinned(self) -> impl Iterator<Item = &'a Endpoint> {
        self.launch.model_endpoints.iter().chain(self.configured().filter_map(|configured| match configured {
            Configured::Model(endpoint) => Some(endpoint),
            _ => None,
        }))
    }

    pub fn connect(self, call: &Call, address: SocketAddr, hosts: &[Text]) -> Option<Fit> {
        let reaches = |endpoint: &Endpoint| self.reaches(endpoint, address, hosts);
        let by_proxy = || self.launch.proxies.iter().find_map(reaches).map(|_| Fit::Covered);
        match &call.claim.subject {
            Subject::Model { server: Some(server), .. } | Subject::Request { server } => {
                reaches(server).or_else(by_proxy)
            }
            Subject::Model { server: None, .. } => {
                let may_be_provider = address.port() == 443
                    && match hosts {
                        // Once a provider has been looked up in plain sight, an address without a name is not one.
                        [] => {
                            let mut providers = self.profiles.model_hosts(self.selection);
                            self.pinned().next().is_none()
                                && !address.ip().is_loopback()
                                && !providers.any(|provider| self.asked.0.contains(provider))
                        }
                        _ => hosts.iter().any(|host| self.is_provider(host)),
                    };
                let is_pinned = self.pinned().any(|pinned| reaches(pinned) == Some(Fit::Presumed));
                (may_be_provider || is_pinned).then_some(Fit::Presumed).or_else(by_proxy)
            }
            Subject::Tool(_) => best(call, |intent| match intent {
                Intent::Reach(None) => Some(Fit::Covered),
                Intent::Reach(Some(server)) => {
                    let may_redirect = WEB_PORTS.contains(&address.port())
                        && (self.is_unseen(&server.host) && hosts.is_empty()
                            || hosts.iter().any(|host| self.is_same_site(&server.host, host)));
                    reaches(server).max(may_redirect.then_some(Fit::Covered)).or_else(by_proxy)
                }
                _ => None,
            }),
            Subject::Handshake => (!call.is_spent(0)).then_some(Fit::Covered),
            Subject::Step { .. } | Subject::Other => None,
        }
    }

    /// Asking for a name is on the way to reaching it.
    pub fn question(self, call: &Call, name: &str) -> Option<Fit> {
        let names = |server: &Endpoint| self.is_named(&server.host, name).then_some(Fit::Derived);
        match &call.claim.subject {
            Subject::Model { server: Some(server), .. } | Subject::Request { server } => names(server),
            Subject::Model { server: None, .. } => self.is_provider(name).then_some(Fit::Covered),
            Subject::Tool(_) => best(call, |intent| match intent {
                Intent::Reach(None) => Some(Fit::Covered),
                Intent::Reach(Some(server)) => {
                    names(server).or_else(|| self.is_same_site(&server.host, name).then_some(Fit::Covered))
                }
                _ => None,
            }),
            Subject::Handshake => (!call.is_spent(0)).then_some(Fit::Covered),
            Subject::Step { .. } | Subject::Other => None,
        }
    }

    /// Where a name's lookup was out of sight, as behind nscd, only its port can be checked.
    pub fn reaches(self, endpoint: &Endpoint, address: SocketAddr, hosts: &[Text]) -> Option<Fit> {
        match &endpoint.host {
            _ if endpoint.port != address.port() => None,
            Host::Address(claimed) if !claimed.is_unspecified() => {
                (claimed.to_canonical() == address.ip()).then_some(Fit::Confirmed)
            }
            named @ Host::Name(name) if **name != *"localhost" => match hosts {
                [] => self.is_unseen(named).then_some(Fit::Presumed),
                _ => hosts.iter().any(|host| self.is_named(named, host)).then_some(Fit::Confirmed),
            },
            _ => address.ip().is_loopback().then_some(Fit::Confirmed),
        }
    }

    /// Whether a resolver's client asks for `asked` when it is given `host`.
    pub fn is_named(self, host: &Host, asked: &str) -> bool {
        matches!(host, Host::Name(name) if self.is_spelling_of(name, asked))
    }

    pub fn is_spelling_of(self, name: &str, asked: &str) -> bool {
        let is_search_domain = |domain: &str| self.launch.search_domains.iter().any(|known| **known == *domain);
        asked
            .strip_prefix(name.trim_end_matches('.'))
            .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('.').is_some_and(is_search_domain))
    }

    fn is_provider(self, asked: &str) -> bool {
        self.pinned().next().is_none()
            && self.profiles.model_hosts(self.selection).any(|provider| self.is_spelling_of(provider, asked))
    }

    /// Whether the two differ by `www.` at most. Any other label could carry data.
    fn is_same_site(self, host: &Host, asked: &str) -> bool {
        matches!(host, Host::Name(name) if self.is_spelling_of(without_www(name), without_www(asked)))
    }

    fn is_unseen(self, host: &Host) -> bool {
        matches!(host, Host::Name(name) if **name != *"localhost" && !self.asked.0.contains(&**name))
    }
}

fn without_www(name: &str) -> &str {
    name.strip_prefix("www.").unwrap_or(name)
}
