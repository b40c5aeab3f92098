//! The process tree: enrolment, fork, exec and exit.

use aya_ebpf::{helpers::generated::bpf_get_current_cgroup_id, programs::BtfTracePointContext as Context};
use aya_log_ebpf::warn;
use eyewit_ebpf::{
    layout::Field,
    record::{ARGV_BYTES, Kind, PATH_BYTES, mark, part},
};

use crate::{
    file::{self, AT_FDCWD},
    kernel::{self, AGAIN, DONE, Object},
    record::{self, Author, Draft, Memory},
    walk::Path,
    watch::{self, Watched},
};

const CLONE_THREAD: u64 = 0x1_0000;

/// Starts to watch the current process, if it is in a workload's cgroup.
#[inline(always)]
pub fn enrol(context: &Context) -> Option<&'static mut Watched> {
    // SAFETY: the helper takes no arguments.
    let workload = unsafe { bpf_get_current_cgroup_id() };
    if !watch::is_workload(workload) {
        return None;
    }
    let outside = Watched { workload, process: 0, image: 0, pid: 0, marks: 0, dialled: false };
    adopt(context, &outside, Object::current_task(), true)
}

#[inline(always)]
pub fn fork(context: &Context, parent: &Watched, child: Object, clone_flags: u64) {
    adopt(context, parent, child, clone_flags & CLONE_THREAD == 0);
}

#[inline(always)]
fn adopt(context: &Context, parent: &Watched, task: Object, is_process: bool) -> Option<&'static mut Watched> {
    let Some(child) = parent.attach(task) else {
        warn!(context, "the kernel had no memory to watch a new task");
        parent.count_loss(false);
        return None;
    };
    if is_process {
        child.process = watch::new_id();
        child.image = child.process;
        child.pid = task.load(Field::TaskPid);
        if !record::submit(child, &record::header(child, Kind::Fork, parent.process)) {
            child.marks |= mark::ORPHANED;
        }
    }
    Some(child)
}

#[inline(always)]
pub fn exec(task: &mut Watched, program: Object) -> Option<()> {
    let draft = Draft::of(Author::Exec)?;
    task.image = watch::new_id();

    // The kernel has just written the arguments, and the process has no other thread to change them.
    let memory: Object = Object::current_task().load(Field::TaskMemory);
    let start: u64 = memory.load(Field::MemoryArgvStart);
    let length = memory.load::<u64>(Field::MemoryArgvEnd) - start;
    kernel::repeat((ARGV_BYTES / PATH_BYTES) as u32, send_argv, &mut Argv { task, draft, start, length });

    draft.begin(task, Kind::Exec, length);
    draft.add_open_file(Path::of(program.load(Field::BinprmFile)));
    let filename: u64 = program.read(Field::BinprmFilename);
    if filename != program.read(Field::BinprmInterpreter) {
        draft.mark(mark::SCRIPT);
        draft.walk(file::start_of(Object(filename).value(), AT_FDCWD));
        draft.end_part(part::SOURCE_WALK);
    }
    draft.copy_string(Memory::Kernel, filename);
    draft.end_part(part::SOURCE_NAME);
    if !draft.submit(task) {
        task.marks |= mark::ORPHANED;
    }
    Some(())
}

struct Argv<'a> {
    task: &'a Watched,
    draft: &'a mut Draft,
    start: u64,
    length: u64,
}

extern "C" fn send_argv(index: u64, argv: &mut Argv) -> u64 {
    let offset = u64::from(index as u32) * PATH_BYTES as u64;
    if offset >= argv.length {
        return DONE;
    }
    argv.draft.begin(argv.task, Kind::Argv, offset);
    let copied = argv.draft.copy(Memory::User, argv.start + offset, (argv.length - offset) as usize);
    argv.draft.end_part(part::TARGET_NAME);
    if copied && argv.draft.submit(argv.task) { AGAIN } else { DONE }
}

#[inline(always)]
pub fn exit(task: &Watched) {
    let signal: Object = Object::current_task().load(Field::TaskSignal);
    if signal.load::<u32>(Field::SignalLiveThreads) == 0 {
        record::submit(task, &record::header(task, Kind::Exit, 0));
    }
}
