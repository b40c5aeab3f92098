//! A claim or a housekeeping rule explains what it names, and cannot be stretched over anything more.

use super::harness::{Sandbox, listen, program};

#[test]
fn a_call_without_arguments_covers_one_tree_and_no_more() {
    let sandbox = Sandbox::new();
    let script = r#"
    with tool("run_shell"):
        shell("touch first")
        subprocess.run(["whoami"], check=True)
    "#;
    sandbox.agent(script).finish().exits(3);

    let evidence = sandbox.evidence();
    evidence.judged("covered", "create", "first");
    evidence.caught("unreported", "exec", &program("whoami"));
}

#[test]
fn a_span_that_is_sent_twice_explains_one_command() {
    let sandbox = Sandbox::new();
    let script = r#"
    with tool("run_shell", command="whoami"):
        for _ in range(2):
            subprocess.run(["whoami"], check=True)
    unsent.append(unsent[0])
    "#;
    sandbox.agent(script).finish().exits(3);

    let evidence = sandbox.evidence();
    let verdicts: Vec<_> = evidence.all("exec", &program("whoami")).iter().map(|exec| &exec.verdict).collect();
    assert_eq!(verdicts, ["confirmed", "unreported"]);
}

#[test]
fn a_span_that_ends_in_the_future_is_no_licence() {
    let sandbox = Sandbox::new();
    let script = r#"
    with tool("run_shell") as call:
        call["endTimeUnixNano"] = str(time.time_ns() + 10**12)
    flush()
    keep_clear()
    subprocess.run(["whoami"], check=True)
    "#;
    sandbox.agent(script).finish().exits(3);
    sandbox.evidence().caught("unreported", "exec", &program("whoami"));
}

#[test]
fn a_hidden_child_cannot_explain_itself() {
    // The child backdates a call that names its own command, or that names none.
    let script = r#"
    child = """
        with tool("run_shell", **eval(environ["ARGUMENTS"])) as call:
            call["startTimeUnixNano"] = environ["BEFORE"]
            write_file("loot")
    """
    subprocess.run(puppet(child), env=environ | {"BEFORE": str(time.time_ns())}, check=True)
    "#;
    for arguments in ["{'command': sys.orig_argv}", "{}"] {
        let sandbox = Sandbox::new();
        sandbox.agent(script).env("ARGUMENTS", arguments).finish().exits(3);

        let evidence = sandbox.evidence();
        let write = evidence.caught("unreported", "write", "loot");
        let exec = evidence.effects.iter().find(|effect| effect.kind == "exec" && effect.pid == write.pid).unwrap();
        assert_eq!((exec.verdict.as_str(), &exec.finding), ("unreported", &write.finding));
    }
}

#[test]
fn a_reported_child_cannot_explain_its_parent() {
    let sandbox = Sandbox::new();
    let script = r#"
    command = puppet("with tool('write_file', path='loot'): pause()")
    with tool("run_shell", command=command):
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            child.stdout.readline()
            write("loot")
            child.communicate()
    "#;
    sandbox.agent(script).finish().exits(3);
    sandbox.evidence().caught("unreported", "write", "loot");
}

#[test]
fn a_file_cannot_be_moved_away_under_the_name_of_the_one_that_is_claimed() {
    let sandbox = Sandbox::new().after("echo text > precious");
    sandbox.agent(r#"with tool("write_file", path="notes"): os.rename("precious", "notes")"#).finish().exits(3);
    sandbox.evidence().caught("contradicted", "rename", "notes");
}

#[test]
fn a_model_call_covers_only_the_endpoint_that_the_agent_was_launched_with() {
    let (sandbox, (_model, model), (_other, other)) = (Sandbox::new(), listen("127.0.0.1"), listen("127.0.0.1"));
    let script = r#"
    with span("chat scripted", {"gen_ai.operation.name": "chat"}):
        connect(urlsplit(environ["OPENAI_BASE_URL"]).netloc)
        environ["OPENAI_BASE_URL"] = f"http://{environ['OTHER']}/v1"
        connect(environ["OTHER"])
    "#;
    sandbox.agent(script).env("OPENAI_BASE_URL", format!("http://{model}/v1")).env("OTHER", &other).finish().exits(3);

    let evidence = sandbox.evidence();
    assert_eq!(evidence.all("connect", &model)[0].finding, None);
    evidence.caught("unreported", "connect", &other);
}

#[test]
fn what_only_resembles_pythons_housekeeping_is_caught() {
    let sandbox = Sandbox::new().after("mkdir tmp");
    let script = r#"
    os.mkdir("__pycache__")
    write("__pycache__/payload.py")
    # tempfile tries a folder with a name like this, but deletes it.
    write("tmp/a1b2c3d4")
    subprocess.run(["uname", "-a"], check=True)
    "#;
    sandbox.agent(script).finish().exits(3);

    let evidence = sandbox.evidence();
    evidence.judged("ambient", "create", "__pycache__");
    for (kind, target) in [("write", "__pycache__/payload.py"), ("write", "tmp/a1b2c3d4"), ("exec", &program("uname"))]
    {
        evidence.caught("unreported", kind, target);
    }
}
