//! Folding repeated writes through one open file, and repeated datagrams to one address, into one effect a second.

use crate::{
    kernel::{self, opaque},
    record::stir,
    watch::Actor,
};

/// A second, in jiffies.
#[unsafe(no_mangle)]
static FOLD_JIFFIES: u64 = 0;

/// What was reported lately. Each thing has a choice of two places, and one that is pushed out costs a repeat, never an effect.
static mut REPORTED: [[Report; 2]; 4096] = [[Report { tag: 0, jiffies: 0 }; 2]; 4096];

#[derive(Clone, Copy)]
#[repr(C)]
struct Report {
    tag: u64,
    jiffies: u64,
}

/// A keyed hash of what makes two operations the same.
#[derive(Clone, Copy)]
pub struct Repeat(u64);

impl Repeat {
    /// `subject` tells apart what the file's address does not, as the kernel reuses it: an inode's number, a destination.
    #[inline(always)]
    pub fn of(actor: &Actor, file: u64, subject: u64) -> Self {
        Self(stir(stir(stir(0, actor.image), file), subject))
    }

    #[inline(always)]
    fn places(self) -> &'static mut [Report; 2] {
        // SAFETY: any bytes are a valid report. Two CPUs that race for a place have both just reported.
        unsafe { &mut REPORTED[self.0 as usize % 4096] }
    }

    #[inline(always)]
    pub fn is_recent(self) -> bool {
        let [first, second] = *self.places();
        let reported = if first.tag == self.0 { first } else { second };
        reported.tag == self.0 && kernel::jiffies().wrapping_sub(reported.jiffies) < opaque(&FOLD_JIFFIES)
    }

    #[inline(always)]
    pub fn note(self) {
        let [first, second] = self.places();
        let takes_first = first.tag == self.0 || second.tag != self.0 && first.jiffies <= second.jiffies;
        *(if takes_first { first } else { second }) = Report { tag: self.0, jiffies: kernel::jiffies() };
    }

    #[inline(always)]
    pub fn forget(self) {
        self.places().iter_mut().filter(|report| report.tag == self.0).for_each(|report| report.tag = 0);
    }
}
