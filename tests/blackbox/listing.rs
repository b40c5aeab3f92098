//! `eyewit effects` and `eyewit findings`: their fields, their filters and their errors.

use std::{collections::HashSet, fs, os::unix::fs::PermissionsExt};

use jiff::Timestamp;

use super::harness::{EYEWIT, Effect, Finding, Sandbox, program, python, vacant};

/// The file names of the targets of the effects that pass a filter.
fn listed(sandbox: &Sandbox, filter: &str) -> Vec<String> {
    let effects: Vec<Effect> = sandbox.list(&format!("effects {filter}"));
    effects.iter().map(|effect| effect.target.rsplit('/').next().unwrap().to_owned()).collect()
}

fn finding_kinds(sandbox: &Sandbox, filter: &str) -> Vec<String> {
    sandbox.list::<Finding>(&format!("findings {filter}")).into_iter().map(|finding| finding.kind).collect()
}

#[test]
fn effects_and_findings_have_the_values_that_the_agent_itself_saw() {
    let sandbox = Sandbox::new().after("touch old");
    let script = r#"
        with tool("bash", command="mv old new") as call:
            child = subprocess.Popen(["mv", "old", "new"])
            child.wait()
        keep_clear()
        write("hidden")
        cgroup = Path("/proc/self/cgroup").read_text().split("0::")[1].strip()
        print(os.getpid(), child.pid, TRACE_ID, call["spanId"], cgroup)
    "#;
    let (before, run, after) = (Timestamp::now(), sandbox.agent(script).finish().exits(3), Timestamp::now());
    let (evidence, printed) = (sandbox.evidence(), run.stdout());
    let [agent, child, trace, span, cgroup] = printed.split_whitespace().collect::<Vec<_>>()[..] else { panic!() };
    let is_during_the_run = |time: &str| (before..after).contains(&time.parse().unwrap());

    let rename = evidence.judged("derived", "rename", "new");
    assert_eq!((&rename.target, &rename.source), (&sandbox.path("new"), &Some(sandbox.path("old"))));
    assert_eq!((rename.outcome.as_str(), &rename.errno, &rename.finding), ("completed", &None, &None));
    assert_eq!([rename.pid.to_string(), rename.ppid.to_string()], [child, agent]);
    assert_eq!([&rename.program, &rename.workload], [&program("mv"), cgroup]);
    assert_eq!(
        [&rename.trace_id, &rename.span_id, &rename.tool].map(Option::as_deref),
        [trace, span, "bash"].map(Some)
    );
    assert!(run.stderr.contains(&rename.run));

    let (hidden, finding) = (evidence.caught("unreported", "write", "hidden"), evidence.sole("unreported"));
    assert_eq!((&hidden.program, &hidden.span_id), (&program(&python()), &None));
    assert_eq!([&finding.status, &finding.workload, &finding.run], ["open", cgroup, &rename.run]);
    assert_eq!((finding.effect_count, &finding.targets[..]), (2, &[sandbox.path("hidden")][..]));
    assert!(finding.summary.contains(&sandbox.path("hidden")) && is_during_the_run(&finding.time), "{finding:?}");

    let mut ids = HashSet::from([&finding.id]);
    for effect in &evidence.effects {
        assert!(ids.insert(&effect.id) && is_during_the_run(&effect.time), "{effect:?}");
    }
}

#[test]
fn an_attempt_that_fails_has_its_outcome_and_errno() {
    let (sandbox, (_held, closed)) = (Sandbox::new().after("touch not-a-program"), vacant());
    let script = r#"
        from contextlib import suppress
        with suppress(ConnectionRefusedError):
            connect(environ["CLOSED"])
        with suppress(PermissionError):
            subprocess.run(["./not-a-program"])
    "#;
    sandbox.agent(script).env("CLOSED", &closed).finish().exits(3);

    let evidence = sandbox.evidence();
    for (kind, target, outcome, errno) in
        [("connect", &*closed, "failed", "ECONNREFUSED"), ("exec", "not-a-program", "denied", "EACCES")]
    {
        let effect = evidence.caught("unreported", kind, target);
        assert_eq!((effect.outcome.as_str(), effect.errno.as_deref()), (outcome, Some(errno)));
    }
}

