//! The eBPF programs. Each entry point is named after the tracepoint that it attaches to.
//!
//! Filter first: nothing is copied until [`Watched::current`] has said that the task belongs to a workload.

#![cfg_attr(target_arch = "bpf", no_std, no_main, feature(core_intrinsics))]
#![cfg_attr(target_arch = "bpf", expect(internal_features, reason = "the only atomic addition on this target"))]

mod file;
mod fold;
mod kernel;
mod process;
mod record;
mod socket;
mod syscall;
mod walk;
mod watch;

use aya_ebpf::{macros::btf_tracepoint, programs::BtfTracePointContext as Context};

use crate::{kernel::Object, watch::Watched};

/// `(struct task_struct *child, u64 clone_flags)`, in the parent.
#[btf_tracepoint]
fn task_newtask(context: Context) -> i32 {
    if let Some(parent) = Watched::current() {
        process::fork(&context, parent, Object(context.arg(0)), context.arg(1));
    }
    0
}

/// `(struct task_struct *task, pid_t old_pid, struct linux_binprm *program)`, once the new image is in place.
#[btf_tracepoint]
fn sched_process_exec(context: Context) -> i32 {
    if let Some(task) = Watched::current().or_else(|| process::enrol(&context)) {
        process::exec(task, Object(context.arg(2)));
    }
    0
}

/// `(struct task_struct *task)`, for each thread.
#[btf_tracepoint]
fn sched_process_exit(_: Context) -> i32 {
    if let Some(task) = Watched::current() {
        process::exit(task);
    }
    0
}

/// `(const struct sock *sock, int old_state, int new_state)`, in any context.
#[btf_tracepoint]
fn inet_sock_set_state(context: Context) -> i32 {
    socket::state_changed(Object(context.arg(0)), context.arg(1), context.arg(2));
    0
}

/// `(struct pt_regs *registers, long result)`.
#[btf_tracepoint]
fn sys_exit(context: Context) -> i32 {
    syscall::returned(Object(context.arg(0)), context.arg(1));
    0
}

/// The kernel lends its tracing helpers only to programs with a GPL-compatible licence.
#[unsafe(link_section = "license")]
#[unsafe(no_mangle)]
static LICENSE: [u8; 13] = *b"Dual MIT/GPL\0";

#[cfg(target_arch = "bpf")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // The verifier refuses an endless loop, so a program that can panic does not load.
    loop {}
}

/// Lets the host's tools check this crate.
#[cfg(not(target_arch = "bpf"))]
fn main() {}
