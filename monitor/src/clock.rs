//! A run's clock: the kernel's boot time, set once to read as wall time. A step of the wall clock reorders nothing.

use std::collections::VecDeque;

use eyewit_core::model::Time;
use nix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy)]
pub struct Clock {
    /// Wall time less boot time, when the run began.
    offset_ns: u64,
}

impl Clock {
    pub fn start() -> Self {
        // A thread can be held up between two readings, which only ever makes the difference smaller.
        let offset = || read(ClockId::CLOCK_REALTIME).wrapping_sub(read(ClockId::CLOCK_BOOTTIME)) as i64;
        Self { offset_ns: offset().max(offset()).max(offset()) as u64 }
    }

    pub fn now(self) -> Time {
        self.at_boot_ns(read(ClockId::CLOCK_BOOTTIME))
    }

    pub fn at_boot_ns(self, boot_ns: u64) -> Time {
        Time(boot_ns.wrapping_add(self.offset_ns))
    }

    /// How far this clock is ahead of the wall clock.
    fn lead_ns(self) -> i64 {
        self.offset_ns.wrapping_sub(Self::start().offset_ns) as i64
    }
}

/// The wall clock's steps during a run. Spans are timed by it, and arrive some time after they end.
#[derive(Clone)]
pub struct WallClock {
    /// The stretches between steps. A step is only known to lie between two looks, so they overlap by that much.
    eras: VecDeque<Era>,
}

#[derive(Clone, Copy)]
struct Era {
    from: Time,
    until: Time,
    lead_ns: i64,
}

impl WallClock {
    /// Reading two clocks is not one instant, and a smaller step is within a span's edge.
    const LEAST_STEP_NS: u64 = 2_000_000;
    const ERAS_KEPT: usize = 64;

    pub fn new(now: Time) -> Self {
        Self { eras: [Era { from: now, until: now, lead_ns: 0 }].into() }
    }

    /// Call it twice a second, and before [`Self::place`].
    pub fn look(&mut self, clock: Clock) {
        self.note(clock.lead_ns(), clock.now());
    }

    fn note(&mut self, lead_ns: i64, now: Time) {
        let Some(era) = self.eras.back_mut() else { return };
        let from = std::mem::replace(&mut era.until, now);
        if era.lead_ns.abs_diff(lead_ns) >= Self::LEAST_STEP_NS {
            self.eras.push_back(Era { from, until: now, lead_ns });
            self.eras.drain(..self.eras.len().saturating_sub(Self::ERAS_KEPT));
        }
    }

    /// A span's start and end on the run's clock. A time that the wall clock showed twice may be either.
    ///
    /// A span is exported after it ends, so it never ends in the future: that would be a licence for what is to come.
    pub fn place(&self, start_unix_ns: u64, end_unix_ns: u64) -> (Time, Time) {
        let now = self.eras.back().map_or(Time(0), |era| era.until);
        let readings = |unix_ns: u64| {
            let in_era = move |era: &Era| {
                Some(Time(unix_ns.saturating_add_signed(era.lead_ns)))
                    .filter(|time| (era.from..=era.until).contains(time))
            };
            self.eras.iter().filter_map(in_era)
        };
        // Some SDKs read the wall clock once, and measure from there.
        let start = readings(start_unix_ns).min().unwrap_or(Time(start_unix_ns)).min(now);
        let measured = Time(start.0.saturating_add(end_unix_ns.saturating_sub(start_unix_ns)));
        (start, readings(end_unix_ns).filter(|end| *end >= start).max().unwrap_or(measured).min(now))
    }
}

fn read(clock: ClockId) -> u64 {
    std::time::Duration::from(clock_gettime(clock).expect("every Linux has this clock")).as_nanos() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    const S: u64 = 1_000_000_000;

    /// The wall clock steps by `step` seconds between 1,000 and 1,001 on the run's clock, which now says 1,010.
    fn place(step: i64, start: u64, end: u64) -> (u64, u64) {
        let mut wall = WallClock::new(Time(900 * S));
        for (lead, now) in [(0, 1000), (-step, 1001), (-step, 1010)] {
            wall.note(lead * S as i64, Time(now * S));
        }
        let (start, end) = wall.place(start * S, end * S);
        (start.0 / S, end.0 / S)
    }

    #[test]
    fn a_span_keeps_its_place_whichever_side_of_a_step_it_is_on() {
        assert_eq!(place(500, 990, 995), (990, 995));
        assert_eq!(place(500, 990, 1505), (990, 1005));
        assert_eq!(place(500, 1503, 1505), (1003, 1005));
        assert_eq!(place(-500, 990, 505), (990, 1005));
        assert_eq!(place(-500, 503, 505), (1003, 1005));
    }

    #[test]
    fn an_end_that_was_measured_from_the_start_is_understood() {
        assert_eq!(place(500, 990, 1005), (990, 1005));
    }

    #[test]
    fn a_span_never_ends_in_the_future() {
        assert_eq!(place(0, 1005, 9999), (1005, 1010));
    }
}
