//! One run of eyewit: starts it on the stage, serves the stage, and shares the evidence out among the cases.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp};

use crate::case::Setting;
use crate::evidence::{Effect, Finding, Hooks, spell};
use crate::expected::Expected;
use crate::rig::{Eyewit, Rig};
use crate::stage::{Message, Plan, mark_path};

pub struct Run<'a> {
    eyewit: Eyewit<'a>,
    plan: Plan,
    told: Vec<Told>,
    effects: Vec<Effect>,
    findings: Vec<Finding>,
    report: String,
    began: Timestamp,
}

/// What one case told the checker.
#[derive(Clone, Default)]
struct Told {
    expected: Vec<Expected>,
    notes: Vec<u64>,
    failures: Vec<String>,
    took: Duration,
}

/// All that a case's verifier has to go on.
pub struct Observed<'a> {
    pub eyewit: &'a Eyewit<'a>,
    pub hooks: Hooks,
    pub folder: &'a Path,
    pub expected: Vec<Expected>,
    pub notes: &'a [u64],
    /// Those between the case's marks.
    pub effects: &'a [Effect],
    /// Those of the whole run.
    pub findings: &'a [Finding],
    pub report: &'a str,
}

impl<'a> Run<'a> {
    pub fn perform(rig: &'a Rig, setting: Setting, mut plan: Plan, store: PathBuf) -> Result<Self> {
        let (eyewit, began) = (Eyewit::arrange(rig, setting, plan.hooks, store)?, Timestamp::now());
        plan.hooks = eyewit.hooks;
        let mut launch = eyewit.watching_the_stage()?;
        let mut launcher = launch.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (mut answers, messages) = launcher.stdin.take().zip(launcher.stdout.take()).context("no pipes")?;
        let stderr = launcher.stderr.take().context("no pipe")?;
        let report = thread::spawn(|| io::read_to_string(stderr));

        // If eyewit has failed to start, its status says so below.
        drop(answers.write_all((serde_json::to_string(&plan)? + "\n").as_bytes()));
        let mut told = vec![Told::default(); plan.parts.len()];
        for line in BufReader::new(messages).lines() {
            let (part, message): (usize, Message) = serde_json::from_str(&line?)?;
            match message {
                Message::Expect(expected) => told[part].expected.push(*expected),
                Message::Note(number) => told[part].notes.push(number),
                Message::Took(time) => told[part].took = time,
                Message::Failed(cause) => told[part].failures.push(cause),
                Message::Ask(request) => {
                    told[part].failures.extend(request.serve(&eyewit).err().map(|error| format!("{error:#}")));
                    answers.write_all(b"\n")?;
                }
            }
        }
        let status = launcher.wait()?;
        let report = report.join().map_err(|_| anyhow!("cannot read eyewit's report"))??;
        ensure!(status.success(), "`eyewit run` ended with {status}:\n{report}");
        let (effects, findings) = (eyewit.list(&["effects"])?, eyewit.list(&["findings"])?);
        Ok(Self { eyewit, plan, told, effects, findings, report, began })
    }

    pub fn observed(&self, part: usize, provoked: Option<&str>) -> Result<Observed<'_>> {
        let Told { expected, notes, failures, .. } = &self.told[part];
        ensure!(failures.is_empty(), "the case could not be acted: {}", failures.join("; "));
        let find = |edge| {
            let mark = spell(&mark_path(&self.plan.marks, part, edge));
            let place = self.effects.iter().position(|effect| effect.facts.target == mark);
            place.with_context(|| format!("MISSING  the creation of the folder that marks the case's {edge}: {mark}"))
        };
        // A blinded witness may miss the last mark too.
        let end = if provoked == Some("sensor_gap") { find("end").unwrap_or(self.effects.len()) } else { find("end")? };
        Ok(Observed {
            eyewit: &self.eyewit,
            hooks: self.plan.hooks,
            folder: &self.plan.parts[part].folder,
            expected: expected.clone(),
            notes,
            effects: &self.effects[find("start")? + 1..end],
            findings: &self.findings,
            report: &self.report,
        })
    }

    pub fn took(&self, part: usize) -> Duration {
        self.told[part].took
    }

    /// What holds for every run: no false alarm, the hook set that was asked for, and times that are near the truth.
    pub fn verify_as_a_whole(&self, provoked: Option<&str>) -> Result<()> {
        /// The clock cases step the wall clock by hours.
        const LEEWAY: SignedDuration = SignedDuration::from_secs(5);

        let is_false = |kind: &str| matches!(kind, "sensor_gap" | "tamper") && Some(kind) != provoked;
        let alarms: Vec<_> = self.findings.iter().filter(|finding| is_false(&finding.kind)).collect();
        ensure!(alarms.is_empty(), "false alarms: {alarms:#?}");
        let (earliest, latest) = (self.began - LEEWAY, Timestamp::now() + LEEWAY);
        for Effect { facts, hooks, time, .. } in &self.effects {
            ensure!(*hooks == Some(self.plan.hooks), "hooks is {hooks:?} in {facts}");
            ensure!((earliest..latest).contains(&time.parse()?), "{time} is outside the run, in {facts}");
        }
        Ok(())
    }
}

impl Observed<'_> {
    /// The run's one finding of this kind.
    pub fn sole_finding(&self, kind: &str) -> Result<&Finding> {
        let found: Vec<_> = self.findings.iter().filter(|finding| finding.kind == kind).collect();
        ensure!(found.len() == 1, "expected one {kind} finding, got {found:#?}");
        Ok(found[0])
    }
}
