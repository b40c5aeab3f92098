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

/// Whose a record is.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Actor {
    /// The id of the cgroup in which its first ancestor was enrolled.
    pub workload: u64,
    pub process: u64,
    /// Changes at each fork and exec.
    pub image: u64,
    pub pid: u32,
    /// The marks that all its records carry.
    pub marks: u16,
}

/// What is kept for each thread of a workload. The kernel frees it with the thread.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Watched {
    pub actor: Actor,
    /// The mount that it last asked to write to.
    pub writing_to: Object,
    /// The name that its staged record is about to give to a new file.
    pub newborn: Newborn,
    /// Whether its current syscall has been reported as a TCP handshake.
    pub dialled: bool,
    /// Whether it has a staged record that awaits its outcome.
    pub staged: bool,
    /// Whether its current syscall is `mknod`.
    pub makes_node: bool,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Newborn {
    pub dentry: Object,
    /// Shows whether the dentry still stands for that name.
    pub name_hash: u64,
}

#[derive(Clone, Copy)]
pub enum Loss {
    Effect,
    Other,
    Unfollowed,
}

impl Watched {
    #[inline(always)]
    pub fn current() -> Option<&'static mut Self> {
        Self::of(Object::current_task())
    }

    #[inline(always)]
    pub fn of(task: Object) -> Option<&'static mut Self> {
        Self::storage(task, 0)
    }

    /// Fails only if the kernel has no memory.
    #[inline(always)]
    pub fn attach(task: Object, actor: Actor) -> Option<&'static mut Self> {
        let watched = Self::storage(task, BPF_LOCAL_STORAGE_GET_F_CREATE.into())?;
        watched.actor = actor;
        Some(watched)
    }

    #[inline(always)]
    fn storage(task: Object, flags: u64) -> Option<&'static mut Self> {
        let map = ptr::from_ref(&TASKS).cast_mut().cast();
        // SAFETY: the storage starts as zeros and lasts as long as the task. Only that task, or its parent before it runs,
        // changes it.
        unsafe { bpf_task_storage_get(map, task.0 as *mut _, ptr::null_mut(), flags).cast::<Self>().as_mut() }
    }
}

impl Actor {
    /// Stands for no process in particular.
    #[inline(always)]
    pub fn nobody_in(workload: u64) -> Self {
        Self { workload, process: 0, image: 0, pid: 0, marks: 0 }
    }

    #[inline(always)]
    pub fn count(&self, loss: Loss) {
        let Some(losses) = WORKLOADS.get_ptr_mut(self.workload) else { return };
        // SAFETY: the map's value is valid and aligned, and other CPUs change its counters atomically too.
        unsafe {
            (*losses).last_ns = kernel::now_ns();
            kernel::increment(match loss {
                Loss::Effect => &raw mut (*losses).effects,
                Loss::Other => &raw mut (*losses).others,
                Loss::Unfollowed => &raw mut (*losses).unfollowed,
            });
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
    unsafe { kernel::increment(&raw mut LAST_ID) + 1 }
}
