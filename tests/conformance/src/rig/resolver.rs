//! Two real resolvers on loopback: the configured one, and one that the workload picks for itself.
//!
//! Each case has addresses of its own, since eyewit remembers names for the whole run.

use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::replace;
use crate::sys::wait_until;

pub const CONFIGURED: &str = "127.0.0.2";
pub const CONFIGURED_V6: &str = "fd00::53";
/// Where systemd-resolved listens.
pub const STUB: &str = "127.0.0.53";
pub const STRANGER: &str = "127.0.0.3";
pub const ANSWER_V6: &str = "fd00::1";

const RECORDS: &str = "\
host-record=udp.test,127.0.1.1
host-record=tcp.test,127.0.1.2
host-record=end.test,127.0.1.3
cname=middle.test,end.test
cname=start.test,middle.test
host-record=intranet.second.test,127.0.1.4
host-record=one.test,127.0.1.5
host-record=two.test,127.0.1.5
host-record=dual.test,127.0.1.6,fd00::1
host-record=stub.test,127.0.1.7
host-record=mixed.test,127.0.1.8
host-record=six.test,127.0.1.9
host-record=first.test,127.0.1.10
host-record=next.test,127.0.1.11
host-record=elsewhere.test,127.0.1.12
host-record=pair.test,127.0.1.13
host-record=pair.test,127.0.1.14
host-record=proxy.test,127.0.1.15
host-record=pieces.test,127.0.1.16
host-record=dns.google,127.0.1.17";

const STRANGERS_RECORDS: &str = "host-record=trusted.test,127.0.2.1";

const HOSTS: &str = "127.0.0.1 localhost\n127.0.3.1 pinned.test # by hand\n";

pub struct Resolver(Child);

pub(super) fn start() -> Result<Vec<Resolver>> {
    replace("/etc/hosts", HOSTS)?;
    replace("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")?;
    // Too many to fit a datagram.
    let crowd: String = (1..=100).map(|host| format!("\nhost-record=crowd.test,127.0.4.{host}")).collect();
    let configured = Resolver::start(&[CONFIGURED, CONFIGURED_V6, STUB], &format!("{RECORDS}{crowd}"))?;
    Ok(vec![configured, Resolver::start(&[STRANGER], STRANGERS_RECORDS)?])
}

pub(super) fn configure(servers: &[&str]) -> Result<()> {
    let servers: String = servers.iter().map(|server| format!("nameserver {server}\n")).collect();
    // With a long timeout, a slow guest never asks twice.
    replace("/etc/resolv.conf", &format!("{servers}search first.test second.test\noptions timeout:30\n"))
}

impl Resolver {
    fn start(addresses: &[&str], records: &str) -> Result<Self> {
        let mut dnsmasq = Command::new("dnsmasq");
        dnsmasq
            .args("--no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces --local=/#/".split(' '));
        dnsmasq
            .arg(format!("--listen-address={}", addresses.join(",")))
            .args(records.lines().map(|it| format!("--{it}")));
        let dnsmasq = dnsmasq.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut resolver = Self(dnsmasq.context("cannot start dnsmasq")?);
        wait_until("dnsmasq listens", || {
            ensure!(resolver.0.try_wait()?.is_none(), "dnsmasq has ended");
            Ok(addresses.iter().all(|&address| TcpStream::connect((address, 53)).is_ok()))
        })?;
        Ok(resolver)
    }
}

impl Drop for Resolver {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}
