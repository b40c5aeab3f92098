//! Understanding raw content: shell scripts, and what a tool call says that it does.

pub mod endpoint;
pub mod shell;
pub mod tool;

/// Property tests that are quick and give the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
