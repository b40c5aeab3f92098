//! The eBPF programs. Each entry point is named after what it attaches to. Those here serve both hook sets.
//!
//! Filter first: nothing leaves the kernel until [`Watched`] has said that the task belongs to a workload.

#![cfg_attr(target_arch = "bpf", no_std, no_main, feature(core_intrinsics))]
#![cfg_attr(target_arch = "bpf", expect(internal_features, reason = "the only atomic addition on this target"))]

/// Declares programs of one type. Each body is an `Option`, so that `?` can end it.
macro_rules! programs {
    ($type:ident $context_type:ident $($(#[$doc:meta])* $name:ident($context:pat) => $body:expr;)*) => {$(
        $(#[$doc])*
        #[aya_ebpf::macros::$type]
        fn $name(context: aya_ebpf::programs::$context_type) -> i32 {
            #[inline(always)]
            fn body($context: aya_ebpf::programs::$context_type) -> Option<impl Sized> {
                $body
            }
            body(context);
            0
        }
    )*};
}

macro_rules! tracepoint { ($($all:tt)*) => { programs! { btf_tracepoint BtfTracePointContext $($all)* } }; }
macro_rules! fentry { ($($all:tt)*) => { programs! { fentry FEntryContext $($all)* } }; }
macro_rules! fexit { ($($all:tt)*) => { programs! { fexit FExitContext $($all)* } }; }

#[macro_use]
mod global;

mod address;
mod call;
mod dns;
mod errno;
mod file;
mod fold;
mod handshake;
mod kernel;
mod name;
mod pid;
mod process;
mod reach;
mod record;
mod sensitive;
mod socket;
mod syscall;
mod vfs;
mod walk;
mod watch;

use crate::{kernel::Object, watch::Watched};

tracepoint! {
    /// `(struct task_struct *child, u64 clone_flags)`, in the parent.
    on_task_newtask(context) => process::fork(&context, &Watched::current()?.actor, Object(context.arg(0)), context.arg(1));
    /// `(struct task_struct *task, pid_t old_pid, struct linux_binprm *program)`, once the new image is in place.
    on_sched_process_exec(context) => {
        let task = Watched::current().or_else(|| process::enrol(&context));
        task.map(|task| process::exec(&mut task.actor, Object(context.arg(2))))
    };
    /// `(struct task_struct *task)`, for each thread.
    on_sched_process_exit(_) => Watched::current().map(|task| process::exit(&task.actor));
    /// `(struct cgroup *to, const char *path, struct task_struct *task, bool)`, in whoever moves it.
    on_cgroup_attach_task(context) => {
        Watched::of(Object(context.arg(2))).map(|task| process::moved(&task.actor, Object(context.arg(0)).untyped()))
    };
    /// `(const struct sock *sock, int old_state, int new_state)`, in any context.
    on_inet_sock_set_state(context) => handshake::state_changed(Object(context.arg(0)), context.arg(1), context.arg(2));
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
