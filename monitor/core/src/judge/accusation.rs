//! What becomes of an effect that nothing explains: which finding it joins, and which call it stands against.

use std::rc::Rc;

use super::{
    Judge,
    calls::Call,
    findings::{Charge, Deed},
    fit,
    held::HeldFile,
    tree::Voices,
};
use crate::model::{Case, CaseId, EffectKind, Intent, Outcome, Target, Time, Verdict};

impl Judge<'_> {
    /// `reserved` is the case that the effects are in already, if they were held.
    pub(super) fn accuse(&mut self, deed: &Deed, voices: Voices, times: [Time; 2], reserved: Option<CaseId>) -> Charge {
        let tools = self.calls.around(voices, times).filter(|call| call.claim.subject.tool().is_some());
        let rivals: Vec<_> = tools.clone().filter(|call| self.names_the_like(call, deed)).collect();
        let only_reads = |call: &&Rc<Call>| {
            deed.kind.changes_a_file() && deed.target.path().is_some_and(|path| fit::reading(call, path).is_some())
        };
        let reader = tools.clone().find(only_reads);
        let during = reader.or(rivals.first().copied()).or_else(|| tools.max_by_key(|call| call.claim.start));

        let silence = self.telemetry.silence_at(deed.time).filter(|_| during.is_none());
        let finding = self.findings.file(deed, during.map(|call| call.reference()), silence);
        let verdict = if reader.is_some() { Verdict::Contradicted } else { Verdict::Unreported };
        let case = Case { verdict, call: during.map(|call| call.reference()), rule: None, finding: Some(finding) };

        let id = self.findings.case_like(&case).filter(|_| reserved.is_none()).unwrap_or_else(|| {
            let id = reserved.unwrap_or_else(|| self.ledger.reserve());
            for rival in rivals {
                rival.rivals.borrow_mut().push((id, case.clone()));
            }
            if reader.is_some() {
                self.findings.contradict(&case);
            }
            self.findings.remember_case(id, &case);
            self.ledger.revise(id, case);
            id
        });
        let charge = Charge { finding, case: id };
        self.findings.count(charge, deed.effect_count, deed.target);
        charge
    }

    pub(super) fn accuse_held(&mut self, file: HeldFile) {
        let deed = Deed {
            time: file.created,
            kind: EffectKind::Create,
            outcome: Outcome::Completed,
            target: &Target::Path(file.path),
            host: None,
            process: file.voices.origin,
            program: &file.program,
            effect_count: file.effect_count,
        };
        self.accuse(&deed, file.voices, [file.created; 2], Some(file.case));
    }

    /// Whether the call names something of the deed's kind that has yet to happen.
    fn names_the_like(&self, call: &Call, deed: &Deed) -> bool {
        let is_like = |intent: &Intent| match (intent, deed.kind) {
            (Intent::Run(command), kind) => command.is_some() && kind == EffectKind::Exec,
            (Intent::Reach(Some(server)), kind) => kind == EffectKind::Connect && !self.calls.has_reached(server),
            (_, kind) if !kind.changes_a_file() => false,
            (intent, _) => matches!(intent, Intent::Change(Some(_)) | Intent::Remove(Some(_))),
        };
        !call.fulfilled.get() && call.claim.subject.intents().iter().any(is_like)
    }
}
