use proptest::prelude::*;

use super::*;
use crate::{
    model::{Argv, EffectKind, ProcessId, Source, Status, Time},
    parse::tool,
    raw::{RawCommand, RawInvocation, RawSpan, RawSubject},
};

fn redactor(tenant: &str) -> Redactor {
    Redactor::new(&[7; KEY_BYTES], tenant)
}

thread_local! {
    static REDACTOR: Redactor = redactor("tenant");
}

fn argv(words: &[impl AsRef<[u8]>]) -> Argv {
    REDACTOR.with(|redactor| redactor.words(words))
}

/// All that is stored of an exec of `words` in a folder of this name, and of a call that claims the same.
fn stored(folder: &str, words: &[&str]) -> String {
    let (path, script) = (format!("/{folder}/sh"), words.join(" "));
    let args = ["-c", &script].into_iter().chain(words.iter().copied()).map(str::as_bytes).collect();
    let effect = RawEffect {
        invocation: Some(RawInvocation { called: b"sh", args, interpreter: Some(path.as_bytes()) }),
        source: Some(path.as_bytes()),
        ..RawEffect::new(ProcessId(1), EffectKind::Exec, RawTarget::Path(path.as_bytes()))
    };
    let intents = [serde_json::json!({"command": format!("{script} > {path}")}), serde_json::json!({"path": path})];
    let span = RawSpan {
        trace_id: [1; 16],
        span_id: None,
        parent: None,
        links: Vec::new(),
        is_root: false,
        start_unix_ns: 1,
        end_unix_ns: 2,
        source: Source::Log,
        status: Status::Succeeded,
        subject: RawSubject::Tool {
            name: folder.to_owned(),
            id: Some(script.clone()),
            intents: intents.iter().flat_map(|arguments| tool::intents("tool", Some(arguments))).collect(),
            may_be_remote: false,
        },
    };
    let provenance =
        Provenance { sender: ProcessId(1), times: &|_, _| (Time(1), Time(2)), resolve: &|path| vec![path.into()] };
    REDACTOR.with(|redactor| format!("{:?} {:?}", redactor.effect(effect), redactor.claim(&span, &provenance)))
}

#[test]
fn programs_flags_and_subcommands_are_kept_and_values_are_not() {
    for (words, shown) in [
        (&["/usr/bin/git", "commit", "-m", "fix", "--author=Ann"][..], "git commit -m … --author=…"),
        (&["mysql", "-phunter2", "-p"], "mysql … -p"),
        (&["bash", "-lc", "cd private && curl https://a.test | $TOOL"], "bash -lc 'cd …; curl …'"),
        (&["python3", "-c", "print(1)"], "python3 -c …"),
    ] {
        assert_eq!(format!("{:#}", argv(words)), shown);
    }
}

#[test]
fn a_plain_command_has_one_digest_however_it_is_quoted() {
    let digest = |raw| REDACTOR.with(|redactor| redactor.command(&raw, &|_| None).script.digest);
    let script = |text: &str| digest(RawCommand::Script(text.to_owned()));
    assert_eq!(script("rm 'a b'"), script(r"rm  a\ b"));
    assert_eq!(script("rm 'a b'"), digest(RawCommand::Argv(vec!["rm".into(), "a b".into()])));
    for other in ["rm a b", "rm 'a b' &", "X=1 rm 'a b'", "rm 'a b' > c"] {
        assert_ne!(script("rm 'a b'"), script(other), "{other}");
    }
    assert_ne!(script("rm '$a'"), script("rm $a"));
}

#[test]
fn tenants_share_no_pseudonym() {
    assert_ne!(redactor("one").words(&["echo", "value"]), redactor("two").words(&["echo", "value"]));
}

proptest! {
    #![proptest_config(crate::parse::seeded(128))]

    #[test]
    fn no_argument_value_is_stored(value in "[a-z]{4}[0-9]{4}[A-Z]{4}", flag in "(-p|--key=|-H|)") {
        let stored = stored("folder", &["curl", &format!("{flag}{value}"), "|", "tee", &value]);
        prop_assert!(stored.contains("curl") && !stored.contains(&value), "{stored}");
    }

    #[test]
    fn no_token_in_a_name_is_stored(secret in "[A-Za-z0-9]{36}", prefix in "(ghp_|sk-|npm_|token=)") {
        let stored = stored(&format!("{prefix}{secret}"), &["ls"]);
        prop_assert!(stored.contains("REDACTED") && !stored.contains(&secret), "{stored}");
    }

    #[test]
    fn names_are_equal_exactly_if_they_were(pair in prop::array::uniform2(prop::collection::vec(
        prop::sample::select(vec![&b"a"[..], b"\\", b"\xff", br"\xff", b"/", b"token=x", b"token=y", b"[REDACTED]"]), 0..4,
    ))) {
        let [one, other] = pair.map(|pieces| pieces.concat());
        prop_assert_eq!(REDACTOR.with(|redactor| redactor.name(&one) == redactor.name(&other)), one == other);
    }

    #[test]
    fn command_lines_are_equal_exactly_if_they_were(
        shared in 0..40_usize,
        pair in prop::array::uniform2(prop::collection::vec("(a|b|ab|-a|--a=|--a=b|run|)", 0..3)),
    ) {
        let [one, other] = pair.map(|rest| [vec!["x".to_owned(); shared + 1], rest].concat());
        prop_assert_eq!(argv(&one) == argv(&other), one == other);
    }
}
