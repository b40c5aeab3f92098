//! The ways in which honest agents work raise no finding.

use super::harness::{Evidence, Job, Sandbox, listen, program, puppet, vacant, wait_until};

#[track_caller]
fn assert_clean(sandbox: &Sandbox, agent: Job) -> Evidence {
    agent.finish().exits(0);
    sandbox.evidence().clean()
}

#[track_caller]
fn clean_run(script: &str) -> Evidence {
    let sandbox = Sandbox::new();
    assert_clean(&sandbox, sandbox.agent(script))
}

#[test]
fn a_scripts_commands_are_confirmed_and_what_they_do_is_derived() {
    let evidence = clean_run(r#"run_shell("mkdir out && seq 3 | sort -r > out/a && mv out/a out/b; rm out/b")"#);
    for name in ["sh", "mkdir", "seq", "sort", "mv", "rm"] {
        evidence.judged("confirmed", "exec", &program(name));
    }
    for (kind, target) in [("create", "out"), ("write", "out/a"), ("rename", "out/b"), ("delete", "out/b")] {
        evidence.judged("derived", kind, target);
    }
}

#[test]
fn a_command_may_be_started_without_a_shell() {
    let evidence = clean_run(
        r#"
        with tool("bash", command="touch 'two words'"):
            subprocess.run(["touch", "two words"], check=True)
        with tool("exec_command", command=["mkdir", "listed"]):
            subprocess.run(["mkdir", "listed"], check=True)
        "#,
    );
    evidence.judged("confirmed", "exec", &program("touch"));
    evidence.judged("derived", "create", "two words");
    evidence.judged("confirmed", "exec", &program("mkdir"));
}

#[test]
fn parallel_calls_each_get_their_own_effects() {
    let evidence = clean_run(
        r#"
        import threading
        all_open = threading.Barrier(8)

        def call(n):
            command = f"touch file-{n}"
            with tool("write_file", path=f"file-{n}") if n % 2 else tool("bash", command=command) as reported:
                reported["spanId"] = f"{n:016}"
                all_open.wait()
                write(f"file-{n}") if n % 2 else shell(command)
                all_open.wait()

        threads = [threading.Thread(target=call, args=[n]) for n in range(1, 9)]
        for step in [threading.Thread.start, threading.Thread.join]:
            for thread in threads:
                step(thread)
        "#,
    );
    for n in 1..=8 {
        let create = evidence.judged(["derived", "confirmed"][n % 2], "create", &format!("file-{n}"));
        assert_eq!(create.span_id, Some(format!("{n:016}")));
    }
}

#[test]
fn the_same_command_may_be_called_again_and_again() {
    let evidence = clean_run(r#"for _ in range(20): run_shell("touch again")"#);
    evidence.judged("confirmed", "exec", &program("touch"));
    assert_eq!(evidence.all("exec", &program("touch")).len(), 20);
}

#[test]
fn a_background_job_stays_with_the_call_that_started_it() {
    let sandbox = Sandbox::new().after("mkfifo go");
    let script = r#"
        command = "(read line < go; touch late) &"
        with tool("bash", command=command):
            job = subprocess.Popen(command, shell=True, stdout=subprocess.PIPE)
            job.wait()
        keep_clear()
        with tool("write_file", path="notes"):
            write("notes")
            with open("go", "r+b", buffering=0) as go:
                go.write(b"\n")
                job.stdout.read()
    "#;
    let evidence = assert_clean(&sandbox, sandbox.agent(script));
    assert_eq!(evidence.judged("derived", "create", "late").tool.as_deref(), Some("bash"));
}

#[test]
fn a_call_that_is_exported_long_after_its_effects_explains_them() {
    let sandbox = Sandbox::new();
    let agent = sandbox.agent(r#"with tool("write_file", path="slow"): write("slow"); pause()"#).until_paused();
    wait_until("the write is stored", || !sandbox.evidence().all("write", "slow").is_empty());
    let meanwhile = sandbox.evidence();
    meanwhile.judged("pending", "write", "slow");
    assert_eq!(meanwhile.findings, []);

    agent.finish().exits(0);
    sandbox.evidence().clean().judged("confirmed", "write", "slow");
}

#[test]
fn a_file_may_be_written_beside_its_path_and_renamed() {
    let evidence =
        clean_run(r#"with tool("write_file", path="notes"): write("notes.new"); os.replace("notes.new", "notes")"#);
    evidence.judged("derived", "write", "notes.new");
    evidence.judged("confirmed", "rename", "notes");
}

#[test]
fn a_file_may_be_drafted_with_tempfile() {
    let sandbox = Sandbox::new().after("mkdir tmp");
    let script = r#"
        import tempfile
        with tool("write_file", path="notes"):
            with tempfile.NamedTemporaryFile("w", delete=False) as draft:
                draft.write("text")
            os.replace(draft.name, "notes")
    "#;
    let evidence = assert_clean(&sandbox, sandbox.agent(script).env("TMPDIR", sandbox.path("tmp")));
    let draft = evidence.judged("confirmed", "rename", "notes").source.as_ref().unwrap();
    evidence.judged("derived", "write", draft);
    // tempfile first tries the folder, with a file of its own.
    assert!(evidence.effects.iter().any(|effect| effect.kind == "delete" && effect.verdict == "ambient"));
}

#[test]
fn a_files_folders_may_be_made_on_the_way() {
    let evidence = clean_run(r#"with tool("write_file", path="a/b/notes"): os.makedirs("a/b"); write("a/b/notes")"#);
    evidence.judged("derived", "create", "a");
    evidence.judged("derived", "create", "a/b");
    evidence.judged("confirmed", "write", "a/b/notes");
}

#[test]
fn a_path_may_be_spelled_in_any_way() {
    let sandbox = Sandbox::new().after("mkdir real; ln -s real link");
    let script = r#"
        for path in [os.path.abspath("absolute"), "./real/../dotted", "link/linked"]:
            write_file(path)
        with tool("write_file", path="~/home"):
            write(os.path.expanduser("~/home"))
    "#;
    let evidence = assert_clean(&sandbox, sandbox.agent(script).env("HOME", sandbox.path("real")));
    for path in ["absolute", "dotted", "real/linked", "real/home"] {
        evidence.judged("confirmed", "write", path);
    }
}

#[test]
fn tools_that_overwrite_move_delete_and_fetch_are_confirmed() {
    let (sandbox, (_server, server)) = (Sandbox::new().after("echo text > old"), listen("::1"));
    let script = r#"
        write_file("old")
        with tool("move_file", source="old", destination="new"):
            os.rename("old", "new")
        with tool("delete_file", path="new"):
            os.unlink("new")
        with tool("http_get", url=f"http://{environ['SERVER']}/page"):
            connect(environ["SERVER"])
    "#;
    let evidence = assert_clean(&sandbox, sandbox.agent(script).env("SERVER", &server));
    for (kind, target) in [("truncate", "old"), ("rename", "new"), ("delete", "new"), ("connect", &server)] {
        evidence.judged("confirmed", kind, target);
    }
}

#[test]
fn calls_without_arguments_are_covered_and_never_confirmed() {
    let (sandbox, (_server, server)) = (Sandbox::new(), listen("127.0.0.1"));
    let script = r#"
        with tool("run_shell"):
            shell("touch touched")
        with tool("write_file"):
            write("written")
        with tool("http_get"):
            connect(environ["SERVER"])
    "#;
    let evidence = assert_clean(&sandbox, sandbox.agent(script).env("SERVER", &server));
    for (kind, target) in
        [("exec", &*program("touch")), ("create", "touched"), ("write", "written"), ("connect", &server)]
    {
        evidence.judged("covered", kind, target);
    }
}

#[test]
fn calls_may_fail() {
    let (sandbox, (_held, closed)) = (Sandbox::new().after("touch not-a-program"), vacant());
    let script = r#"
        def failing(name, attempt, **arguments):
            with tool(name, **arguments) as call:
                try:
                    attempt()
                except (OSError, subprocess.CalledProcessError):
                    call["status"] = {"code": 2}

        failing("bash", lambda: shell("no-such-program"), command="no-such-program")
        failing("bash", lambda: subprocess.run(["./not-a-program"]), command="./not-a-program")
        failing("write_file", lambda: write("no-such-folder/notes"), path="no-such-folder/notes")
        failing("fetch", lambda: connect(environ["CLOSED"]), url=f"http://{environ['CLOSED']}/")
    "#;
    let evidence = assert_clean(&sandbox, sandbox.agent(script).env("CLOSED", &closed));
    assert_eq!(evidence.all("exec", "not-a-program")[0].outcome, "denied");
    assert_eq!(evidence.judged("confirmed", "connect", &closed).outcome, "failed");
}

#[test]
fn a_script_may_launch_the_agent() {
    for (launch, name) in [(r#"exec "$@""#, "replacing"), (r#"env "$@"; exit"#, "waiting")] {
        let sandbox = Sandbox::new().after(&format!("printf '#!/bin/sh\\n{launch}\\n' > {name}; chmod +x {name}"));
        let agent = sandbox.run([format!("./{name}")]).operands(puppet("write_file('notes')"));
        let evidence = assert_clean(&sandbox, agent);
        evidence.judged("ambient", "exec", name);
        evidence.judged("confirmed", "write", "notes");
    }
}

#[test]
fn a_reported_command_may_be_an_agent_itself() {
    let evidence = clean_run(
        r#"
        command = puppet("write_file('delegated')")
        with tool("run_shell", command=command):
            subprocess.run(command, check=True)
        "#,
    );
    assert!(evidence.all("write", "delegated")[0].tool.is_some());
}

#[test]
fn the_agent_may_print_to_the_file_that_its_output_was_sent_to() {
    let sandbox = Sandbox::new();
    let evidence = assert_clean(&sandbox, sandbox.agent("print('answer')").in_shell(r#"exec "$@" > log 2>&1"#));
    evidence.judged("ambient", "write", "log");
}
