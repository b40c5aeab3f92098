//! One run, from the launcher's request to its report.

use std::{
    net::{Shutdown, SocketAddr, TcpListener},
    os::{fd::AsFd, unix::ffi::OsStrExt},
    sync::mpsc,
    thread::{self, Scope, ScopedJoinHandle},
};

use anyhow::{Context, Result, anyhow, ensure};
use eyewit_core::{
    model::RunId,
    parse::endpoint,
    raw::{RawEndpoint, RawLaunch},
};

use super::{
    Caller, Clerk,
    intake::Intake,
    journal::{Folders, Journal},
};
use crate::{
    cgroup::{self, Cgroup},
    clock::Clock,
    control::{Channel, Received, Request, ToLauncher, ToWitness},
    evidence::{Run, RunEntry},
    receiver::Receiver,
    report,
    sensor::{Brief, Resolver, Sensor},
};

/// Blocks on their way to the clerk. Past this the intake waits, and the ring fills and counts its losses.
const QUEUED_BLOCKS: usize = 16;
/// Above the workload, so that a flat-out producer cannot starve its witness.
const NICENESS: i32 = -10;

pub fn watch(request: Request, launcher: &Channel, caller: &Caller) -> Result<ToLauncher> {
    let (clock, id) = (Clock::start(), RunId::from(getrandom::u64()?));
    let run = RunEntry { id, tenant: caller.tenant(), started: clock.now() };
    let listener = caller.act(|| listen(request.otlp))?;
    let address = listener.local_addr()?;
    let cgroup = Cgroup::create(caller.pid, id)?;
    let (resolver, proxies) = (Resolver::of_this_machine(), endpoints(&request.proxy_urls));
    let (hooks, sensitive) = (request.hooks, &request.sensitive);
    let brief = Brief { cgroup: &cgroup.folder, hooks, sensitive, resolver: &resolver, proxies, receiver: address };
    let sensor = Sensor::start(brief, clock)?;
    let profiles = request.setup.profiles()?;
    let redactor = caller.redactor(&request.places.keys())?.recognising(profiles.scripts());
    let store = request.places.store(caller.uid);
    let mut clerk = caller.act_in(&store, || Clerk::open(store.clone(), clock))?;
    let launch = redactor.launch(&describe_launch(&request, caller, &cgroup, address, resolver, &sensor));
    let lease = caller.act_in(&store, || clerk.begin(&run, launch))?;

    // SAFETY: plain numbers. Without the privilege the witness runs at the usual priority.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, NICENESS) };
    let (blocks, queue) = mpsc::sync_channel(QUEUED_BLOCKS);
    let folders = Folders { launch: request.folder, home: request.home };
    let (intake, inbox) = Intake::new(sensor, Journal::new(redactor, clock, folders, blocks, request.is_live))?;

    thread::scope(|scope| {
        let inbox = inbox;
        let clerk =
            caller.act_in(&store, || start(scope, "clerk", launcher, || clerk.serve(&run, lease, queue, &profiles)))?;
        let intake = caller.act(|| start(scope, "intake", launcher, || intake.run()))?;
        let deliveries = inbox.clone();
        let receiver = caller
            .act(|| Receiver::start(listener, request.upstreams, move |delivery| deliveries.deliver(delivery)))?;

        let ended = attend(launcher, caller, &cgroup, address);
        if !matches!(ended, Ok(true)) {
            drop(cgroup.kill_switch().and_then(|switch| cgroup::kill(&switch)));
        }
        inbox.wait_for_stragglers();
        inbox.end(receiver.stop());
        let (as_typed, store) = (join(intake), join(clerk)?);
        let as_typed = as_typed?;
        if ended? {
            cgroup.let_go();
        }

        let run = Run::read(&store, id)?;
        let worst = run.findings.iter().map(|finding| finding.severity).max();
        Ok(ToLauncher::Finished { report: report::of_run(&run, &as_typed, &request.setup.advice)?, worst })
    })
}

/// Returns whether the command ended. If not, the launcher has died or a part of the witness has failed.
fn attend(launcher: &Channel, caller: &Caller, cgroup: &Cgroup, receiver: SocketAddr) -> Result<bool> {
    launcher.send(&ToLauncher::Ready { receiver }, Some(cgroup.kill_switch()?.as_fd()))?;
    let Some(Received { message: ToWitness::Enrol, sender: Some(command), .. }) = launcher.receive()? else {
        return Ok(false);
    };
    ensure!(command.uid() == caller.uid.as_raw(), "the command is not the caller's");
    cgroup.add(command.pid())?;
    launcher.send(&ToLauncher::Enrolled, None)?;
    Ok(matches!(launcher.receive()?, Some(Received { message: ToWitness::CommandEnded, .. })))
}

/// When a part ends, so does the wait for the launcher.
fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    launcher: &'scope Channel,
    part: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>> {
    let run = move || {
        let result = part();
        drop(launcher.0.shutdown(Shutdown::Read));
        result
    };
    thread::Builder::new()
        .name(name.to_owned())
        .spawn_scoped(scope, run)
        .with_context(|| format!("cannot start the {name}"))
}

fn join<T>(part: ScopedJoinHandle<Result<T>>) -> Result<T> {
    part.join().unwrap_or_else(|_| Err(anyhow!("the witness crashed")))
}

fn listen(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).map_err(|error| {
        anyhow!(
            "cannot listen for telemetry on {address}: {error}\nFree that port, or leave out --otlp to have one chosen."
        )
    })
}

/// Proxies and Ollama are often given as a bare `host:port`.
fn endpoints(urls: &[String]) -> Vec<RawEndpoint> {
    urls.iter()
        .filter_map(|url| endpoint::from_url(url).or_else(|| endpoint::from_url(&format!("http://{url}"))))
        .collect()
}

fn describe_launch(
    request: &Request,
    caller: &Caller,
    cgroup: &Cgroup,
    receiver: SocketAddr,
    resolver: Resolver,
    sensor: &Sensor,
) -> RawLaunch {
    let (hooks, fallback) = sensor.hooks();
    RawLaunch {
        command: request.command.clone(),
        setup: request.setup.raw(),
        folder: request.folder.clone(),
        uid: caller.uid.as_raw(),
        workload: cgroup.name.as_os_str().as_bytes().to_vec(),
        receiver,
        resolvers: resolver.servers,
        search_domains: resolver.search_domains,
        host_name: resolver.host_name,
        model_endpoints: endpoints(&request.model_urls),
        proxies: endpoints(&request.proxy_urls),
        inherited_files: request.inherited_files.clone(),
        hooks,
        fallback,
    }
}
