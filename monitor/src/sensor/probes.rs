//! Loading the probes and attaching them. Nothing is pinned, so the kernel removes them when this process ends.

use std::{
    error::Error,
    fs::File,
    io,
    os::fd::{AsFd, AsRawFd},
};

use anyhow::{Context, Result, anyhow};
use aya::{
    Btf, Ebpf, EbpfLoader, VerifierLogLevel,
    maps::{HashMap, Map, MapError},
    programs::{BtfTracePoint, tp_btf::BtfTracePointLink},
};
use aya_log::EbpfLogger;
use eyewit_ebpf::layout::FIELDS;
use foldhash::HashSet;

use super::{btf, calls};

/// Built from `monitor-ebpf` by `cargo xtask probes`.
static OBJECT: &[u8] = aya::include_bytes_aligned!("probes.o");

/// Each program is named after its tracepoint.
const PROGRAMS: [&str; 5] = ["sys_exit", SOCKET_STATE, "sched_process_exit", "task_newtask", "sched_process_exec"];
const SOCKET_STATE: &str = "inet_sock_set_state";

pub struct Probes {
    ebpf: Ebpf,
    links: Vec<BtfTracePointLink>,
    log: EbpfLogger<&'static dyn log::Log>,
}

impl Probes {
    /// `devices` are those of the file systems in the workload's starting view.
    pub fn load(devices: HashSet<u32>) -> Result<Self> {
        Self::try_load(devices).map_err(explain)
    }

    fn try_load(devices: HashSet<u32>) -> Result<Self> {
        let (offsets, registers) = {
            let btf = btf::read()?;
            let structs: HashSet<_> =
                FIELDS.iter().filter_map(|path| path.split('.').next()).chain(["pt_regs"]).map(str::as_bytes).collect();
            let types = btf::Types::parse(&btf, |name| structs.contains(name))?;
            (FIELDS.iter().map(|path| types.offset(path)).collect::<Result<Vec<_>>>()?, calls::registers(&types)?)
        };
        let mut ebpf = EbpfLoader::new()
            .btf(None)
            .allow_unsupported_maps()
            .verifier_log_level(if log::log_enabled!(log::Level::Debug) {
                VerifierLogLevel::DEBUG
            } else {
                VerifierLogLevel::STATS
            })
            .override_global("OFFSETS", offsets.as_slice(), true)
            .override_global("REGISTERS", bytemuck::bytes_of(&registers), true)
            .override_global("CALLS", bytemuck::cast_slice::<_, u8>(&calls::table()), true)
            .override_global("HASH_KEY", &getrandom::u64()?, true)
            .map_max_entries("DEVICES", devices.len() as u32)
            .load(OBJECT)?;

        let mut known = HashMap::<_, u32, u8>::try_from(ebpf.map_mut("DEVICES").context("no map of devices")?)?;
        devices.iter().try_for_each(|device| known.insert(device, 1, 0))?;
        let mut probes = Self { log: EbpfLogger::init(&mut ebpf)?, ebpf, links: Vec::new() };
        let btf = Btf::from_sys_fs()?;
        for name in PROGRAMS {
            let program = probes.program(name)?;
            let link = program.load(name, &btf).and_then(|()| program.attach()).and_then(|id| program.take_link(id));
            probes.links.push(link.with_context(|| format!("the probe on {name}"))?);
        }
        Ok(probes)
    }

    fn program(&mut self, name: &str) -> Result<&mut BtfTracePoint> {
        Ok(self.ebpf.program_mut(name).with_context(|| format!("no program {name}"))?.try_into()?)
    }

    pub fn take_map<T: TryFrom<Map, Error = MapError>>(&mut self, name: &str) -> Result<T> {
        Ok(self.ebpf.take_map(name).with_context(|| format!("no map {name}"))?.try_into()?)
    }

    /// The kernel's page of statistics for each program that loses an effect if it is skipped.
    ///
    /// That leaves out the program for socket states. An interrupt can skip it on any busy host, but only at the end of
    /// a handshake, whose connection is then stored as `attempted`.
    pub fn statistics(&mut self) -> Result<Vec<File>> {
        let open = |name| {
            let descriptor = self.program(name)?.fd()?.as_fd().as_raw_fd();
            File::open(format!("/proc/self/fdinfo/{descriptor}")).context("cannot read the probes' statistics in /proc")
        };
        PROGRAMS.into_iter().filter(|name| *name != SOCKET_STATE).map(open).collect()
    }

    pub fn flush_log(&mut self) {
        self.log.flush();
    }

    pub fn detach(&mut self) {
        self.links.clear();
    }
}

fn explain(error: anyhow::Error) -> anyhow::Error {
    let errno = |cause: &(dyn Error + 'static)| cause.downcast_ref::<io::Error>()?.raw_os_error();
    match error.chain().find_map(errno) {
        Some(libc::EPERM) => anyhow!(
            "the kernel does not allow eyewit to load its probes: {error:#}\n\
             The witness needs CAP_BPF and CAP_PERFMON in the host's user namespace. In a container, add them. \
             If the kernel is locked down, use the integrity mode and not confidentiality."
        ),
        Some(_) => anyhow!("the kernel refused the probes: {error:#}\neyewit needs Linux 6.1 or later."),
        None => error,
    }
}
