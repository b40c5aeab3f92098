//! The judge in simulated time. Each test is a few [`story`] lines, and the findings that they must end in.
//!
//! Each rule has a test in which it explains honest work, and one in which a hidden effect tries to shelter under it.

mod calls;
mod files;
mod findings;
mod housekeeping;
mod network;
mod properties;
mod stacks;
mod story;
mod streaks;
mod waiting;
mod workers;

use self::story::Story;
use crate::model::Finding;

/// Checks each effect's verdict, and the kinds of the findings, in order.
#[track_caller]
fn check(story: &str, kinds: &str) -> Vec<Finding> {
    let story = Story::read(story);
    let outcome = story.judge();
    story.assert_verdicts(&outcome);
    let found: Vec<_> = outcome.findings.values().map(|finding| finding.kind.to_string()).collect();
    assert_eq!(found.join(" "), kinds, "{:#?}", outcome.findings);
    outcome.findings.into_values().collect()
}
