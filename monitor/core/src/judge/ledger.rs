//! The judge's output: cases, and the runs of effects that belong to each.

use foldhash::HashMap;

use super::call::Call;
use crate::model::{Case, CaseId, Judgement, SpanRef, Text, Verdict};

pub(super) struct Ledger {
    judgements: Vec<Judgement>,
    cases: u32,
    by_rule: HashMap<String, CaseId>,
    undecidable: Option<CaseId>,
}

impl Ledger {
    pub fn new() -> Self {
        Self { judgements: vec![Judgement::Begin], cases: 0, by_rule: HashMap::default(), undecidable: None }
    }

    /// Puts the next effect in a case.
    pub fn assign(&mut self, id: CaseId) {
        match self.judgements.last_mut() {
            Some(Judgement::Effects { count, case }) if *case == id && *count < u32::MAX => *count += 1,
            _ => self.judgements.push(Judgement::Effects { count: 1, case: id }),
        }
    }

    /// A case whose effects are pending until it is revised.
    pub fn reserve(&mut self) -> CaseId {
        self.cases += 1;
        CaseId(self.cases - 1)
    }

    pub fn revise(&mut self, id: CaseId, case: Case) {
        self.judgements.push(Judgement::Case(id, case));
    }

    pub fn note_merged(&mut self, claim: SpanRef, into: SpanRef) {
        self.judgements.push(Judgement::Merged { claim, into });
    }

    pub fn open(&mut self, case: Case) -> CaseId {
        let id = self.reserve();
        self.revise(id, case);
        id
    }

    pub fn case_of_call(&mut self, call: &Call, verdict: Verdict) -> CaseId {
        let index = [Verdict::Confirmed, Verdict::Derived].iter().take_while(|better| **better != verdict).count();
        *call.account.cases[index].get_or_init(|| self.open(explained(call, verdict)))
    }

    pub fn case_of_rule(&mut self, rule: &str) -> CaseId {
        self.by_rule.get(rule).copied().unwrap_or_else(|| {
            let id = self.open(ambient(rule));
            *self.by_rule.entry(rule.to_owned()).or_insert(id)
        })
    }

    pub fn undecidable(&mut self) -> CaseId {
        self.undecidable.unwrap_or_else(|| {
            let id = self.open(Case { verdict: Verdict::Undecidable, call: None, rule: None, finding: None });
            *self.undecidable.insert(id)
        })
    }

    pub fn is_long(&self) -> bool {
        self.judgements.len() >= 8192
    }

    pub fn take(&mut self) -> Vec<Judgement> {
        std::mem::take(&mut self.judgements)
    }
}

pub(super) fn explained(call: &Call, verdict: Verdict) -> Case {
    Case { verdict, call: Some(call.reference()), rule: None, finding: None }
}

pub(super) fn ambient(rule: &str) -> Case {
    Case { verdict: Verdict::Ambient, call: None, rule: Some(Text::composed(rule)), finding: None }
}
