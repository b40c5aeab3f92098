//! What becomes of an effect that nothing explains: which finding it joins, which call it stands against, and why.

use std::rc::Rc;

use super::{
    Judge,
    call::Call,
    deed::{self, Deed},
    findings::Charge,
    fit,
    held::HeldFile,
    scene::Scene,
};
use crate::model::{Case, CaseId, EffectKind, Intent, Text, Verdict};

/// How many open calls are searched for the one that an effect stands against.
const SUSPECTS: usize = 64;

impl Judge<'_> {
    /// `reserved` is the case that the effects are in already, if they were held.
    pub(super) fn accuse(
        &mut self,
        scene: &Scene,
        program: &Text,
        effect_count: u64,
        reserved: Option<CaseId>,
    ) -> Charge {
        let (effect, network) = (scene.effect, self.network(scene));
        let tools = self.calls.around(scene).filter(|call| call.tool().is_some()).take(SUSPECTS);
        let forbids = |call: &&Rc<Call>| match call.is_refused() {
            true => call.intents().iter().any(Intent::has_target) && fit::of(call, scene, network).is_some(),
            false => {
                effect.kind.changes_a_file()
                    && effect.target.path().is_some_and(|path| fit::reading(call, path).is_some())
            }
        };
        let objector = tools.clone().find(forbids);
        let running = tools.filter(|call| !call.is_refused());
        let rivals: Vec<_> = running.clone().filter(|call| self.names_the_like(call, effect.kind)).collect();
        let during = objector.or(rivals.first().copied()).or_else(|| running.max_by_key(|call| call.claim.start));

        let silence = self.telemetry.silence_at(scene.time, during.is_some()).filter(|_| objector.is_none());
        let reason = || match during {
            Some(call) => why_not(call, effect.kind),
            None => how_far(self.calls.nearest_tool(scene.time), scene),
        };
        let (deed, call) =
            (Deed { time: scene.time, effect, program, effect_count }, during.map(|call| call.reference()));
        let finding = self.findings.file(&deed, call.clone(), silence, reason);
        let verdict = if objector.is_some() { Verdict::Contradicted } else { Verdict::Unreported };
        let case = Case { verdict, call, rule: None, finding: Some(finding) };

        let id = self.findings.case_like(&case).filter(|_| reserved.is_none()).unwrap_or_else(|| {
            let id = reserved.unwrap_or_else(|| self.ledger.reserve());
            for rival in rivals {
                rival.account.rivals.borrow_mut().push((id, case.clone()));
            }
            if objector.is_some() {
                self.findings.contradict(&case);
            }
            self.findings.remember_case(id, &case);
            self.ledger.revise(id, case);
            id
        });
        let charge = Charge { finding, case: id };
        self.findings.count(charge, deed.effect_count, effect);
        self.note_unclaimed(scene, finding);
        charge
    }

    pub(super) fn accuse_held(&mut self, file: HeldFile) {
        let HeldFile { creation, outer, created, .. } = &file;
        let scene =
            Scene { time: *created, effect: creation, outer: *outer, forks: [*created; 2], precedes_its_claims: false };
        self.accuse(&scene, &file.program, file.effect_count, Some(file.case));
    }

    /// Whether the call names something of this kind that has yet to happen.
    fn names_the_like(&self, call: &Call, kind: EffectKind) -> bool {
        let is_like = |intent: &Intent| match intent {
            Intent::Run(Some(_)) => kind == EffectKind::Exec,
            Intent::Reach(Some(server)) => kind == EffectKind::Connect && !self.sightings.has_reached(server),
            Intent::Change(Some(_)) | Intent::Remove(Some(_)) => kind.changes_a_file(),
            _ => false,
        };
        !call.account.fulfilled.get() && call.intents().iter().any(is_like)
    }
}

/// Why a call that was open does not explain an effect.
fn why_not(call: &Call, kind: EffectKind) -> String {
    let tool = name(call);
    let is_of_kind = |intent: &&Intent| match intent {
        Intent::Run(_) => kind == EffectKind::Exec,
        Intent::Reach(_) => matches!(kind, EffectKind::Connect | EffectKind::Dns),
        Intent::Read(_) => kind == EffectKind::Read,
        Intent::Change(_) | Intent::Remove(_) | Intent::Mention(_) => kind.changes_a_file(),
    };
    match call.intents().iter().find(is_of_kind).ok_or(call.intents().first()) {
        _ if call.is_refused() => format!("{tool} was reported as refused"),
        Ok(Intent::Run(_))
            if !call.may_yet_run() || call.account.shell.get().is_some() && !call.intents()[0].has_target() =>
        {
            format!("{tool} was open, but had started its command already")
        }
        Ok(intent @ Intent::Run(Some(_))) => format!("{tool} was open, but names another command: {intent}"),
        Ok(intent) if intent.has_target() => format!("{tool} was open, but names {intent}"),
        Err(Some(intent @ Intent::Read(Some(_)))) => format!("{tool} was open, but only reads {intent}"),
        _ => format!(
            "{tool} was open, but nothing in its name or arguments says that it may {} this",
            deed::verb(kind).0
        ),
    }
}

/// Where the nearest call was, when none was open.
fn how_far(nearest: Option<&Rc<Call>>, scene: &Scene) -> String {
    let Some(call) = nearest else { return "no tool call was reported".to_owned() };
    let (tool, time) = (name(call), scene.time);
    if time > call.claim.end {
        format!("the nearest call, {tool}, had ended {:.1?} before", time.since(call.claim.end))
    } else if time < call.claim.start {
        format!("the nearest call, {tool}, began {:.1?} later", call.claim.start.since(time))
    } else {
        format!("{tool} was open, but was reported by a process that does not speak for this one")
    }
}

fn name(call: &Call) -> &str {
    call.tool().map_or("", |tool| &tool.name)
}
