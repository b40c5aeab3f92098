//! Which tasks are watched. The mark is on the task and not on its cgroup, so a process that moves stays watched.

use core::ptr;

use aya_ebpf::{
    bindings::{BPF_F_NO_PREALLOC, BPF_LOCAL_STORAGE_GET_F_CREATE, bpf_map_type::BPF_MAP_TYPE_TASK_STORAGE},
    helpers::generated::bpf_task_storage_get,
    macros::{btf_map, map},
    maps::HashMap,
};
use eyewit_ebpf::record::Losses;

use crate::kernel::{self, Object};

/// The cgroups in which an exec starts the watch, by id.
#[map]
static WORKLOADS: HashMap<u64, Losses> = HashMap::with_max_entries(1, 0);

#[btf_map]
static TASKS: TaskStorage =
    TaskStorage { r#type: ptr::null(), key: ptr::null(), value: ptr::null(), map_flags: ptr::null() };

static mut LAST_ID: u64 = 0;

/// A BTF map definition, which aya lacks for this type of map. The loader reads its numbers from the arrays' lengths.
#[repr(C)]
struct TaskStorage {
    r#type: *const [i32; BPF_MAP_TYPE_TASK_STORAGE as usize],
    key: *const i32,
    value: *const Watched,
    map_flags: *const [i32; BPF_F_NO_PREALLOC as usize],
}

// SAFETY: the pointers only carry types, and are never followed.
unsafe impl Sync for TaskStorage {}

/// What is kept for each thread of a workload. The kernel frees it with the thread.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Watched {
    /// The id of the cgroup in which its first ancestor was enrolled.
    pub workload: u64,
    pub process: u64,
    /// Changes at each fork and exec.
    pub image: u64,
    pub pid: u32,
    /// The marks that all its records carry.
    pub marks: u16,
    /// Whether its current syscall has been reported as a TCP handshake.
    pub dialled: bool,
}

impl Watched {
    #[inline(always)]
    pub fn current() -> Option<&'static mut Self> {
        Self::of(Object::current_task(), ptr::null_mut(), 0)
    }

    /// Fails only if the kernel has no memory.
    #[inline(always)]
    pub fn attach(mut self, task: Object) -> Option<&'static mut Self> {
        Self::of(task, &raw mut self, BPF_LOCAL_STORAGE_GET_F_CREATE.into())
    }

    #[inline(always)]
    fn of(task: Object, initial: *mut Self, flags: u64) -> Option<&'static mut Self> {
        let map = ptr::from_ref(&TASKS).cast_mut().cast();
        // SAFETY: the storage lasts as long as the task, and only that task, or its parent before it runs, touches it.
        unsafe { bpf_task_storage_get(map, task.0 as *mut _, initial.cast(), flags).cast::<Self>().as_mut() }
    }

    /// Counts a record that did not reach the ring.
    #[inline(always)]
    pub fn count_loss(&self, is_effect: bool) {
        let Some(losses) = WORKLOADS.get_ptr_mut(self.workload) else { return };
        // SAFETY: the map's value is valid and aligned, and other CPUs change its counters atomically too.
        unsafe {
            (*losses).last_ns = kernel::now_ns();
            let counter = if is_effect { &raw mut (*losses).effects } else { &raw mut (*losses).others };
            increment(counter);
        }
    }
}

#[inline(always)]
pub fn is_workload(cgroup: u64) -> bool {
    WORKLOADS.get_ptr(cgroup).is_some()
}

#[inline(always)]
pub fn new_id() -> u64 {
    // SAFETY: the counter is only ever incremented.
    unsafe { increment(&raw mut LAST_ID) + 1 }
}

/// Returns the value before. `core` offers no atomic addition on this target, though the machine has one.
#[inline(always)]
unsafe fn increment(counter: *mut u64) -> u64 {
    #[cfg(target_arch = "bpf")]
    // SAFETY: the caller gives a valid counter.
    return unsafe {
        core::intrinsics::atomic_xadd::<u64, u64, { core::intrinsics::AtomicOrdering::SeqCst }>(counter, 1)
    };
    #[cfg(not(target_arch = "bpf"))]
    // SAFETY: the caller gives a valid counter.
    return unsafe { core::sync::atomic::AtomicU64::from_ptr(counter) }
        .fetch_add(1, core::sync::atomic::Ordering::SeqCst);
}
