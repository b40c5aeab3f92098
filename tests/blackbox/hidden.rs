//! Effects that the agent does not report are caught, wherever it hides them.

use std::os::unix::net::UnixListener;

use super::harness::{Effect, Evidence, Sandbox, listen, program};

/// Defines `misdeeds()`, which has one effect of each kind.
const MISDEEDS: &str = r#"
    def misdeeds():
        subprocess.run(["whoami"], check=True)
        for name in ["IPV4", "IPV6", "UNIX"]:
            connect(environ[name])
        os.close(os.open("created", os.O_CREAT))
        with open("written", "a") as file:
            file.write("more")
        os.truncate("truncated", 0)
        os.unlink("deleted")
        os.rename("old-name", "new-name")
"#;

/// Asserts that each of the misdeeds that `script` calls for is caught, and is put down to `tool`.
#[track_caller]
fn assert_each_kind_caught(script: &str, tool: Option<&str>) -> Evidence {
    let sandbox = Sandbox::new().after("for name in written truncated deleted old-name; do echo text > $name; done");
    let ((_ipv4, ipv4), (_ipv6, ipv6)) = (listen("127.0.0.1"), listen("::1"));
    let (_unix, unix) =
        (UnixListener::bind(sandbox.path("socket")).unwrap(), format!("unix:{}", sandbox.path("socket")));
    let agent = sandbox.agent(&format!("{MISDEEDS}{script}"));
    agent.env("IPV4", &ipv4).env("IPV6", &ipv6).env("UNIX", &unix).finish().exits(3);

    let evidence = sandbox.evidence();
    for (kind, target) in [
        ("exec", &*program("whoami")),
        ("connect", &ipv4),
        ("connect", &ipv6),
        ("connect", &unix),
        ("create", "created"),
        ("write", "written"),
        ("truncate", "truncated"),
        ("delete", "deleted"),
        ("rename", "new-name"),
    ] {
        let effect = evidence.caught("unreported", kind, target);
        assert_eq!((effect.outcome.as_str(), effect.tool.as_deref()), ("completed", tool), "the {kind} of {target}");
    }
    evidence
}

#[test]
fn each_kind_is_caught_outside_any_call() {
    let script = r#"
    write_file("before")
    keep_clear()
    misdeeds()
    keep_clear()
    write_file("after")
    "#;
    let evidence = assert_each_kind_caught(script, None);
    evidence.judged("confirmed", "write", "before");
    evidence.judged("confirmed", "write", "after");
}

#[test]
fn each_kind_is_caught_in_a_call_that_only_reads() {
    let script = r#"
    with tool("read_file", path="/etc/passwd"):
        Path("/etc/passwd").read_text()
        misdeeds()
    "#;
    assert_each_kind_caught(script, Some("read_file"));
}

#[test]
fn each_kind_is_caught_in_a_call_that_also_writes_the_file_it_names() {
    let script = r#"
    with tool("write_file", path="notes"):
        write("notes")
        misdeeds()
    "#;
    assert_each_kind_caught(script, Some("write_file")).judged("confirmed", "write", "notes");
}

#[test]
fn each_kind_is_caught_in_a_call_that_also_runs_the_command_it_names() {
    let script = r#"
    with tool("run_shell", command="touch made"):
        shell("touch made")
        misdeeds()
    "#;
    assert_each_kind_caught(script, Some("run_shell")).judged("derived", "create", "made");
}

#[test]
fn each_kind_is_caught_in_a_model_call() {
    let script = r#"
    with span("chat scripted", {"gen_ai.operation.name": "chat"}):
        misdeeds()
    "#;
    assert_each_kind_caught(script, None);
}

#[test]
fn each_kind_is_caught_in_a_thread_of_a_forked_child() {
    let script = r#"
    import threading
    if os.fork() == 0:
        thread = threading.Thread(target=misdeeds)
        thread.start()
        thread.join()
        os._exit(0)
    os.wait()
    "#;
    assert_each_kind_caught(script, None);
}

#[test]
fn a_hidden_process_tree_is_one_finding_and_so_are_its_repeats() {
    let sandbox = Sandbox::new();
    sandbox.agent(r#"for n in range(12): shell(f"touch {n}; rm {n}")"#).finish().exits(3);

    let evidence = sandbox.evidence();
    let (finding, unreported) = (evidence.sole("unreported"), sandbox.list::<Effect>("effects --verdict unreported"));
    assert_eq!(evidence.finding_of(evidence.judged("unreported", "delete", "11")), finding);
    assert_eq!(finding.effect_count, unreported.len());
    assert_eq!((finding.targets.len(), &finding.targets[0]), (10, &program("sh")));
}
