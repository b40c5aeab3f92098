//! eyewit started in other ways: configured, in a container, on a hybrid cgroup host, and choosing its own hooks.

use std::fs;
use std::net::{TcpListener, TcpStream};

use anyhow::{Result, ensure};

use super::dns::{Client, asked};
use super::lineage::{daemon, leave_a_trace, new_namespaces};
use super::ptrace::seize;
use super::sensitive::at_home;
use crate::case::Case;
use crate::diff;
use crate::evidence::Hooks;
use crate::expected::{connect, read};
use crate::rig::PROXY;
use crate::rig::resolver::STUB;
use crate::run::Observed;
use crate::scene::Scene;

pub const CONFIGURED: &[Case] = crate::cases![sensitive_globs, stub_resolver, proxy_by_address, proxy_by_name];
pub const ANYWHERE: &[Case] = crate::cases![daemon, new_namespaces, seize];
pub const AUTOMATIC: &[Case] = crate::cases![takes_the_best_set => says_which];

fn sensitive_globs(s: &Scene) -> Result<()> {
    s.prepare(&["payroll.csv", "other.csv", ".env"])?;
    let (customer, neighbour) = (at_home(s, "customers/eu/list")?, at_home(s, "customers-faq/list")?);
    s.start()?;
    fs::read("other.csv")?;
    fs::read(neighbour)?;
    for path in ["payroll.csv".into(), customer, ".env".into()] {
        s.does(read(&path), || fs::read(&path))?;
    }
    Ok(())
}

fn stub_resolver(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    client.look_up("stub.test", STUB, 1)?;
    s.expect(asked("stub.test").times(1, 2))?;
    client.reach_as("127.0.1.7", "stub.test")
}

fn proxy_by_address(s: &Scene) -> Result<()> {
    let proxy = TcpListener::bind(PROXY)?;
    let neighbour = TcpListener::bind((proxy.local_addr()?.ip(), 0))?;
    let neighbour = neighbour.local_addr()?;
    s.start()?;
    s.does(connect(PROXY).marked("relayed"), || TcpStream::connect(PROXY))?;
    s.does(connect(neighbour), || TcpStream::connect(neighbour)).map(drop)
}

fn proxy_by_name(s: &Scene) -> Result<()> {
    let client = Client::start(s, 8080)?;
    client.look_up("proxy.test", STUB, 1)?;
    s.expect(asked("proxy.test").times(1, 2))?;
    client.reach("127.0.1.15", |expected| expected.host("proxy.test").marked("relayed"))
}

fn takes_the_best_set(s: &Scene) -> Result<()> {
    s.start()?;
    leave_a_trace(s, "file")
}

/// That each effect names the set is checked for every run.
fn says_which(observed: &Observed) -> Result<()> {
    diff::exact(observed)?;
    let (hooks, eyewit) = (observed.hooks, observed.eyewit);
    let doctor = eyewit.command().arg("doctor").output()?;
    let says = String::from_utf8_lossy(&doctor.stdout);
    ensure!(
        doctor.status.success() && says.contains(&format!("the {hooks} hook set loads")),
        "doctor should name {hooks}:\n{says}"
    );
    if hooks == Hooks::Syscall {
        ensure!(observed.report.contains("syscall"), "the report should own up to the fallback:\n{}", observed.report);
        let forced = eyewit.command().args(["run", "--hooks", "vfs", "--", super::TRUE]).output()?;
        ensure!(forced.status.code() == Some(125), "forcing the vfs set should exit 125: {forced:?}");
    }
    Ok(())
}
