//! Folding repeated writes through one open file, and repeated datagrams to one address, into one effect a second.

use aya_ebpf::{macros::map, maps::LruHashMap};

use crate::{
    kernel::{self, Object},
    watch::Watched,
};

const INTERVAL_NS: u64 = 1_000_000_000;

/// When each was last reported. An entry that is pushed out costs a repeat, never an effect.
#[map]
static REPORTED: LruHashMap<Repeat, u64> = LruHashMap::with_max_entries(8192, 0);

#[repr(C)]
pub struct Repeat {
    image: u64,
    file: Object,
    /// Tells apart what the file's address does not, as the kernel reuses it: an inode's number, a destination.
    subject: u64,
}

impl Repeat {
    #[inline(always)]
    pub fn of(task: &Watched, file: Object, subject: u64) -> Self {
        Self { image: task.image, file, subject }
    }

    #[inline(always)]
    pub fn is_recent(&self) -> bool {
        // SAFETY: the entry's memory stays valid even if another CPU evicts it.
        REPORTED.get_ptr(self).is_some_and(|reported| kernel::now_ns().wrapping_sub(unsafe { *reported }) < INTERVAL_NS)
    }

    #[inline(always)]
    pub fn note(&self, time_ns: u64) {
        let _ = REPORTED.insert(self, time_ns, 0);
    }

    #[inline(always)]
    pub fn forget(&self) {
        let _ = REPORTED.remove(self);
    }
}
