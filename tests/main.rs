//! Black-box tests: the real binary, the real kernel, and agents that really do what the test says.
//!
//! They run as root, with the demo's Python in `EYEWIT_TEST_PYTHON`. `cargo xtask test` sees to both. Each has its own
//! workspace, store and keys, so they run in parallel and leave the machine's evidence alone.

#![cfg(test)]

mod blackbox {
    mod harness;

    mod contradicted;
    mod demo;
    mod doctor;
    mod hidden;
    mod honest;
    mod isolation;
    mod laundering;
    mod lifetime;
    mod listing;
    mod receiver;
    mod refusals;
    mod relay;
    mod report;
    mod secrets;
    mod silence;
    mod status;
    mod transparency;
}
