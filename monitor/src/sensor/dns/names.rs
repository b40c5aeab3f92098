//! The names that each address was resolved from.

use std::net::IpAddr;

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
        // A loopback address says as much by itself.
        for (address, name) in
            hosts.iter().filter(|(_, name)| !name.starts_with("localhost") && !name.starts_with("ip6-"))
        {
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
