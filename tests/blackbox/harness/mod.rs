//! What the tests share: a sandbox to run eyewit in, and ways to read what it printed and stored.

mod evidence;
mod job;
mod sandbox;

use std::{
    fs,
    net::TcpListener,
    thread,
    time::{Duration, Instant},
};

pub use self::{
    evidence::{Effect, Evidence, Finding},
    job::{Job, Running},
    sandbox::Sandbox,
};

pub const EYEWIT: &str = env!("CARGO_BIN_EXE_eyewit");
/// Only a hang takes this long, however busy the machine is.
pub const PATIENCE: Duration = Duration::from_secs(180);
const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The demo's Python.
pub fn python() -> String {
    std::env::var("EYEWIT_TEST_PYTHON").expect("EYEWIT_TEST_PYTHON should be set: run `cargo xtask test`")
}

/// The command line of an agent that follows `script`. `puppet.py` has the names that a script can use.
pub fn puppet(script: &str) -> Vec<String> {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/blackbox/harness/puppet.py");
    [&python(), "-I", "-S", "-B", program, script].map(String::from).into()
}

/// The target of an exec of this command.
pub fn program(name: &str) -> String {
    let found = which::which_in(name, Some(SEARCH_PATH), "/").unwrap();
    fs::canonicalize(found).unwrap().display().to_string()
}

/// A port outside the workload, and its address. The kernel completes connections that nobody accepts.
pub fn listen(host: &str) -> (TcpListener, String) {
    let listener = TcpListener::bind((host, 0)).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// An address on which nothing listens. While the listener holds its port on another address, no other test gets it.
pub fn vacant() -> (TcpListener, String) {
    let (listener, address) = listen("127.0.0.1");
    (listener, address.replace("127.0.0.1", "127.0.0.2"))
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}
