//! A run written as text, one line for each thing that happens. Words are quoted as in a shell.
//!
//! ```text
//! 10-50 1 tool bash '{"command": "ls"}'     a claim: milliseconds, the sender, what it is, and options
//! 20 1.2 exec /usr/bin/ls => confirmed      an effect and its verdict; 1.2 is a child of 1, forked when first named
//! setup codex hook 'date'                   something that was fixed before the launch
//! ```
//!
//! Process 1 is Python, unless the first line starts something else. It works in `/work`, and its home is `/home/u`.

use std::{collections::BTreeMap, sync::LazyLock};

use foldhash::{HashMap, HashSet};

use crate::{
    judge::{Judge, Progress},
    model::*,
    parse::{endpoint, shell, tool},
    profile::Profiles,
    raw::*,
    redact::{Provenance, Redactor},
};

const OWN_PROFILE: &str = "
name: own
tools:
  deploy: { kind: shell, returns: untrusted }
  tidy: { kind: change, returns: trusted }
  run_python: { kind: remote, returns: untrusted }
housekeeping:
  - { name: proxy, kinds: [listen], targets: ['127.0.0.1:{3128,3130}'], role: proxy }
";
static PROFILES: LazyLock<Profiles> = LazyLock::new(|| Profiles::with(&[OWN_PROFILE.to_owned()]).unwrap());
static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new(&[7; 32], "test").recognising(PROFILES.scripts()));

/// Far enough from 0 for a call to reach back.
const EPOCH_MS: u64 = 100_000;

pub(super) struct Story {
    launch: RawLaunch,
    pub activity: Vec<(Time, Activity<'static>)>,
    /// Each with the time at which it arrives.
    pub context: Vec<(Time, Context)>,
    /// Each effect's line, and what it expects.
    expected: Vec<(String, Option<String>)>,
    forked: HashSet<ProcessId>,
}

#[derive(Default)]
pub(super) struct Conclusion {
    cases: HashMap<CaseId, Case>,
    effects: Vec<CaseId>,
    pub findings: BTreeMap<u32, Finding>,
}

pub(super) fn at(ms: u64) -> Time {
    Time((EPOCH_MS + ms) * 1_000_000)
}

fn id(who: &str) -> ProcessId {
    ProcessId(who.rsplit('.').next().unwrap().parse().unwrap())
}

impl Story {
    pub fn read(text: &str) -> Self {
        let (activity, context, expected, forked) = Default::default();
        let mut story = Self { launch: launch(), activity, context, expected, forked };
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if !lines.iter().any(|line| line.starts_with("0 1 exec")) {
            story.add("0 1 exec /usr/bin/python3");
        }
        lines.into_iter().for_each(|line| story.add(line));
        story.context.sort_by_key(|(time, _)| *time);
        story
    }

    fn add(&mut self, line: &str) {
        let (told, expected) = line.split_once(" => ").map_or((line, None), |(told, it)| (told, Some(it.to_owned())));
        let words = shell::parse(&told.replace('¶', "\n")).expect(line).commands.remove(0);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        if let ["setup", rest @ ..] = &words[..] {
            return self.set_up(rest);
        }
        let [when, who, what, rest @ ..] = &words[..] else { panic!("{line}") };
        if let Some((start, end)) = when.split_once('-') {
            return self.claim([start, end].map(|ms| at(ms.parse().unwrap())), who, what, rest);
        }
        let time = at(when.parse().unwrap());
        self.fork(time, who);
        let activity = match *what {
            "fork" => return,
            "exit" => Activity::Exit { process: id(who) },
            "lost" => Activity::Gap(Gap::Overflow { since: time, effects: 1, others: 0 }),
            kind => {
                self.expected.push((line.to_owned(), expected));
                Activity::Effect(effect(id(who), kind, rest))
            }
        };
        self.activity.push((time, activity));
    }

    fn set_up(&mut self, words: &[&str]) {
        let url = |url| endpoint::from_url(url).unwrap();
        let argv = |words: &[&str]| RawCommand::Argv(words.iter().map(|word| word.to_string()).collect());
        let (profile, configured) = match words {
            ["model", at] => return self.launch.model_endpoints.push(url(at)),
            ["proxy", at] => return self.launch.proxies.push(url(at)),
            [profile, "hook", script] => (profile, RawConfigured::Hook(RawCommand::Script(script.to_string()))),
            [profile, "notifier", words @ ..] => (profile, RawConfigured::Notifier(argv(words))),
            [profile, "server", words @ ..] => (profile, RawConfigured::Server(argv(words))),
            [profile, "remote", at] => (profile, RawConfigured::RemoteServer(url(at))),
            [profile, "model", at] => (profile, RawConfigured::Model(url(at))),
            _ => panic!("{words:?}"),
        };
        self.launch.setup.configured.push((profile.to_string(), configured));
    }

