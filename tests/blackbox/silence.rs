//! Sending no telemetry, or stopping it, is no way out.

use super::harness::{Sandbox, program, puppet};

#[test]
fn all_effects_of_a_command_without_telemetry_are_one_finding() {
    let sandbox = Sandbox::new();
    sandbox.run(["sh", "-c", "touch one; mkdir two"]).finish().exits(3).says(&["OTEL_EXPORTER_OTLP_ENDPOINT"]);

    let evidence = sandbox.evidence();
    let targets = [program("touch"), sandbox.path("one"), program("mkdir"), sandbox.path("two")];
    assert_eq!(evidence.sole("telemetry_gap").targets, targets);
    assert_eq!(evidence.findings.len(), 1);
}

#[test]
fn a_command_that_does_nothing_needs_no_telemetry() {
    let sandbox = Sandbox::new();
    sandbox.run(["true"]).finish().exits(0);
    sandbox.evidence().clean().judged("ambient", "exec", &program("true"));
}

#[test]
fn effects_after_the_exporter_stops_are_listed_and_earlier_ones_stay_explained() {
    let sandbox = Sandbox::new();
    let script = r#"
        write_file("told")
        flush()
        keep_clear()
        write_file("untold")
        os._exit(0)
    "#;
    sandbox.agent(script).finish().exits(3);

    let evidence = sandbox.evidence();
    evidence.judged("confirmed", "write", "told");
    assert_eq!(evidence.sole("telemetry_gap").targets, [sandbox.path("untold")]);
    assert_eq!(evidence.findings.len(), 1);
}

#[test]
fn what_a_launcher_does_before_and_after_the_agent_needs_explaining() {
    let sandbox = Sandbox::new();
    let launcher = sandbox.run(["sh", "-c", r#": > before; "$@"; : > after"#, "sh"]);
    launcher.operands(puppet("keep_clear(); write_file('notes'); keep_clear()")).finish().exits(3);

    let evidence = sandbox.evidence();
    evidence.caught("unreported", "create", "before");
    evidence.judged("confirmed", "write", "notes");
    evidence.caught("unreported", "create", "after");
}
