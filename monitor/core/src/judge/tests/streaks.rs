//! A run of unexplained effects takes a short cut. Whatever ends the run must be judged as it would be alone.

use super::check;
use crate::model::Severity;

#[test]
fn a_streak_is_one_finding_as_grave_as_its_worst_effect() {
    let findings = check(
        "1-2 1 agent
        10 1 write /work/a => unreported
        11 1 delete /work/b => unreported
        12 1 write /home/u/.ssh/authorized_keys => unreported",
        "unreported",
    );
    assert_eq!((findings[0].effect_count, findings[0].targets.len(), findings[0].severity), (3, 3, Severity::Critical));
}

#[test]
fn another_address_or_kind_is_not_lost_in_a_streak() {
    let findings = check(
        "1-2 1 agent
        10 1 connect 192.0.2.1:443 => unreported
        11 1 connect 192.0.2.1:443 => unreported
        12 1 connect 192.0.2.2:443 => unreported
        13 1 write /work/a => unreported
        14 1 read /home/u/.ssh/key => unreported",
        "unreported unreported unreported unreported",
    );
    assert_eq!(findings[0].effect_count, 2);
}

#[test]
fn a_call_or_a_rule_ends_a_streak() {
    check(
        r#"1-2 1 agent
        10 1 write /work/a => unreported
        11 1 create /work/__pycache__/a.cpython-311.pyc.1401 => ambient
        50-60 1 tool write_file '{"path": "a"}'
        55 1 write /work/a => confirmed"#,
        "unreported",
    );
}
