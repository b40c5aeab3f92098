//! The `vfs` hook set: functions below the syscall layer, where every way to do a thing meets, and the kernel has
//! resolved the names. `before_` hooks are fentry programs, and `after_` hooks fexit.

mod files;
mod names;
mod others;
mod sockets;

use aya_ebpf::{EbpfContext, helpers::generated as helper};
use bytemuck::Zeroable;
use eyewit_ebpf::{
    layout::Field,
    record::{Kind, VOID, known},
    syscall::Operation,
};

use crate::{
    call::Frame,
    errno, file,
    kernel::{Object, opaque},
    record::{self, Draft},
    walk::{self, Path},
    watch::{Actor, Loss, Newborn, Watched},
};

/// An argument, with its type forgotten.
#[inline(always)]
fn argument(context: &impl EbpfContext, index: u32) -> Object {
    let mut value = 0;
    // SAFETY: the helper writes one word.
    unsafe { helper::bpf_get_func_arg(context.as_ptr(), index, &mut value) };
    Object(value)
}

/// What a function returned, however many arguments it has on this kernel.
#[inline(always)]
fn returned(context: &impl EbpfContext) -> i64 {
    let mut value = 0;
    // SAFETY: the helper writes one word.
    unsafe { helper::bpf_get_func_ret(context.as_ptr(), &mut value) };
    value as i64
}

/// The same, for a function that returns an `int`.
#[inline(always)]
fn result(context: &impl EbpfContext) -> i64 {
    (returned(context) as i32).into()
}

impl Watched {
    /// Stages the record that `fill` makes.
    #[inline(always)]
    fn stage(&mut self, fill: impl FnOnce(&mut Draft)) -> Option<()> {
        self.newborn = Newborn { dentry: Object::NULL, name_hash: 0 };
        let mut draft = Draft::take(&self.actor, 0)?;
        fill(&mut draft);
        self.staged = draft.stage(Object::current_task().0);
        Some(())
    }

    /// Completes the staged record. Returns whether there was one.
    #[inline(always)]
    fn conclude(&mut self, result: i64) -> bool {
        if !core::mem::take(&mut self.staged) {
            return false;
        }
        let Newborn { dentry, name_hash } = self.newborn;
        let is_born = result == 0 && !dentry.is_null() && dentry.read::<u64>(Field::DentryName) == name_hash;
        let file = if is_born { file::state::<false>(dentry, known::IDENTITY) } else { Zeroable::zeroed() };
        record::submit_outcome(&self.actor, Object::current_task().0, errno::of(result).unwrap_or(VOID), file);
        true
    }
}

/// Stages a change to a file that exists.
#[inline(always)]
fn stage_change<const TYPED: bool>(kind: Kind, path: impl FnOnce() -> Path<TYPED>) -> Option<()> {
    let (task, path) = (Watched::current()?, path());
    (!walk::is_internal(path.mount)).then(|| task.stage(|draft| draft.begin_file(kind, path, known::ALL)))?
}

#[inline(always)]
fn conclude(context: &impl EbpfContext) -> Option<bool> {
    Some(Watched::current()?.conclude(result(context)))
}

/// For a function that can fail before it reaches the hook that stages its record.
#[inline(always)]
fn conclude_or_name(context: &impl EbpfContext) -> Option<()> {
    let (task, result) = (Watched::current()?, result(context));
    task.makes_node = false;
    if task.conclude(result) || result == 0 {
        return None;
    }
    let errno = errno::of(result)?;
    if is_io_worker() {
        task.actor.count(Loss::Unfollowed)
    } else {
        report_by_name(&task.actor, errno, |_| true)?
    }
    Some(())
}

/// Reports the current syscall as its caller spelled it, if its kind is wanted.
#[inline(always)]
fn report_by_name(actor: &Actor, errno: u8, is_wanted: impl FnOnce(Kind) -> bool) -> Option<()> {
    // SAFETY: the current task is valid.
    let frame = Frame::at(Object(unsafe { helper::bpf_task_pt_regs(Object::current_task().0 as *mut _) } as u64));
    let call =
        frame.call().filter(|call| opaque(&call.operation) == Operation::Change && is_wanted(opaque(&call.kind)))?;
    let mut draft = Draft::take(actor, errno)?;
    frame.load_arguments(&mut draft);
    draft.report_change(call);
    Some(())
}

/// Whether this is one of io_uring's threads, which are in no syscall.
#[inline(always)]
fn is_io_worker() -> bool {
    const PF_IO_WORKER: u32 = 0x10;

    Object::current_task().load::<u32>(Field::TaskFlags) & PF_IO_WORKER != 0
}