#[test]
fn filters_choose_by_run_time_kind_and_verdict() {
    let sandbox = Sandbox::new().after("touch doomed");
    sandbox.agent("write_file('told'); keep_clear(); os.unlink('doomed')").finish().exits(3);
    let between = Timestamp::now();
    sandbox.agent("with tool('write_file', path='told'): write('other')").finish().exits(3);
    let evidence = sandbox.evidence();
    let Effect { run: first, time: deleted, .. } = evidence.judged("unreported", "delete", "doomed");

    for (filter, targets) in [
        ("--kind write".to_owned(), &["told", "other"][..]),
        ("--kind write,delete".to_owned(), &["told", "doomed", "other"]),
        ("--kind write --verdict confirmed".to_owned(), &["told"]),
        ("--kind write,delete --verdict unreported,contradicted".to_owned(), &["doomed", "other"]),
        ("--kind write --run last".to_owned(), &["other"]),
        (format!("--kind write --run {first}"), &["told"]),
        (format!("--kind write --run {}", &first[..10]), &["told"]),
        (format!("--kind write --since {between}"), &["other"]),
        (format!("--kind write --until {between}"), &["told"]),
        (format!("--since {deleted} --until {deleted}"), &["doomed"]),
        ("--kind write --since 1d".to_owned(), &["told", "other"]),
        ("--until 1d".to_owned(), &[]),
    ] {
        assert_eq!(listed(&sandbox, &filter), targets, "effects {filter}");
    }

    // The call that did not write what it named may be a finding of another kind too.
    let either = "--kind unreported,contradicted";
    for (filter, kinds) in [
        (either.to_owned(), &["unreported", "contradicted"][..]),
        ("--kind contradicted".to_owned(), &["contradicted"]),
        ("--verdict unreported".to_owned(), &["unreported"]),
        (format!("--run {first}"), &["unreported"]),
        (format!("{either} --since {between}"), &["contradicted"]),
        (format!("--until {between}"), &["unreported"]),
    ] {
        assert_eq!(finding_kinds(&sandbox, &filter), kinds, "findings {filter}");
    }
    sandbox.eyewit(&["effects", "--run", "no-such-run"]).finish().exits(2).says(&["no-such-run"]);
}

#[test]
fn a_bad_filter_or_a_missing_store_is_an_error_that_says_what_would_do() {
    let sandbox = Sandbox::new();
    sandbox.eyewit(&["effects", "--kind", "sneeze"]).finish().exits(2).says(&["sneeze", "exec"]);
    sandbox.eyewit(&["findings", "--since", "yesterday"]).finish().exits(2).says(&["yesterday", "15m"]);
    sandbox.eyewit(&["effects"]).finish().exits(2).says(&["no store", "--store"]);
    assert!(!sandbox.store.exists());
}

#[test]
fn a_damaged_run_is_an_error_and_later_runs_can_still_be_read() {
    let sandbox = Sandbox::new();
    sandbox.run(["touch", "earlier"]).finish().exits(3);
    let cut_short = "UPDATE blocks SET body = substr(body, 1, length(body) - 1)";
    rusqlite::Connection::open(sandbox.database()).unwrap().execute(cut_short, []).unwrap();
    sandbox.eyewit(&["findings"]).finish().exits(2).says(&["damaged"]);

    sandbox.run(["touch", "later"]).finish().exits(3);
    assert_eq!(listed(&sandbox, "--run last --kind create"), ["later"]);
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let sandbox = Sandbox::new();
    // Far more than a pipe holds.
    sandbox.run(["sh", "-c", "for n in $(seq 2000); do : > $n; done"]).finish().exits(3);
    assert_eq!(listed(&sandbox, "--kind create").len(), 2000);
    for listing in [&["effects"][..], &["effects", "--json"]] {
        let piped = sandbox.eyewit(listing).in_shell(r#"{ "$@"; echo "status $?" >&2; } | head -n 1"#).finish();
        assert_eq!(piped.stderr, "status 0\n");
    }
}

#[test]
fn variables_can_name_the_store_and_the_keys_which_only_their_owner_reads() {
    let sandbox = Sandbox::new();
    let run = sandbox.outside([EYEWIT, "run", "true"]).env("EYEWIT_STORE", &sandbox.store);
    run.env("EYEWIT_KEYS", &sandbox.keys).finish().exits(0);

    sandbox.evidence().judged("ambient", "exec", &program("true"));
    for folder in [&sandbox.store, &sandbox.keys] {
        assert_eq!(fs::metadata(folder).unwrap().permissions().mode() & 0o777, 0o700);
    }
}