    fn fork(&mut self, time: Time, who: &str) {
        let parent = who.rsplit_once('.').map(|(parent, _)| parent);
        parent.inspect(|parent| self.fork(time, parent));
        if self.forked.insert(id(who)) {
            self.activity.push((time, Activity::Fork { process: id(who), parent: parent.map(id), pid: 0 }));
        }
    }

    fn claim(&mut self, [start, end]: [Time; 2], who: &str, what: &str, rest: &[&str]) {
        let option = |name: &str| rest.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        let number = |name| option(name).map(|number| number.parse::<u64>().unwrap());
        let server = rest.first().and_then(|url| endpoint::from_url(url));
        let source = [("log", Source::Log), ("client", Source::McpClient), ("server", Source::McpServer)];
        let source = source.iter().find(|(word, _)| rest.contains(word)).map_or(Source::Span, |(_, source)| *source);
        let status = [("failed", Status::Failed), ("refused", Status::Refused)];
        let subject = match what {
            "tool" => RawSubject::Tool {
                name: rest[0].to_owned(),
                id: option("id").map(str::to_owned),
                intents: tool::intents(rest[0], rest.get(1).and_then(|json| serde_json::from_str(json).ok()).as_ref()),
                may_be_remote: matches!(source, Source::McpClient | Source::McpServer),
            },
            "model" => RawSubject::Model { server, name: None, tokens: Tokens::default() },
            "request" => RawSubject::Request { server: server.unwrap() },
            "handshake" => RawSubject::Handshake,
            "agent" => RawSubject::Step { kind: StepKind::Agent, name: None },
            _ => panic!("{what}"),
        };
        let raw = RawSpan {
            trace_id: [1; 16],
            span_id: (source != Source::Log)
                .then(|| number("span").unwrap_or(1000 + self.context.len() as u64).to_be_bytes()),
            parent: number("parent").map(u64::to_be_bytes),
            links: Vec::new(),
            is_root: !rest.contains(&"unclosed"),
            start_unix_ns: start.0,
            end_unix_ns: end.0,
            source,
            status: status
                .iter()
                .find(|(word, _)| rest.contains(word))
                .map_or(Status::Succeeded, |(_, status)| *status),
            subject,
        };
        let resolve =
            |path: &str| vec![if path.starts_with('/') { path.into() } else { format!("/work/{path}").into() }];
        let provenance =
            Provenance { sender: id(who), times: &|start, end| (Time(start), Time(end)), resolve: &resolve };
        let arrival = number("arrives").map_or(end, at);
        let sender = Sender { process: id(who), ancestors: who.rsplit('.').skip(1).map(id).collect(), since: arrival };
        self.context.extend(
            [Context::Sender(sender), Context::Claim(REDACTOR.claim(&raw, &provenance))].map(|it| (arrival, it)),
        );
    }

    pub fn new_judge(&self) -> Judge<'static> {
        Judge::new(REDACTOR.launch(&self.launch), &PROFILES)
    }

    /// As after the run, with all telemetry in.
    pub fn judge(&self) -> Conclusion {
        self.judge_from(Time::END)
    }

    /// As during the run, by a judge that first sits at `start` and then whenever anything arrives or is due.
    pub fn judge_from(&self, start: Time) -> Conclusion {
        let (mut judge, mut now) = (self.new_judge(), start);
        let (mut activity, mut context) = (self.activity.iter().peekable(), self.context.iter().peekable());
        loop {
            while let Some((_, heard)) = context.next_if(|(arrival, _)| *arrival <= now) {
                judge.hear(heard.clone());
            }
            judge.set_time(now);
            let mut due = activity.peek().map_or(Time::END, |(time, _)| *time);
            if let Some((time, next)) = activity.peek().filter(|_| due <= now) {
                match judge.witness(*time, next) {
                    Progress::Judged => drop(activity.next()),
                    Progress::Waiting { until } => due = until,
                }
            } else if now == Time::END {
                judge.pass(now);
                return Conclusion::of(judge.take_judgements());
            }
            now = now.max(context.peek().map_or(due, |(arrival, _)| due.min(*arrival)));
        }
    }

