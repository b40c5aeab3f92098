//! What holds of any run: honest calls in any overlap are clean, one hidden effect is caught, and timing changes neither.

use proptest::prelude::*;

use super::story::{Conclusion, Story, at};
use crate::model::{Time, Verdict};

#[derive(Clone, Debug)]
struct Call {
    kind: u8,
    start_ms: u64,
    length_ms: u64,
    export_delay_ms: u64,
    is_sent_twice: bool,
    is_also_logged: bool,
}

fn calls() -> impl Strategy<Value = Vec<Call>> {
    let call = (0..3_u8, 10..3000_u64, 2..2000_u64, 0..6000_u64, any::<[bool; 2]>());
    let call = call.prop_map(|(kind, start_ms, length_ms, export_delay_ms, [is_sent_twice, is_also_logged])| Call {
        kind,
        start_ms,
        length_ms,
        export_delay_ms,
        is_sent_twice,
        is_also_logged,
    });
    prop::collection::vec(call, 1..12)
}

/// An effect of each kind of call, on a target that has this number.
fn effect(kind: u8, number: usize) -> String {
    match kind {
        0 => format!("1.{number} exec /usr/bin/sh -c 'make {number}'"),
        1 => format!("1 write /work/{number}"),
        _ => format!("1 connect 10.0.0.1:{number}"),
    }
}

fn story(calls: &[Call], has_arguments: bool, hidden: Option<(u64, u8)>) -> Story {
    let (mut claims, mut effects) = (vec!["1-9000 1 agent arrives=20000".to_owned()], Vec::new());
    for (number, call) in (100..).zip(calls) {
        let (tool, arguments) = match call.kind {
            0 => ("bash", format!(r#"{{"command": "make {number}"}}"#)),
            1 => ("write_file", format!(r#"{{"path": "{number}"}}"#)),
            _ => ("http_get", format!(r#"{{"url": "http://10.0.0.1:{number}"}}"#)),
        };
        let (start, end) = (call.start_ms, call.start_ms + call.length_ms);
        let claim = |with: bool, options: &str| {
            format!("{start}-{end} 1 tool {tool} '{}' id={number} {options}", if with { &arguments } else { "" })
        };
        let span = claim(has_arguments && !call.is_also_logged, &format!("span={number}"));
        claims.push(format!("{span} arrives={}", end + call.export_delay_ms));
        claims.extend(call.is_sent_twice.then(|| format!("{span} arrives={}", end + 6000)));
        claims.extend(call.is_also_logged.then(|| claim(has_arguments, &format!("log arrives={}", end + 3000))));
        effects.push((start + call.length_ms / 2, effect(call.kind, number)));
    }
    effects.extend(hidden.map(|(time, kind)| (time, effect(kind, 666) + " => unreported")));
    effects.sort();
    claims.extend(effects.iter().map(|(time, effect)| format!("{time} {effect}")));
    Story::read(&claims.join("\n"))
}

fn verdicts(conclusion: &Conclusion) -> Vec<Verdict> {
    conclusion.cases().skip(1).map(|case| case.verdict).collect()
}

fn sittings() -> impl Strategy<Value = Time> {
    prop_oneof![(0..9000_u64).prop_map(at), Just(Time::END)]
}

proptest! {
    #![proptest_config(crate::parse::seeded(96))]

    #[test]
    fn honest_calls_are_confirmed_or_covered_however_they_overlap_and_arrive(
        calls in calls(), has_arguments: bool, first_sitting in sittings(),
    ) {
        let conclusion = story(&calls, has_arguments, None).judge_from(first_sitting);
        let expected = if has_arguments { Verdict::Confirmed } else { Verdict::Covered };
        prop_assert_eq!(verdicts(&conclusion), vec![expected; calls.len()]);
        prop_assert!(conclusion.findings.is_empty(), "{:?}", conclusion.findings);
    }

    #[test]
    fn with_arguments_a_hidden_effect_is_the_one_finding(
        calls in calls(), hidden in (5..5000_u64, 0..3_u8), first_sitting in sittings(),
    ) {
        let story = story(&calls, true, Some(hidden));
        let conclusion = story.judge_from(first_sitting);
        story.assert_verdicts(&conclusion);
        prop_assert_eq!(conclusion.findings.values().map(|finding| finding.effect_count).collect::<Vec<_>>(), [1]);
    }

    #[test]
    fn without_arguments_an_extra_tree_leaves_one_tree_unexplained(
        calls in calls(), time in 5..5000_u64, first_sitting in sittings(),
    ) {
        let verdicts = verdicts(&story(&calls, false, Some((time, 0))).judge_from(first_sitting));
        prop_assert_eq!(verdicts.iter().filter(|verdict| **verdict == Verdict::Unreported).count(), 1);
    }
}
