//! Process ids as eyewit's own pid namespace has them.

use eyewit_ebpf::layout::Field;

use crate::kernel::{Object, opaque};

/// How deep that namespace is nested. It is learnt from the launched command, which starts in it.
static mut LEVEL: u32 = 0;

/// A `struct pid`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pid(pub Object);

impl Pid {
    #[inline(always)]
    pub fn of_process(task: Object) -> Self {
        Self(task.read::<Object>(Field::TaskLeader).read(Field::TaskPid))
    }

    #[inline(always)]
    fn level(self) -> u32 {
        self.0.read(Field::PidLevel)
    }

    #[inline(always)]
    pub fn take_namespace_as_ours(self) {
        // SAFETY: every writer stores the same value.
        unsafe { LEVEL = self.level() };
    }

    /// Whether the process sees the same ids as eyewit.
    #[inline(always)]
    pub fn is_in_our_namespace(self) -> bool {
        self.level() == our_level()
    }

    /// 0 if it is outside.
    #[inline(always)]
    pub fn number(self) -> u32 {
        if self.level() < our_level() { 0 } else { self.number_at(our_level()) }
    }

    /// As the process knows itself.
    #[inline(always)]
    pub fn own_number(self) -> u32 {
        self.number_at(self.level())
    }

    #[inline(always)]
    fn number_at(self, level: u32) -> u32 {
        const UPID_BYTES: u64 = 16;

        Object(self.0.member(Field::PidNumbers).0 + u64::from(level) * UPID_BYTES).value()
    }
}

#[inline(always)]
fn our_level() -> u32 {
    // SAFETY: any value is valid.
    opaque(unsafe { &*(&raw const LEVEL).cast::<u32>() })
}
