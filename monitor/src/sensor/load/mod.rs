//! Loading the probes and attaching them. Nothing is pinned, so the kernel removes them when this process ends.

pub mod btf;
mod calls;
mod fentry;
mod hooks;

use std::{
    error::Error,
    fs::File,
    io,
    os::fd::{AsFd, AsRawFd, RawFd},
};

use anyhow::{Context, Result, anyhow, bail};
use aya::{
    Btf, Ebpf, EbpfLoader, VerifierLogLevel,
    maps::{Map, MapError},
    programs::{CgroupAttachMode, CgroupSkb, CgroupSkbAttachType, Program},
};
use aya_log::EbpfLogger;
use eyewit_core::model::Hooks;
use eyewit_ebpf::layout::FIELDS;
use foldhash::HashSet;
use nix::time::{ClockId, clock_getres};

use self::btf::Types;
pub use self::fentry::FTRACE_SWITCH;
use super::sensitive::Sifting;

/// Built from `monitor-ebpf` by `cargo xtask probes`.
static OBJECT: &[u8] = aya::include_bytes_aligned!("../probes.o");

/// The maps that only the probes write. Once frozen, not even root can empty them.
const FROZEN: [&str; 5] = ["TASKS", "DRAFTS", "HANDSHAKES", "REQUESTS", ".bss"];

pub struct Probes {
    ebpf: Ebpf,
    log: EbpfLogger<&'static dyn log::Log>,
    pub hooks: Hooks,
    /// Why the preferred set is not in use, unless that was asked for.
    pub fallback: Option<String>,
}

/// What the probes are told when they are loaded.
pub struct Setup<'a> {
    pub cgroup: &'a File,
    pub cgroup_id: u64,
    pub device_count: u32,
    pub sifting: &'a Sifting,
}

impl Probes {
    /// With no `wanted` set, takes `vfs` if it attaches.
    pub fn load(wanted: Option<Hooks>, setup: &Setup) -> Result<Self> {
        let btf = btf::read()?;
        let structs =
            FIELDS.iter().filter_map(|path| path.trim_start_matches('?').split('.').next()).chain(["pt_regs"]);
        let names: HashSet<_> = structs.map(str::to_owned).chain(hooks::names()).map(String::into_bytes).collect();
        let types = Types::parse(&btf, |name| names.contains(name))?;
        let kernel = Btf::parse(&btf, aya::Endianness::default())?;

        let mut ebpf = open(&types, setup).map_err(explain)?;
        let log = EbpfLogger::init(&mut ebpf)?;
        let mut probes = Self { ebpf, log, hooks: wanted.unwrap_or(Hooks::Vfs), fallback: None };
        let advised = if wanted.is_none() { fentry::check_reliable() } else { Ok(()) };
        match (advised.and_then(|()| probes.attach(&types, &kernel)), wanted) {
            (Ok(()), _) => {}
            (Err(error), None) => {
                probes.ebpf.programs_mut().for_each(|(_, program)| unload(program));
                (probes.hooks, probes.fallback) = (Hooks::Syscall, Some(brief(&error)));
                probes.attach(&types, &kernel).map_err(explain)?;
            }
            (Err(error), Some(Hooks::Vfs)) => {
                bail!(
                    "the vfs hook set does not attach here: {}\nLeave out --hooks, to fall back to the syscall set.",
                    brief(&error)
                )
            }
            (Err(error), Some(Hooks::Syscall)) => return Err(explain(error)),
        }
        probes.attach_to(setup.cgroup).context("the probes on DNS").map_err(explain)?;
        FROZEN
            .iter()
            .try_for_each(|name| probes.freeze(name).with_context(|| format!("cannot freeze the map {name}")))?;
        Ok(probes)
    }

    fn attach(&mut self, types: &Types, kernel: &Btf) -> Result<()> {
        if self.hooks == Hooks::Vfs {
            fentry::check_safe(types)?;
        }
        for (name, place) in hooks::places(self.hooks, types)? {
            let attached = match self.program(name)? {
                Program::BtfTracePoint(program) => {
                    program.load(place, kernel).and_then(|()| program.attach().map(drop))
                }
                Program::FEntry(program) => program.load(place, kernel).and_then(|()| program.attach().map(drop)),
                Program::FExit(program) => program.load(place, kernel).and_then(|()| program.attach().map(drop)),
                _ => bail!("the program {name} is of an unexpected type"),
            };
            attached
                .inspect_err(|error| log::debug!("{name}: {error}"))
                .with_context(|| format!("the probe on {place}"))?;
        }
        Ok(())
    }

