//! Recording a ruling: the effect's case, what its call is credited with, and the standing of a program that it starts.

use std::{rc::Rc, time::Duration};

use super::{
    Judge,
    call::Call,
    command,
    fit::Fit,
    held::{Fate, HeldFile, Hope},
    key::Key,
    ledger,
    ruling::Ruling,
    scene::Scene,
    surroundings::{HOOK, LAUNCH, TOOL_SERVER},
    tree::{Outer, Standing, Voices},
};
use crate::{
    model::{CaseId, Effect, EffectKind, Outcome, Subject, Target, Time, Verdict},
    profile::{Role, Rule, Selection},
};

/// How long a tool server's start script may take to put the server in its place.
const SERVER_START: Duration = Duration::from_secs(10);

impl<'a> Judge<'a> {
    /// The standing matters only if the effect starts a program.
    pub(super) fn record(&mut self, scene: &Scene, ruling: Ruling<'a>) -> (CaseId, Option<Standing>) {
        let Scene { time, effect, outer, .. } = *scene;
        // Neither shows that any other call did its work, nor does a delete that a write did.
        let is_spent = matches!(
            (&ruling, effect.kind),
            (Ruling::Claimed(..), EffectKind::Exec) | (Ruling::Claimed(_, Fit::Derived), EffectKind::Delete)
        );
        let recorded = match ruling {
            Ruling::Claimed(call, fit) if call.claim.subject == Subject::Handshake => {
                if let (Target::Inet(address), Outcome::Completed) = (&effect.target, effect.outcome) {
                    self.servers.add_remote(*address);
                    call.spend(0);
                }
                (self.credit(&call, scene, fit), effect.starts_program().then(|| self.server(scene)))
            }
            Ruling::Claimed(call, fit) => {
                (self.credit(&call, scene, fit), Some(Standing::Called { call, at_most: fit.verdict() }))
            }
            Ruling::Proxied(call, index) => {
                if effect.kind == EffectKind::Connect && effect.outcome == Outcome::Completed {
                    self.proxies.pass_on(index);
                }
                (self.ledger.case_of_call(&call, Verdict::Covered), None)
            }
            Ruling::Given(rule) => (self.ledger.case_of_rule(rule), None),
            Ruling::Housekeeping(rule) => (self.ledger.case_of_rule(&rule.name), self.in_role(scene, rule)),
            Ruling::Launch => self.launched(effect, self.profiles.relaunched(outer.profiles)),
            Ruling::Continuation => {
                let profiles = if outer.is_env { outer.profiles } else { Selection::default() };
                (self.ledger.case_of_rule(LAUNCH), Some(self.running(effect, Outer { profiles, ..outer })))
            }
            Ruling::Hook => {
                let case = self.ledger.case_of_rule(HOOK);
                (case, Some(Standing::Excused(case)))
            }
            Ruling::Server => (self.ledger.case_of_rule(TOOL_SERVER), Some(self.server(scene))),
            Ruling::Hold(hope, until) => (self.hold(scene, hope, until), None),
            Ruling::Release(index, fate) => (self.release(index, fate, scene), None),
            Ruling::Unexplained => {
                let program = self.tree.get(effect.process).program.clone();
                let charge = self.accuse(scene, &program, 1, None);
                self.begin_streak(scene, charge);
                (charge.case, Some(Standing::Accused(charge)))
            }
        };
        if !is_spent {
            self.sightings.note(time, effect);
        }
        recorded
    }

    pub(super) fn launched(&mut self, effect: &Effect, kept: Selection) -> (CaseId, Option<Standing>) {
        let standing = self.running(effect, Outer::anchor(effect.process, effect.process, kept));
        (self.ledger.case_of_rule(LAUNCH), Some(standing))
    }

    fn server(&mut self, scene: &Scene) -> Standing {
        self.servers.is_any_local = true;
        let server = Outer::anchor(scene.effect.process, scene.outer.voices.origin, Selection::default());
        self.running(scene.effect, Outer { starting_until: scene.time.plus(SERVER_START), ..server })
    }

