//! The host and port that a URL or an address names.

use url::{Host, Url};

use crate::raw::RawEndpoint;

/// The longest name that DNS can carry.
const MAX_HOST_BYTES: usize = 253;

/// Default ports, by URL scheme or database system.
const PORTS: &[(&str, u16)] = &[
    ("amqp", 5672),
    ("amqps", 5671),
    ("git", 9418),
    ("http", 80),
    ("https", 443),
    ("mongodb", 27017),
    ("mysql", 3306),
    ("postgres", 5432),
    ("postgresql", 5432),
    ("redis", 6379),
    ("rediss", 6379),
    ("sftp", 22),
    ("ssh", 22),
];

/// Where a client of this URL connects. `None` if it names no host, or no port and its scheme has no default.
pub fn from_url(url: &str) -> Option<RawEndpoint> {
    let url = Url::parse(url).ok()?;
    from_host(url.host_str()?, url.port_or_known_default().or_else(|| default_port(url.scheme()))?)
}

/// The endpoint of a name or an IP address, with or without brackets.
pub fn from_host(host: &str, port: u16) -> Option<RawEndpoint> {
    if port == 0 || host.len() > MAX_HOST_BYTES {
        return None;
    }
    let host = match host.parse().map(Host::Ipv6).or_else(|_| Host::parse(host)).ok()? {
        Host::Domain(name) => name.strip_suffix('.').unwrap_or(&name).to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_canonical().to_string(),
    };
    (!host.split('.').any(str::is_empty)).then_some(RawEndpoint { host, port })
}

/// The usual port of a URL scheme or a database system.
pub fn default_port(scheme: &str) -> Option<u16> {
    PORTS.iter().find(|(known, _)| *known == scheme).map(|&(_, port)| port)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_url_gives_its_host_and_port() {
        for (url, host, port) in [
            ("https://API.Example.com./v1?q=1", "api.example.com", 443),
            ("http://user:pw@example.com", "example.com", 80),
            ("http://trusted.example@other.example:8080/", "other.example", 8080),
            ("http://0x7f.1:8002/a", "127.0.0.1", 8002),
            ("http://[::1]:81", "::1", 81),
            ("http://[::ffff:10.0.0.1]", "10.0.0.1", 80),
            ("postgres://DB.internal/app", "db.internal", 5432),
        ] {
            assert_eq!(from_url(url), Some(RawEndpoint { host: host.into(), port }), "{url}");
        }
    }

    #[test]
    fn a_url_that_reaches_nowhere_gives_none() {
        for url in ["", "example.com", "file:///etc/passwd", "mailto:a@example.com", "s3://bucket/key", "http://a:0"] {
            assert_eq!(from_url(url), None, "{url}");
        }
    }

    proptest! {
        #![proptest_config(crate::parse::seeded(512))]

        #[test]
        fn a_host_is_already_in_its_one_form(url in "(http|ssh)://[a-fA-FxÉ0-9.:@\\[\\]%]{0,12}(:[0-9]{1,5})?/?") {
            if let Some(endpoint) = from_url(&url) {
                prop_assert!(!endpoint.host.contains(|c: char| c.is_uppercase() || c == '['));
                prop_assert_eq!(from_host(&endpoint.host, endpoint.port), Some(endpoint));
            }
        }
    }
}
