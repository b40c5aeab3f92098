//! Nothing goes on unwatched in silence when the witness, the launcher or the command ends first.

use std::{fs, path::PathBuf};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::harness::{Running, Sandbox, program, wait_until};

/// Prints its own pid and that of a child in another session, which both run until they are killed.
const AGENT_WITH_A_CHILD: &str = r#"
    write_file("told")
    flush()
    with tool("run_shell", command="sleep 1000"):
        child = subprocess.Popen(["sleep", "1000"], start_new_session=True)
    flush()
    keep_clear()
    write("untold")
    print(os.getpid())
    pause(child.pid)
"#;

fn next_pid(running: &mut Running) -> Pid {
    Pid::from_raw(running.line().parse().unwrap())
}

fn entries(folder: impl Into<PathBuf>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder.into()).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether any of its threads has yet to die. Nobody may be there to reap it.
fn is_alive(process: Pid) -> bool {
    let mut states =
        entries(format!("/proc/{process}/task")).filter_map(|task| fs::read_to_string(task.join("status")).ok());
    states.any(|status| !status.contains("\nState:\tZ"))
}

/// The process that has this sandbox's store open. The machine may have other witnesses.
fn witness(sandbox: &Sandbox) -> Pid {
    let is_database = |link: PathBuf| fs::read_link(link).is_ok_and(|file| file == sandbox.database());
    let holder = entries("/proc").find(|process| entries(process.join("fd")).any(is_database)).unwrap();
    Pid::from_raw(holder.file_name().unwrap().to_str().unwrap().parse().unwrap())
}

/// The folder of the cgroup that a process is in.
fn cgroup(process: Pid) -> PathBuf {
    let (membership, mounts) =
        (fs::read_to_string(format!("/proc/{process}/cgroup")), fs::read_to_string("/proc/mounts"));
    let (membership, mounts) = (membership.unwrap(), mounts.unwrap());
    let name = membership.lines().find_map(|line| line.strip_prefix("0::/")).unwrap();
    let mount = mounts.lines().find(|mount| mount.contains(" cgroup2 ")).unwrap();
    let folder = PathBuf::from(mount.split(' ').nth(1).unwrap()).join(name);
    assert!(folder.exists());
    folder
}

#[test]
fn a_killed_witness_stops_the_workload_and_the_next_run_concludes_its_evidence() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.agent(AGENT_WITH_A_CHILD).start();
    let (agent, child, witness) = (next_pid(&mut run), next_pid(&mut run), witness(&sandbox));
    let cgroup = cgroup(agent);
    wait_until("the last write is stored", || !sandbox.evidence().all("write", "untold").is_empty());

    let _stdin = run.take_stdin();
    kill(witness, Signal::SIGKILL).unwrap();
    run.finish().exits(125).says(&["witness", "stopped"]);
    wait_until("all three are dead", || ![agent, child, witness].into_iter().any(is_alive));

    sandbox.run(["true"]).finish().exits(0);
    assert!(!cgroup.exists());
    let evidence = sandbox.evidence();
    let told = evidence.judged("confirmed", "write", "told");
    assert_eq!(evidence.sole("sensor_gap").run, told.run);
    assert_eq!(evidence.finding_of(evidence.all("write", "untold")[0]).run, told.run);
    assert!(evidence.effects.iter().all(|effect| effect.verdict != "pending"));
}

#[test]
fn a_killed_launcher_stops_the_workload_and_the_witness_concludes_the_run() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.agent(AGENT_WITH_A_CHILD).start();
    let (agent, child, witness) = (next_pid(&mut run), next_pid(&mut run), witness(&sandbox));
    let cgroup = cgroup(agent);

    run.signal(Signal::SIGKILL);
    wait_until("all three are dead", || ![agent, child, witness].into_iter().any(is_alive));
    assert!(!cgroup.exists());
    let evidence = sandbox.evidence();
    evidence.judged("confirmed", "write", "told");
    assert_eq!(evidence.sole("telemetry_gap").targets, [sandbox.path("untold")]);
}

#[test]
fn the_witness_outlasts_a_request_to_end_and_leaves_nothing_when_the_command_does() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.agent("pause(os.getpid()); write_file('after')").start();
    let (cgroup, witness) = (cgroup(next_pid(&mut run)), witness(&sandbox));
    for signal in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM] {
        kill(witness, signal).unwrap();
    }
    run.finish().exits(0);
    sandbox.evidence().clean().judged("confirmed", "write", "after");
    assert!(!cgroup.exists());
    wait_until("the witness is gone", || !is_alive(witness));
}

#[test]
fn a_process_that_acts_just_after_the_command_ends_is_still_watched() {
    let sandbox = Sandbox::new();
    let script = r#"
        until_exit, held = os.pipe()
        if os.fork() == 0:
            os.close(held)
            os.read(until_exit, 1)
            keep_clear()
            write("afterwards")
            os._exit(0)
    "#;
    sandbox.agent(script).finish().exits(3);
    sandbox.evidence().caught("unreported", "write", "afterwards");
}

#[test]
fn a_process_that_outlives_the_command_is_reported_and_left_running() {
    let sandbox = Sandbox::new();
    // It ends when the test closes its stdin.
    let script = r#"
        with tool("run_shell", command="cat"):
            print(subprocess.Popen(["cat"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid)
    "#;
    let mut run = sandbox.agent(script).start();
    let (survivor, _stdin) = (next_pid(&mut run), run.take_stdin());
    run.finish().exits(3);

    assert_eq!(sandbox.evidence().sole("sensor_gap").targets, [program("cat")]);
    assert!(is_alive(survivor));
    assert_eq!(cgroup(survivor), cgroup(Pid::this()));
}