    fn in_role(&mut self, scene: &Scene, rule: &Rule) -> Option<Standing> {
        let Scene { effect, outer, .. } = *scene;
        if rule.role == Role::Proxy {
            self.proxies.add(&effect.target);
        }
        if !effect.starts_program() {
            return None;
        }
        let profiles = if rule.below.is_empty() { outer.profiles } else { rule.below };
        let voices = Voices::of(outer.voices.origin, outer.voices.patron);
        let helper = Outer { voices, profiles, speaks: false, ..outer };
        self.sightings.has_shell |= rule.role == Role::Shell;
        Some(self.running(
            effect,
            match rule.role {
                Role::Helper | Role::Proxy => helper,
                Role::Shell => Outer { is_anchor: true, shell: Some(effect.process), ..helper },
                Role::Server => Outer::anchor(effect.process, outer.voices.patron, rule.below),
            },
        ))
    }

    /// Adds what the kernel saw of the new program.
    fn running(&self, effect: &Effect, outer: Outer) -> Standing {
        let selected = effect.target.path().map(|program| self.profiles.select(program, &self.launch.setup.folders));
        let interpreter = effect.invocation.as_ref().and_then(|invocation| invocation.interpreter.as_deref());
        let is_env = matches!(interpreter, Some("/usr/bin/env" | "/bin/env"));
        Standing::Outer(Outer { profiles: outer.profiles | selected.unwrap_or_default(), is_env, ..outer })
    }

    fn credit(&mut self, call: &Call, scene: &Scene, fit: Fit) -> CaseId {
        let (effect, account) = (scene.effect, &call.account);
        let is_the_deed = match (scene.outer.shell, effect.kind) {
            (Some(shell), _) => {
                account.shell.get_or_init(|| shell);
                true
            }
            // A failed exec leaves the call free for the next place on the PATH.
            (None, EffectKind::Exec) => {
                let started = command::starts_tree(call, effect, self.profiles).filter(|_| effect.starts_program());
                started.inspect(|(_, intent)| call.spend(*intent)).is_some()
            }
            // A folder, a read or a name is only on the way.
            (None, kind) => fit != Fit::Derived && kind != EffectKind::Dns,
        };
        if effect.starts_program() {
            self.calls.note_spent(call);
        }
        account.fulfilled.update(|fulfilled| fulfilled || is_the_deed);
        if matches!(fit, Fit::Presumed | Fit::Confirmed) && effect.outcome == Outcome::Completed {
            account.taken_for.get_or_init(|| effect.target.to_text());
        }
        if effect.kind == EffectKind::Connect {
            Key::of_call(call).into_iter().for_each(|key| self.sightings.note_reached(key));
        }
        self.ledger.case_of_call(call, fit.verdict())
    }

    fn hold(&mut self, scene: &Scene, hope: Hope<'a>, until: Time) -> CaseId {
        let Scene { time: created, effect, outer, .. } = *scene;
        let (creation, program) = (effect.to_static(), Rc::clone(&self.tree.get(effect.process).program));
        let case = self.ledger.reserve();
        self.held.hold(HeldFile { creation, outer, program, created, until, hope, case, effect_count: 1 });
        case
    }

    fn release(&mut self, index: usize, fate: Fate, scene: &Scene) -> CaseId {
        let file = self.held.get_mut(index);
        file.effect_count += 1;
        let held_case = file.case;
        let (conclusion, case) = match fate {
            Fate::Written => return held_case,
            Fate::Deleted(rule) => (ledger::ambient(&rule.name), held_case),
            Fate::Renamed(call, fit) => {
                (ledger::explained(&call, fit.min(Fit::Derived).verdict()), self.credit(&call, scene, fit))
            }
        };
        self.held.release(index);
        self.ledger.revise(held_case, conclusion);
        case
    }
}
