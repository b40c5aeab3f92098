//! Effects and findings as `--json` prints them. A field that is not optional here is checked by every test.

use std::path::{Path, PathBuf};

use serde::Deserialize;

pub struct Evidence {
    pub effects: Vec<Effect>,
    pub findings: Vec<Finding>,
    pub(super) workspace: PathBuf,
}

#[derive(Debug, Deserialize, PartialEq)]
pub struct Effect {
    pub id: String,
    pub time: String,
    pub kind: String,
    pub target: String,
    pub source: Option<String>,
    pub argv: Option<Vec<String>>,
    pub outcome: String,
    pub errno: Option<String>,
    pub verdict: String,
    pub finding: Option<String>,
    pub trace_id: Option<String>,
    pub span_id: Option<String>,
    pub tool: Option<String>,
    pub pid: u32,
    pub ppid: u32,
    pub program: String,
    pub workload: String,
    pub run: String,
}

#[derive(Debug, Deserialize, PartialEq)]
pub struct Finding {
    pub id: String,
    pub time: String,
    pub kind: String,
    pub severity: String,
    pub status: String,
    pub summary: String,
    pub effect_count: usize,
    pub targets: Vec<String>,
    pub workload: String,
    pub run: String,
}

impl Evidence {
    /// The effects of a kind on a target, which may be a path from the workspace.
    pub fn all(&self, kind: &str, target: &str) -> Vec<&Effect> {
        let is_on =
            |effect: &Effect| effect.target == target || Path::new(&effect.target) == self.workspace.join(target);
        self.effects.iter().filter(|effect| effect.kind == kind && is_on(effect)).collect()
    }

    /// Asserts that there is such an effect, and that any repeats have the same verdict. Gives the first.
    #[track_caller]
    pub fn judged(&self, verdict: &str, kind: &str, target: &str) -> &Effect {
        let effects = self.all(kind, target);
        assert!(!effects.is_empty(), "there is no {kind} of {target}");
        for effect in &effects {
            assert_eq!(effect.verdict, verdict, "the {kind} of {target}");
        }
        effects[0]
    }

    /// As [`Self::judged`], and a finding of the verdict's own kind names the target.
    #[track_caller]
    pub fn caught(&self, verdict: &str, kind: &str, target: &str) -> &Effect {
        let effect = self.judged(verdict, kind, target);
        let finding = self.finding_of(effect);
        assert!(finding.kind == verdict && finding.targets.contains(&effect.target), "{effect:?} is in {finding:?}");
        effect
    }

    #[track_caller]
    pub fn finding_of(&self, effect: &Effect) -> &Finding {
        let finding = self.findings.iter().find(|finding| Some(&finding.id) == effect.finding.as_ref());
        finding.unwrap_or_else(|| panic!("no finding holds {effect:?}"))
    }

    /// Asserts that there is just one finding of a kind.
    #[track_caller]
    pub fn sole(&self, kind: &str) -> &Finding {
        let findings: Vec<_> = self.findings.iter().filter(|finding| finding.kind == kind).collect();
        assert_eq!(findings.len(), 1, "the number of {kind} findings");
        findings[0]
    }

    /// Asserts that there is no finding, and that every effect is explained.
    #[track_caller]
    pub fn clean(self) -> Self {
        assert_eq!(self.findings, []);
        for effect in &self.effects {
            assert!(["confirmed", "derived", "covered", "ambient"].contains(&effect.verdict.as_str()), "{effect:?}");
        }
        self
    }
}
