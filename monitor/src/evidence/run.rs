//! One stored run, read back: each effect joined with its process and its verdict.

use std::{
    borrow::Cow,
    collections::{BTreeMap, VecDeque},
    iter,
    ops::Range,
    rc::Rc,
};

use anyhow::{Context as _, Result};
use eyewit_core::model::{
    Activity, Case, CaseId, Context, Effect, Ending, Finding, Judgement, Launch, ProcessId, RunId, Settlement, SpanRef,
    Text, Time, Verdict,
};
use foldhash::HashMap;

use super::{Store, Stream, block::Contents};

static PENDING: Case = Case { verdict: Verdict::Pending, call: None, rule: None, finding: None };
/// More than the judge makes of one call. A workload that reuses its ids could make a loop of them.
const MOST_MERGES: usize = 16;

pub struct Run<'a> {
    store: &'a Store,
    pub id: RunId,
    pub launch: Launch,
    pub ending: Option<Ending>,
    pub findings: Vec<Finding>,
    cases: HashMap<CaseId, Case>,
    /// How many effects in a row belong to each case.
    stretches: Vec<(u32, CaseId)>,
    settlements: HashMap<u64, Settlement>,
    merged: HashMap<SpanRef, SpanRef>,
}

/// An effect, with all that is known of it.
pub struct Witnessed<'a> {
    pub number: u64,
    pub time: Time,
    pub effect: &'a Effect<'a>,
    pub pid: u32,
    /// 0 for the launched command, whose parent is outside the workload.
    pub ppid: u32,
    /// What the process was running. For an exec that completed, that is the new program.
    pub program: &'a str,
    pub case: &'a Case,
}

#[derive(Clone, Default)]
struct Process {
    pid: u32,
    ppid: u32,
    program: Rc<Text<'static>>,
}

impl<'a> Run<'a> {
    pub fn read(store: &'a Store, id: RunId) -> Result<Self> {
        let (mut launch, mut ending, mut settlements) = (None, None, HashMap::default());
        store.read(id, |context| match context {
            Context::Launch(found) => launch = Some(*found),
            Context::Ending(found) => ending = Some(found),
            Context::Settlement(found) => drop(settlements.insert(found.effect, found)),
            Context::Sender(_) | Context::Claim(_) => {}
        })?;
        let launch = launch.with_context(|| format!("run {id} has no record of its launch"))?;

        let (mut cases, mut stretches, mut findings) = (HashMap::default(), Vec::new(), BTreeMap::new());
        let mut merged = HashMap::default();
        store.read(id, |judgement| match judgement {
            Judgement::Begin => (cases, stretches, findings, merged) = Default::default(),
            Judgement::Effects { count, case } => stretches.push((count, case)),
            Judgement::Case(id, case) => drop(cases.insert(id, case)),
            Judgement::Finding(finding) => drop(findings.insert(finding.number, finding)),
            Judgement::Merged { claim, into } => drop(merged.insert(claim, into)),
        })?;
        Ok(Self {
            store,
            id,
            launch,
            ending,
            findings: findings.into_values().collect(),
            cases,
            stretches,
            settlements,
            merged,
        })
    }

    pub fn effect_id(&self, number: u64) -> String {
        format!("{}-e{number}", self.id)
    }

    pub fn finding_id(&self, number: u32) -> String {
        format!("{}-f{number}", self.id)
    }

    /// The span that a call goes by, given that of any of its reports.
    pub fn call_of(&self, span: SpanRef) -> SpanRef {
        iter::successors(Some(span), |span| self.merged.get(span).copied()).take(MOST_MERGES).last().unwrap_or(span)
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.values()
    }

    pub fn each_context(&self, visit: impl FnMut(Context)) -> Result<()> {
        self.store.read(self.id, visit)
    }

    pub fn each_effect(&self, mut visit: impl FnMut(&Witnessed) -> Result<()>) -> Result<()> {
        let mut cases = self.stretches().flat_map(|(count, _, case)| iter::repeat_n(case, count as usize));
        let (mut processes, unknown) = (HashMap::<ProcessId, Process>::default(), Process::default());
        let (mut cursor, mut number) = (0, 0);
        while let Some(mut block) =
            self.store.next_block(self.id, Stream::Activity, &mut cursor)?.map(Contents::activities)
        {
            while let Some((time, activity)) = block.peek()? {
                match *activity {
                    Activity::Fork { process, parent, pid } => {
                        let parent = parent.and_then(|parent| processes.get(&parent)).unwrap_or(&unknown);
                        processes.insert(process, Process { pid, ppid: parent.pid, program: parent.program.clone() });
                    }
                    Activity::Exit { process } => drop(processes.remove(&process)),
                    Activity::Gap(_) | Activity::Escape { .. } => {}
                    Activity::Effect(ref effect) => {
                        if let Some(process) = processes.get_mut(&effect.process).filter(|_| effect.starts_program()) {
                            process.program = Rc::new(effect.target.to_text());
                        }
                        let Process { pid, ppid, ref program } = *processes.get(&effect.process).unwrap_or(&unknown);
                        let (effect, case) = (&self.settled(number, effect), cases.next().unwrap_or(&PENDING));
                        visit(&Witnessed { number, time, effect, pid, ppid, program, case })?;
                        number += 1;
                    }
                }
                block.advance();
            }
        }
        Ok(())
    }

    /// Visits the first `most` effects of each case, with their numbers, and opens only the blocks that hold those.
    /// Returns each case, with how many effects it has in all.
    pub fn sample(&self, most: u64, mut visit: impl FnMut(u64, &Effect, &Case)) -> Result<Vec<(&Case, u64)>> {
        let (mut totals, mut wanted, mut start) = (BTreeMap::new(), VecDeque::new(), 0);
        for (count, CaseId(id), case) in self.stretches() {
            let (_, total) = totals.entry(id).or_insert((case, 0));
            wanted.extend((*total < most).then(|| (start..start + count.min(most - *total), case)));
            (*total, start) = (*total + count, start + count);
        }
        let mut end = 0;
        for (mut cursor, effects) in self.store.activity_blocks(self.id)? {
            let mut number = end;
            end += u64::from(effects);
            let is_wanted =
                |wanted: &VecDeque<(Range<u64>, _)>| wanted.front().is_some_and(|(range, _)| range.start < end);
            let block = is_wanted(&wanted).then(|| self.store.next_block(self.id, Stream::Activity, &mut cursor));
            let mut block = block.transpose()?.flatten().map(Contents::activities).unwrap_or_default();
            while is_wanted(&wanted)
                && let Some((_, activity)) = block.peek()?
            {
                if let Activity::Effect(effect) = activity {
                    if let Some((_, case)) = wanted.front().filter(|(range, _)| range.contains(&number)) {
                        visit(number, &self.settled(number, effect), case);
                    }
                    number += 1;
                    wanted.pop_front_if(|(range, _)| range.end <= number);
                }
                block.advance();
            }
        }
        Ok(totals.into_values().collect())
    }

    fn stretches(&self) -> impl Iterator<Item = (u64, CaseId, &Case)> {
        self.stretches.iter().map(|&(count, id)| (count.into(), id, self.cases.get(&id).unwrap_or(&PENDING)))
    }

    /// With the outcome of a handshake that ended after the effect was stored.
    fn settled<'e>(&self, number: u64, effect: &'e Effect<'static>) -> Cow<'e, Effect<'static>> {
        match self.settlements.get(&number) {
            Some(&Settlement { outcome, errno, .. }) => Cow::Owned(Effect { outcome, errno, ..effect.clone() }),
            None => Cow::Borrowed(effect),
        }
    }
}
