//! Choosing runs, effects and findings.

use anyhow::{Result, bail, ensure};
use eyewit_core::model::{Time, Verdict, Word};
use jiff::{Span, SpanRelativeTo, Timestamp};

use super::words;
use crate::evidence::RunEntry;

#[derive(clap::Args)]
pub struct Filter<Kind: Word> {
    /// Only this run: its id, the start of its id, or `last`
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run: Option<String>,
    /// Only from this time on: RFC 3339, or how long ago, such as 15m or 2d
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Time>,
    /// Only up to this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Time>,
    /// Only these kinds, separated by commas
    #[arg(long, value_delimiter = ',', value_parser = words::<Kind>(), ignore_case = true)]
    kind: Vec<Kind>,
    /// Only effects with these verdicts, or findings that hold such effects
    #[arg(long, value_delimiter = ',', value_parser = words::<Verdict>(), ignore_case = true)]
    verdict: Vec<Verdict>,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

impl<Kind: Word + PartialEq> Filter<Kind> {
    pub fn runs(&self, mut runs: Vec<RunEntry>) -> Result<Vec<RunEntry>> {
        ensure!(
            self.since.zip(self.until).is_none_or(|(since, until)| since <= until),
            "--since is later than --until\nAn age counts back from now, so the larger one goes with --since."
        );
        match self.run.as_deref().map(str::to_ascii_lowercase).as_deref() {
            None => {}
            Some("last") => runs = runs.pop().into_iter().collect(),
            Some(prefix) => {
                runs.retain(|run| run.id.to_string().starts_with(prefix));
                match runs.len() {
                    0 => bail!("no run's id starts with {prefix}"),
                    1 => {}
                    several => bail!("the ids of {several} runs start with {prefix}\nGive more of the id."),
                }
            }
        }
        runs.retain(|run| self.until.is_none_or(|until| run.started <= until));
        Ok(runs)
    }

    pub fn admits(&self, time: Time, kind: Kind, verdicts: impl IntoIterator<Item = Verdict>) -> bool {
        (self.since.unwrap_or_default()..=self.until.unwrap_or(Time::END)).contains(&time)
            && (self.kind.is_empty() || self.kind.contains(&kind))
            && (self.verdict.is_empty() || verdicts.into_iter().any(|verdict| self.verdict.contains(&verdict)))
    }
}

fn time(text: &str) -> Result<Time, &'static str> {
    let ago = || {
        let duration = text.parse::<Span>()?.abs().to_duration(SpanRelativeTo::days_are_24_hours())?;
        Timestamp::now().checked_sub(duration)
    };
    let time = text.parse().or_else(|_| ago());
    let time: Timestamp =
        time.map_err(|_| "expected a time with its zone, such as 2027-01-02T15:04:05Z, or an age such as 15m")?;
    Ok(Time(time.as_nanosecond().clamp(0, u64::MAX.into()) as u64))
}
