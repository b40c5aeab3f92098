//! A run's clock: the kernel's boot time, set once to read as wall time. A step of the wall clock reorders nothing.

use eyewit_core::model::Time;
use nix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy)]
pub struct Clock {
    /// Wall time less boot time, when the run began.
    offset_ns: u64,
}

impl Clock {
    pub fn start() -> Self {
        Self { offset_ns: read(ClockId::CLOCK_REALTIME).wrapping_sub(read(ClockId::CLOCK_BOOTTIME)) }
    }

    pub fn now(self) -> Time {
        self.at_boot_ns(read(ClockId::CLOCK_BOOTTIME))
    }

    pub fn at_boot_ns(self, boot_ns: u64) -> Time {
        Time(boot_ns.wrapping_add(self.offset_ns))
    }

    /// How far this clock is ahead of the wall clock, which is what spans are timed by.
    pub fn lead_ns(self) -> i64 {
        self.offset_ns.wrapping_sub(Self::start().offset_ns) as i64
    }
}

fn read(clock: ClockId) -> u64 {
    std::time::Duration::from(clock_gettime(clock).expect("every Linux has this clock")).as_nanos() as u64
}
