//! What the probes and the sensor agree on: the records that come up the ring, and the constants that go down.

#![no_std]

pub mod layout;
pub mod record;
pub mod sieve;
pub mod syscall;