    #[track_caller]
    pub fn assert_verdicts(&self, conclusion: &Conclusion) {
        assert_eq!(conclusion.effects.len(), self.expected.len());
        for ((line, expected), case) in self.expected.iter().zip(conclusion.cases()) {
            // An ambient effect may name its rule instead.
            let is_met =
                |expected: &String| *expected == case.verdict.to_string() || case.rule.as_deref() == Some(expected);
            assert!(expected.as_ref().is_none_or(is_met), "{line}\nbut it is {case:?}");
        }
    }
}

impl Conclusion {
    fn of(judgements: Vec<Judgement>) -> Self {
        let mut conclusion = Self::default();
        for judgement in judgements {
            match judgement {
                Judgement::Effects { count, case } => conclusion.effects.extend((0..count).map(|_| case)),
                Judgement::Case(id, case) => drop(conclusion.cases.insert(id, case)),
                Judgement::Finding(finding) => drop(conclusion.findings.insert(finding.number, finding)),
                Judgement::Begin | Judgement::Merged { .. } => {}
            }
        }
        conclusion
    }

    /// Each effect's. None may be left pending.
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.effects.iter().map(|id| &self.cases[id])
    }
}

/// After its target come an exec's arguments, or else options: marks, `failed`, `from=PATH` and `host=NAME`.
fn effect(process: ProcessId, kind: &str, words: &[&str]) -> Effect<'static> {
    let (target, rest) = words.split_first().unwrap();
    let (is_script, kind) = (kind == "env-script", if kind == "env-script" { "exec" } else { kind });
    let kind = *EffectKind::ALL.iter().find(|known| known.word() == kind).expect(kind);
    let mut raw = RawEffect::new(
        process,
        kind,
        match (kind, target.parse(), target.strip_prefix("unix:")) {
            (EffectKind::Dns, ..) => RawTarget::Name(target.as_bytes()),
            (EffectKind::Ptrace, ..) => RawTarget::Process(1),
            (_, Ok(address), _) => RawTarget::Inet(address),
            (.., Some(path)) => RawTarget::Unix(path.as_bytes()),
            _ => RawTarget::Path(target.as_bytes()),
        },
    );
    let hosts: Vec<_> = rest.iter().filter_map(|word| word.strip_prefix("host=")).map(str::to_owned).collect();
    if rest.contains(&"failed") {
        raw.outcome = Outcome::Failed;
    } else if kind == EffectKind::Exec {
        let (args, interpreter) =
            (rest.iter().map(|word| word.as_bytes()).collect(), is_script.then_some(&b"/usr/bin/env"[..]));
        raw.invocation = Some(RawInvocation { called: target.as_bytes(), args, interpreter });
    }
    raw.source = rest.iter().find_map(|word| word.strip_prefix("from=")).map(str::as_bytes);
    raw.marks = rest.iter().filter_map(|word| Marks::from_name(word)).collect();
    REDACTOR.effect(RawEffect { hosts: &hosts, ..raw }).to_static()
}

fn launch() -> RawLaunch {
    let folders = [
        ("WORKSPACE", "/work"),
        ("HOME", "/home/u"),
        ("TMPDIR", "/tmp"),
        ("CODEX_HOME", "/home/u/.codex"),
        ("GEMINI_CLI_HOME", "/home/u"),
        ("CLAUDE_CONFIG_DIR", "/home/u/.claude"),
        ("NPM_CONFIG_CACHE", "/home/u/.npm"),
        ("UV_CACHE_DIR", "/home/u/.cache/uv"),
    ];
    RawLaunch {
        command: Vec::new(),
        folder: "/work".into(),
        uid: 1000,
        workload: Vec::new(),
        receiver: "127.0.0.1:4318".parse().unwrap(),
        resolvers: vec!["10.0.0.53".parse().unwrap()],
        search_domains: vec!["corp.test".to_owned()],
        host_name: "box".to_owned(),
        model_endpoints: Vec::new(),
        proxies: Vec::new(),
        inherited_files: vec!["/work/stdout.log".into()],
        hooks: Hooks::Syscall,
        fallback: None,
        setup: RawSetup {
            folders: folders.map(|(name, path)| (name.into(), path.into())).into(),
            configured: Vec::new(),
        },
    }
}
