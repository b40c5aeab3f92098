//! Destinations past which eyewit cannot see: services that act for their callers, proxies, and resolvers that it
//! cannot read.

use std::{ffi::OsStr, net::SocketAddr, os::unix::ffi::OsStrExt, sync::LazyLock};

use eyewit_core::{model::Marks, raw::RawEndpoint};
use globset::{Glob, GlobSet};

const DELEGATE_SOCKETS: [&str; 8] = [
    "**/{docker,containerd,podman,crio,cri-dockerd,buildkitd}.sock{,.ttrpc}",
    "**/{libvirt-sock,snapd.socket,lxd/unix.socket,incus/unix.socket}",
    "**/systemd/{private,io.systemd.Manager}",
    "**/dbus/system_bus_socket",
    "**/run/user/*/bus",
    "{,@}/tmp/dbus-*",
    "**/tmux-*/*",
    "**/screen/S-*/*",
];
/// Docker's, without and with TLS.
const DELEGATE_PORTS: [u16; 2] = [2375, 2376];

const RESOLVER_SOCKETS: [&str; 2] = ["**/run/systemd/resolve/io.systemd.Resolve", "**/run/nscd/socket"];
const DNS_OVER_TLS_PORT: u16 = 853;
/// The public servers of DNS over HTTPS that programs come with.
#[rustfmt::skip]
const ENCRYPTED_RESOLVERS: [&str; 16] = [
    "1.1.1.1", "1.0.0.1", "2606:4700:4700::1111", "cloudflare-dns.com", "mozilla.cloudflare-dns.com", "one.one.one.one",
    "8.8.8.8", "8.8.4.4", "2001:4860:4860::8888", "dns.google",
    "9.9.9.9", "2620:fe::fe", "dns.quad9.net",
    "dns.adguard-dns.com", "dns.nextdns.io", "doh.opendns.com",
];

pub struct Beyond {
    delegates: LazyLock<GlobSet>,
    resolvers: LazyLock<GlobSet>,
    relays: Vec<RawEndpoint>,
}

impl Beyond {
    pub fn new(mut relays: Vec<RawEndpoint>) -> Self {
        relays.extend(ENCRYPTED_RESOLVERS.map(|host| RawEndpoint { host: host.to_owned(), port: 443 }));
        Self {
            delegates: LazyLock::new(|| compile(&DELEGATE_SOCKETS)),
            resolvers: LazyLock::new(|| compile(&RESOLVER_SOCKETS)),
            relays,
        }
    }

    pub fn unix(&self, path: &[u8]) -> Marks {
        let path = OsStr::from_bytes(path);
        marks(self.delegates.is_match(path), self.resolvers.is_match(path))
    }

    pub fn inet(&self, address: SocketAddr, hosts: &[String]) -> Marks {
        let is_at = |relay: &RawEndpoint| {
            relay.host.parse() == Ok(address.ip())
                || relay.host == "localhost" && address.ip().is_loopback()
                || hosts.iter().any(|host| host.eq_ignore_ascii_case(&relay.host))
        };
        let is_relay = self.relays.iter().any(|relay| relay.port == address.port() && is_at(relay));
        marks(DELEGATE_PORTS.contains(&address.port()), is_relay || address.port() == DNS_OVER_TLS_PORT)
    }
}

fn marks(is_delegated: bool, is_relayed: bool) -> Marks {
    let mut marks = Marks::empty();
    marks.set(Marks::DELEGATED, is_delegated);
    marks.set(Marks::RELAYED, is_relayed);
    marks
}

fn compile(patterns: &[&str]) -> GlobSet {
    let glob = |pattern: &&str| globset::GlobBuilder::new(pattern).empty_alternates(true).build();
    patterns.iter().map(glob).collect::<Result<Vec<Glob>, _>>().and_then(GlobSet::new).expect("the patterns are valid")
}

#[test]
fn sockets_are_known_wherever_a_rootless_service_keeps_them() {
    let beyond = Beyond::new(Vec::new());
    assert_eq!(beyond.unix(b"/run/user/1000/docker.sock"), Marks::DELEGATED);
    assert_eq!(beyond.unix(b"@/tmp/dbus-AbCd"), Marks::DELEGATED);
    assert_eq!(beyond.unix(b"/run/nscd/socket"), Marks::RELAYED);
    assert_eq!(beyond.unix(b"/run/postgresql/.s.PGSQL.5432"), Marks::empty());
}
