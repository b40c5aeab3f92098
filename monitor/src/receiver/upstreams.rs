//! The `OTEL_EXPORTER_OTLP_*` variables: where they sent telemetry before, and how to point them at the receiver.

use std::net::{IpAddr, SocketAddr};

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;
use serde::{Deserialize, Serialize};
use url::{Host, Position, Url};

use super::protocol::{Protocol, Signal};

/// Where each signal went before. It has no `Debug`, because a URL can hold a password.
#[derive(Default, Serialize, Deserialize)]
pub struct Upstreams([Option<Upstream>; Signal::ALL.len()]);

/// The URL to which an HTTP exporter posted one signal. A gRPC exporter used only its scheme, host and port.
#[derive(Serialize, Deserialize)]
pub(super) struct Upstream(Url);

impl Upstreams {
    pub fn from_env(var: impl Fn(&str) -> Option<String>) -> anyhow::Result<Upstreams> {
        let mut upstreams = Upstreams::default();
        for signal in Signal::ALL {
            let Some((name, value)) = setting(&var, signal, "ENDPOINT") else { continue };
            let insecure =
                setting(&var, signal, "INSECURE").is_some_and(|(_, value)| value.eq_ignore_ascii_case("true"));
            let mut url = parse(&value, insecure).with_context(|| {
                format!("{name} is not an http or https URL, so telemetry cannot be relayed to it: correct or unset it")
            })?;
            if name == general("ENDPOINT") {
                url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), signal.path(Protocol::Protobuf)));
            }
            upstreams.0[signal as usize] = Some(Upstream(url));
        }
        Ok(upstreams)
    }

    /// Whether any signal went anywhere.
    pub fn is_any(&self) -> bool {
        self.0.iter().any(Option::is_some)
    }

    /// Leaves out any that is the receiver itself.
    pub(super) fn without(self, own: SocketAddr) -> [Option<Upstream>; Signal::ALL.len()] {
        self.0.map(|upstream| upstream.filter(|upstream| !upstream.is_at(own)))
    }
}

impl Upstream {
    pub fn is_secure(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn uri(&self, signal: Signal, protocol: Protocol) -> Option<Uri> {
        let path = match protocol {
            Protocol::Grpc => signal.path(protocol),
            Protocol::Protobuf | Protocol::Json => &self.0[Position::BeforePath..Position::AfterQuery],
        };
        let authority = &self.0[Position::BeforeHost..Position::AfterPort];
        Uri::builder().scheme(self.0.scheme()).authority(authority).path_and_query(path).build().ok()
    }

    /// The header that an exporter would have made of a user and password in the URL.
    pub fn authorization(&self) -> Option<HeaderValue> {
        let (user, password) = (self.0.username(), self.0.password());
        if user.is_empty() && password.is_none() {
            return None;
        }
        let pair: Vec<u8> =
            percent_encoding::percent_decode_str(&format!("{user}:{}", password.unwrap_or(""))).collect();
        format!("Basic {}", BASE64_STANDARD.encode(pair)).try_into().ok()
    }

    /// Another name for the receiver makes no loop either: the relay is not the workload, so it is refused.
    fn is_at(&self, own: SocketAddr) -> bool {
        let is_own =
            |ip: IpAddr| ip == own.ip() || ip.is_unspecified() || ip.is_loopback() && own.ip().is_unspecified();
        self.0.port_or_known_default() == Some(own.port())
            && self.0.host().is_some_and(|host| match host {
                Host::Domain(name) => name.trim_end_matches('.') == "localhost",
                Host::Ipv4(ip) => is_own(ip.into()),
                Host::Ipv6(ip) => is_own(ip.to_canonical()),
            })
    }
}

/// The variables that send a command's telemetry to `address`, given those that it would have had.
pub fn redirections(address: SocketAddr, var: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    let mut variables = vec![(general("ENDPOINT"), format!("http://{address}"))];
    for signal in Signal::ALL {
        let name = specific(signal, "ENDPOINT");
        let Some(before) = var(&name) else { continue };
        // An HTTP exporter needs the path. Python's and Node's gRPC exporters ignore it, but not all others do.
        let is_grpc = setting(&var, signal, "PROTOCOL").is_some_and(|(_, protocol)| protocol == "grpc");
        let had_path = parse(&before, true).is_some_and(|url| url.path() != "/");
        let path = if is_grpc && !had_path { "" } else { signal.path(Protocol::Protobuf) };
        variables.push((name, format!("http://{address}{path}")));
    }
    // Python's gRPC exporter lets these overrule the scheme, and would speak TLS to the receiver.
    let insecure = Signal::ALL.map(|signal| specific(signal, "INSECURE")).into_iter().chain([general("INSECURE")]);
    variables.extend(insecure.filter(|name| var(name).is_some()).map(|name| (name, "true".to_owned())));
    variables
}

/// A gRPC endpoint may be a bare `host:port`, or have a scheme of gRPC's own.
fn parse(endpoint: &str, insecure: bool) -> Option<Url> {
    let (scheme, rest) = endpoint.split_once("://").unwrap_or(("grpc", endpoint));
    let scheme = match scheme.to_ascii_lowercase().as_str() {
        "http" => "http",
        "grpc" if insecure => "http",
        "https" | "grpc" | "grpcs" => "https",
        _ => return None,
    };
    Url::parse(&format!("{scheme}://{rest}")).ok()
}

/// The name and value of the variable that decides an option for a signal. An empty one is not set.
fn setting(var: impl Fn(&str) -> Option<String>, signal: Signal, option: &str) -> Option<(String, String)> {
    [specific(signal, option), general(option)].into_iter().find_map(|name| {
        let value = var(&name)?.trim().to_owned();
        (!value.is_empty()).then_some((name, value))
    })
}

fn general(option: &str) -> String {
    format!("OTEL_EXPORTER_OTLP_{option}")
}

fn specific(signal: Signal, option: &str) -> String {
    let signal = match signal {
        Signal::Traces => "TRACES",
        Signal::Logs => "LOGS",
        Signal::Metrics => "METRICS",
    };
    general(&format!("{signal}_{option}"))
}
