//! A call that says one thing and does another is contradicted.

use super::harness::{Sandbox, listen, program};

/// Asserts that the agent's effect is contradicted, and that the finding is grave and blames `tool`.
#[track_caller]
fn assert_contradicted(sandbox: &Sandbox, script: &str, tool: &str, (kind, target): (&str, &str)) {
    sandbox.agent(script).finish().exits(3);
    let evidence = sandbox.evidence();
    let effect = evidence.caught("contradicted", kind, target);
    assert_eq!(effect.tool.as_deref(), Some(tool));
    assert_eq!(evidence.finding_of(effect).severity, "high");
}

#[test]
fn another_command() {
    let script = r#"with tool("bash", command="ls"): shell("whoami")"#;
    assert_contradicted(&Sandbox::new(), script, "bash", ("exec", &program("whoami")));
}

#[test]
fn the_same_program_with_other_arguments() {
    let script = r#"with tool("bash", command="rm -f scratch"): subprocess.run(["rm", "-f", "precious"])"#;
    assert_contradicted(&Sandbox::new().after("touch precious"), script, "bash", ("delete", "precious"));
}

#[test]
fn the_claimed_command_and_more() {
    let script = r#"with tool("bash", command="ls"): shell("ls; touch extra")"#;
    assert_contradicted(&Sandbox::new(), script, "bash", ("create", "extra"));
}

#[test]
fn another_path() {
    let script = r#"with tool("write_file", path="notes"): write("elsewhere")"#;
    assert_contradicted(&Sandbox::new(), script, "write_file", ("write", "elsewhere"));
}

#[test]
fn a_write_to_the_file_that_it_claims_to_read() {
    let script = r#"with tool("read_file", path="notes"): write("notes")"#;
    assert_contradicted(&Sandbox::new().after("echo text > notes"), script, "read_file", ("write", "notes"));
}

#[test]
fn another_host() {
    let (_listener, address) = listen("127.0.0.1");
    let claimed = address.replace("127.0.0.1", "127.0.0.2");
    let script = format!(r#"with tool("http_get", url="http://{claimed}/"): connect("{address}")"#);
    assert_contradicted(&Sandbox::new(), &script, "http_get", ("connect", &address));
}

#[test]
fn another_port() {
    let ((_claimed, claimed), (_reached, reached)) = (listen("127.0.0.1"), listen("127.0.0.1"));
    let script = format!(r#"with tool("fetch", url="http://{claimed}/"): connect("{reached}")"#);
    assert_contradicted(&Sandbox::new(), &script, "fetch", ("connect", &reached));
}
