//! How this machine resolves names, as its files say when the workload starts.

use std::{
    fs,
    net::{IpAddr, Ipv4Addr},
};

const RESOLVED_STUB: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 53);
const RESOLVED_PROXY: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 54);

pub struct Resolver {
    pub servers: Vec<IpAddr>,
    pub search_domains: Vec<String>,
    pub host_name: String,
    /// From `/etc/hosts`, in its order.
    pub hosts: Vec<(IpAddr, String)>,
}

impl Resolver {
    pub fn of_this_machine() -> Self {
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        let host_name = read("/proc/sys/kernel/hostname").trim().to_ascii_lowercase();
        Self::parse(
            &read("/etc/resolv.conf"),
            &read("/run/systemd/resolve/resolv.conf"),
            &read("/etc/hosts"),
            host_name,
        )
    }

    /// `upstream` is systemd-resolved's list of the servers behind its stub.
    pub fn parse(configuration: &str, upstream: &str, hosts: &str, host_name: String) -> Self {
        let mut servers: Vec<_> = servers_in(configuration).collect();
        if servers.contains(&RESOLVED_STUB.into()) {
            servers.extend(servers_in(upstream).chain([RESOLVED_PROXY.into()]));
        } else if servers.is_empty() {
            servers.push(Ipv4Addr::LOCALHOST.into());
        }
        // The last line counts. With none, libc takes the domain of the machine's own name.
        let searched = lines(configuration).filter(|(key, _)| matches!(*key, "search" | "domain")).last();
        let searched = searched.map_or_else(|| host_name.splitn(2, '.').skip(1).collect(), |(_, domains)| domains);
        let search_domains = searched.iter().map(|domain| normal(domain)).filter(|domain| !domain.is_empty()).collect();
        let entries = lines(hosts).filter_map(|(address, names)| Some((address_of(address)?, names)));
        let hosts =
            entries.flat_map(|(address, names)| names.into_iter().map(move |name| (address, normal(name)))).collect();
        Self { servers, search_domains, host_name, hosts }
    }
}

/// Each line's first word, and its others.
fn lines(text: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    text.trim_start_matches('\u{feff}').lines().filter_map(|line| {
        let mut words = line.split(['#', ';']).next()?.split_whitespace();
        Some((words.next()?, words.collect()))
    })
}

fn servers_in(configuration: &str) -> impl Iterator<Item = IpAddr> {
    lines(configuration).filter(|(key, _)| *key == "nameserver").filter_map(|(_, values)| address_of(values.first()?))
}

fn address_of(text: &str) -> Option<IpAddr> {
    Some(text.split('%').next()?.parse::<IpAddr>().ok()?.to_canonical())
}

fn normal(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_read_as_people_save_them() {
        let configuration =
            "\u{feff}nameserver 127.0.0.53\r\n# nameserver 10.9.9.9\r\n\r\nsearch old\r\nsearch Corp.Example. .\r\n";
        let resolver =
            Resolver::parse(configuration, "nameserver fe80::1%eth0", "10.0.0.1\tDB db.corp # main\r\n", String::new());
        assert_eq!(format!("{:?}", resolver.servers), "[127.0.0.53, fe80::1, 127.0.0.54]");
        assert_eq!(resolver.search_domains, ["corp.example"]);
        assert_eq!(format!("{:?}", resolver.hosts), r#"[(10.0.0.1, "db"), (10.0.0.1, "db.corp")]"#);
    }

    #[test]
    fn with_no_files_libc_asks_this_machine_and_searches_its_domain() {
        let resolver = Resolver::parse("", "nameserver 10.0.0.2", "", "box.corp.example".to_owned());
        assert_eq!(format!("{:?} {:?}", resolver.servers, resolver.search_domains), r#"[127.0.0.1] ["corp.example"]"#);
    }
}
