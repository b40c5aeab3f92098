//! The judge during a run: how long it waits for a claim, what a late one changes, and what it holds meanwhile.

use super::story::{Story, at};
use crate::{
    judge::{LONGEST_WAIT, Progress},
    model::{Context, FindingKind, Intent, Subject},
};

const HOUR_MS: u64 = LONGEST_WAIT.as_millis() as u64;

/// The findings of a judge that sits from the start, with whether each was reported late.
#[track_caller]
fn live(story: &str) -> Vec<(FindingKind, bool)> {
    let story = Story::read(story);
    let conclusion = story.judge_from(at(0));
    story.assert_verdicts(&conclusion);
    conclusion.findings.values().map(|finding| (finding.kind, finding.reported_late)).collect()
}

#[test]
fn an_effect_waits_for_a_long_call_up_to_the_limit() {
    let story = |end: u64, verdict| {
        format!("1-2 1 agent\n10-{end} 1 tool bash '{{\"command\": \"make\"}}'\n20 1.2 exec /usr/bin/make => {verdict}")
    };
    assert_eq!(live(&story(HOUR_MS, "confirmed")), []);
    assert_eq!(live(&story(HOUR_MS + 21, "unreported")), [(FindingKind::Unreported, true)]);
}

#[test]
fn a_late_claim_for_something_else_marks_nothing() {
    let story = format!(
        r#"1-2 1 agent
        10-50 1 tool write_file '{{"path": "a"}}' failed arrives={}
        20 1 write /work/b => unreported"#,
        2 * HOUR_MS
    );
    assert_eq!(live(&story), [(FindingKind::Unreported, false)]);
}

#[test]
fn a_span_without_arguments_waits_for_the_log_record_that_has_them() {
    let story = r#"
        10-50 1 tool write_file
        9-51 1 tool write_file '{"path": "a"}' log arrives=5000
        20 1 write /work/a => confirmed
        21 1 write /work/b => unreported
    "#;
    assert_eq!(live(story), [(FindingKind::Unreported, false)]);
}

#[test]
fn a_call_whose_effect_was_taken_for_housekeeping_is_no_phantom() {
    let story = r#"
        10-50 1 tool bash '{"command": "uname -p"}' arrives=5000
        20 1.2 exec /usr/bin/uname -p => python/processor-name
        4000 1 connect 127.0.0.1:4318
        4500 1 exit
    "#;
    assert_eq!(live(story), []);
}

#[test]
fn a_flood_of_large_claims_ends_the_wait_and_is_not_all_kept() {
    let story = Story::read(&format!("5000-5001 1 tool read_file '\"/{}\"'\n20 1 write /work/a", "a".repeat(4000)));
    let [.., (_, Context::Claim(template))] = &story.context[..] else { panic!() };
    let (mut judge, mut claim) = (story.new_judge(), template.clone());
    if let Subject::Tool(tool) = &mut claim.subject {
        tool.intents = vec![Intent::clone(&tool.intents[0]); 256];
    }
    let (time, write) = story.activity.last().unwrap();
    let progress: Vec<_> = story.activity.iter().map(|(time, activity)| judge.witness(*time, activity)).collect();
    assert!(matches!(progress[..], [.., Progress::Waiting { .. }]));

    // A megabyte each.
    let mut kept = 0;
    for number in 0..200_u64 {
        claim.span.span_id = number.to_be_bytes();
        kept += u64::from(judge.calls.add(claim.clone()).is_some());
    }
    assert!(judge.is_crowded() && kept < 40, "{kept}");
    assert_eq!(judge.witness(*time, write), Progress::Judged);
}
