//! A run holds its own workload, and nothing of any other process.

use std::{collections::HashSet, fs};

use super::harness::{Effect, Finding, Sandbox, holds, listen, puppet};

#[test]
fn nothing_that_another_process_does_is_recorded() {
    let sandbox = Sandbox::new().after("cp /bin/true outsiders-program");
    let (_listener, address) = listen("127.0.0.1");
    let mut agent = sandbox.agent("write_file('before'); pause(os.getpid()); write_file('after')").start();
    let pid: u32 = agent.line().parse().unwrap();

    // The same user, program and folder as the workload's, and then the launcher's own parent.
    let deeds = r#"
        subprocess.run(["./outsiders-program"], check=True)
        connect(environ["ADDRESS"])
        write("outsiders-file")
        os.truncate("outsiders-file", 0)
        os.rename("outsiders-file", "outsiders-other-file")
        os.unlink("outsiders-other-file")
        os._exit(0)
    "#;
    sandbox.outside(puppet(deeds)).env("ADDRESS", &address).finish().exits(0);
    fs::write(sandbox.path("outsiders-note"), "text").unwrap();
    let report = agent.finish().exits(0).stderr;

    let (evidence, stored) = (sandbox.evidence().clean(), sandbox.stored_bytes());
    evidence.judged("confirmed", "write", "before");
    evidence.judged("confirmed", "write", "after");
    assert!(evidence.effects.iter().all(|effect| effect.pid == pid && effect.target != address));
    assert!(holds(&stored, &sandbox.path("before")));
    assert!(!holds(&stored, "outsiders") && !report.contains("outsiders"));
}

#[test]
fn another_processs_spans_are_refused_and_explain_nothing() {
    let sandbox = Sandbox::new();
    let mut agent = sandbox.agent("pause(environ['OTEL_EXPORTER_OTLP_ENDPOINT']); write('loot'); pause()").start();
    let outsider = sandbox.outside(puppet("with tool('mcp__outsiders__write_file', path='loot'): pause()"));
    let outsider = outsider.env("OTEL_EXPORTER_OTLP_ENDPOINT", agent.line()).until_paused();
    agent.send(b"\n");
    assert_eq!(agent.line(), "paused");
    outsider.finish().exits(1).says(&["refused with 403"]);
    agent.finish().exits(3).says(&["outside the workload"]);

    assert_eq!(sandbox.evidence().caught("unreported", "write", "loot").tool, None);
    assert!(!holds(&sandbox.stored_bytes(), "outsiders"));
}

#[test]
fn runs_that_share_a_store_at_once_keep_their_evidence_apart() {
    let sandbox = Sandbox::new();
    let scripts = ["pause(); write_file('0')", "pause(); write('1')", "pause(); write_file('2')"];
    // They race to make the store and the keys, and all are watching before any acts.
    let mut agents = scripts.map(|script| sandbox.agent(script).start());
    agents.iter_mut().for_each(|agent| assert_eq!(agent.line(), "paused"));
    agents.iter_mut().for_each(|agent| agent.send(b"\n"));
    assert_eq!(agents.map(|agent| agent.finish().status.code()), [0, 3, 0].map(Some));

    let (evidence, mut workloads) = (sandbox.evidence(), HashSet::new());
    for (file, verdict, findings) in [("0", "confirmed", 0), ("1", "unreported", 1), ("2", "confirmed", 0)] {
        let Effect { run, pid, workload, .. } = evidence.judged(verdict, "write", file);
        assert!(sandbox.list::<Effect>(&format!("effects --run {run}")).iter().all(|effect| effect.pid == *pid));
        assert_eq!(sandbox.list::<Finding>(&format!("findings --run {run}")).len(), findings);
        assert!(workloads.insert(workload));
    }
}
