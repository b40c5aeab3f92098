//! The names that each address was resolved from.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use foldhash::HashMap;

use super::recent::Recent;

const NAMES_KEPT: usize = 16;

pub struct Names {
    listed: HashMap<IpAddr, Vec<String>>,
    /// These outlast their time to live, as programs' own caches do.
    answered: Recent<IpAddr, Vec<String>>,
}

impl Names {
    pub fn new(hosts: &[(IpAddr, String)]) -> Self {
        let mut listed = HashMap::<_, Vec<_>>::default();
        // These are mostly dialled as numbers or as localhost, and any alias would seem to have been asked for.
        let is_localhost = |address: &IpAddr| *address == Ipv4Addr::LOCALHOST || *address == Ipv6Addr::LOCALHOST;
        for (address, name) in hosts.iter().filter(|(address, _)| !is_localhost(address)) {
            let names = listed.entry(*address).or_default();
            if names.len() < NAMES_KEPT && !names.contains(name) {
                names.push(name.clone());
            }
        }
        Self { listed, answered: Recent::default() }
    }

    /// The latest first.
    pub fn of(&self, address: IpAddr) -> &[String] {
        self.answered.get(&address).or_else(|| self.listed.get(&address)).map_or(&[], Vec::as_slice)
    }

    pub fn learn(&mut self, address: IpAddr, name: &str) {
        let others = self.of(address).iter().filter(|other| !other.eq_ignore_ascii_case(name)).cloned();
        *self.answered.touch(address) = [name.to_owned()].into_iter().chain(others).take(NAMES_KEPT).collect();
    }
}
