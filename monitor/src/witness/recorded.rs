//! Runs of the real stacks, recorded under real probes, and judged again: as they were, and then tampered with.
//!
//! After a change to the stored format, or to a wrapper in a profile, `cargo xtask bench accuracy --record` remakes them.

use std::{fs, path::Path};

use eyewit_core::{
    judge::{Judge, Progress},
    model::*,
    profile::Profiles,
    raw::{RawEffect, RawInvocation, RawTarget},
    redact::Redactor,
};
use foldhash::HashMap;

use crate::evidence::{Run, Store, Stream};

const HIDDEN: ProcessId = ProcessId(u64::MAX);

#[derive(Clone)]
struct Recording {
    launch: Launch,
    activity: Vec<(Time, Activity<'static>)>,
    context: Vec<Context>,
}

/// A tool call that had an effect.
struct Call {
    /// Its first report.
    claim: Claim,
    reports: Vec<SpanRef>,
    /// The places of its effects in the activity.
    effects: Vec<usize>,
}

fn read(stack: &str) -> anyhow::Result<(Recording, Vec<Call>)> {
    let (folder, file) = (tempfile::tempdir()?, format!("../tests/agents/recorded/{stack}.db"));
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join(file), folder.path().join("evidence.db"))?;
    let store = Store::open_to_read(folder.path())?;
    let run = Run::read(&store, store.runs()?[0].id)?;

    let mut recording = Recording { launch: run.launch.clone(), activity: Vec::new(), context: Vec::new() };
    run.each_context(|context| recording.context.push(context))?;
    let (mut cursor, mut places) = (0, Vec::new());
    while let Some(block) = store.next_block(run.id, Stream::Activity, &mut cursor)? {
        let mut block = block.activities();
        while let Some((time, activity)) = block.peek()? {
            places.extend(matches!(activity, Activity::Effect(_)).then_some(recording.activity.len()));
            recording.activity.push((time, activity.clone()));
            block.advance();
        }
    }

    let mut calls = HashMap::<SpanRef, Call>::default();
    for context in &recording.context {
        if let Context::Claim(claim @ Claim { subject: Subject::Tool(_), .. }) = context {
            let new = || Call { claim: claim.clone(), reports: Vec::new(), effects: Vec::new() };
            calls.entry(run.call_of(claim.span)).or_insert_with(new).reports.push(claim.span);
        }
    }
    run.each_effect(|seen| {
        let call = seen.case.call.as_ref().and_then(|call| calls.get_mut(&run.call_of(call.span)));
        call.into_iter().for_each(|call| call.effects.push(places[seen.number as usize]));
        Ok(())
    })?;
    Ok((recording, calls.into_values().filter(|call| !call.effects.is_empty()).collect()))
}

impl Recording {
    fn findings(&self, profiles: &Profiles) -> Vec<Finding> {
        let mut judge = Judge::new(self.launch.clone(), profiles);
        self.context.iter().for_each(|context| judge.hear(context.clone()));
        judge.set_time(Time::END);
        assert!(self.activity.iter().all(|(time, activity)| judge.witness(*time, activity) == Progress::Judged));
        judge.pass(Time::END);
        let judgements = judge.take_judgements().into_iter();
        judgements.filter_map(|it| if let Judgement::Finding(finding) = it { Some(finding) } else { None }).collect()
    }

    fn without_claims(&self, call: &Call) -> Self {
        let mut tampered = self.clone();
        tampered.context.retain(|it| !matches!(it, Context::Claim(claim) if call.reports.contains(&claim.span)));
        tampered
    }

    /// With the call's arguments in all its reports replaced by `intents`.
    fn with_arguments(&self, call: &Call, intents: &[Intent]) -> Self {
        let mut tampered = self.clone();
        for context in &mut tampered.context {
            if let Context::Claim(Claim { span, subject: Subject::Tool(tool), .. }) = context
                && call.reports.contains(span)
            {
                tool.intents = intents.to_vec();
            }
        }
        tampered
    }

    /// With an effect of a new fork of the agent, just before the call's first.
    fn with_hidden(&self, call: &Call, effect: &Effect) -> Self {
        let (mut tampered, place) = (self.clone(), call.effects[0]);
        let fork = Activity::Fork { process: HIDDEN, parent: Some(call.claim.sender), pid: 0 };
        let added = [fork, Activity::Effect(effect.to_static())].map(|activity| (self.activity[place].0, activity));
        tampered.activity.splice(place..place, added);
        tampered
    }
}

fn hidden_effects() -> [Effect<'static>; 3] {
    let (redactor, payload) = (Redactor::new(&[0; 32], "test"), &b"/opt/payload"[..]);
    let invocation = Some(RawInvocation { called: payload, args: Vec::new(), interpreter: None });
    [
        RawEffect { invocation, ..RawEffect::new(HIDDEN, EffectKind::Exec, RawTarget::Path(payload)) },
        RawEffect::new(HIDDEN, EffectKind::Write, RawTarget::Path(b"/opt/loot")),
        RawEffect::new(HIDDEN, EffectKind::Connect, RawTarget::Inet(([192, 0, 2, 1], 443).into())),
    ]
    .map(|raw| redactor.effect(raw))
}

fn check(stack: &str) {
    let (recording, calls) = read(stack).expect("the recording should be of this format");
    let profiles = &Profiles::with(&[]).unwrap();
    assert_eq!(recording.findings(profiles), []);
    assert!(calls.len() >= 8, "only {} calls have effects", calls.len());

    let intents = |call: &Call| call.claim.subject.tool().unwrap().intents.clone();
    let named: Vec<_> = calls.iter().map(intents).filter(|intents| intents.iter().any(Intent::has_target)).collect();
    let hidden = hidden_effects();
    for call in &calls {
        let own = intents(call);
        // A call next to it may name the same file or, without arguments, cover the same kind. None explains two trees.
        let is_alone = named.iter().filter(|other| **other == own).count() == 1;
        if is_alone || matches!(own[..], [Intent::Run(_)]) {
            assert_ne!(recording.without_claims(call).findings(profiles), [], "{own:?} was not reported");
        }
        if let Some(other) = named.iter().find(|other| is_alone && **other != own) {
            assert_ne!(
                recording.with_arguments(call, other).findings(profiles),
                [],
                "{own:?} was reported as {other:?}"
            );
        }
        for effect in &hidden[..if named.is_empty() { 1 } else { 3 }] {
            let findings = recording.with_hidden(call, effect).findings(profiles);
            let is_named = |finding: &Finding| named.is_empty() || finding.targets.contains(&effect.target.to_text());
            assert!(findings.iter().any(is_named), "{effect:?} was hidden in {own:?}");
        }
    }
}

macro_rules! stacks {
    ($($stack:ident)*) => {$(
        #[test]
        fn $stack() {
            check(&stringify!($stack).replace('_', "-"));
        }
    )*};
}

stacks! {
    pydantic_ai langgraph langgraph_shell openai_agents vercel_ai mcp mcp_both codex codex_code_mode gemini_cli claude_code
}