    fn attach_to(&mut self, cgroup: &File) -> Result<()> {
        for (name, direction) in
            [("dns_egress", CgroupSkbAttachType::Egress), ("dns_ingress", CgroupSkbAttachType::Ingress)]
        {
            let program: &mut CgroupSkb = self.program(name)?.try_into()?;
            program.load()?;
            // A link is always one of several, so a cgroup below cannot put its own program in this one's place.
            program.attach(cgroup, direction, CgroupAttachMode::Single)?;
        }
        Ok(())
    }

    fn program(&mut self, name: &str) -> Result<&mut Program> {
        self.ebpf.program_mut(name).with_context(|| format!("no program {name}"))
    }

    fn freeze(&self, name: &str) -> Result<()> {
        const BPF_MAP_FREEZE: libc::c_int = 22;

        let Some(
            Map::Unsupported(map) | Map::HashMap(map) | Map::LruHashMap(map) | Map::PerCpuArray(map) | Map::Array(map),
        ) = self.ebpf.map(name)
        else {
            bail!("there is none")
        };
        let descriptor: RawFd = map.fd().as_fd().as_raw_fd();
        // SAFETY: this command reads only the descriptor, which is the first field of its attributes.
        nix::Error::result(unsafe {
            libc::syscall(libc::SYS_bpf, BPF_MAP_FREEZE, &raw const descriptor, size_of::<RawFd>())
        })?;
        Ok(())
    }

    pub fn take_map<T: TryFrom<Map, Error = MapError>>(&mut self, name: &str) -> Result<T> {
        Ok(self.ebpf.take_map(name).with_context(|| format!("no map {name}"))?.try_into()?)
    }

    /// Each loaded program that loses an effect if the kernel skips it.
    ///
    /// That leaves out the program for socket states. An interrupt can skip it on any busy host, but only at the end of
    /// a handshake, whose connection is then stored as `attempted`.
    pub fn descriptors(&self) -> Vec<RawFd> {
        let programs = self.ebpf.programs().filter(|(name, _)| *name != hooks::SOCKET_STATE);
        programs.filter_map(|(_, program)| Some(program.fd().ok()?.as_fd().as_raw_fd())).collect()
    }

    pub fn flush_log(&mut self) {
        self.log.flush();
    }
}

fn open(types: &Types, setup: &Setup) -> Result<Ebpf> {
    let offsets = FIELDS.iter().map(|path| types.offset(path)).collect::<Result<Vec<_>>>()?;
    let jiffy = std::time::Duration::from(clock_getres(ClockId::CLOCK_MONOTONIC_COARSE)?);
    Ok(EbpfLoader::new()
        .btf(None)
        .allow_unsupported_maps()
        .verifier_log_level(if log::log_enabled!(log::Level::Trace) {
            VerifierLogLevel::DEBUG
        } else {
            VerifierLogLevel::STATS
        })
        .override_global("OFFSETS", offsets.as_slice(), true)
        .override_global("REGISTERS", bytemuck::bytes_of(&calls::registers(types)?), true)
        .override_global("CALLS", bytemuck::cast_slice::<_, u8>(&calls::table()), true)
        .override_global("HASH_KEY", &getrandom::u64()?, true)
        .override_global("FOLD_JIFFIES", &(jiffy.as_secs_f64().recip() as u64), true)
        .override_global("SIEVE", setup.sifting.sieve.as_slice(), true)
        .override_global("MESHES", &setup.sifting.meshes, true)
        .override_global("DNS_WORKLOAD", &setup.cgroup_id, true)
        .map_max_entries("DEVICES", setup.device_count)
        .load(OBJECT)?)
}

/// Those that were never loaded refuse, which is no matter.
fn unload(program: &mut Program) {
    drop(match program {
        Program::BtfTracePoint(program) => program.unload(),
        Program::FEntry(program) => program.unload(),
        Program::FExit(program) => program.unload(),
        _ => Ok(()),
    });
}

fn errno_of(error: &anyhow::Error) -> Option<i32> {
    error.chain().find_map(|cause: &(dyn Error + 'static)| cause.downcast_ref::<io::Error>()?.raw_os_error())
}

/// One line, without the verifier's log.
fn brief(error: &anyhow::Error) -> String {
    match errno_of(error) {
        Some(errno) => format!("the kernel refused {error} with {:?}", nix::Error::from_raw(errno)),
        None => error.to_string(),
    }
}

fn explain(error: anyhow::Error) -> anyhow::Error {
    match errno_of(&error) {
        Some(libc::EPERM) => anyhow!(
            "the kernel does not allow eyewit to load its probes: {error:#}\n\
             The witness needs CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN in the host's user namespace. In a container, add them. \
             If the kernel is locked down, use the integrity mode and not confidentiality."
        ),
        Some(_) => anyhow!("the kernel refused the probes: {error:#}\neyewit needs Linux 6.1 or later."),
        None => error,
    }
}
