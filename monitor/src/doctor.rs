//! `eyewit doctor`: tries each thing that a run needs, with the code that a run uses, and says how to mend what fails.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use anyhow::{Result, bail};
use eyewit_core::model::{Hooks, RunId};
use nix::sys::utsname::uname;
use serde::{Deserialize, Serialize};

use crate::{
    cgroup::{self, Cgroup},
    clock::Clock,
    control::{ToLauncher, ToWitness},
    evidence::Places,
    launcher::{self, summon},
    sensor::{self, Brief, Resolver, Sensitive, Sensor},
    witness::{Caller, Clerk},
};

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub subject: String,
    /// What was found; or what is wrong, and on the next lines how to mend it.
    pub result: Result<String, String>,
}

fn check(subject: &str, result: Result<String>) -> Check {
    Check { subject: subject.to_owned(), result: result.map_err(|error| format!("{error:#}")) }
}

pub fn examine(places: &Places, hooks: Option<Hooks>) -> Vec<Check> {
    let kernel = uname().map(|name| format!("Linux {} on {}", name.release().display(), name.machine().display()));
    let mut checks = vec![
        check("kernel", kernel.map_err(Into::into)),
        check("BTF", sensor::check_btf().map(|()| "the kernel describes its types".to_owned())),
        check("cgroup v2", cgroup::of_process("self").map(|(folder, _)| format!("at {}", folder.display()))),
    ];
    // Nobody is asked for a password only to hear the same again.
    if checks.iter().all(|check| check.result.is_ok()) {
        checks.extend(ask_witness(places, hooks).unwrap_or_else(|error| vec![check("privilege", Err(error))]));
    }
    checks
}

fn ask_witness(places: &Places, hooks: Option<Hooks>) -> Result<Vec<Check>> {
    let witness = summon::witness()?;
    witness.send(&ToWitness::Examine(places.absolute()?, hooks), None)?;
    match launcher::hear(&witness)?.message {
        ToLauncher::Examined(checks) => Ok(checks),
        _ => bail!("the witness answered out of turn"),
    }
}

pub fn as_witness(caller: &Caller, places: &Places, hooks: Option<Hooks>) -> Vec<Check> {
    let clock = Clock::start();
    let probes = || {
        let cgroup = Cgroup::create(caller.pid, RunId::from(getrandom::u64()?))?;
        let (root, receiver) = (Path::new("/"), SocketAddr::from((Ipv4Addr::LOCALHOST, 0)));
        let (sensitive, resolver) = (&Sensitive::new(&[], root, root)?, &Resolver::of_this_machine());
        let brief = Brief { cgroup: &cgroup.folder, hooks, sensitive, resolver, proxies: Vec::new(), receiver };
        let sensor = Sensor::start(brief, clock)?;
        let (hooks, fallback) = sensor.hooks();
        sensor.leave_until_exit();
        let fallback = fallback.map(|cause| format!("\nThe vfs set does not: {cause}.")).unwrap_or_default();
        Ok(format!(
            "the {hooks} hook set loads and attaches{fallback}\nNot seen: {}.",
            hooks.blind_spots().join(";\n  ")
        ))
    };
    let (store, keys) = (places.store(caller.uid), places.keys());
    let privilege = if caller.uid.is_root() { "you are root" } else { "sudo starts the witness" };
    vec![
        check("privilege", Ok(privilege.to_owned())),
        check("probes", probes()),
        check(
            "store",
            caller.act_in(&store, || Clerk::open(store.clone(), clock)).map(|_| store.folder.display().to_string()),
        ),
        check("keys", caller.redactor(&keys).map(|_| keys.folder.display().to_string())),
    ]
}
