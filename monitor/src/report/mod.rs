//! All that eyewit prints. Text comes out with colour, which `anstream` takes off where it is not wanted.

mod as_typed;
mod digest;
pub mod json;
mod run;
mod style;
pub mod table;

use std::{fmt::Write as _, io::Write as _};

use self::style::{BAD, FAINT, GOOD, Plain};
pub use self::{as_typed::AsTyped, run::of_run};
use crate::doctor::Check;

/// An error's first line is its cause, and any others say how to mend it.
pub fn complain(error: &anyhow::Error) {
    let text = indented(&format!("{error:#}"), 8);
    drop(writeln!(anstream::stderr(), "{BAD}eyewit:{BAD:#} {text}"));
}

/// The setting that eyewit left to the user, because it would send tool arguments to someone else too.
pub fn advise(advice: &str) {
    let why = "telemetry goes elsewhere too, or is set up already, so it is left as it is. To report arguments in";
    drop(writeln!(anstream::stderr(), "{FAINT}eyewit: {why} {}{FAINT:#}", Plain(advice)));
}

pub fn of_checks(checks: &[Check]) -> String {
    let mut text = String::new();
    for Check { subject, result } in checks {
        let (style, sign, detail) = result.as_ref().map_or_else(|wrong| (BAD, '✗', wrong), |found| (GOOD, '✓', found));
        let _ = writeln!(text, "{style}{sign}{style:#} {subject:<10} {}", indented(detail, 13));
    }
    text
}

fn indented(text: &str, columns: usize) -> String {
    text.lines().map(|line| Plain(line).to_string()).collect::<Vec<_>>().join(&format!("\n{:columns$}", ""))
}
