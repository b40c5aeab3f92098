//! What the judge concluded. A later record with the same id revises an earlier one.

use serde::{Deserialize, Serialize};

use super::{SpanRef, Text, Time, Trust};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Judgement {
    /// The judge starts from the run's first effect. What came before in this stream is superseded.
    Begin,
    /// The next `count` effects belong to `case`. They are pending until that case has a record.
    Effects {
        count: u32,
        case: CaseId,
    },
    Case(CaseId, Case),
    Finding(Finding),
    /// A claim is a second report of the call that goes by another span.
    Merged {
        claim: SpanRef,
        into: SpanRef,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CaseId(pub u32);

/// A verdict and its grounds, which any number of effects can share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub verdict: Verdict,
    /// The call that explains the effects or, if none does, the one that was open.
    pub call: Option<CallRef>,
    /// The rule that makes them housekeeping.
    pub rule: Option<Text<'static>>,
    pub finding: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallRef {
    pub span: SpanRef,
    pub tool: Option<Text<'static>>,
    /// The trust class of what the tool returns, if a profile gives it.
    pub returns: Option<Trust>,
}

words! {
    /// How well the claims explain an effect.
    Verdict {
        /// A claim names this command, path or destination.
        Confirmed = "confirmed",
        /// Done in a confirmed command's tree, or on the way to a confirmed path.
        Derived = "derived",
        /// A call that can do this was open, but it cannot be checked.
        Covered = "covered",
        /// Housekeeping, by a named rule.
        Ambient = "ambient",
        /// The call that it belongs to says something else.
        Contradicted = "contradicted",
        Unreported = "unreported",
        /// Its call may still be running, or waiting in an exporter.
        Pending = "pending",
        /// A gap hides the answer.
        Undecidable = "undecidable",
    }
}

/// One thing that a person should look at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Counts from 1 within a run.
    pub number: u32,
    pub time: Time,
    /// When a gap ended.
    pub until: Option<Time>,
    pub kind: FindingKind,
    pub severity: Severity,
    pub summary: Text<'static>,
    /// The nearest claim, and why it does not fit.
    pub reason: Option<Text<'static>>,
    /// Whether a claim that fits came after the finding was raised.
    pub reported_late: bool,
    pub effect_count: u64,
    /// The first ten.
    pub targets: Vec<Text<'static>>,
    /// The call that was open when it first happened.
    pub call: Option<CallRef>,
}

words! {
    FindingKind {
        Unreported = "unreported",
        Contradicted = "contradicted",
        Phantom = "phantom",
        TelemetryGap = "telemetry_gap",
        SensorGap = "sensor_gap",
        Tamper = "tamper",
    }
}

words! {
    Severity {
        Low = "low",
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}
