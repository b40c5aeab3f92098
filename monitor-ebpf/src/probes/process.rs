//! The process tree: enrolment, fork, exec, exit, and moves between cgroups.

use aya_ebpf::{helpers::generated::bpf_get_current_cgroup_id, programs::BtfTracePointContext as Context};
use aya_log_ebpf::warn;
use eyewit_ebpf::{
    layout::Field,
    record::{ARGV_BYTES, Kind, PATH_BYTES, known, mark, part},
};

use crate::{
    kernel::{self, AGAIN, DONE, Memory, Object, opaque},
    name::{self, AT_FDCWD},
    pid::Pid,
    record::{self, Draft},
    sensitive,
    walk::Path,
    watch::{self, Actor, Loss, Watched},
};

const CLONE_THREAD: u64 = 0x1_0000;
const CLONE_INTO_CGROUP: u64 = 0x2_0000_0000;

/// Starts to watch the current process, if it is in a workload's cgroup.
#[inline(always)]
pub fn enrol(context: &Context) -> Option<&'static mut Watched> {
    // SAFETY: the helper takes no arguments.
    let workload = unsafe { bpf_get_current_cgroup_id() };
    if !watch::is_workload(workload) {
        return None;
    }
    Pid::of_process(Object::current_task()).take_namespace_as_ours();
    adopt(context, &Actor::nobody_in(workload), Object::current_task(), true)
}

#[inline(always)]
pub fn fork(context: &Context, parent: &Actor, task: Object, clone_flags: u64) -> Option<()> {
    let child = adopt(context, parent, task, clone_flags & CLONE_THREAD == 0)?;
    if clone_flags & CLONE_INTO_CGROUP != 0 {
        moved(&child.actor, task.read::<Object>(Field::TaskCgroups).read(Field::CgroupSetUnified));
    }
    Some(())
}

#[inline(always)]
fn adopt(context: &Context, parent: &Actor, task: Object, is_process: bool) -> Option<&'static mut Watched> {
    let Some(child) = Watched::attach(task, *parent) else {
        warn!(context, "the kernel had no memory to watch a new task");
        parent.count(Loss::Other);
        return None;
    };
    if is_process {
        let actor = &mut child.actor;
        actor.process = watch::new_id();
        actor.image = actor.process;
        actor.pid = Pid::of_process(task).number();
        if !record::submit(actor, &record::header(actor, Kind::Fork, parent.process)) {
            actor.marks |= mark::ORPHANED;
        }
    }
    Some(child)
}

/// Reports a move, if it is to a cgroup outside the workload's.
#[inline(always)]
pub fn moved(actor: &Actor, cgroup: Object) {
    struct Climb {
        cgroup: Object,
        workload: u64,
    }

    extern "C" fn climb_one(_: u64, climb: &mut Climb) -> u64 {
        if climb.cgroup.read::<Object>(Field::CgroupNode).read::<u64>(Field::NodeId) == climb.workload {
            return DONE;
        }
        let parent: Object = climb.cgroup.read(Field::CgroupParent);
        climb.cgroup = if parent.is_null() { parent } else { parent.container(Field::CgroupState) };
        if parent.is_null() { DONE } else { AGAIN }
    }

    let is_unified = cgroup.read::<Object>(Field::CgroupRoot).read::<u32>(Field::CgroupHierarchy) == 0;
    if is_unified {
        let mut climb = Climb { cgroup, workload: actor.workload };
        kernel::repeat(1 << 16, climb_one, &mut climb);
        if opaque(&climb.cgroup).is_null() {
            record::submit(actor, &record::header(actor, Kind::Escape, 0));
        }
    }
}

#[inline(always)]
pub fn exec(actor: &mut Actor, program: Object) {
    actor.image = watch::new_id();
    if report_exec(actor, program) != Some(true) {
        actor.marks |= mark::ORPHANED;
    }
}

#[inline(always)]
fn report_exec(actor: &Actor, program: Object) -> Option<bool> {
    let mut draft = Draft::take(actor, 0)?;

    // The kernel has just written the arguments, and the process has no other thread to change them.
    let memory: Object = Object::current_task().load(Field::TaskMemory);
    let start: u64 = memory.load(Field::MemoryArgvStart);
    let length = memory.load::<u64>(Field::MemoryArgvEnd) - start;
    kernel::repeat((ARGV_BYTES / PATH_BYTES) as u32, send_argv, &mut Argv { draft: &mut draft, start, length });

    let path = Path::<true>::of(program.load(Field::BinprmFile));
    if path.is_anonymous() {
        draft.begin(Kind::Exec, mark::ANONYMOUS);
        draft.push_name::<false>(path.dentry);
        draft.end_part(part::TARGET_WALK);
    } else {
        draft.begin_file(Kind::Exec, path, known::ALL);
    }
    draft.header.detail = length;

    let filename: u64 = program.read(Field::BinprmFilename);
    let is_script = filename != program.read(Field::BinprmInterpreter);
    if is_script || sensitive::head::<true>(path.dentry) << 8 == u32::from_le_bytes(*b"\0ld-") {
        draft.mark(if is_script { mark::SCRIPT } else { mark::LOADER });
        let (folder, rest) = name::split(filename, AT_FDCWD, Memory::Kernel);
        draft.walk(if is_script { folder } else { name::start_of(0, AT_FDCWD) });
        draft.end_part(part::SOURCE_WALK);
        draft.push((rest - filename) as u8);
    } else {
        draft.push(0u8);
    }
    draft.copy_string(Memory::Kernel, filename);
    draft.end_part(part::SOURCE_NAME);
    Some(draft.submit())
}

struct Argv<'a> {
    draft: &'a mut Draft,
    start: u64,
    length: u64,
}

extern "C" fn send_argv(index: u64, argv: &mut Argv) -> u64 {
    let offset = u64::from(index as u32) * PATH_BYTES as u64;
    if offset >= argv.length {
        return DONE;
    }
    argv.draft.begin(Kind::Argv, 0);
    argv.draft.header.detail = offset;
    let copied = argv.draft.copy(Memory::User, argv.start + offset, (argv.length - offset) as usize);
    argv.draft.end_part(part::TARGET_NAME);
    if copied && argv.draft.submit() { AGAIN } else { DONE }
}

#[inline(always)]
pub fn exit(actor: &Actor) {
    let signal: Object = Object::current_task().load(Field::TaskSignal);
    if signal.load::<u32>(Field::SignalLiveThreads) == 0 {
        record::submit(actor, &record::header(actor, Kind::Exit, 0));
    }
}
