//! Mounts, and reach into other processes.

use eyewit_ebpf::record::{Kind, UNSEEN};

use super::{conclude, conclude_or_name, result, returned};
use crate::{
    call,
    errno::{self, EPERM},
    kernel::{Memory, Object},
    pid::Pid,
    reach,
    record::Draft,
    walk::Path,
    watch::Watched,
};

const PTRACE_MODE_ATTACH: u32 = 0x2;
/// Set for the files in `/proc`, which are seen when they are opened.
const PTRACE_MODE_FSCREDS: u32 = 0x8;

fentry! {
    /// `(struct path *, int flags)`.
    before_path_umount(context) => Watched::current()?.stage(|draft| draft.begin_place(Kind::Unmount, point(context.arg(0))));
    /// `(struct path *from, struct path *to)`.
    before_security_move_mount(context) => stage_in_syscall(|draft| {
        draft.begin_place(Kind::Mount, point(context.arg(1)));
        draft.add_known_source(Path::at(Object(context.arg(0))));
    });
    /// `(struct path *put_old, struct path *new_root)`.
    before_security_sb_pivotroot(context) => stage_in_syscall(|draft| draft.begin_place(Kind::Pivot, point(context.arg(1))));
}

fexit! {
    /// `(const char *source, struct path *, const char *type, unsigned long flags, void *)`.
    after_path_mount(context) => {
        let mut draft = Draft::take(&Watched::current()?.actor, errno::of(result(&context))?)?;
        draft.begin_place(Kind::Mount, point(context.arg(1)));
        draft.add_mount_source(context.arg(3), context.arg(0), Memory::Kernel);
        draft.submit().then_some(())
    };
    after_path_umount(context) => conclude(&context);
    after_sys_move_mount(context) => conclude_or_name(&context);
    after_sys_pivot_root(context) => conclude_or_name(&context);

    /// `(struct task_struct *, ...)`.
    after_ptrace_attach(context) => {
        let actor = &Watched::current()?.actor;
        reach::report_other(actor, Pid::of_process(Object(context.arg(0))), errno::of(result(&context))?);
        Some(())
    };
    /// `(struct task_struct *, unsigned mode) -> bool`.
    after_ptrace_may_access(context) => {
        let is_reach = context.arg::<u32>(1) & (PTRACE_MODE_ATTACH | PTRACE_MODE_FSCREDS) == PTRACE_MODE_ATTACH;
        let (actor, errno) = (&is_reach.then(Watched::current)??.actor, if returned(&context) as u8 == 0 { EPERM } else { 0 });
        reach::report_other(actor, Pid::of_process(Object(context.arg(0))), errno);
        Some(())
    };
    /// The caller hands itself to its parent.
    after_security_ptrace_traceme(context) => {
        let actor = &Watched::current()?.actor;
        reach::report(actor, actor.pid, errno::of(result(&context))?, 0);
        Some(())
    };
}

#[inline(always)]
fn point(path: u64) -> Path {
    Path::at(Object(path)).mount_point()
}

/// For a call whose result only its syscall has. A 32-bit caller enters by another function, so its result is not seen.
#[inline(always)]
fn stage_in_syscall(fill: impl FnOnce(&mut Draft)) -> Option<()> {
    let task = Watched::current()?;
    task.stage(fill)?;
    (call::is_compat() && task.conclude(-i64::from(UNSEEN))).then_some(())
}
