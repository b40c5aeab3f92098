//! How fast the judge is, and whether its cost is linear. `cargo xtask bench speed` runs this.

use std::{fs, thread, time::Duration};

use eyewit_core::{
    judge::{Judge, Progress},
    model::{Activity, Context, EffectKind, Hooks, Judgement, Launch, ProcessId, Sender, Source, Status, Time},
    profile::Profiles,
    raw::*,
    redact::{Provenance, Redactor},
};

const AGENT: ProcessId = ProcessId(1);
const ROUNDS: usize = 5;

/// Calls run `open` at a time. Each runs a command that writes `writes` files, or writes one file in the agent.
#[derive(Clone, Copy)]
struct Shape {
    calls: u64,
    open: u64,
    writes: u64,
    has_arguments: bool,
}

struct Run {
    activity: Vec<(Time, Activity<'static>)>,
    /// The judge hears it as it has room.
    context: Vec<Context>,
}

fn main() {
    let profiles = Profiles::with(&[]).expect("the shipped profiles are valid");
    let redactor = Redactor::new(&[0; 32], "bench");
    let builds = Shape { calls: 1000, open: 4, writes: 200, has_arguments: true };
    let short = Shape { calls: 10_000, open: 100, writes: 2, has_arguments: true };
    println!(
        "| Judge | Calls | Open at once | Effects | Effects a second | Time for each |\n|---|---|---|---|---|---|"
    );
    for (name, shape) in [
        ("Builds", builds),
        ("Builds", Shape { calls: 10_000, ..builds }),
        ("Short calls", short),
        ("Short calls", Shape { calls: 100_000, ..short }),
        ("Short calls", Shape { calls: 100_000, open: 1000, ..short }),
        ("Short calls", Shape { calls: 100_000, open: 10_000, ..short }),
        ("Short calls, no arguments", Shape { has_arguments: false, ..short }),
        ("Short calls, no arguments", Shape { calls: 100_000, open: 1000, has_arguments: false, ..short }),
    ] {
        let run = Run::of(shape, &redactor);
        let effects = run.activity.iter().filter(|(_, it)| matches!(it, Activity::Effect(_))).count() as u32;
        let best = (0..ROUNDS).map(|_| run.judge(launch(&redactor), &profiles)).min().unwrap_or_default();
        let (rate, each) = (f64::from(effects) / best.as_secs_f64() / 1e6, (best / effects).as_nanos());
        println!("| {name} | {} | {} | {effects} | {rate:.1} million | {each} ns |", shape.calls, shape.open);
    }
}

impl Run {
    fn of(shape: Shape, redactor: &Redactor) -> Self {
        let sender = Sender { process: AGENT, ancestors: Vec::new(), since: Time(2) };
        let mut run = Self { activity: Vec::new(), context: vec![Context::Sender(sender)] };
        let effect = |process, kind, path: &str, args: Option<Vec<&[u8]>>| {
            let invocation = args.map(|args| RawInvocation { called: path.as_bytes(), args, interpreter: None });
            let raw = RawEffect { invocation, ..RawEffect::new(process, kind, RawTarget::Path(path.as_bytes())) };
            Activity::Effect(redactor.effect(raw).to_static())
        };
        run.activity.push((Time(0), Activity::Fork { process: AGENT, parent: None, pid: 0 }));
        run.activity.push((Time(1), effect(AGENT, EffectKind::Exec, "/usr/bin/python3", Some(Vec::new()))));
        for number in 0..shape.calls {
            // A batch lasts 10 s, in which its calls all start, then all work, and then all end.
            let at = |second: u64| Time((number / shape.open * 10 + second) * 1_000_000_000 + number % shape.open);
            let (process, script, path) = (ProcessId(number + 2), format!("make {number}"), format!("/work/{number}"));
            let intent = if number % 4 == 0 {
                run.activity.push((at(3), effect(AGENT, EffectKind::Write, &path, None)));
                RawIntent::Change(shape.has_arguments.then_some(path))
            } else {
                let exec = effect(process, EffectKind::Exec, "/usr/bin/sh", Some(vec![b"-c", script.as_bytes()]));
                run.activity.extend([(at(2), Activity::Fork { process, parent: Some(AGENT), pid: 0 }), (at(2), exec)]);
                let writes =
                    (0..shape.writes).map(|it| effect(process, EffectKind::Write, &format!("{path}/{it}"), None));
                run.activity.extend(writes.map(|write| (at(4), write)).chain([(at(5), Activity::Exit { process })]));
                RawIntent::Run(shape.has_arguments.then_some(RawCommand::Script(script)))
            };
            let span = RawSpan {
                trace_id: [1; 16],
                span_id: Some(number.to_le_bytes()),
                parent: None,
                links: Vec::new(),
                is_root: true,
                start_unix_ns: 0,
                end_unix_ns: 0,
                source: Source::Span,
                status: Status::Succeeded,
                subject: RawSubject::Tool {
                    name: "tool".into(),
                    id: None,
                    intents: vec![intent],
                    may_be_remote: false,
                },
            };
            let provenance =
                Provenance { sender: AGENT, times: &|_, _| (at(1), at(6)), resolve: &|it| vec![it.into()] };
            run.context.push(Context::Claim(redactor.claim(&span, &provenance)));
        }
        run.activity.sort_by_key(|(time, _)| *time);
        run
    }

    fn judge(&self, launch: Launch, profiles: &Profiles) -> Duration {
        let (mut context, mut judge) = (self.context.clone().into_iter(), Judge::new(launch, profiles));
        let started = cpu_time();
        judge.set_time(Time::END);
        for (time, activity) in &self.activity {
            while let Some(heard) = (!judge.is_crowded()).then(|| context.next()).flatten() {
                judge.hear(heard);
            }
            assert_eq!(judge.witness(*time, activity), Progress::Judged);
            if judge.has_many_judgements() {
                assert_clean(&mut judge);
            }
        }
        judge.pass(Time::END);
        assert_clean(&mut judge);
        cpu_time() - started
    }
}

/// This thread's, so that other work on the machine counts for little.
fn cpu_time() -> Duration {
    // The kernel brings the figure up to date when the thread leaves the CPU.
    thread::sleep(Duration::from_micros(1));
    let figures = fs::read_to_string("/proc/thread-self/schedstat").expect("the kernel keeps scheduling statistics");
    Duration::from_nanos(figures.split(' ').next().and_then(|ns| ns.parse().ok()).expect("the first figure is a time"))
}

fn assert_clean(judge: &mut Judge) {
    assert_eq!(judge.take_judgements().into_iter().find(|it| matches!(it, Judgement::Finding(_))), None);
}

fn launch(redactor: &Redactor) -> Launch {
    let (command, folder, uid, workload, resolvers, search_domains, host_name) = Default::default();
    let (model_endpoints, proxies, inherited_files, fallback, setup) = Default::default();
    let (receiver, hooks) = (([127, 0, 0, 1], 4318).into(), Hooks::Vfs);
    redactor.launch(&RawLaunch {
        command,
        folder,
        uid,
        workload,
        receiver,
        resolvers,
        search_domains,
        host_name,
        model_endpoints,
        proxies,
        inherited_files,
        hooks,
        fallback,
        setup,
    })
}
