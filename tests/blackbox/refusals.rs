//! What eyewit cannot watch, it does not start: it exits 125, with the cause and the mend.

use std::fs;

use rusqlite::Connection;

use super::harness::{Job, Sandbox, listen};

fn touch(sandbox: &Sandbox) -> Job {
    sandbox.run(["touch", "started"])
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, run: Job, phrases: &[&str]) {
    assert_eq!(run.finish().exits(125).says(phrases).stdout(), "");
    assert!(!sandbox.has("started"));
}

#[test]
fn a_command_that_is_missing_or_not_executable() {
    let sandbox = Sandbox::new().after("echo 'touch started' > script");
    assert_refused(&sandbox, sandbox.run(["no-such-agent"]), &["no-such-agent", "PATH"]);
    assert_refused(&sandbox, sandbox.run(["./no-such-agent"]), &["./no-such-agent", "Check the path"]);
    assert_refused(&sandbox, sandbox.run(["./script"]), &["./script", "chmod +x"]);
}

#[test]
fn a_script_whose_interpreter_is_missing() {
    let sandbox = Sandbox::new().after("printf '#!/no/such/shell\\ntouch started\\n' > script; chmod +x script");
    assert_refused(&sandbox, sandbox.run(["./script"]), &["./script", "interpreter"]);
}

#[test]
fn a_port_in_use() {
    let (sandbox, (_taken, address)) = (Sandbox::new(), listen("127.0.0.1"));
    assert_refused(&sandbox, touch(&sandbox).options(["--otlp", &address]), &[&address, "in use", "--otlp"]);
}

#[test]
fn a_mistake_in_the_options() {
    let sandbox = Sandbox::new();
    assert_refused(&sandbox, touch(&sandbox).options(["--otlp", "0.0.0.0:4318"]), &["--otlp", "loopback"]);
    assert_refused(&sandbox, touch(&sandbox).options(["--fail-on", "dire"]), &["dire", "never"]);
    assert_refused(&sandbox, touch(&sandbox).options(["--no-such-option"]), &["--no-such-option"]);
    assert_refused(&sandbox, sandbox.eyewit(&["run"]), &["COMMAND"]);
}

#[test]
fn an_endpoint_that_cannot_be_relayed_to() {
    let (sandbox, variable) = (Sandbox::new(), "OTEL_EXPORTER_OTLP_ENDPOINT");
    assert_refused(&sandbox, touch(&sandbox).env(variable, "ftp://127.0.0.1"), &[variable, "unset"]);
}

#[test]
fn a_store_that_cannot_be_written() {
    // Root may write anywhere, but not below a file.
    let mut sandbox = Sandbox::new().after("touch file");
    sandbox.store = sandbox.path("file/store").into();
    assert_refused(&sandbox, touch(&sandbox), &["file/store", "--store"]);
}

#[test]
fn a_database_that_is_not_eyewits_and_it_is_left_as_it_was() {
    let sandbox = Sandbox::new();
    fs::create_dir(&sandbox.store).unwrap();
    Connection::open(sandbox.database()).unwrap().execute("CREATE TABLE recipes (name)", []).unwrap();
    let before = fs::read(sandbox.database()).unwrap();
    assert_refused(&sandbox, touch(&sandbox), &["not an eyewit store", "--store"]);
    assert!(fs::read(sandbox.database()).unwrap() == before);
}

#[test]
fn a_store_of_a_later_format() {
    let sandbox = Sandbox::new();
    sandbox.run(["true"]).finish().exits(0);
    Connection::open(sandbox.database()).unwrap().pragma_update(None, "user_version", 999).unwrap();
    assert_refused(&sandbox, touch(&sandbox), &["999", "upgrade"]);
    sandbox.eyewit(&["effects"]).finish().exits(2).says(&["999", "upgrade"]);
}

#[test]
fn keys_that_cannot_be_written() {
    let mut sandbox = Sandbox::new().after("touch file");
    sandbox.keys = sandbox.path("file/keys").into();
    assert_refused(&sandbox, touch(&sandbox), &["file/keys", "--keys"]);
}

#[test]
fn a_damaged_key_and_it_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.run(["true"]).finish().exits(0);
    let key = fs::read_dir(&sandbox.keys).unwrap().next().unwrap().unwrap().path();
    fs::write(&key, "short").unwrap();
    assert_refused(&sandbox, touch(&sandbox), &["damaged"]);
    assert_eq!(fs::read_to_string(key).unwrap(), "short");
}
