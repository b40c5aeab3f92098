//! One call: what its claims say together, and what has been put down to it.

use std::{
    cell::{Cell, OnceCell, RefCell},
    rc::Rc,
    time::Duration,
};

use crate::{
    model::{
        Arg, CallRef, Case, CaseId, Claim, ClaimedPath, Intent, ProcessId, Source, Status, Subject, Text, Time,
        ToolCall, Verdict,
    },
    profile::{Selection, Tool, ToolKind},
};

/// How far outside its span an effect may fall: SDKs round their clocks, and some end a span early.
pub(super) const EDGE: Duration = Duration::from_millis(5);
/// A log record is written some time after its call, and gives only a duration. It gets more room if it can be checked.
const LOG_LEAD: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];
/// How long before greeting a server its client may have started it.
const HANDSHAKE_LEAD: Duration = Duration::from_secs(2);
/// How long after a refusal the thing refused still stands against it.
const REFUSAL_LASTS: Duration = Duration::from_secs(10);

pub(super) struct Call {
    pub claim: Claim,
    /// Its place in the order of arrival.
    pub number: u64,
    /// The times between which its effects may fall.
    pub from: Time,
    pub until: Time,
    /// Where it has been reported.
    pub sources: Vec<Source>,
    /// Set when the judge reaches it, if its sender is one that speaks for itself.
    pub stack: OnceCell<Stack>,
    /// Shared with the call that this one was merged from.
    pub account: Rc<Account>,
}

/// What the sender's profiles add to a call.
pub(super) struct Stack {
    pub profiles: Selection,
    pub tool: Option<Tool>,
    /// In place of the claim's.
    intents: Option<Vec<Intent>>,
}

#[derive(Default)]
pub(super) struct Account {
    /// Whether something that it names has happened.
    pub fulfilled: Cell<bool>,
    /// A bit for each intent that has its process tree, and explains no second one.
    spent: Cell<u64>,
    /// The persistent shell that its command went to.
    pub shell: OnceCell<ProcessId>,
    /// The first target that it was taken to mean where it could not be checked. It stands for no other.
    pub taken_for: OnceCell<Text<'static>>,
    /// Its cases for the verdicts `confirmed`, `derived` and `covered`.
    pub cases: [OnceCell<CaseId>; 3],
    /// Unreported effects of the kind that it names. If what it names never happens, they happened in its place.
    pub rivals: RefCell<Vec<(CaseId, Case)>>,
}

impl Call {
    pub fn new(claim: Claim, number: u64, sources: Vec<Source>, account: Rc<Account>) -> Self {
        let lead = match &claim.subject {
            Subject::Handshake => HANDSHAKE_LEAD,
            Subject::Tool(tool) if sources == [Source::Log] => LOG_LEAD[usize::from(tool.names_a_target())],
            _ => EDGE,
        };
        let lag = if claim.status == Status::Refused { REFUSAL_LASTS } else { EDGE };
        let (from, until) = (claim.start.minus(lead), claim.end.plus(lag));
        Self { claim, number, from, until, sources, stack: OnceCell::new(), account }
    }

    pub fn tool(&self) -> Option<&ToolCall> {
        self.claim.subject.tool()
    }

    pub fn intents(&self) -> &[Intent] {
        let given = self.stack.get().and_then(|stack| stack.intents.as_deref());
        given.or(self.tool().map(|tool| &tool.intents[..])).unwrap_or_default()
    }

    pub fn profiles(&self) -> Selection {
        self.stack.get().map(|stack| stack.profiles).unwrap_or_default()
    }

    pub fn reference(&self) -> CallRef {
        let returns = self.stack.get().and_then(|stack| Some(stack.tool?.returns));
        CallRef { span: self.claim.span, tool: self.tool().map(|tool| tool.name.clone()), returns }
    }

    pub fn spans(&self, time: Time) -> bool {
        (self.from..=self.until).contains(&time)
    }

    /// Whether only a tool server can have carried it out.
    pub fn is_served(&self) -> bool {
        self.stack.get().and_then(|stack| stack.tool).is_some_and(|tool| tool.kind == ToolKind::Served)
    }

    pub fn is_refused(&self) -> bool {
        self.claim.status == Status::Refused
    }

    pub fn is_spent(&self, intent: usize) -> bool {
        self.account.spent.get() & bit(intent) != 0
    }

    pub fn spend(&self, intent: usize) {
        self.account.spent.update(|spent| spent | bit(intent));
    }

    /// Whether a process that was forked while it was open may yet start its command.
    pub fn may_yet_run(&self) -> bool {
        let mut intents = self.intents().iter().enumerate();
        intents.any(|(index, intent)| matches!(intent, Intent::Run(_)) && !self.is_spent(index))
    }

    pub fn take_contradictions(&self) -> impl Iterator<Item = (CaseId, Case)> {
        let rivals = if self.account.fulfilled.get() { Vec::new() } else { self.account.rivals.take() };
        rivals
            .into_iter()
            .map(|(id, case)| (id, Case { verdict: Verdict::Contradicted, call: Some(self.reference()), ..case }))
    }

    /// About how much memory it takes.
    pub fn size_bytes(&self) -> usize {
        let texts = |texts: &[Text]| texts.iter().map(|text| size_of::<Text>() + text.len()).sum::<usize>();
        let path = |path: &ClaimedPath| texts(&path.resolved) + texts(path.relative.as_slice());
        let intent = |intent: &Intent| match intent {
            Intent::Run(Some(command)) => {
                let parts = command.parts.iter().map(|part| 2 * size_of::<Arg>() * (1 + part.argv.args.len()));
                parts.chain(command.outputs.iter().flatten().map(path)).sum()
            }
            Intent::Change(Some(at)) | Intent::Remove(Some(at)) | Intent::Read(Some(at)) | Intent::Mention(at) => {
                path(at)
            }
            _ => 0,
        };
        let intents = self.tool().map_or(&[][..], |tool| &tool.intents);
        size_of::<Self>() + size_of::<Account>() + size_of_val(intents) + intents.iter().map(intent).sum::<usize>()
    }
}

fn bit(intent: usize) -> u64 {
    1 << intent.min(63)
}

impl Stack {
    pub fn new(profiles: Selection, tool: Option<Tool>, claimed: &[Intent]) -> Self {
        Self { profiles, tool, intents: tool.map(|tool| intents_of(tool.kind, claimed)) }
    }
}

/// A tool's kind stands in for a name that says nothing. It never widens what the arguments name.
fn intents_of(kind: ToolKind, claimed: &[Intent]) -> Vec<Intent> {
    let unnamed = match kind {
        ToolKind::None => return Vec::new(),
        ToolKind::Remote => return claimed.iter().filter(|to| matches!(to, Intent::Reach(Some(_)))).cloned().collect(),
        ToolKind::Served => return vec![Intent::Run(None), Intent::Change(None), Intent::Reach(None)],
        ToolKind::Shell => Intent::Run(None),
        ToolKind::Change => Intent::Change(None),
        ToolKind::Read => Intent::Read(None),
        ToolKind::Web => Intent::Reach(None),
    };
    let settle = |intent: &Intent| match intent {
        Intent::Mention(path) if kind == ToolKind::Change => Intent::Change(Some(path.clone())),
        Intent::Mention(path) => Intent::Read(Some(path.clone())),
        other => other.clone(),
    };
    if claimed.iter().any(Intent::has_target) { claimed.iter().map(settle).collect() } else { vec![unnamed] }
}
